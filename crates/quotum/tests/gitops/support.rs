//! A repository to run quotum in, and short ways to write its manifests.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use quotum_testkit::{Finished, Run, Tool, Value, json, objects};
use tempfile::TempDir;

pub const URL: &str = "https://git.example/team/platform.git";

/// The folder `repository` in a scratch folder, which also holds the cache.
pub struct Repository(TempDir);

pub struct Report {
    pub code: i32,
    pub json: Value,
}

/// A Deployment that names no namespace.
pub fn web(name: &str, replicas: u32) -> Value {
    objects::workload("Deployment", "", name, replicas, &objects::pod_spec("", ""))
}

pub fn quota(namespace: &str, hard: &str) -> Value {
    objects::resource_quota(namespace, "q", hard)
}

/// An Application that prunes, in the cluster that Argo CD runs in.
pub fn application(name: &str, namespace: &str, mut source: Value) -> Value {
    source["repoURL"] = source.get("repoURL").cloned().unwrap_or(URL.into());
    let destination = json!({"server": "https://kubernetes.default.svc", "namespace": namespace});
    let spec = json!({"source": source, "destination": destination, "syncPolicy": {"automated": {"prune": true}}});
    objects::with_spec("argoproj.io/v1alpha1", "Application", "argocd", name, spec)
}

/// A Kustomization from the repository that Flux was bootstrapped from.
pub fn kustomization(name: &str, mut spec: Value) -> Value {
    spec["sourceRef"] = json!({"kind": "GitRepository", "name": "flux-system"});
    spec["interval"] = "1h".into();
    objects::with_spec("kustomize.toolkit.fluxcd.io/v1", "Kustomization", "flux-system", name, spec)
}

pub fn with(mut object: Value, path: &[&str], value: impl Into<Value>) -> Value {
    *path.iter().fold(&mut object, |parent, key| &mut parent[key]) = value.into();
    object
}

pub fn annotated(object: Value, annotations: &str) -> Value {
    with(object, &["metadata", "annotations"], objects::map(annotations))
}

impl Repository {
    pub fn new() -> Repository {
        let repository = Repository(TempDir::new().unwrap());
        fs::create_dir(repository.path("")).unwrap();
        repository
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join("repository").join(name)
    }

    pub fn cache(&self) -> PathBuf {
        self.0.path().join("cache")
    }

    pub fn text(&self, name: &str, text: &str) -> &Repository {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text).unwrap();
        self
    }

    pub fn objects(&self, name: &str, objects: &[Value]) -> &Repository {
        let documents: Vec<String> = objects.iter().map(|object| serde_saphyr::to_string(object).unwrap()).collect();
        self.text(name, &documents.join("---\n"))
    }

    /// A chart whose Deployment is named after the release, and has the value `replicas`.
    pub fn chart(&self, folder: &str, replicas: u32) -> &Repository {
        let template = serde_saphyr::to_string(&web("RELEASE", 77)).unwrap();
        self.text(&format!("{folder}/Chart.yaml"), "apiVersion: v2\nname: store\nversion: 1.0.0\n")
            .text(&format!("{folder}/values.yaml"), &format!("# How many pods.\nreplicas: {replicas}\n"))
            .text(
                &format!("{folder}/templates/web.yaml"),
                &template.replace("RELEASE", "{{ .Release.Name }}").replace("77", "{{ .Values.replicas }}"),
            )
    }

    pub fn remove(&self, name: &str) -> &Repository {
        fs::remove_file(self.path(name)).unwrap();
        self
    }

    pub fn command(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.path("")).env("PATH", Tool::search_path(&[Tool::Helm, Tool::Kustomize]));
        command.env("XDG_CACHE_HOME", self.cache()).env("NO_PROXY", "*").env("no_proxy", "*");
        command.env("GIT_CONFIG_GLOBAL", "/dev/null");
        command
    }

    pub fn git(&self, arguments: &str) -> String {
        let identity = ["-c", "user.name=test", "-c", "user.email=test@git.example"];
        self.command("git").args(identity).args(arguments.split(' ')).run()
    }

    pub fn commit(&self) -> &Repository {
        for arguments in ["init -q", "add -A", "commit -q -m base"] {
            self.git(arguments);
        }
        self
    }

    pub fn quotum(&self, arguments: &str) -> Finished {
        self.command(env!("CARGO_BIN_EXE_quotum")).args(arguments.split(' ')).finish()
    }

    #[track_caller]
    pub fn check(&self, arguments: &str) -> Report {
        let ended = self.quotum(&format!("check -o json {arguments}"));
        let json = serde_json::from_str(&ended.stdout).unwrap_or_else(|_| panic!("{ended:?}"));
        Report { code: ended.code.unwrap(), json }
    }
}

impl Report {
    pub fn list(&self, pointer: &str) -> &[Value] {
        self.json.pointer(pointer).and_then(Value::as_array).unwrap()
    }

    /// Each workload as `cluster namespace/name admitted/wanted`, sorted. The cluster `default` is left out.
    pub fn workloads(&self) -> Vec<String> {
        let describe = |object: &Value| {
            let [cluster, namespace, name] = ["cluster", "namespace", "name"].map(|key| object[key].as_str().unwrap());
            let pods = &object["replicas"];
            let text = format!("{cluster} {namespace}/{name} {}/{}", pods["admitted"], pods["wanted"]);
            text.trim_start_matches("default ").to_owned()
        };
        let mut workloads: Vec<_> =
            self.list("/objects").iter().filter(|it| it["replicas"].is_object()).map(describe).collect();
        workloads.sort();
        workloads
    }

    /// Each error as `rule file:line`.
    pub fn errors(&self) -> Vec<String> {
        let errors = self.list("/findings").iter().filter(|finding| finding["severity"] == "error");
        errors
            .map(|it| format!("{} {}:{}", it["rule"].as_str().unwrap(), it["file"].as_str().unwrap(), it["line"]))
            .collect()
    }

    /// Each as `application: reason`.
    pub fn left_out(&self) -> Vec<String> {
        let entries = self.list("/clusters").iter().flat_map(|cluster| cluster["leftOut"].as_array().unwrap());
        entries
            .map(|it| format!("{}: {}", it["application"].as_str().unwrap(), it["reason"].as_str().unwrap()))
            .collect()
    }

    pub fn causes(&self) -> Vec<&str> {
        self.list("/failures").iter().map(|failure| failure["cause"].as_str().unwrap()).collect()
    }

    pub fn secrets(&self) -> Vec<String> {
        let secrets = self.list("/objects").iter().filter(|object| object["kind"] == "Secret");
        secrets.map(|it| format!("{}/{}", it["namespace"].as_str().unwrap(), it["name"].as_str().unwrap())).collect()
    }
}

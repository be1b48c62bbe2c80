//! Helm charts and kustomizations as paths, rendered by the real tools.

use std::fs;
use std::process::Command;

use quotum_testkit::objects;
use quotum_testkit::{Finished, Run, Tool, Value, json};
use tempfile::TempDir;

const BOTH: &[Tool] = &[Tool::Helm, Tool::Kustomize];

const DEPLOYMENT: &str = "apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 1
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers: [{name: web, image: web}]
";

struct Repository(TempDir);

impl Repository {
    /// A chart in `deploy/chart`, and a base with two overlays in `deploy/plain`.
    fn new() -> Self {
        let repository = Self(TempDir::new().unwrap());
        let template = DEPLOYMENT.replace("{name: web}", "\n  name: {{ .Release.Name }}");
        repository.write("deploy/chart/Chart.yaml", "{apiVersion: v2, name: store, version: 1.0.0}");
        repository.write("deploy/chart/values.yaml", "replicas: 1");
        repository.write("deploy/chart/templates/web.yaml", &template.replace(": 1", ": {{ .Values.replicas }}"));
        repository.write("deploy/plain/base/kustomization.yaml", "resources: [apps/web.yaml]");
        repository.write("deploy/plain/base/apps/web.yaml", DEPLOYMENT);
        for (overlay, replicas) in [("dev", 2), ("live", 5)] {
            let folder = format!("deploy/plain/{overlay}");
            let kustomization = format!("namespace: {overlay}\nresources: [../base]\npatches: [{{path: p/size.yaml}}]");
            repository.write(&format!("{folder}/kustomization.yaml"), &kustomization);
            repository.write(&format!("{folder}/p/size.yaml"), &DEPLOYMENT.replace(": 1", &format!(": {replicas}")));
        }
        repository
    }

    fn write(&self, name: &str, text: &str) {
        let path = self.0.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    fn quota(&self, namespace: &str, hard: &str) {
        self.write("quota.json", &objects::resource_quota(namespace, "quota", hard).to_string());
    }

    fn quotum(&self, tools: &[Tool], arguments: &str) -> Finished {
        let bin = TempDir::new().unwrap();
        for path in tools.iter().map(|tool| tool.path()) {
            std::os::unix::fs::symlink(&path, bin.path().join(path.file_name().unwrap())).unwrap();
        }
        let mut quotum = Command::new(env!("CARGO_BIN_EXE_quotum"));
        quotum.current_dir(&self.0).env("PATH", bin.path()).args(arguments.split(' ')).finish()
    }

    /// Each object as `Kind namespace/name`, with the replicas admitted, and ` refused` if it is.
    fn objects(&self, tools: &[Tool], arguments: &str) -> Vec<String> {
        let checked = self.quotum(tools, &format!("check -o json {arguments}"));
        let report: Value = serde_json::from_str(&checked.stdout).unwrap_or_else(|_| panic!("{checked:?}"));
        let describe = |object: &Value| {
            let [kind, namespace, name] = ["kind", "namespace", "name"].map(|key| object[key].as_str().unwrap_or(""));
            let replicas = object["replicas"].get("admitted").map(|count| format!(" {count}")).unwrap_or_default();
            format!("{kind} {namespace}/{name}{replicas}{}", if object["admitted"] == true { "" } else { " refused" })
        };
        report["objects"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|object| object["kind"] != "ResourceQuota")
            .map(describe)
            .collect()
    }
}

#[test]
fn a_chart_is_rendered_with_the_values_given() {
    let repository = Repository::new();
    repository.write("large.yaml", "replicas: 7");
    let store = "Secret shop/sh.helm.release.v1.store.v1";
    for (arguments, expected) in [
        ("deploy/chart", [store, "Deployment shop/store 1"]),
        ("deploy/chart/Chart.yaml --values large.yaml", [store, "Deployment shop/store 7"]),
        ("deploy/chart --values large.yaml --set replicas=3", [store, "Deployment shop/store 3"]),
        ("deploy/chart --release a", ["Secret shop/sh.helm.release.v1.a.v1", "Deployment shop/a 1"]),
    ] {
        assert_eq!(repository.objects(BOTH, &format!("-n shop {arguments}")), expected);
    }
}

#[test]
fn a_packaged_chart_is_rendered() {
    let repository = Repository::new();
    Tool::Helm.command().current_dir(&repository.0).args(["package", "deploy/chart"]).run();
    assert_eq!(repository.objects(BOTH, "store-1.0.0.tgz --release a")[1], "Deployment default/a 1");
}

#[test]
fn findings_name_the_template_or_the_file() {
    let repository = Repository::new();
    repository.quota("live", "pods=2");
    for (path, source) in [
        ("deploy/chart --set replicas=3", "deploy/chart/templates/web.yaml"),
        ("deploy/plain/live", "deploy/plain/base/apps/web.yaml"),
    ] {
        for format in ["text", "json", "sarif", "junit", "github", "markdown"] {
            let checked = repository.quotum(BOTH, &format!("check -n live -o {format} quota.json {path}"));
            assert!(checked.code == Some(1) && checked.stdout.contains(source), "{format}: {checked:?}");
        }
    }
}

#[test]
fn each_revision_of_a_release_takes_a_secret_until_helm_prunes_them() {
    let repository = Repository::new();
    let last_of = |revisions: std::ops::RangeInclusive<u32>| {
        repository.quota("shop", &format!("secrets={}", revisions.clone().count()));
        let secret =
            |revision| objects::reference("v1", "Secret", "shop", &format!("sh.helm.release.v1.store.v{revision}"));
        let state = json!({"apiVersion": "v1", "kind": "List", "items": revisions.map(secret).collect::<Vec<_>>()});
        repository.write("state.json", &state.to_string());
        repository.objects(BOTH, "-n shop --state state.json quota.json deploy/chart")
    };
    assert_eq!(last_of(1..=2)[0], "Secret shop/sh.helm.release.v1.store.v3 refused");
    assert_eq!(last_of(5..=14), ["Deployment shop/store 1"]);
}

#[test]
fn a_kustomization_is_built_by_kustomize_or_else_kubectl() {
    let repository = Repository::new();
    for tool in [Tool::Kustomize, Tool::Kubectl] {
        assert_eq!(repository.objects(&[tool], "deploy/plain/live"), ["Deployment live/web 5"]);
    }
}

#[test]
fn a_folder_gives_what_would_be_applied_and_nothing_twice() {
    let repository = Repository::new();
    repository.write("deploy/chart/charts/sub/Chart.yaml", "{apiVersion: v2, name: sub, version: 1.0.0}");
    repository.write("deploy/common/Chart.yaml", "{apiVersion: v2, name: common, version: 1.0.0, type: library}");
    repository.write("deploy/part/kustomization.yaml", "kind: Component\npatches: [{path: gone.yaml}]");
    repository.write("deploy/plain/dev/unlisted.yaml", DEPLOYMENT);
    repository.write("deploy/z.yaml", DEPLOYMENT);
    let expected = [
        "Secret default/sh.helm.release.v1.store.v1",
        "Deployment default/store 1",
        "Deployment dev/web 2",
        "Deployment live/web 5",
        "Deployment default/web 1",
    ];
    for path in ["deploy", "."] {
        assert_eq!(repository.objects(BOTH, path), expected);
    }
}

#[test]
fn a_missing_tool_is_an_error_by_name_and_a_warning_in_a_folder() {
    let repository = Repository::new();
    for (path, tool) in [("deploy/chart", "helm"), ("deploy/plain/dev", "kustomize or kubectl")] {
        let refused = repository.quotum(&[], &format!("check {path}"));
        assert_eq!(
            (refused.code, refused.stderr),
            (Some(2), format!("error: cannot render {path}: {tool} is not on the PATH\n"))
        );
    }
    let checked = repository.quotum(&[Tool::Kustomize], "check --fail-on warning deploy");
    assert!(checked.code == Some(1) && checked.stdout.contains("deploy/chart"), "{checked:?}");
}

#[test]
fn a_renderer_that_fails_is_an_error_and_shows_no_secret() {
    let repository = Repository::new();
    repository.write("deploy/chart/templates/web.yaml", r#"{{ fail "set a domain" }}"#);
    let refused = repository.quotum(BOTH, "check deploy");
    assert!(refused.code == Some(2) && refused.stderr.contains("set a domain"), "{refused:?}");

    repository.write("a/secret.yaml", "apiVersion: v1\nkind: Secret\nmetadata: {name: a}\nstringData: {a: hunter2}");
    repository.write("a/nameless.yaml", "apiVersion: v1\nkind: Secret\nstringData: {a: hunter2}");
    for kustomization in [
        "resources: [nameless.yaml]",
        "resources: [secret.yaml]\npatches: [{path: nameless.yaml}]",
        "resources: [secret.yaml]\npatches: [{patch: 'stringData: {a: hunter2}'}]",
        "secretGenerator: [{name: a, literals: [hunter2]}]",
        "secretGenerator: [{name: a, literals: [a=hunter2, a=hunter2]}]",
    ] {
        repository.write("a/kustomization.yaml", kustomization);
        let refused = repository.quotum(BOTH, "check a");
        assert!(refused.code == Some(2) && !refused.stderr.contains("hunter2"), "{refused:?}");
    }
}

#[test]
fn values_with_no_chart_are_refused() {
    let refused = Repository::new().quotum(BOTH, "check deploy/plain --set replicas=3");
    assert!(refused.code == Some(2) && refused.stderr.contains("are for Helm charts"), "{refused:?}");
}

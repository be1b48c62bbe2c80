//! A project's folder to run quotum in, and short ways to write its manifests.

use std::fs;
use std::process::Command;

use quotum_testkit::fixes::apply_fix;
use quotum_testkit::{Finished, Run};
use serde_json::Value;
use tempfile::TempDir;

pub struct Project(TempDir);

impl Project {
    pub fn empty() -> Project {
        Project(TempDir::new().unwrap())
    }

    pub fn of(manifests: &[String]) -> Project {
        Project::empty().with("app/manifests.yaml", manifests.join("---\n"))
    }

    pub fn with(self, name: &str, content: impl AsRef<[u8]>) -> Project {
        let path = self.0.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
        self
    }

    pub fn with_state(self, manifests: &[String]) -> Project {
        self.with("state.yaml", manifests.join("---\n"))
    }

    pub fn with_config(self, text: &str) -> Project {
        self.with("quotum.toml", text)
    }

    fn read(&self, name: &str) -> Option<String> {
        fs::read_to_string(self.0.path().join(name)).ok()
    }

    pub fn quotum(&self, folder: &str, args: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_quotum"));
        command.current_dir(self.0.path().join(folder)).args(args.split_whitespace());
        command
    }

    pub fn checked(&self, format: &str) -> Finished {
        let state = if self.read("state.yaml").is_some() { "--state state.yaml" } else { "" };
        self.quotum(".", &format!("check -o {format} app {state}")).finish()
    }

    pub fn check(&self) -> Value {
        let ended = self.checked("json");
        serde_json::from_str(&ended.stdout).unwrap_or_else(|_| panic!("{}", ended.stderr))
    }

    pub fn findings(&self) -> Vec<Value> {
        self.check()["findings"].as_array().unwrap().clone()
    }

    pub fn rules(&self) -> Vec<String> {
        self.findings().iter().map(|finding| finding["rule"].as_str().unwrap().into()).collect()
    }

    fn findings_of(&self, rule: &str) -> Vec<Value> {
        self.findings().into_iter().filter(|finding| finding["rule"] == rule).collect()
    }

    #[track_caller]
    pub fn passes(&self, rule: &str) {
        let findings = self.findings();
        assert!(!findings.iter().any(|it| it["rule"] == rule || it["rule"] == "invalid"), "{findings:#?}");
    }

    /// The rule's one finding. Each of its fixes is applied, and has to end it without causing an error.
    #[track_caller]
    pub fn fires(&self, rule: &str) -> Fired {
        let found = self.findings_of(rule);
        let [finding] = found.as_slice() else { panic!("not one {rule} in {:#?}", self.findings()) };
        let fixes = finding["fixes"].as_array().unwrap();
        for fix in fixes {
            let after = self.fixed_by(fix).findings();
            assert!(
                !after.iter().any(|it| it["rule"] == rule || it["severity"] == "error"),
                "{fix:#}\nleaves {after:#?}"
            );
        }
        let text = finding["file"].as_str().and_then(|file| self.read(file)).unwrap_or_default();
        let line = finding["line"].as_u64().and_then(|line| text.lines().nth(usize::try_from(line).unwrap() - 1));
        let text_of = |value: &Value| value.as_str().unwrap().to_owned();
        Fired {
            severity: text_of(&finding["severity"]),
            message: text_of(&finding["message"]),
            line: line.unwrap_or_default().trim().into(),
            fixes: fixes.iter().map(|fix| text_of(&fix["summary"])).collect(),
        }
    }

    fn fixed_by(&self, fix: &Value) -> Project {
        let objects =
            |name| -> Vec<Value> { serde_saphyr::from_multiple(&self.read(name).unwrap_or_default()).unwrap() };
        let mut input = objects("app/manifests.yaml");
        apply_fix(&objects("state.yaml"), &mut input, fix);
        let fixed = Project::empty().with("app/manifests.json", quotum_testkit::cases::as_list(&input));
        let kept = ["state.yaml", "quotum.toml"].into_iter().filter_map(|name| Some((name, self.read(name)?)));
        kept.fold(fixed, |project, (name, text)| project.with(name, text))
    }
}

pub struct Fired {
    pub severity: String,
    pub message: String,
    /// The text of the line that the finding points at.
    pub line: String,
    pub fixes: Vec<String>,
}

/// `metadata` is a name, and then perhaps further fields in flow style.
pub fn object(api_version: &str, kind: &str, metadata: &str, rest: &str) -> String {
    format!("apiVersion: {api_version}\nkind: {kind}\nmetadata: {{name: {metadata}}}\n{rest}\n")
}

/// Each of the entries, which `;` separates, on a line of its own.
fn lines(indent: usize, entries: &str) -> String {
    entries.split(';').map(|entry| [" ".repeat(indent), entry.trim().into()].concat()).collect::<Vec<_>>().join("\n")
}

pub fn quota(metadata: &str, hard: &str) -> String {
    object("v1", "ResourceQuota", metadata, &format!("spec:\n  hard:\n{}", lines(4, hard)))
}

pub fn cluster_quota(selector: &str, hard: &str) -> String {
    let spec = format!("spec:\n  selector: {selector}\n  quota:\n    hard:\n{}", lines(6, hard));
    object("quota.openshift.io/v1", "ClusterResourceQuota", "shop", &spec)
}

pub fn range(metadata: &str, fields: &str) -> String {
    object("v1", "LimitRange", metadata, &format!("spec:\n  limits:\n  - type: Container\n{}", lines(4, fields)))
}

pub fn namespace(metadata: &str) -> String {
    object("v1", "Namespace", metadata, "")
}

pub fn pod(metadata: &str, resources: &str) -> String {
    object(
        "v1",
        "Pod",
        metadata,
        &format!("spec:\n  containers:\n  - name: app\n    image: app\n    resources: {{{resources}}}"),
    )
}

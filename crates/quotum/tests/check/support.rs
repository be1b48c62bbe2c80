use std::path::PathBuf;

use clap::Parser;
pub use quotum_testkit::builders::*;
use quotum_testkit::cases::as_list;
use quotum_testkit::objects;
use serde_json::Value;
use tempfile::TempDir;

pub struct Folder(TempDir);

impl Folder {
    pub fn new() -> Folder {
        Folder(TempDir::new().unwrap())
    }

    pub fn path(&self) -> PathBuf {
        self.0.path().into()
    }

    pub fn write(&self, name: &str, text: &str) -> String {
        let path = self.0.path().join(name);
        std::fs::write(&path, text).unwrap();
        path.display().to_string()
    }
}

/// Runs a command in this process, and returns what it printed and its exit code.
pub fn run(command: &str, state: &[Value], input: &[Value], flags: &[&str]) -> (String, i32) {
    let folder = Folder::new();
    let mut arguments = vec!["quotum".into(), command.into(), folder.write("input.json", &as_list(input))];
    if !state.is_empty() {
        arguments.extend(["--state".into(), folder.write("state.json", &as_list(state))]);
    }
    arguments.extend(flags.iter().map(ToString::to_string));
    let mut out = Vec::new();
    let exit = quotum::Cli::try_parse_from(arguments).unwrap().run(&mut out).unwrap();
    (anstream::adapter::strip_str(&String::from_utf8(out).unwrap()).to_string(), exit as i32)
}

pub struct Report {
    pub json: Value,
    pub exit: i32,
}

pub fn check(input: &[Value]) -> Report {
    check_with(&[], input, &[])
}

pub fn check_with(state: &[Value], input: &[Value], flags: &[&str]) -> Report {
    let (text, exit) = run("check", state, input, &[&["-o", "json"], flags].concat());
    Report { json: serde_json::from_str(&text).unwrap(), exit }
}

pub fn items(list: &Value) -> &[Value] {
    list.as_array().unwrap()
}

impl Report {
    /// The first object of this name.
    pub fn object(&self, name: &str) -> &Value {
        items(&self.json["objects"]).iter().find(|object| object["name"] == name).unwrap()
    }

    /// Admitted and wanted.
    pub fn replicas(&self, name: &str) -> (u64, u64) {
        let replicas = &self.object(name)["replicas"];
        (replicas["admitted"].as_u64().unwrap(), replicas["wanted"].as_u64().unwrap())
    }

    /// Of the first quota.
    pub fn used(&self, key: &str) -> &str {
        self.json["quotas"][0]["used"][key].as_str().unwrap()
    }

    pub fn findings(&self, rule: &str) -> Vec<&Value> {
        items(&self.json["findings"]).iter().filter(|finding| finding["rule"] == rule).collect()
    }

    /// The one finding of this rule.
    pub fn finding(&self, rule: &str) -> &Value {
        let found = self.findings(rule);
        assert_eq!(found.len(), 1, "{rule} in {:#}", self.json["findings"]);
        found[0]
    }

    /// The findings that tell of a refusal, now or ahead.
    pub fn refusals(&self) -> Vec<&Value> {
        items(&self.json["findings"]).iter().filter(|finding| finding["serverMessage"].is_string()).collect()
    }
}

pub fn fix_summaries(finding: &Value) -> Vec<&str> {
    items(&finding["fixes"]).iter().map(|fix| fix["summary"].as_str().unwrap()).collect()
}

/// The objects of a file in `inputs`.
pub fn input(name: &str) -> Vec<Value> {
    let path = quotum_testkit::repository(&format!("crates/quotum/tests/check/inputs/{name}.yaml"));
    objects::from_yaml(&std::fs::read_to_string(path).unwrap())
}

/// The input once one of a finding's fixes is made.
pub fn fixed(state: &[Value], input: &[Value], fix: &Value) -> Vec<Value> {
    let mut fixed = input.to_vec();
    quotum_testkit::fixes::apply_fix(state, &mut fixed, fix);
    fixed
}

pub fn message(finding: &Value) -> &str {
    finding["message"].as_str().unwrap()
}

pub fn notes(finding: &Value) -> String {
    items(&finding["notes"]).iter().map(|note| note.as_str().unwrap()).collect::<Vec<_>>().join("\n")
}

/// What `size --headroom 0` gives a key in the first quota of a namespace.
pub fn exact_size(state: &[Value], input: &[Value], namespace: &str, key: &str) -> String {
    let printed = objects::from_yaml(&run("size", state, input, &["-o", "yaml", "--headroom", "0"]).0);
    let quota = printed.iter().find(|it| it["kind"] == "ResourceQuota" && it["metadata"]["namespace"] == namespace);
    quota.unwrap()["spec"]["hard"][key].as_str().unwrap().into()
}

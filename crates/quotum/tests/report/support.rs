use std::path::PathBuf;
use std::process::Command;

use quotum_testkit::objects::{map, pod, resource_quota};
use quotum_testkit::{Run, Value, json};
use tempfile::TempDir;

use crate::browser::Browser;

/// A page that was written from a dump.
pub struct Page {
    pub path: PathBuf,
    _folder: TempDir,
}

/// `report` in a folder of its own, which has these objects in `<b>dump.json`.
pub fn report(objects: &[Value], flags: &str) -> (Command, TempDir) {
    let folder = TempDir::new().unwrap();
    let dump = json!({"apiVersion": "v1", "kind": "List", "items": objects});
    std::fs::write(folder.path().join("<b>dump.json"), dump.to_string()).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_quotum"));
    command.args(["report", "--state", "<b>dump.json"]).args(flags.split_whitespace()).current_dir(folder.path());
    (command, folder)
}

impl Page {
    pub fn of(objects: &[Value], flags: &str) -> Page {
        let (mut command, folder) = report(objects, flags);
        command.args(["-o", "page.html"]).run();
        Page { path: folder.path().join("page.html"), _folder: folder }
    }

    pub fn open(&self) -> Browser {
        Browser::open(&self.path)
    }
}

/// The selector of a row.
pub fn row(list: &str, name: &str) -> String {
    format!("#{list} .row[data-name={}]", json!(name))
}

/// A pod of a Deployment, on the node named `node`.
pub fn pod_of(deployment: &str, namespace: &str, requests: &str) -> Value {
    let mut pod = pod(namespace, &format!("{deployment}-abc-0"), requests, "");
    let owner =
        json!({"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": format!("{deployment}-abc"), "controller": true});
    (pod["metadata"]["labels"], pod["metadata"]["ownerReferences"]) = (map("pod-template-hash=abc"), json!([owner]));
    pod["spec"]["nodeName"] = "node".into();
    pod
}

/// A ResourceQuota named `compute`, with its status.
pub fn quota(namespace: &str, hard: &str, used: &str) -> Value {
    let mut quota = resource_quota(namespace, "compute", hard);
    quota["status"] = json!({"hard": map(hard), "used": map(used)});
    quota
}

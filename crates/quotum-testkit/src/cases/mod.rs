//! Recordings of what a real control plane did with an input, one JSON object a line.

mod matching;
mod spread;

use std::fs;
use std::path::Path;

use serde::Deserialize;
use serde_json::{Value, json};

pub use matching::same_amounts;

use crate::repository;

/// One input, with what a real control plane made of it.
#[derive(Clone, Debug, Deserialize)]
pub struct Case {
    /// Unique among the cases of a release.
    pub name: String,
    /// The release that answered, such as `v1.34.3`.
    pub server: String,
    /// The objects that existed, as the server returned them.
    pub state: Vec<Value>,
    /// Created, or updated when they are in `state`.
    pub apply: Vec<Value>,
    /// The `objects` and `quotas` of a JSON report, and the `exit` code.
    pub expect: Value,
}

/// The cases in `crates/quotum/tests/conformance/cases`.
pub fn recorded() -> Vec<Case> {
    recorded_in("")
}

/// Those in one of its folders.
pub fn recorded_in(folder: &str) -> Vec<Case> {
    load(&repository("crates/quotum/tests/conformance/cases").join(folder))
}

/// The cases in a folder's `.jsonl` files, in order of file name. Subfolders are left alone.
fn load(folder: &Path) -> Vec<Case> {
    let mut files: Vec<_> = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    files.retain(|file| file.extension().is_some_and(|extension| extension == "jsonl"));
    files.sort();
    let text: String = files.iter().map(|file| fs::read_to_string(file).unwrap()).collect();
    serde_json::Deserializer::from_str(&text).into_iter().map(Result::unwrap).collect()
}

/// The text of a `kind: List` of these objects.
pub fn as_list(objects: &[Value]) -> String {
    json!({"apiVersion": "v1", "kind": "List", "items": objects}).to_string()
}

//! Holding a JSON report against a recording.
//!
//! Only recorded keys count, and an absent key is null. Amounts compare by value. `{"anyOf": [...]}` accepts each of
//! its answers, and a message that names its object `"*"` accepts any name.

use std::sync::LazyLock;

use quotum_engine::ResourceList;
use regex::Regex;
use serde::Deserialize;
use serde_json::{Value, json};

use super::Case;
use crate::api::text;

const AMOUNTS: [&str; 4] = ["requests", "limits", "hard", "used"];

impl Case {
    /// Where the output of `check -o json` and its exit code depart from the recording, one line each.
    pub fn differences(&self, report: &Value, exit: i32) -> Vec<String> {
        let mut expected = self.expect.clone();
        let mut found = json!({"objects": report["objects"], "quotas": report["quotas"], "exit": exit});
        for quotas in [&mut expected, &mut found].into_iter().filter_map(|side| side["quotas"].as_array_mut()) {
            quotas.sort_by_key(|quota| ["kind", "namespace", "name"].map(|key| text(&quota[key]).to_owned()));
        }
        let mut differences = Vec::new();
        compare("", &expected, &found, &mut differences);
        differences
    }
}

fn compare(path: &str, expected: &Value, found: &Value, differences: &mut Vec<String>) {
    let is_amounts = path.rsplit('.').next().is_some_and(|key| AMOUNTS.contains(&key));
    let agrees = match (expected, found) {
        _ if is_amounts => same_amounts(expected, found),
        (Value::Object(choice), _) if choice.contains_key("anyOf") => {
            choice["anyOf"].as_array().unwrap().iter().any(|answer| same_answer(answer, found))
        }
        (Value::Object(fields), Value::Object(_)) => {
            let name = fields.get("name").map(|name| format!("({})", text(name))).unwrap_or_default();
            for (key, expected) in fields {
                compare(&format!("{path}{name}.{key}"), expected, &found[key], differences);
            }
            true
        }
        (Value::Array(expected), Value::Array(found)) if expected.len() == found.len() => {
            for (index, (expected, found)) in expected.iter().zip(found).enumerate() {
                compare(&format!("{path}[{index}]"), expected, found, differences);
            }
            true
        }
        _ => same_answer(expected, found),
    };
    if !agrees {
        differences.push(format!("{path}: expected {expected}, found {found}"));
    }
}

/// Whether two maps of quantities have the same names and values. Null is the empty map.
pub fn same_amounts(left: &Value, right: &Value) -> bool {
    let read = |amounts| Option::<ResourceList>::deserialize(amounts).map(Option::unwrap_or_default);
    matches!((read(left), read(right)), (Ok(left), Ok(right)) if left == right)
}

fn same_answer(expected: &Value, found: &Value) -> bool {
    let (Some(expected), Some(found)) = (expected.as_str(), found.as_str()) else { return expected == found };
    let found = match (&expected.splitn(3, '"').collect::<Vec<_>>()[..], &found.splitn(3, '"').collect::<Vec<_>>()[..])
    {
        ([_, "*", _], [kind, _, rest]) => format!("{kind}\"*\"{rest}"),
        _ => found.to_owned(),
    };
    errors(expected) == errors(&found)
}

/// A message's opening, and its bracketed errors in a fixed order, since the server lists them in the order of a map.
fn errors(message: &str) -> (&str, Vec<&str>) {
    static LIST: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?s)^(.*? is (?:forbidden|invalid): \[)(.*)\]$").unwrap());
    static BOUNDARY: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r", (m(in|ax)imum \S+ usage per |\S+ max limit to request |spec[.:]|metadata\.)").unwrap()
    });

    let Some(parts) = LIST.captures(message) else { return (message, Vec::new()) };
    let (_, [opening, mut rest]) = parts.extract();
    let mut errors = Vec::new();
    while let Some(boundary) = BOUNDARY.find(rest) {
        errors.push(&rest[..boundary.start()]);
        rest = &rest[boundary.start() + ", ".len()..];
    }
    errors.push(rest);
    errors.sort_unstable();
    (opening, errors)
}

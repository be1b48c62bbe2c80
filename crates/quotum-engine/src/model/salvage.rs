//! Reads an object in which a field has an unexpected value, by leaving that field out if no verdict needs it.
//!
//! A status belongs to its controller, a custom resource may mean anything by a field, and a newer server may store
//! values that the model has no room for. None of these may hide what the object is charged.

use serde::{Deserialize, Deserializer};
use serde_json::{Value, json};

/// Fields that hold what an object is charged or allows, wherever they stand.
const AMOUNTS: [&str; 10] = [
    "allocatable",
    "allocatedResources",
    "capacity",
    "devices",
    "hard",
    "limits",
    "overhead",
    "requests",
    "resources",
    "used",
];

/// Fields without which an object would read as a smaller one.
const STRUCTURE: [&str; 6] = ["containers", "initContainers", "jobTemplate", "replicas", "spec", "template"];

/// Who has vouched for the fields outside `status`.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Schema {
    /// A server has if the object has a UID. In a manifest a wrong type is a mistake, for which kubectl refuses it.
    BuiltIn,
    /// Its definition, which is not known here.
    Custom,
}

/// The document without the fields that `is_readable` fails on, or `None` if one of those is needed.
pub(crate) fn readable_part<'de>(
    document: impl Deserializer<'de>,
    schema: Schema,
    is_readable: &dyn Fn(&Value) -> bool,
) -> Option<Value> {
    let mut object = Value::deserialize(document).ok()?;
    let is_trusted = schema == Schema::Custom || object["metadata"]["uid"].is_string();
    let mut pruner = Pruner { is_readable, is_trusted, schema, path: Vec::new() };
    (pruner.prune(&mut object) == Outcome::Readable).then_some(object)
}

#[derive(PartialEq)]
enum Outcome {
    /// As it was, or after some of its fields were left out.
    Readable,
    LeaveOut,
    Unreadable,
}

struct Pruner<'a> {
    is_readable: &'a dyn Fn(&Value) -> bool,
    /// Whether fields outside `status` may be left out too.
    is_trusted: bool,
    schema: Schema,
    /// The keys that lead to the value in hand. `None` is an item of a list.
    path: Vec<Option<String>>,
}

impl Pruner<'_> {
    /// Every field of the model is optional, so a value can be tried in an object that holds nothing else.
    fn is_readable_alone(&self, value: Value) -> bool {
        let wrap = |inner, step: &Option<String>| match step {
            Some(key) => json!({ key: inner }),
            None => json!([inner]),
        };
        (self.is_readable)(&self.path.iter().rev().fold(value, wrap))
    }

    fn may_leave_out(&self) -> bool {
        let keys: Vec<&str> = self.path.iter().flatten().map(String::as_str).collect();
        let is_amount = keys.iter().any(|key| AMOUNTS.contains(key));
        match keys.as_slice() {
            ["status", ..] => self.schema == Schema::Custom || !is_amount,
            [.., last] => self.is_trusted && !is_amount && !STRUCTURE.contains(last),
            [] => false,
        }
    }

    fn prune(&mut self, value: &mut Value) -> Outcome {
        if self.is_readable_alone(value.clone()) {
            return Outcome::Readable;
        }
        match value {
            Value::Object(fields) if self.is_readable_alone(json!({})) => {
                for (key, mut field) in std::mem::take(fields) {
                    match self.prune_below(Some(key.clone()), &mut field) {
                        Outcome::Readable => _ = fields.insert(key, field),
                        Outcome::LeaveOut => {}
                        Outcome::Unreadable => return Outcome::Unreadable,
                    }
                }
                Outcome::Readable
            }
            Value::Array(items) if self.is_readable_alone(json!([])) => {
                for mut item in std::mem::take(items) {
                    match self.prune_below(None, &mut item) {
                        Outcome::Readable => items.push(item),
                        Outcome::LeaveOut => {}
                        Outcome::Unreadable => return Outcome::Unreadable,
                    }
                }
                Outcome::Readable
            }
            _ if self.may_leave_out() => Outcome::LeaveOut,
            _ => Outcome::Unreadable,
        }
    }

    fn prune_below(&mut self, step: Option<String>, value: &mut Value) -> Outcome {
        self.path.push(step);
        let outcome = self.prune(value);
        self.path.pop();
        outcome
    }
}

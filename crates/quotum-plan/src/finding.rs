//! The one model that every output format draws from.

use quotum_engine::{FieldPath, Name, Quantity};
use serde::Serialize;
use serde_json::Value;

use crate::{ObjectId, PolicyRefusal, Rule};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Note,
    Warning,
    Error,
}

impl Severity {
    pub fn as_str(self) -> &'static str {
        match self {
            Severity::Note => "note",
            Severity::Warning => "warning",
            Severity::Error => "error",
        }
    }
}

#[derive(Clone, Debug)]
pub struct Finding {
    pub rule: Rule,
    pub severity: Severity,
    /// One line that stands on its own.
    pub message: String,
    /// The first is where the trouble shows; the others are its causes.
    pub places: Vec<Place>,
    /// Every object that this one cause touches.
    pub affected: Vec<ObjectId>,
    /// What the API server says, word for word.
    pub server_message: Option<String>,
    /// The refusal behind that message.
    pub refusal: Option<PolicyRefusal>,
    pub notes: Vec<String>,
    /// Alternatives, each enough on its own.
    pub fixes: Vec<Fix>,
    /// What the verdict does not cover because of this, such as `the pods of Prometheus main`.
    pub left_out: Option<String>,
    /// How bad it is. With the rule, the cause of the denial and the affected objects, this tells whether a finding of
    /// one run is new or worse in another, whatever its message says.
    pub measures: Vec<Measure>,
}

/// One figure of a finding, for one of the objects that it affects. More is worse.
#[derive(Clone, Debug, PartialEq)]
pub struct Measure {
    pub object: ObjectId,
    /// A quota's key, for what a refused request asks of it or for its use beyond `hard`. `None` for missing pods.
    pub key: Option<Name>,
    pub amount: Quantity,
}

impl Finding {
    pub fn new(rule: Rule, place: Place, message: String) -> Finding {
        Finding {
            rule,
            severity: rule.severity(),
            message,
            affected: place.object().into_iter().collect(),
            places: vec![place],
            server_message: None,
            refusal: None,
            notes: Vec::new(),
            fixes: Vec::new(),
            left_out: None,
            measures: Vec::new(),
        }
    }

    pub fn with_note(mut self, note: impl Into<String>) -> Finding {
        self.notes.push(note.into());
        self
    }
}

#[derive(Clone, Debug)]
pub struct Place {
    pub at: At,
    /// A few words to stand under the quoted line.
    pub label: String,
}

#[derive(Clone, Debug)]
pub enum At {
    Field(ObjectId, FieldPath),
    File { name: String, line: Option<u32> },
}

impl Place {
    pub fn new(object: ObjectId, path: FieldPath, label: impl Into<String>) -> Place {
        Place { at: At::Field(object, path), label: label.into() }
    }

    pub fn object(&self) -> Option<ObjectId> {
        if let At::Field(object, _) = self.at { Some(object) } else { None }
    }
}

/// Edits that together end a finding.
#[derive(Clone, Debug, Default)]
pub struct Fix {
    /// An imperative phrase, such as ``raise `limits.cpu` to 6 in ResourceQuota team``.
    pub summary: String,
    pub edits: Vec<Edit>,
}

impl Fix {
    /// Both fixes as one. Either may be empty.
    pub fn and(mut self, other: Fix) -> Fix {
        if !self.edits.is_empty() && !other.edits.is_empty() {
            self.summary += ", and ";
        }
        self.summary += &other.summary;
        self.edits.extend(other.edits);
        self
    }
}

#[derive(Clone, Debug)]
pub enum Edit {
    /// Mappings that are missing on the way are made.
    Set {
        object: ObjectId,
        path: FieldPath,
        value: Value,
    },
    Remove {
        object: ObjectId,
        path: FieldPath,
    },
    /// A new object.
    Add(Value),
}

impl Edit {
    pub fn set(object: ObjectId, path: FieldPath, value: impl Serialize) -> Edit {
        Edit::Set { object, path, value: serde_json::json!(value) }
    }
}

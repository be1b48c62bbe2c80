//! The one model that every output format draws from.

use quotum_engine::{FieldPath, Name, Quantity};
use serde::Serialize;
use serde_json::Value;

use crate::{ObjectId, PolicyRefusal, Rule};

/// How much a finding matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// Worth knowing.
    Note,
    /// Something will go wrong later, or does not do what was meant.
    Warning,
    /// Applying the input is refused or stuck.
    Error,
}

impl Severity {
    /// In lower case, as in reports.
    pub fn as_str(self) -> &'static str {
        match self {
            Severity::Note => "note",
            Severity::Warning => "warning",
            Severity::Error => "error",
        }
    }
}

/// One thing that is reported.
#[derive(Clone, Debug)]
pub struct Finding {
    /// Its kind.
    pub rule: Rule,
    /// The rule's, unless the project or the case sets another.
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
    /// Further facts, each a clause.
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
    /// The object that it is of.
    pub object: ObjectId,
    /// A quota's key, for what a refused request asks of it or for its use beyond `hard`. `None` for missing pods.
    pub key: Option<Name>,
    /// The figure.
    pub amount: Quantity,
}

impl Finding {
    /// At the rule's own severity, and affecting the object of its place.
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

    /// With one more note.
    pub fn with_note(mut self, note: impl Into<String>) -> Finding {
        self.notes.push(note.into());
        self
    }

    /// Qualifies the verdict: this was not counted.
    pub fn leaving_out(mut self, what: impl Into<String>) -> Finding {
        self.left_out = Some(what.into());
        self
    }
}

/// Something that a finding points at.
#[derive(Clone, Debug)]
pub struct Place {
    /// Where it is.
    pub at: At,
    /// A few words to stand under the quoted line.
    pub label: String,
}

/// Where a place is.
#[derive(Clone, Debug)]
pub enum At {
    /// A field of an object.
    Field(ObjectId, FieldPath),
    /// Text that gave no object, or a source that is no file.
    File {
        /// As the user gave it.
        name: String,
        /// Counted from 1.
        line: Option<u32>,
    },
}

impl Place {
    /// A field of an object.
    pub fn new(object: ObjectId, path: FieldPath, label: impl Into<String>) -> Place {
        Place { at: At::Field(object, path), label: label.into() }
    }

    /// `None` for a place in a file that gave no object.
    pub fn object(&self) -> Option<ObjectId> {
        if let At::Field(object, _) = self.at { Some(object) } else { None }
    }
}

/// Edits that together end a finding.
#[derive(Clone, Debug, Default)]
pub struct Fix {
    /// An imperative phrase, such as ``raise `limits.cpu` to 6 in ResourceQuota team``.
    pub summary: String,
    /// All of them are needed.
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

/// One change to the manifests.
#[derive(Clone, Debug)]
pub enum Edit {
    /// Mappings that are missing on the way are made.
    Set {
        /// The object to change.
        object: ObjectId,
        /// The field.
        path: FieldPath,
        /// Its new value.
        value: Value,
    },
    /// Takes a field out.
    Remove {
        /// The object to change.
        object: ObjectId,
        /// The field.
        path: FieldPath,
    },
    /// A new object.
    Add(Value),
}

impl Edit {
    /// Sets a field to any value that has a JSON form.
    pub fn set(object: ObjectId, path: FieldPath, value: impl Serialize) -> Edit {
        Edit::Set { object, path, value: serde_json::json!(value) }
    }
}

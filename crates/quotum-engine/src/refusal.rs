//! Why the server says no, in its own words.

use std::fmt;

use rustc_hash::FxHashSet;

use crate::{GroupResource, Name, Quantity, Unspecified, Violation};

/// Prints as the `message` of the server's Status.
#[derive(Clone, Debug, PartialEq)]
pub struct Refusal {
    /// What is refused.
    pub subject: Subject,
    /// Why.
    pub cause: Cause,
}

/// The object that is refused.
#[derive(Clone, Debug, PartialEq)]
pub struct Subject {
    /// Such as `Deployment`.
    pub kind: Name,
    /// The plural with its group, such as `deployments.apps`.
    pub resource: Name,
    /// With `*` for what the server makes up.
    pub name: Name,
}

/// Prints as what follows `is forbidden:` or `is invalid:`.
#[derive(Clone, Debug, PartialEq)]
pub enum Cause {
    /// Validation has found these errors.
    Invalid(Vec<FieldError>),
    /// Outside the bounds of a LimitRange.
    OutOfBounds {
        /// The LimitRange's name.
        range: Name,
        /// Each bound that is broken.
        violations: Vec<Violation>,
    },
    /// Containers lack values that a quota makes compulsory.
    MustSpecify {
        /// The quota's name.
        quota: Name,
        /// What is lacking, and in which containers.
        missing: Unspecified,
    },
    /// A quota has too little room.
    Exceeded {
        /// The quota's name.
        quota: Name,
        /// Each key under which it has too little.
        overruns: Vec<Overrun>,
    },
    /// By the admission of PriorityClasses, RuntimeClasses or a claim's growth.
    Rejected(String),
}

/// One key of a quota that a request would exceed.
#[derive(Clone, Debug, PartialEq)]
pub struct Overrun {
    /// Such as `requests.cpu`.
    pub key: Name,
    /// What the request adds.
    pub requested: Quantity,
    /// What was in use before it.
    pub used: Quantity,
    /// The most that the quota allows.
    pub hard: Quantity,
}

/// One error of validation.
#[derive(Clone, Debug, PartialEq)]
pub struct FieldError {
    /// Such as `spec.containers[0].resources.requests`.
    pub field: String,
    /// What follows the field in the server's message.
    pub problem: String,
}

impl Cause {
    /// Of a quota that has yet to count what is used of these keys.
    pub fn status_unknown(quota: &str, keys: &[Name]) -> Cause {
        Cause::Rejected(format!("status unknown for quota: {quota}, resources: {}", keys.join(",")))
    }
}

impl Subject {
    /// `resource` is the plural with its group.
    pub fn new(kind: &str, resource: &str, name: &str) -> Subject {
        Subject { kind: kind.into(), resource: resource.into(), name: name.into() }
    }

    /// The refusal of this object for a cause.
    pub fn refused(self, cause: Cause) -> Refusal {
        Refusal { subject: self, cause }
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Subject { kind, resource, name } = &self.subject;
        if let Cause::Invalid(_) = self.cause {
            // The server writes a kind with its group as it writes a plural.
            let kind = GroupResource { plural: kind, ..GroupResource::parse(resource) };
            write!(f, "{kind} {name:?} is invalid: {}", self.cause)
        } else {
            write!(f, "{resource} {name:?} is forbidden: {}", self.cause)
        }
    }
}

impl fmt::Display for FieldError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}: {}", self.field, self.problem)
    }
}

/// Equal errors collapse, and a single one has no brackets.
fn aggregate(f: &mut fmt::Formatter, errors: &[impl fmt::Display]) -> fmt::Result {
    let mut seen = FxHashSet::default();
    let mut distinct = Vec::new();
    for text in errors.iter().map(ToString::to_string) {
        if seen.insert(text.clone()) {
            distinct.push(text);
        }
    }
    if let [only] = distinct.as_slice() { f.write_str(only) } else { write!(f, "[{}]", distinct.join(", ")) }
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Cause::Invalid(errors) => aggregate(f, errors),
            Cause::OutOfBounds { violations, .. } => aggregate(f, violations),
            Cause::MustSpecify { quota, missing } => {
                let parts: Vec<_> =
                    missing.iter().map(|(key, containers)| format!("{key} for: {}", containers.join(","))).collect();
                write!(f, "failed quota: {quota}: must specify {}", parts.join("; "))
            }
            Cause::Exceeded { quota, overruns } => {
                write!(f, "exceeded quota: {quota}")?;
                for (column, title) in ["requested", "used", "limited"].into_iter().enumerate() {
                    write!(f, ", {title}: ")?;
                    for (index, Overrun { key, requested, used, hard }) in overruns.iter().enumerate() {
                        write!(f, "{}{key}={}", if index == 0 { "" } else { "," }, [requested, used, hard][column])?;
                    }
                }
                Ok(())
            }
            Cause::Rejected(reason) => f.write_str(reason),
        }
    }
}

impl std::error::Error for Refusal {}

//! What could not be read. It is named beside every answer, so that a gap never looks like a zero.

use std::fmt;

use quotum_plan::{At, Finding, Place, Rule};
use serde::Serialize;

use super::Scope;

#[derive(Clone, Debug, Serialize)]
pub struct Unread {
    /// A kind, such as `secrets`, or a figure, such as `CPU throttling`.
    pub what: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub namespaces: Vec<String>,
    pub cause: String,
}

impl Unread {
    /// As a warning that also qualifies the verdict.
    pub fn finding(&self, source: &str) -> Finding {
        let place = Place { at: At::File { name: source.into(), line: None }, label: String::new() };
        Finding::new(Rule::Unread, place, self.to_string()).leaving_out(&self.what)
    }

    /// Notes a gap, as one entry for all the namespaces that have it.
    pub(super) fn note(all: &mut Vec<Unread>, what: &str, namespace: Option<&str>, cause: &dyn fmt::Display) {
        let namespaces = namespace.map(String::from);
        match all.iter_mut().find(|known| known.what == what) {
            Some(known) => known.namespaces.extend(namespaces),
            None => {
                all.push(Unread {
                    what: what.into(),
                    namespaces: Vec::from_iter(namespaces),
                    cause: cause.to_string(),
                });
            }
        }
    }
}

impl fmt::Display for Unread {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let scope = if self.namespaces.is_empty() { Scope::All } else { Scope::of(&self.namespaces) };
        write!(f, "could not read {}{}: {}", self.what, scope.phrase(), self.cause)
    }
}

//! Labels, annotations and their selectors.

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::{Name, sorted, wire};

/// It holds a copy of the whole object, a Secret's data included.
pub(crate) const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

/// Labels or annotations, sorted by key.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Labels(Vec<(Name, Name)>);

impl Labels {
    /// The value of a key.
    pub fn get(&self, key: &str) -> Option<&str> {
        sorted::position(&self.0, key).map(|index| self.0[index].1.as_str())
    }

    /// Sets a key, in place of any value that it had.
    pub fn insert(&mut self, key: &str, value: &str) {
        match sorted::place(&self.0, key) {
            Ok(index) => self.0[index].1 = value.into(),
            Err(index) => self.0.insert(index, (key.into(), value.into())),
        }
    }

    /// Keys with their values, in the order of the keys.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(key, value)| (key.as_str(), value.as_str()))
    }

    /// Whether there is no key.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether every key of `wanted` is here, with the same value.
    pub fn includes(&self, wanted: &Labels) -> bool {
        wanted.iter().all(|(key, value)| self.get(key) == Some(value))
    }
}

impl<'a> FromIterator<(&'a str, &'a str)> for Labels {
    fn from_iter<I: IntoIterator<Item = (&'a str, &'a str)>>(entries: I) -> Labels {
        let mut labels = Labels::default();
        for (key, value) in entries {
            labels.insert(key, value);
        }
        labels
    }
}

impl<'de> Deserialize<'de> for Labels {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Labels, D::Error> {
        wire::sorted_entries(from, |key| key != LAST_APPLIED).map(Labels)
    }
}

impl Serialize for Labels {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_map(self.iter())
    }
}

wire_struct! {
    /// Selects the objects whose labels meet all of its terms. With no term it selects everything.
    pub struct LabelSelector {
        /// Labels that must have exactly these values.
        pub match_labels: Labels,
        /// Further terms, each with an operator.
        pub match_expressions: Vec<Expression>,
    }

    /// One term of a label or node selector.
    #[derive(Eq, Hash)]
    pub struct Expression {
        /// The label that it looks at.
        pub key: Name,
        /// `In`, `NotIn`, `Exists` or `DoesNotExist`, and for nodes also `Gt` or `Lt`.
        pub operator: Name,
        /// What the operator compares with.
        pub values: Vec<Name>,
    }
}

impl LabelSelector {
    /// Whether these labels meet every term.
    pub fn matches(&self, labels: &Labels) -> bool {
        labels.includes(&self.match_labels) && self.match_expressions.iter().all(|e| e.matches(labels))
    }
}

impl Expression {
    /// Whether these labels meet the term. An unknown operator matches nothing.
    pub fn matches(&self, labels: &Labels) -> bool {
        satisfies(&self.operator, &self.values, labels.get(&self.key))
    }
}

/// The operators that label, node and scope selectors share.
pub(crate) fn satisfies(operator: &str, values: &[Name], actual: Option<&str>) -> bool {
    let listed = || actual.is_some_and(|actual| values.iter().any(|value| value == actual));
    let order = || Some(actual?.parse::<i64>().ok()?.cmp(&values.first()?.parse().ok()?));
    match operator {
        "In" => listed(),
        "NotIn" => !listed(),
        "Exists" => actual.is_some(),
        "DoesNotExist" => actual.is_none(),
        "Gt" => order().is_some_and(std::cmp::Ordering::is_gt),
        "Lt" => order().is_some_and(std::cmp::Ordering::is_lt),
        _ => false,
    }
}

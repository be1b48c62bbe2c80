//! API groups, as they stand in an `apiVersion` and after a resource's plural.

use std::fmt;

/// The group of an `apiVersion`. The core group's name is empty.
pub fn group_of(api_version: &str) -> &str {
    api_version.split_once('/').map_or("", |(group, _)| group)
}

/// A resource with its API group, written `deployments.apps`, or `pods` in the core group.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct GroupResource<'a> {
    /// Such as `deployments`.
    pub plural: &'a str,
    /// Empty for the core group.
    pub group: &'a str,
}

impl<'a> GroupResource<'a> {
    /// Splits the written form. A plural has no dot in it, so the first one ends it.
    pub fn parse(written: &'a str) -> GroupResource<'a> {
        let (plural, group) = written.split_once('.').unwrap_or((written, ""));
        GroupResource { plural, group }
    }
}

impl fmt::Display for GroupResource<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if self.group.is_empty() { f.write_str(self.plural) } else { write!(f, "{}.{}", self.plural, self.group) }
    }
}

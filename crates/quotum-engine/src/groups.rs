//! API groups, as they stand in an `apiVersion` and after a resource's plural.

/// The group of an `apiVersion`. The core group's name is empty.
pub fn group_of(api_version: &str) -> &str {
    api_version.split_once('/').map_or("", |(group, _)| group)
}

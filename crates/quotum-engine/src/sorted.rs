//! Lookups in the lists, sorted by name, that hold amounts and labels.

use crate::Name;

/// Up to this many names, passing over those of another length beats a binary search. Planning spends a third of
/// its time here otherwise.
const FEW: usize = 32;

pub fn position<T>(entries: &[(Name, T)], name: &str) -> Option<usize> {
    if entries.len() > FEW {
        return entries.binary_search_by(|(known, _)| known.as_str().cmp(name)).ok();
    }
    let last = name.as_bytes().last();
    entries.iter().position(|(known, _)| known.len() == name.len() && known.as_bytes().last() == last && known == name)
}

/// Where `name` is, or else where it belongs.
pub fn place<T>(entries: &[(Name, T)], name: &str) -> Result<usize, usize> {
    position(entries, name).ok_or_else(|| entries.partition_point(|(known, _)| known.as_str() < name))
}

//! Phrases that findings share.

use std::fmt::Display;

use quotum_engine::{Body, Object};

/// `Deployment web`
pub fn title(object: &Object) -> String {
    // A tenant's applied copy stands for the cluster quota itself.
    let kind = if matches!(object.body, Body::AppliedQuota(_)) { "ClusterResourceQuota" } else { &object.kind };
    format!("{kind} {}", object.meta.display_name())
}

/// `Deployment web`, or `Deployment shop/web` when the other object is elsewhere.
pub fn title_beside(object: &Object, other: &Object) -> String {
    if object.meta.namespace == other.meta.namespace {
        title(object)
    } else {
        format!("{} {}/{}", object.kind, object.meta.namespace, object.meta.display_name())
    }
}

/// `1 pod`, `3 pods`
pub fn count_of(count: impl TryInto<u64>, noun: &str) -> String {
    let count = count.try_into().unwrap_or(u64::MAX);
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// `a, b and c`, or after `most` items `a, b and 7 more`.
pub fn list_of<T: Display>(items: impl IntoIterator<Item = T>, most: usize) -> String {
    let mut items = items.into_iter();
    let mut shown: Vec<String> = items.by_ref().take(most).map(|item| item.to_string()).collect();
    let last = match (items.next(), items.count()) {
        (None, _) => shown.pop().unwrap_or_default(),
        (Some(only), 0) => only.to_string(),
        (Some(_), further) => format!("{} more", further + 1),
    };
    if shown.is_empty() { last } else { format!("{} and {last}", shown.join(", ")) }
}

/// The known name that `written` is a slip for, if one is near enough.
pub fn nearest<'a>(written: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let written = written.to_ascii_lowercase();
    let distances = known.into_iter().map(|name| (strsim::osa_distance(&name.to_ascii_lowercase(), &written), name));
    distances.min().filter(|(distance, name)| distance * 4 <= name.len().max(4)).map(|(_, name)| name)
}

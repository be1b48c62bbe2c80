//! Making one line of what a renderer says when it fails.

use crate::obstacle::Obstacle;

/// Words by which a complaint shows that a server could not be asked, or would not answer without a login.
const UNREACHABLE: [&str; 14] = [
    "dial tcp",
    "no such host",
    "could not resolve host",
    "failed to connect",
    "unable to access",
    "could not read",
    "timeout",
    "deadline exceeded",
    "tls:",
    "unauthorized",
    "forbidden",
    "too many requests",
    "service unavailable",
    "bad gateway",
];

/// The cause alone, without the steps that led to it and without anything that may be a Secret's value.
pub(super) fn cause_of(complaint: &str) -> String {
    let start = ["Error: ", "error: "].iter().filter_map(|lead| start_of_line(complaint, lead)).min().unwrap_or(0);
    let mut cause = &complaint[start..];
    // Kustomize tells of each folder on its way, first as a file and then as a folder.
    if let Some((_, inner)) = cause.rsplit_once("recursed accumulation of ") {
        cause = inner.split_once("': ").map_or(inner, |(_, rest)| rest);
    }
    if let Some(at) = cause.rfind("couldn't make target for path") {
        cause = &cause[at..];
    }
    for lead in ["accumulating resources: ", "accumulating components: ", "accumulation err='"] {
        cause = cause.trim_start_matches(['"', '\\']).trim_start_matches(lead);
    }
    for tail in ["': must build at directory", "': got file", "Use --debug flag"] {
        cause = cause.split(tail).next().unwrap_or(cause);
    }
    let line = without_objects(cause).split_whitespace().collect::<Vec<_>>().join(" ");
    line.replace(&format!("{}/", super::stage::REPOSITORY), "")
}

/// Where the rest of the first line that begins with `lead` starts. Lines before it are warnings.
fn start_of_line(text: &str, lead: &str) -> Option<usize> {
    let (at, _) = text.match_indices(lead).find(|(at, _)| *at == 0 || text[..*at].ends_with('\n'))?;
    Some(at + lead.len())
}

/// Cuts a complaint where it begins to quote an object or its values.
fn without_objects(complaint: &str) -> String {
    let dumps = ["map[", "{\"", "\napiVersion:", "data:", "Data:", "literal source"];
    let start = dumps.iter().filter_map(|dump| complaint.find(dump)).min();
    start.map_or_else(|| complaint.into(), |at| format!("{}…", &complaint[..at]))
}

/// Whether a tool failed for want of a server, which is no fault of the repository.
pub(super) fn is_unreachable(obstacle: &Obstacle) -> bool {
    let Obstacle::Broken(cause) = obstacle else { return false };
    let cause = cause.to_lowercase();
    UNREACHABLE.iter().any(|sign| cause.contains(sign))
}

/// The host of an address, which can be shown since it has no login.
pub(super) fn host_of(url: &str) -> &str {
    let rest = url.split_once("://").map_or(url, |(_, rest)| rest);
    let authority = rest.split('/').next().unwrap_or(rest);
    authority.rsplit('@').next().unwrap_or(authority)
}

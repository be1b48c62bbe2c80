//! What a report says of a change: the quotas before and after, what is pruned, and what was wrong already.

use indexmap::IndexSet;
use quotum_plan::{count_of, list_of};

use super::digest;
use super::summary::{Grid, counts};
use crate::Report;
use crate::check::{Amounts, Removal};
use crate::table::OrDash;

/// Such as `300Mi of 500Mi (60%)`.
fn amounts(amounts: Option<&Amounts>) -> String {
    let Some(Amounts { used, hard }) = amounts else { return "none".into() };
    let percent = used.as_ref().and_then(|used| used.percent_of(hard)).map(|percent| format!(" ({percent}%)"));
    format!("{} of {hard}{}", OrDash(used.as_ref()), percent.unwrap_or_default())
}

/// A row for each key of a quota that the change affects.
pub fn quotas(report: &Report) -> Grid {
    let first_column = usize::from(!report.names_clusters());
    let mut rows = Vec::new();
    for cluster in report.clusters() {
        for change in &cluster.quota_changes {
            let namespace = if change.namespace.is_empty() { "(cluster)" } else { &change.namespace };
            let [before, after] = [&change.before, &change.after].map(|side| amounts(side.as_ref()));
            let row = [cluster.name, namespace, &change.name, &change.resource, &before, &after];
            rows.push(row[first_column..].iter().map(ToString::to_string).collect());
        }
    }
    let (shown, footer) = digest::first_rows(report, &rows, "row");
    let titles = ["Cluster", "Namespace", "Quota", "Resource", "Before", "After"];
    Grid { titles: titles[first_column..].to_vec(), rows: shown.to_vec(), footer }
}

/// What follows that table, a sentence each.
pub fn sentences(report: &Report) -> Vec<String> {
    let (clusters, base) = (report.clusters(), report.checked().base.as_deref().unwrap_or_default());
    let mut sentences = Vec::new();
    if clusters.iter().all(|cluster| cluster.quota_changes.is_empty()) {
        sentences.push(format!("The changes since {base} affect no quota."));
    }
    for (removal, lead) in [
        (Removal::Pruned, "Pruned"),
        (Removal::TakenAsPruned, "Plain files are taken as pruned, though `kubectl apply` alone deletes nothing"),
        (Removal::NotPruned, "Removed but still counted, since their deployer does not prune them"),
    ] {
        let removed = clusters.iter().flat_map(|cluster| &cluster.model.change).flat_map(|change| &change.removed);
        let titles: IndexSet<&str> = removed.filter(|it| it.removal == removal).map(|it| it.title.as_str()).collect();
        if !titles.is_empty() {
            sentences.push(format!("{lead}: {}.", list_of(titles, 5)));
        }
    }
    let mut known = counts(clusters.iter().flat_map(|cluster| &cluster.known));
    if !report.known_failures().is_empty() {
        known.push(count_of(report.known_failures().len(), "broken file"));
    }
    if !known.is_empty() {
        sentences.push(format!("Already in {base}, and no worse: {}.", list_of(known, 4)));
    }
    sentences
}

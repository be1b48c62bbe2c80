//! The verdict, and how the applications were grouped into clusters.

use indexmap::{IndexMap, IndexSet};
use quotum_engine::Object;
use quotum_gitops::{Grouping, NamedBy};
use quotum_manifest::SkipReason;
use quotum_plan::{Finding, Severity, count_of, list_of};

use super::digest;
use crate::{ClusterReport, Report};

/// A table that both the text and the Markdown report show.
#[derive(Default)]
pub struct Grid {
    pub titles: Vec<&'static str>,
    pub rows: Vec<Vec<String>>,
    pub footer: Option<String>,
}

/// Such as `2 errors` and `1 note`.
pub fn counts<'a>(findings: impl Iterator<Item = &'a Finding>) -> Vec<String> {
    let severities: Vec<Severity> = findings.map(|finding| finding.severity).collect();
    let mut counts = Vec::new();
    for severity in [Severity::Error, Severity::Warning, Severity::Note] {
        let count = severities.iter().filter(|found| **found == severity).count();
        if count > 0 {
            counts.push(count_of(count, severity.as_str()));
        }
    }
    counts
}

/// Why a cluster's applications were checked together.
pub fn grouping(cluster: &ClusterReport) -> String {
    match &cluster.model.cluster.grouping {
        Grouping::Named(NamedBy::ArgoDestination) => "Argo CD destination".into(),
        Grouping::Named(NamedBy::FluxFolder) => "Flux cluster folder".into(),
        Grouping::Named(NamedBy::FluxKubeconfig) => "Flux kubeConfig".into(),
        Grouping::Named(NamedBy::Settings) => crate::config::FILE_NAME.into(),
        Grouping::Alternative(object) => format!("alternative for {object}"),
        Grouping::Rest => "no cluster is named".into(),
    }
}

/// A row for each cluster, if there are several or something names the only one. With a base, for those that change.
pub fn clusters(report: &Report) -> Grid {
    let all = &report.checked().repository.current.applications;
    let mut rows = Vec::new();
    for cluster in report.clusters() {
        let is_unchanged = cluster.model.change.as_ref().is_some_and(|change| !change.reaches_cluster());
        if is_unchanged || !(report.names_clusters() || matches!(cluster.model.cluster.grouping, Grouping::Named(_))) {
            continue;
        }
        let applications = cluster.model.cluster.applications.iter().filter(|it| !all[**it].is_plain_file());
        let findings = counts(cluster.outcome.findings.iter());
        rows.push(vec![
            cluster.name.into(),
            grouping(cluster),
            applications.count().to_string(),
            cluster.outcome.scenario.input().count().to_string(),
            if findings.is_empty() { "none".into() } else { findings.join(", ") },
        ]);
    }
    let (shown, footer) = digest::first_rows(report, &rows, "cluster");
    Grid { titles: vec!["Cluster", "Grouped by", "Applications", "Objects", "Findings"], rows: shown.to_vec(), footer }
}

impl Report {
    /// `fits`, `fits as far as counted` or `does not fit`. With a base that does not fit either, `no worse than before`.
    pub fn verdict(&self) -> &'static str {
        let mut known = self.clusters().iter().flat_map(|cluster| &cluster.known);
        if self.is_refused() {
            "does not fit"
        } else if self.failures().is_empty() && known.any(|finding| finding.rule.severity() == Severity::Error) {
            "no worse than before"
        } else if self.left_out().is_empty() {
            "fits"
        } else {
            "fits as far as counted"
        }
    }

    /// What the verdict does not cover.
    pub fn left_out(&self) -> Vec<String> {
        let failures = self.failures().iter().chain(self.known_failures());
        let mut left_out: IndexSet<String> =
            failures.map(|it| it.application.as_ref().unwrap_or(&it.file).clone()).collect();
        if left_out.len() > 2 {
            left_out = [format!("{} broken files and applications", left_out.len())].into();
        }
        for cluster in self.clusters() {
            let place = if self.names_clusters() { format!(" ({})", cluster.name) } else { String::new() };
            left_out.extend(cluster.outcome.left_out.iter().map(|what| format!("{what}{place}")));
        }
        left_out.into_iter().collect()
    }

    pub(super) fn is_refused(&self) -> bool {
        self.clusters().iter().any(|cluster| cluster.outcome.is_refused)
    }

    /// Each file that was passed over, once.
    pub(super) fn skipped(&self) -> IndexMap<&str, SkipReason> {
        let files = self.clusters().iter().flat_map(|cluster| &cluster.files().skipped);
        files.map(|file| (file.path.as_str(), file.reason)).collect()
    }

    /// With no input, the workloads in the cluster are the subject.
    fn extent(&self) -> String {
        let scenarios = || self.clusters().iter().map(|cluster| cluster.outcome.scenario);
        let stands_alone = |object: &&Object| object.pod_spec().is_some() && object.meta.controller().is_none();
        match scenarios().map(|scenario| scenario.input().count()).sum::<usize>() {
            0 => {
                let existing = scenarios().flat_map(|scenario| scenario.existing().map(move |id| &scenario[id]));
                count_of(existing.filter(stands_alone).count(), "existing workload")
            }
            count => count_of(count, "object"),
        }
    }

    /// What follows the verdict on the last line.
    pub(super) fn details(&self) -> String {
        let clusters = self.clusters();
        let place = if self.names_clusters() { format!(" in {} clusters", clusters.len()) } else { String::new() };
        let mut parts = vec![format!("{} checked{place}", self.extent())];
        if !self.failures().is_empty() {
            parts.push(count_of(self.failures().len(), "failure"));
        }
        parts.extend(counts(clusters.iter().flat_map(|cluster| &cluster.outcome.findings)));
        let silenced: usize = clusters.iter().map(|cluster| cluster.outcome.silenced.len()).sum();
        if silenced > 0 {
            parts.push(format!("{silenced} silenced"));
        }
        let others = self.skipped().values().filter(|reason| **reason == SkipReason::NotAManifest).count();
        if others > 0 {
            parts.push(format!("{} skipped", count_of(others, "other file")));
        }
        let left_out = self.left_out();
        let rest = if left_out.is_empty() { String::new() } else { format!("; leaves out {}", list_of(left_out, 5)) };
        parts.join(", ") + &rest
    }
}

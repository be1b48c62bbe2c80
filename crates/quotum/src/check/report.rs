//! What a check found, in every cluster.

use indexmap::IndexSet;
use quotum_gitops::Failure;
use quotum_plan::{Finding, Outcome, Severity};
use rustc_hash::FxHashSet;

use super::{Checked, Model, QuotaChange, authorship, each, find_all, quota_changes, trial};
use crate::Exit;
use crate::input::Files;

type Clusters<'a> = Vec<ClusterReport<'a>>;

self_cell::self_cell!(
    /// The outcomes borrow from the scenarios, so the two are kept together.
    struct Planned {
        owner: Checked,
        #[covariant]
        dependent: Clusters,
    }
);

/// What [`check`](crate::check) found.
pub struct Report {
    planned: Planned,
    failures: Vec<Failure>,
    known_failures: Vec<Failure>,
}

/// What a check found in one cluster, or in one of several alternatives.
pub struct ClusterReport<'a> {
    /// `default` if nothing names it.
    pub name: &'a str,
    /// With a base, its findings are only those that are new or worse.
    pub outcome: Outcome<'a>,
    /// The findings that the base has too, and that are no worse now.
    pub known: Vec<Finding>,
    pub(crate) quota_changes: Vec<QuotaChange>,
    pub(crate) model: &'a Model,
}

impl<'a> ClusterReport<'a> {
    fn new(model: &'a Model, checked: &Checked) -> ClusterReport<'a> {
        let mut outcome = find_all(&model.loaded);
        trial::amend_fixes(&mut outcome, &model.loaded);
        let (mut known, mut quota_changes) = (Vec::new(), Vec::new());
        if let Some(change) = &model.change {
            let scenario = outcome.scenario;
            let is_known =
                |finding: &Finding| change.before.as_ref().is_none_or(|it| it.findings.include(finding, scenario));
            known.extend(outcome.findings.extract_if(.., |finding| is_known(finding)));
            outcome.silenced.retain(|finding| !is_known(finding));
            outcome.is_refused =
                outcome.findings.iter().chain(&outcome.silenced).any(|it| it.rule.severity() == Severity::Error);
            if let Some(before) = &change.before {
                quota_changes =
                    quota_changes::affected(&before.quotas, &outcome, &model.loaded.options.speaks_first_of);
            }
        }
        for finding in &mut outcome.findings {
            authorship::point_at_author(finding, model, &checked.repository);
        }
        ClusterReport { name: &model.cluster.name, outcome, known, quota_changes, model }
    }

    pub(crate) fn files(&self) -> &'a Files {
        &self.model.loaded.files
    }
}

impl Report {
    pub(super) fn new(checked: Checked) -> Report {
        let planned = Planned::new(checked, |checked| {
            each(checked.models.iter().collect(), |model| ClusterReport::new(model, checked))
        });
        let checked = planned.borrow_owner();
        let subject = |failure: &Failure| failure.application.clone().unwrap_or_else(|| failure.file.clone());
        let (mut failures, mut known_failures) = (IndexSet::<Failure>::new(), IndexSet::<Failure>::new());
        // Two clusters may each have an application of one name, so each cluster goes by its own base.
        for model in &checked.models {
            let mut broken_before = FxHashSet::default();
            if let Some(change) = &model.change {
                let before = change.before.as_ref().map_or(&model.loaded.failures, |before| &before.failures);
                broken_before.extend(before.iter().map(subject));
            }
            for failure in &model.loaded.failures {
                let list = if broken_before.contains(&subject(failure)) { &mut known_failures } else { &mut failures };
                list.insert(failure.clone());
            }
        }
        let known_failures = known_failures.difference(&failures).cloned().collect();
        Report { planned, failures: failures.into_iter().collect(), known_failures }
    }

    /// Each cluster that the paths deploy to. There is at least one.
    pub fn clusters(&self) -> &[ClusterReport<'_>] {
        self.planned.borrow_dependent()
    }

    /// The files that could not be read and the applications that could not be rendered, unless the base has them too.
    pub fn failures(&self) -> &[Failure] {
        &self.failures
    }

    /// What was broken in the base already.
    pub fn known_failures(&self) -> &[Failure] {
        &self.known_failures
    }

    /// The exit code of `quotum check`.
    pub fn exit(&self) -> Exit {
        let mut findings = self.clusters().iter().flat_map(|cluster| &cluster.outcome.findings);
        if !self.failures.is_empty() {
            Exit::Incomplete
        } else if findings.any(|finding| finding.severity >= self.checked().fails_at) {
            Exit::Findings
        } else {
            Exit::Clean
        }
    }

    pub(crate) fn checked(&self) -> &Checked {
        self.planned.borrow_owner()
    }
}

//! Where a scenario's objects were written, and what could not be read beside them.

use std::sync::Arc;

use indexmap::IndexMap;
use quotum_engine::Release;
use quotum_gitops::Application;
use quotum_manifest::{Oddity, Origin, SkipReason, Skipped, Sources};
use quotum_plan::{At, Finding, ObjectId, Place, Rule, count_of, list_of};

use crate::unknown_fields::UnknownField;

#[derive(Default)]
pub struct Files {
    pub sources: Arc<Sources>,
    /// By object. One that was read from a cluster has none.
    pub origins: Vec<Option<Origin>>,
    /// By object, the position of the application that deploys it. One that exists already has none.
    pub applications: Vec<Option<usize>>,
    pub skipped: Vec<Skipped>,
    pub oddities: Vec<Oddity>,
    pub unknown_fields: Arc<Vec<UnknownField>>,
    /// What could not be followed, could not be read from the cluster, or is not known of its release.
    pub(super) gaps: Vec<Finding>,
}

fn whole_file(name: &str) -> Place {
    Place { at: At::File { name: name.into(), line: None }, label: String::new() }
}

/// A warning that also qualifies the verdict, since a newer release may count in another way.
pub(super) fn unknown_release(release: Release) -> Option<Finding> {
    let place = whole_file(&format!("Kubernetes {release}"));
    let finding = Finding::new(Rule::UnknownRelease, place, release.warning()?).with_note("upgrade quotum");
    Some(finding.leaving_out(format!("what changed after Kubernetes {}", Release::NEWEST)))
}

impl Files {
    /// Warnings for the files that hold objects but could not be read as they are, and for every other gap.
    pub fn unread(&self) -> impl Iterator<Item = Finding> {
        let kinds = [
            (SkipReason::Template, "unrendered template", "render it first, as with `helm template`"),
            (SkipReason::Patch, "patch file", "check what it is applied to, as with `kustomize build`"),
        ];
        let skipped = kinds.into_iter().filter_map(|(reason, noun, advice)| {
            let paths: Vec<&str> =
                self.skipped.iter().filter(|file| file.reason == reason).map(|file| file.path.as_str()).collect();
            let files = count_of(paths.len(), noun);
            let message = format!("skipped {files}: {}", list_of(&paths, 10));
            let finding = Finding::new(Rule::SkippedFile, whole_file(paths.first()?), message).with_note(advice);
            Some(Finding { places: paths.into_iter().map(whole_file).collect(), ..finding }.leaving_out(files))
        });
        skipped.chain(self.gaps.iter().cloned())
    }

    pub fn origin(&self, object: ObjectId) -> Option<Origin> {
        self.origins.get(object.position()).copied().flatten()
    }

    /// Adds a warning for each reason for which applications are left out. Its note is that reason, and each of its
    /// places is labelled with one of them.
    pub(super) fn name_left_out<'a>(&mut self, applications: impl Iterator<Item = &'a Application>) {
        let mut by_reason: IndexMap<_, Vec<&Application>> = IndexMap::new();
        for application in applications {
            // One that silences the rule must not share a finding with one that does not.
            let silences = application.declared_by.as_ref().and_then(|it| it.annotations.get("quotum/ignore"));
            for reason in &application.left_out {
                let alike = by_reason.entry((reason, silences)).or_default();
                if alike.last().is_none_or(|last| last.id != application.id) {
                    alike.push(application);
                }
            }
        }
        for ((reason, _), applications) in by_reason {
            let names = list_of(applications.iter().map(|application| &application.title), 5);
            let extent = if applications.iter().all(|it| it.batches.is_empty()) { "" } else { "a part of " };
            let mut finding =
                Finding::new(Rule::NotFollowed, whole_file(""), format!("left out {extent}{names}")).with_note(reason);
            finding.places = applications.iter().map(|application| place_of(application)).collect();
            let declarations = applications.iter().filter_map(|application| application.declared_by.as_ref());
            finding.affected = declarations
                .filter_map(|it| self.origins.iter().rposition(|origin| *origin == Some(it.origin)))
                .map(ObjectId::at)
                .collect();
            let what = if applications.len() > 2 { count_of(applications.len(), "application") } else { names };
            finding.left_out = Some(format!("{extent}{what}"));
            self.gaps.push(finding);
        }
    }
}

fn place_of(application: &Application) -> Place {
    let (name, line) = match (&application.declared_by, application.files.first()) {
        (Some(declaration), _) => (declaration.file.clone(), declaration.line),
        (None, Some(file)) => (quotum_gitops::name_of(file), None),
        (None, None) => (application.title.clone(), None),
    };
    Place { at: At::File { name, line }, label: application.title.clone() }
}

//! Following declarations, a round at a time: what one round renders declares the next.

use rayon::prelude::*;
use rustc_hash::FxHashSet;
use serde_json::Value;

use super::Follower;
use super::declared::{Declared, Kind};
use crate::fields::Fields;
use crate::flux::{self, Lookup, Patience};
use crate::obstacle::{Obstacle, Result};
use crate::render::Rendering;
use crate::{Declaration, argo};

/// An application that declares itself under ever new names would never end.
const DEEPEST_NESTING: usize = 12;
const MOST_APPLICATIONS: usize = 20_000;

/// What following one declaration gave.
#[derive(Default)]
struct Followed {
    rendering: Rendering,
    /// The Applications of an ApplicationSet.
    generated: Vec<Value>,
}

impl Follower<'_, '_> {
    pub(super) fn declarations_in(&self, application: usize) -> Vec<(Kind, Declaration)> {
        let sources = &self.manifests.sources;
        let mut declarations = Vec::new();
        for (object, origin) in
            self.applications[application].batches.iter().flat_map(|it| self.manifests[*it].entries())
        {
            let Some(kind) = Kind::of(object) else { continue };
            let (file, line) = match sources.template(origin) {
                Some(template) => (template.into(), None),
                None => (sources.name(origin).into(), Some(origin.line)),
            };
            declarations.push((
                kind,
                Declaration { application, origin, annotations: object.meta.annotations.clone(), file, line },
            ));
        }
        declarations
    }

    pub(super) fn declare_all_in(&mut self, application: usize) {
        for (kind, declaration) in self.declarations_in(application) {
            self.declare(kind, self.manifests.sources.value(declaration.origin), declaration);
        }
    }

    /// An application, and each one above it up to a root.
    fn ancestry(&self, application: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(application), |it| Some(self.applications[*it].declared_by.as_ref()?.application))
    }

    fn declare(&mut self, kind: Kind, manifest: Value, declaration: Declaration) {
        let parent = &self.applications[declaration.application];
        let namespace = manifest["metadata"]["namespace"].text().unwrap_or(&parent.namespace).to_owned();
        let mut application = if kind.is_flux() {
            flux::describe(kind, &manifest, &namespace, parent, self.context)
        } else {
            argo::describe(kind, &manifest, parent, self.context)
        };
        if let Some(earlier) = self.declared_before(&application, &declaration) {
            // A root that deploys itself declares everything again, and from then on its deployer prunes.
            let is_from_root =
                self.applications[earlier].declared_by.as_ref().is_some_and(|it| it.application < self.roots.len());
            if is_from_root && self.ancestry(declaration.application).all(|above| above != earlier) {
                self.applications[earlier].declared_by = Some(declaration);
            }
            return;
        }
        let is_endless =
            self.ancestry(declaration.application).count() > DEEPEST_NESTING || self.ids.len() >= MOST_APPLICATIONS;
        let position = self.applications.len();
        application.declared_by = Some(declaration);
        self.ids.insert(application.id.clone(), position);
        self.applications.push(application);
        if is_endless {
            let cause =
                format!("applications nest more than {DEEPEST_NESTING} deep, or number more than {MOST_APPLICATIONS}");
            self.record(position, Rendering::default(), Err(Obstacle::Broken(cause)));
        } else {
            self.pending.push(Declared { kind, manifest, namespace, application: position });
        }
    }

    /// The same application as it was first declared. In a root that deploys itself its cluster had no name yet.
    fn declared_before(&self, application: &crate::Application, declaration: &Declaration) -> Option<usize> {
        if let Some(earlier) = self.ids.get(&application.id) {
            return Some(*earlier);
        }
        let root = self.ancestry(declaration.application).last()?;
        let earlier = *self.ids.get(&self.applications[root].home.id_of(&application.title))?;
        let first = self.applications[earlier].declared_by.as_ref()?;
        (first.application == root && root != declaration.application && first.file == declaration.file)
            .then_some(earlier)
    }

    /// Follows declarations until none is left that can be followed with this much patience, or more.
    pub(super) fn follow_pending(&mut self, least: Patience) {
        let mut patience = Patience::Full;
        while !self.pending.is_empty() {
            if self.round(patience) {
                patience = Patience::Full;
            } else if patience == least {
                return;
            } else {
                patience = patience.less();
            }
        }
    }

    /// The waiting Kustomizations that depend on no other waiting one.
    fn take_independent_kustomizations(&mut self) -> Vec<Declared> {
        let kustomizations = self.pending.iter().filter(|declared| declared.kind == Kind::Kustomization);
        let waiting: FxHashSet<String> = kustomizations.map(|it| it.manifest["metadata"]["name"].printed()).collect();
        let is_independent = |declared: &mut Declared| {
            let mut dependencies = declared.manifest["spec"]["dependsOn"].items().iter();
            declared.kind == Kind::Kustomization && !dependencies.any(|it| waiting.contains(&it["name"].printed()))
        };
        self.pending.extract_if(.., is_independent).collect()
    }

    /// Whether any declaration was followed.
    fn round(&mut self, patience: Patience) -> bool {
        let (pending, patience) = match patience {
            Patience::OnlyForReleases => (self.take_independent_kustomizations(), Patience::None),
            _ => (std::mem::take(&mut self.pending), patience),
        };
        let mut lookup = Lookup::new(&self.manifests.sources, patience);
        if pending.iter().any(|declared| declared.kind.is_flux()) {
            for (position, application) in self.applications.iter().enumerate() {
                if position >= self.roots.len() || !self.is_taken(position) {
                    lookup.learn(application, self.manifests);
                }
            }
        }
        let follow = |declared: &Declared| {
            let mut followed = Followed::default();
            let outcome = self.follow_one(declared, &lookup, &mut followed);
            (followed, outcome)
        };
        let outcomes: Vec<_> = pending.par_iter().with_max_len(1).map(follow).collect();

        let (mut results, mut generated) = (Vec::new(), Vec::new());
        for (declared, (followed, outcome)) in pending.into_iter().zip(outcomes) {
            if matches!(outcome, Err(Obstacle::Waiting)) {
                self.pending.push(declared);
                continue;
            }
            let application = &mut self.applications[declared.application];
            application.is_dropped = self.context.settings.folders.excludes(&application.path);
            let files = if outcome.is_ok() { &mut self.taken } else { &mut self.meant };
            files.extend(followed.rendering.files.iter().map(|file| self.context.tree.real(file)));
            generated.push((declared.application, followed.generated));
            results.push((declared.application, followed.rendering, outcome));
        }
        let has_moved = !results.is_empty();
        self.load(results);
        for (position, manifests) in generated {
            self.declare_all_in(position);
            let Some(set) = self.applications[position].declared_by.clone() else { continue };
            for manifest in manifests {
                self.declare(Kind::Application, manifest, Declaration { application: position, ..set.clone() });
            }
        }
        has_moved
    }

    fn follow_one(&self, declared: &Declared, lookup: &Lookup, followed: &mut Followed) -> Result<()> {
        let (context, application) = (self.context, &self.applications[declared.application]);
        if context.settings.folders.excludes(&application.path) {
            return Ok(());
        }
        let Followed { rendering, generated } = followed;
        // Sources and values are in the cluster of the declaring object, wherever the application goes.
        let parent = application.declared_by.as_ref().map_or(application, |it| &self.applications[it.application]);
        let scope = lookup.within(&parent.home, &declared.namespace);
        match declared.kind {
            Kind::Application => argo::render(context, &declared.manifest, application, rendering),
            Kind::ApplicationSet => argo::generate(context, &declared.manifest, rendering, generated),
            Kind::Kustomization => flux::build(context, &declared.manifest["spec"], application, scope, rendering),
            Kind::HelmRelease => flux::install(context, &declared.manifest, application, scope, rendering),
        }
    }
}

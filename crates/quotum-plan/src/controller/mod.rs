//! What a workload's controller does until it is at rest.

mod blueprint;
mod ordinals;
mod rollout;
mod stateful;

use std::sync::Arc;

use quotum_engine::Object;
use quotum_engine::model::{Controller, Strategy, Workload};

pub use blueprint::{Blueprint, Part};
pub use ordinals::{Ordinals, Positions, split_ordinal};

use crate::books::Books;
use crate::lots::{Bundle, Lots};
use crate::scenario::NamespaceId;
use crate::{Denial, ObjectId, Pace};

/// From this grace period on, a rollout that has to wait for terminating pods counts as slowed.
pub const LONG_GRACE_SECONDS: u64 = 60;

/// One workload, or one bare pod, with all that its controller has made.
#[derive(Clone)]
pub struct Run<'a> {
    pub object: &'a Object,
    pub namespace: NamespaceId,
    pub blueprint: Arc<Blueprint>,
    pub strategy: Strategy,
    pub wanted: u64,
    /// Pods of the current template.
    pub pods: Lots,
    pub old_pods: Lots,
    /// What the old ReplicaSets ask for, which is more than they have when their own pods are refused.
    pub old_size: u64,
    /// ReplicaSets or ControllerRevisions.
    pub revisions: Lots,
    /// Whether the current template has yet to get its revision.
    pub needs_revision: bool,
    /// Claims that outlast the pods that they were made for.
    pub claims: Lots,
    pub ordinals: Ordinals,
    /// A StatefulSet's pods outside its ordinals, which stay until the missing ones are there.
    condemned: Lots,
    /// What a StatefulSet makes below its partition, if that is an earlier template.
    stable: Option<Arc<Blueprint>>,
    /// For each of the blueprint's attachments, how many pods are without it.
    lacking: Vec<u64>,
    /// What stops the missing pods.
    pub shortfall: Option<Denial>,
    /// What keeps admitted pods from starting, and how many.
    pub unstarted: Option<(u64, Denial)>,
    /// Set from the moment that the template changes.
    pub rollout: Option<Rollout>,
}

#[derive(Clone, Debug, Default)]
pub struct Rollout {
    pub pace: Pace,
    /// The refusal that slows it.
    pub delay: Option<Denial>,
    /// A `maxSurge` and `maxUnavailable` with which it would fit.
    pub gentler: Option<(u64, u64)>,
    /// How many pods the workload had when it began.
    pub pods_before: u64,
    /// That of the old pods.
    pub grace_seconds: u64,
    /// Whether only terminating pods slow it.
    pub waits_for_termination: bool,
}

impl<'a> Run<'a> {
    pub fn new(object: &'a Object, namespace: NamespaceId, blueprint: Blueprint) -> Run<'a> {
        Run {
            object,
            namespace,
            strategy: blueprint.strategy,
            wanted: 0,
            pods: Lots::default(),
            old_pods: Lots::default(),
            old_size: 0,
            revisions: Lots::default(),
            needs_revision: blueprint.revision.is_some(),
            claims: Lots::default(),
            ordinals: Ordinals::default(),
            condemned: Lots::default(),
            stable: None,
            lacking: vec![0; blueprint.attachments.len()],
            shortfall: None,
            unstarted: None,
            rollout: None,
            blueprint: Arc::new(blueprint),
        }
    }

    pub fn workload(&self) -> Option<&'a Workload> {
        self.object.workload()
    }

    pub fn is(&self, controller: Controller) -> bool {
        self.workload().is_some_and(|workload| workload.controller == controller)
    }

    pub fn holdings(&self) -> [&Lots; 5] {
        [&self.revisions, &self.claims, &self.pods, &self.old_pods, &self.condemned]
    }

    /// Whether some of these pods are not what the workload would make today.
    pub fn has_unlike(&self, pods: &Lots) -> bool {
        pods.iter().any(|lot| lot.bundle != self.blueprint.bundle)
    }

    pub fn is_blocked(&self) -> bool {
        self.shortfall.is_some() || self.unstarted.is_some()
    }

    /// Counts a pod that is there, and charged, as a replica.
    pub fn receive(&mut self, id: ObjectId, pod: &Object, bundle: &Bundle, is_outdated: bool) {
        let position =
            split_ordinal(&pod.meta.name).and_then(|(_, ordinal)| ordinal.checked_sub(self.first_ordinal().into()));
        let stays = match self.strategy {
            Strategy::OneByOne { partition, .. } => position < Some(partition),
            strategy => strategy == Strategy::Never,
        };
        (if is_outdated && !stays { &mut self.old_pods } else { &mut self.pods }).add(bundle, 1);
        if self.is(Controller::StatefulSet) {
            self.ordinals.pods.insert(position.unwrap_or_else(|| Positions::stray(id)));
        }
    }

    /// Outdated pods among those that it found mean that a rollout is under way.
    pub fn resume_rollout(&mut self) {
        self.old_size = self.old_size.max(self.old_pods.count());
        self.rollout = (self.old_size > 0).then(|| self.new_rollout());
    }

    fn new_rollout(&self) -> Rollout {
        let pods_before = self.pods.count() + self.old_pods.count();
        Rollout { pods_before, grace_seconds: self.blueprint.spec.grace_period_seconds(), ..Rollout::default() }
    }

    /// How many of the pods that it had and still wants a stuck rollout has taken away.
    pub fn lost_pods(&self) -> u64 {
        let before = self.rollout.as_ref().map_or(0, |rollout| rollout.pods_before);
        before.min(self.wanted).saturating_sub(self.pods.count() + self.old_pods.count())
    }

    /// Takes over what the previous version of the workload has made.
    pub fn succeed(&mut self, previous: Run<'a>, changes_template: bool) {
        Run {
            pods: self.pods,
            old_pods: self.old_pods,
            revisions: self.revisions,
            claims: self.claims,
            ordinals: self.ordinals,
            condemned: self.condemned,
            ..
        } = previous;
        self.needs_revision &= previous.needs_revision;
        self.old_size = previous.old_size;
        self.rollout = previous.rollout.filter(|_| self.old_pods.count() > 0);
        self.follow_first_ordinal(previous.object.workload().map_or(0, |workload| workload.first_ordinal));
        if changes_template {
            let grace_seconds = previous.blueprint.spec.grace_period_seconds();
            self.stable =
                matches!(self.strategy, Strategy::OneByOne { partition: 1.., .. }).then_some(previous.blueprint);
            self.change_template();
            if let Some(rollout) = &mut self.rollout {
                rollout.grace_seconds = grace_seconds;
            }
        }
    }

    /// Makes the pods old, as a change of the template does.
    pub fn change_template(&mut self) {
        self.needs_revision = self.blueprint.revision.is_some();
        let kept = match self.strategy {
            Strategy::Never => return,
            Strategy::OneByOne { partition, .. } => partition,
            _ => 0,
        };
        self.old_pods.append(&self.pods.split_off(kept));
        self.old_size = self.old_pods.count().max(if self.is(Controller::Deployment) { self.wanted } else { 0 });
        self.rollout = Some(self.new_rollout());
    }

    /// Creates and deletes until nothing more can be done. It may be called again when there is more room.
    pub fn settle(&mut self, books: &mut Books) {
        self.shortfall = self.advance(books).err();
        self.attach(books);
        if let Some(rollout) = &mut self.rollout {
            rollout.pace = match (&self.shortfall, &rollout.delay) {
                (Some(_), _) => Pace::Stuck,
                (None, Some(_)) => Pace::Slowed,
                (None, None) => Pace::Fits,
            };
        }
    }

    fn advance(&mut self, books: &mut Books) -> Result<(), Denial> {
        if self.strategy == Strategy::Recreate {
            books.release(self.namespace, &self.old_pods.split_off(0));
        }
        if let Some(revision) = self.blueprint.revision.filter(|_| self.needs_revision) {
            revision.judge(books, self.namespace, || self.made_up_name())?;
            revision.create(books, self.namespace, &mut self.revisions, 1);
            self.needs_revision = false;
        }
        if self.is(Controller::StatefulSet) {
            self.scale_in_order(books)?;
        }
        books.release(self.namespace, &self.pods.split_off(self.wanted));
        if self.old_pods.count() > 0 {
            self.roll(books)?;
        }
        self.fill(books)?;
        let history = self.workload().and_then(|workload| workload.revision_history_limit).unwrap_or(10);
        books.release(self.namespace, &self.revisions.split_off(u64::from(history) + 1));
        Ok(())
    }

    /// Creates the missing pods, whether or not their attachments fit.
    pub fn fill(&mut self, books: &mut Books) -> Result<(), Denial> {
        let missing = self.wanted.saturating_sub(self.pods.count());
        if self.create_pods(books, missing) < missing {
            self.blueprint.pod.judge(books, self.namespace, || self.made_up_name())?;
        }
        Ok(())
    }

    /// Returns how many were admitted.
    fn create_pods(&mut self, books: &mut Books, most: u64) -> u64 {
        let Blueprint { pod, bundle, attachments, .. } = &*self.blueprint;
        let whole = most.min(self.blueprint.room(books, self.namespace));
        books.charge(self.namespace, bundle, whole);
        self.pods.add(bundle, whole);
        if attachments.is_empty() {
            return whole;
        }
        let bare = pod.create(books, self.namespace, &mut self.pods, most - whole);
        self.lacking.iter_mut().for_each(|pods| *pods += bare);
        whole + bare
    }

    /// A pod's attachments are made in order, and the first that is refused holds up the rest.
    fn attach(&mut self, books: &mut Books) {
        self.unstarted = None;
        let (blueprint, mut held_up) = (self.blueprint.clone(), 0);
        for (index, part) in blueprint.attachments.iter().enumerate() {
            let most = self.lacking[index].min(self.pods.count()).saturating_sub(held_up);
            self.lacking[index] -= part.create(books, self.namespace, &mut self.claims, most);
            held_up = self.lacking[index].min(self.pods.count());
            if held_up > 0 {
                let denial = self.unstarted.take().map(|(_, denial)| denial);
                let denial = denial.or_else(|| {
                    part.judge(books, self.namespace, || format!("{}-{}", self.made_up_name(), part.name)).err()
                });
                self.unstarted = denial.map(|denial| (held_up, denial));
            }
        }
    }

    /// The name of the next pod, with `*` for what the server makes up.
    pub fn made_up_name(&self) -> String {
        let meta = &self.object.meta;
        if self.workload().is_some() { format!("{}-*", meta.display_name()) } else { meta.name_in_messages() }
    }
}

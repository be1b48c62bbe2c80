//! What a workload's controller does until it is at rest.

mod blueprint;
mod dependents;
mod ordinals;
mod rollout;
mod stateful;

use std::sync::Arc;

use quotum_engine::model::{Count, PodSet, PodSpec, RevisionMark, Strategy};
use quotum_engine::{FieldPath, Object};

pub use blueprint::{Blueprint, ObjectTemplate};
pub use dependents::DependentPart;
pub use ordinals::{Ordinals, Positions, split_ordinal};

use crate::cluster::NamespaceId;
use crate::simulation::books::Books;
use crate::simulation::injection::Learned;
use crate::simulation::lots::{Bundle, Lots};
use crate::{ObjectId, Pace, PolicyRefusal};

/// From this grace period on, a rollout that has to wait for terminating pods counts as slowed.
pub const LONG_GRACE_SECONDS: u64 = 60;

/// One pod set of one workload.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PodSetId {
    pub object: ObjectId,
    pub position: usize,
}

impl PodSetId {
    pub fn of(object: ObjectId, controller: &Controller) -> PodSetId {
        PodSetId { object, position: controller.position }
    }
}

/// Whether an existing pod was made from the template that its set has now.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Age {
    Current,
    Outdated,
}

/// The controller of one pod set, or of one bare pod, with all that it has made.
#[derive(Clone)]
pub struct Controller<'a> {
    pub object: &'a Object,
    /// `None` for a bare pod.
    pub set: Option<&'a PodSet>,
    /// Of that set among the workload's.
    pub position: usize,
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
    pub shortfall: Option<PolicyRefusal>,
    /// What keeps admitted pods from starting, and how many.
    pub unstarted: Option<(u64, PolicyRefusal)>,
    /// Set from the moment that the template changes.
    pub rollout: Option<Rollout>,
    /// How many pods of its template it had before anything was applied.
    pub pods_before: u64,
    /// How many of its pods have ended, as a hook's do.
    pub ended_pods: u64,
    /// What its existing pods show of webhooks.
    pub learned: Option<Arc<Learned>>,
    /// The hashes of the templates that it has a ReplicaSet for.
    pub recorded_templates: Vec<Option<u64>>,
    /// The blueprint's dependents that are there. They are charged with `claims`.
    made: Vec<dependents::Made>,
    /// Whether the rollout of the current template has yet to end.
    needs_deployer: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Rollout {
    pub pace: Pace,
    /// The refusal that slows it.
    pub delay: Option<PolicyRefusal>,
    /// A `maxSurge` and `maxUnavailable` with which it would fit.
    pub gentler: Option<(u64, u64)>,
    /// How many pods the workload had when it began.
    pub pods_before: u64,
    /// That of the old pods.
    pub grace_seconds: u64,
    /// Whether only terminating pods slow it.
    pub waits_for_termination: bool,
}

impl<'a> Controller<'a> {
    pub fn new(object: &'a Object, position: usize, namespace: NamespaceId, blueprint: Blueprint) -> Controller<'a> {
        let set = object.pod_sets().get(position);
        Controller {
            object,
            set,
            position,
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
            pods_before: 0,
            ended_pods: 0,
            learned: None,
            recorded_templates: Vec::new(),
            made: Vec::new(),
            needs_deployer: false,
            blueprint: Arc::new(blueprint),
        }
    }

    /// What the names of its pods start with.
    pub fn name(&self) -> &'a str {
        match self.set {
            Some(set) if !set.name.is_empty() => &set.name,
            _ => self.object.meta.display_name(),
        }
    }

    /// The pod spec as it is written.
    pub fn template(&self) -> Option<&'a PodSpec> {
        self.set.map(|set| &set.template.spec).or(self.object.pod_spec())
    }

    /// Where that pod spec is written, if it is.
    pub fn template_path(&self) -> Option<FieldPath> {
        let Some(set) = self.set else { return Some(FieldPath::of("spec")) };
        Some(set.source.template.as_ref()?.key("spec"))
    }

    /// Where the `resources` of a container are written, unless it is one that the template lacks.
    pub fn resources_path(&self, container: &str) -> Option<FieldPath> {
        let template = self.template()?;
        for (list, containers) in [("initContainers", &template.init_containers), ("containers", &template.containers)]
        {
            if let Some(index) = containers.iter().position(|own| own.name == container) {
                return Some(self.template_path()?.key(list).index(index).key("resources"));
            }
        }
        None
    }

    pub fn has_ordinals(&self) -> bool {
        self.set.is_some_and(|set| set.ordinals.is_some())
    }

    pub fn is_per_node(&self) -> bool {
        self.set.is_some_and(|set| set.count == Count::PerNode)
    }

    /// Whether its pods come only when a CronJob fires.
    pub fn is_scheduled(&self) -> bool {
        self.set.is_some_and(|set| set.cron().is_some())
    }

    pub fn revision_mark(&self) -> Option<RevisionMark> {
        self.set?.revision_mark()
    }

    /// What stops its missing pods, then what keeps admitted ones from starting.
    pub fn refusals(&self) -> impl Iterator<Item = &PolicyRefusal> {
        self.shortfall.iter().chain(self.unstarted.iter().map(|(_, refusal)| refusal))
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
    pub fn receive(&mut self, id: ObjectId, pod: &Object, bundle: &Bundle, age: Age) {
        let position =
            split_ordinal(&pod.meta.name).and_then(|(_, ordinal)| ordinal.checked_sub(self.first_ordinal().into()));
        let stays = match self.strategy {
            Strategy::OneByOne { partition, .. } => position < Some(partition),
            strategy => strategy == Strategy::Never,
        };
        if age == Age::Outdated && !stays {
            self.old_pods.add(bundle, 1);
        } else {
            self.pods.add(bundle, 1);
        }
        if self.is_numbered_by_operator() {
            self.ordinals.pods.fill(0..self.pods.count() + self.old_pods.count());
        } else if self.has_ordinals() {
            self.ordinals.pods.insert(position.unwrap_or_else(|| Positions::stray(id)));
        }
    }

    /// Counts a revision that is there, and charged. A ReplicaSet shows the template that it `records`.
    pub fn receive_revision(&mut self, records: Option<&PodSet>, bundle: &Bundle) {
        self.revisions.add(bundle, 1);
        let (Some(recorded), Some(set)) = (records, self.set) else { return };
        self.needs_revision &= !recorded.is_revision_of(set);
        if recorded.restarted_at().is_none() {
            self.recorded_templates.push(recorded.template_hash);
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
    pub fn succeed(&mut self, previous: Controller<'a>) {
        Controller {
            pods: self.pods,
            old_pods: self.old_pods,
            revisions: self.revisions,
            claims: self.claims,
            ordinals: self.ordinals,
            condemned: self.condemned,
            pods_before: self.pods_before,
            ended_pods: self.ended_pods,
            recorded_templates: self.recorded_templates,
            made: self.made,
            needs_deployer: self.needs_deployer,
            ..
        } = previous;
        self.needs_revision &= previous.needs_revision;
        self.old_size = previous.old_size;
        self.rollout = if self.old_pods.count() > 0 { previous.rollout } else { None };
        self.follow_first_ordinal(previous.set.map_or(0, PodSet::first_ordinal));
    }

    /// Begins the rollout of an update, whose old pods were made from `previous`.
    pub fn change_template_from(&mut self, previous: Arc<Blueprint>) {
        self.change_template();
        if let Some(rollout) = &mut self.rollout {
            rollout.grace_seconds = previous.spec.grace_period_seconds();
        }
        self.stable = matches!(self.strategy, Strategy::OneByOne { partition: 1.., .. }).then_some(previous);
    }

    /// Makes the pods old, as a change of the template does.
    pub fn change_template(&mut self) {
        self.needs_revision = self.blueprint.revision.is_some();
        self.forget_dependents_of_revision();
        let kept = match self.strategy {
            Strategy::Never => return,
            Strategy::OneByOne { partition, .. } => partition,
            _ => 0,
        };
        self.old_pods.append(&self.pods.split_off(kept));
        // A Deployment's old ReplicaSet goes on asking for all its pods, also for those that it never got.
        let asked = if self.revision_mark() == Some(RevisionMark::Owner) { self.wanted } else { 0 };
        self.old_size = self.old_pods.count().max(asked);
        self.rollout = Some(self.new_rollout());
    }

    /// Creates and deletes until nothing more can be done. It may be called again when there is more room.
    pub fn settle(&mut self, books: &mut Books) {
        self.shortfall = self.advance_with_dependents(books).err();
        self.attach(books);
        if let Some(rollout) = &mut self.rollout {
            rollout.pace = match (&self.shortfall, &rollout.delay) {
                (Some(_), _) => Pace::Stuck,
                (None, Some(_)) => Pace::Slowed,
                (None, None) => Pace::Fits,
            };
        }
    }

    fn make_revision(&mut self, books: &mut Books) -> Result<(), PolicyRefusal> {
        if let Some(revision) = self.blueprint.revision
            && self.needs_revision
        {
            revision.judge(books, self.namespace, || self.made_up_name())?;
            revision.create(books, self.namespace, &mut self.revisions, 1);
            self.needs_revision = false;
        }
        Ok(())
    }

    fn advance(&mut self, books: &mut Books) -> Result<(), PolicyRefusal> {
        if self.strategy == Strategy::Recreate {
            books.release(self.namespace, &self.old_pods.take_all());
        }
        self.make_revision(books)?;
        if self.has_ordinals() {
            self.scale_in_order(books)?;
        }
        books.release(self.namespace, &self.pods.split_off(self.wanted));
        if self.old_pods.count() > 0 {
            self.roll(books)?;
        }
        self.fill(books)?;
        let history = self.set.and_then(|set| set.revisions?.history_limit).unwrap_or(10);
        books.release(self.namespace, &self.revisions.split_off(u64::from(history) + 1));
        Ok(())
    }

    /// Creates the missing pods, whether or not their attachments fit.
    pub fn fill(&mut self, books: &mut Books) -> Result<(), PolicyRefusal> {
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
                let refusal = self.unstarted.take().map(|(_, refusal)| refusal);
                let refusal = refusal.or_else(|| {
                    part.judge(books, self.namespace, || format!("{}-{}", self.made_up_name(), part.name)).err()
                });
                self.unstarted = refusal.map(|refusal| (held_up, refusal));
            }
        }
    }

    /// The name of the next pod, with `*` for what the server makes up.
    pub fn made_up_name(&self) -> String {
        if self.set.is_some() { format!("{}-*", self.name()) } else { self.object.meta.name_in_messages() }
    }
}

//! What a workload's controller does until it is at rest.

mod blueprint;
mod dependents;
mod ordinals;
mod rollout;
mod settle;
mod stateful;
mod succession;

use std::sync::Arc;

use quotum_engine::model::{Count, PodSet, PodSpec, RevisionMark, Strategy};
use quotum_engine::{FieldPath, Object, Usage};

pub use blueprint::{Blueprint, ObjectTemplate};
pub use dependents::DependentPart;
pub use ordinals::{Ordinals, Positions, split_ordinal};

use crate::cluster::NamespaceId;
use crate::simulation::injection::Learned;
use crate::simulation::lots::Lots;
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
        let own = &self.blueprint.bundle;
        let is_alike =
            |bundle: &[Usage]| bundle.len() == own.len() && bundle.iter().zip(&**own).all(|(a, b)| a.is_like(b));
        pods.iter().any(|lot| lot.bundle != *own && !is_alike(&lot.bundle))
    }

    pub fn is_blocked(&self) -> bool {
        self.shortfall.is_some() || self.unstarted.is_some()
    }

    /// The name of the next pod, with `*` for what the server makes up.
    pub fn made_up_name(&self) -> String {
        if self.set.is_some() { format!("{}-*", self.name()) } else { self.object.meta.name_in_messages() }
    }
}

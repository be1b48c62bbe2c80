//! In which order each deployer applies and prunes.

use quotum_engine::Object;
use quotum_plan::{ObjectId, Schedule, Step};

use crate::argo::sync;
use crate::{Deployer, Pruning};

/// What one deployer does to a cluster for one application.
pub struct Delivery<'a> {
    pub deployer: Deployer,
    pub pruning: Pruning,
    pub applied: Vec<(ObjectId, &'a Object)>,
    /// The existing objects that it deletes.
    pub pruned: Vec<(ObjectId, &'a Object)>,
}

impl Deployer {
    /// Who applies these objects. With Argo CD's annotations on them it is Argo CD, though no Application was found.
    pub fn judging_by<'a>(self, mut objects: impl Iterator<Item = &'a Object>) -> Deployer {
        let is_for_argo = match self {
            Deployer::Kubectl => objects.any(|object| sync::is_own_hook(object) || sync::has_wave(object)),
            Deployer::Helm => objects.any(sync::is_own_hook),
            Deployer::Argo | Deployer::Flux => false,
        };
        if is_for_argo { Deployer::Argo } else { self }
    }

    /// Whether a deploy that succeeds applies this object.
    pub fn applies(self, object: &Object) -> bool {
        self != Deployer::Argo || sync::applies(object)
    }

    /// Whether this is a hook that is made anew for each deploy, and takes no quota between two.
    pub fn runs_afresh(self, object: &Object) -> bool {
        let ends = matches!(object.kind.as_str(), "Job" | "Pod") || sync::is_deleted_after_sync(object);
        matches!(self, Deployer::Argo | Deployer::Helm) && sync::is_hook(object) && ends
    }
}

/// A schedule for each delivery, or none if they only apply their objects in order.
pub fn schedules(deliveries: &[Delivery]) -> Vec<Schedule> {
    if deliveries.iter().all(|delivery| delivery.deployer != Deployer::Argo && delivery.pruned.is_empty()) {
        return Vec::new();
    }
    deliveries.iter().map(schedule).collect()
}

fn schedule(delivery: &Delivery) -> Schedule {
    let deletions = delivery.pruned.iter().map(|(id, _)| Step::Delete(*id));
    let apply = |(id, _): &(ObjectId, &Object)| Step::Apply(*id);
    if delivery.deployer == Deployer::Argo {
        return sync::schedule(delivery);
    }
    if delivery.deployer == Deployer::Kubectl || delivery.pruned.is_empty() {
        return deletions.chain(delivery.applied.iter().map(apply)).collect();
    }
    // Flux and Helm prune once everything is admitted, without waiting for pods. So a new object has to fit beside the
    // old ones, but a controller that is refused a pod tries again and gets what the old pods held.
    let (workloads, others): (Vec<_>, Vec<_>) =
        delivery.applied.iter().partition(|(_, object)| object.workload().is_some());
    let mut steps: Schedule = others.iter().map(apply).collect();
    steps.extend(delivery.pruned.iter().map(|(id, _)| Step::EndPods(*id)));
    steps.extend(workloads.iter().map(apply));
    steps.push(Step::AwaitAdmission);
    steps.extend(deletions);
    steps
}

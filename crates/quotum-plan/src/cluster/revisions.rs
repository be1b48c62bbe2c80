//! What an existing object has to do with the workload that made it.

use quotum_engine::Object;
use quotum_engine::model::{PodSet, RevisionMark};

/// Whether an object that `owner` controls comes and goes with it. A CronJob's Jobs stand alone: anyone may make one.
pub fn belongs_to(object: &Object, owner: &Object) -> bool {
    owner.first_pod_set().is_some_and(|set| set.cron().is_none())
        && (object.pod_spec().is_some() || object.kind == "ControllerRevision")
}

/// The pod set of a workload that this pod or revision is of.
pub fn pod_set_of<'a>(object: &Object, workload: &'a Object) -> Option<&'a PodSet> {
    workload.pod_sets().get(workload.workload()?.position_of(&object.meta.name))
}

/// Whether a pod was made from an earlier template than its workload has. `maker` is the pod's own controller.
pub fn is_outdated(pod: &Object, maker: &Object, workload: &Object) -> bool {
    // An operator's StatefulSet knows its own revisions.
    let is_stateful_set = maker.first_pod_set().and_then(PodSet::revision_mark) == Some(RevisionMark::Hash);
    let workload = if is_stateful_set { maker } else { workload };
    let (Some(set), Some(body)) = (pod_set_of(pod, workload), workload.workload()) else { return false };
    let (own, current) = match set.revision_mark() {
        Some(RevisionMark::Owner) => return pod_set_of(pod, maker).is_some_and(|made| !made.is_revision_of(set)),
        Some(RevisionMark::Hash) => (pod.meta.revision_hash(), Some(body.status.update_revision.as_str())),
        Some(RevisionMark::Generation) => (
            pod.meta.labels.get("pod-template-generation"),
            workload.meta.annotations.get("deprecated.daemonset.template.generation"),
        ),
        None => return false,
    };
    own.zip(current).is_some_and(|(own, current)| own != current && !current.is_empty())
}

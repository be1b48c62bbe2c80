//! From a template to what the server makes of it in one namespace.

use std::sync::{Arc, LazyLock};

use quotum_engine::model::{Claim, Devices, PodSet, PodSpec, RevisionKind, Strategy};
use quotum_engine::operators::vertical_autoscaler::VerticalAutoscaler;
use quotum_engine::{Body, Cause, Object, Usage, names};

use super::Simulation;
use crate::cluster::NamespaceId;
use crate::simulation::PolicyCause;
use crate::simulation::controller::{Blueprint, ObjectTemplate};
use crate::simulation::injection::{self, Learned, NewPod, Request};
use crate::simulation::repair;

/// What a set's controller makes before any pod.
fn revision_of(set: &PodSet) -> Option<&'static ObjectTemplate> {
    const KINDS: [RevisionKind; 3] =
        [RevisionKind::ReplicaSet, RevisionKind::ControllerRevision, RevisionKind::ReplicationController];
    static REVISIONS: LazyLock<[ObjectTemplate; 3]> =
        LazyLock::new(|| KINDS.map(|kind| ObjectTemplate::counted(kind.as_str(), kind.resource())));
    static JOB: LazyLock<ObjectTemplate> = LazyLock::new(|| ObjectTemplate::counted("Job", "jobs.batch"));
    if set.cron().is_some() {
        return Some(&JOB);
    }
    let kind = set.revisions?.kind;
    REVISIONS.get(KINDS.iter().position(|known| *known == kind)?)
}

/// A ResourceClaim that is made for each pod, with a generated name.
fn device_part(name: &str, usage: Usage) -> ObjectTemplate {
    ObjectTemplate::new("ResourceClaim", names::RESOURCE_CLAIMS, &format!("{name}-*"), usage.into(), None)
}

impl Simulation<'_> {
    /// Of one of a workload's pod sets, or with no `set` of a bare pod.
    pub(super) fn blueprint(
        &self,
        object: &Object,
        set: Option<&PodSet>,
        namespace: NamespaceId,
        learned: Option<&Learned>,
    ) -> Blueprint {
        self.blueprint_under(self.scenario.operated.webhooks.autoscaler_of(object), object, set, namespace, learned)
    }

    /// The same with the recommendation of this vertical autoscaler.
    pub fn blueprint_under(
        &self,
        autoscaler: Option<&VerticalAutoscaler>,
        object: &Object,
        set: Option<&PodSet>,
        namespace: NamespaceId,
        learned: Option<&Learned>,
    ) -> Blueprint {
        let (meta, template) = match (set, object.pod()) {
            (Some(set), _) => (&set.template.metadata, &set.template.spec),
            (None, pod) => (&object.meta, &pod.expect("only a pod has no set").spec),
        };
        let mut spec = template.clone();
        if self.is_sizing
            && let Some((set, first)) = set.zip(spec.containers.first_mut())
        {
            first.resources.limits.fill_from(&set.limits_under_quota);
        }
        for added in set.iter().flat_map(|set| set.patched_in.iter().rev()) {
            spec.add(added.clone());
        }
        let admission = self.admission(namespace);
        let request = Request {
            pod: meta,
            namespace_name: &object.meta.namespace,
            namespace: self.scenario.namespace_meta(namespace),
        };
        let (webhooks, declared) = (&self.scenario.operated.webhooks, &self.options.injectors);
        let pod = NewPod { request, template, learned, autoscaler, webhooks, declared };
        let (injected, verdict) = injection::admit(&mut spec, &pod, admission);
        let policy_cause = verdict.err().map(|cause| self.blame(namespace, cause, template));
        let mut request = self.evaluator.pod_request(&spec);
        if let Some(surplus) = learned.and_then(Learned::surplus) {
            request.usage.amounts.add(surplus);
        }
        // What is needed has to cover the pod both as it is and as a fix would leave it.
        if self.books.unbounded && policy_cause.is_some() {
            let mended = repair::within_bounds(&spec, admission).map(|mended| self.evaluator.pod_usage(&mended));
            if let Some(mended) = mended {
                request.usage.amounts.raise_to(&mended.amounts);
            }
        }
        let scheduler_claim = self.evaluator.extended_resource_claim(&request.usage);
        let scheduler_claim = scheduler_claim.map(|usage| device_part("extended-resources", usage));
        let pod = ObjectTemplate::new("Pod", "pods", "", request, policy_cause);
        let claim_templates = set.iter().flat_map(|set| &set.claim_templates);
        // A claim template takes the place of the volume of its name.
        let volumes =
            spec.ephemeral_claims().filter(|(volume, _)| claim_templates.clone().all(|claim| claim.name() != *volume));
        let volumes = volumes.map(|(volume, claim)| self.claim_part(namespace, volume, claim));
        let attachments: Vec<ObjectTemplate> =
            volumes.chain(self.device_parts(namespace, &spec)).chain(scheduler_claim).collect();
        let bundle = match attachments.as_slice() {
            [] => pod.bundle().clone(),
            parts => {
                std::iter::once(&pod).chain(parts).map(|part| part.request.usage.clone()).collect::<Arc<[Usage]>>()
            }
        };
        Blueprint {
            claims: claim_templates.map(|claim| self.claim_part(namespace, claim.name(), claim)).collect(),
            revision: set.and_then(revision_of),
            strategy: set.map_or(Strategy::Never, |set| set.strategy.in_release(self.options.release)),
            spec,
            sources: set.iter().flat_map(|set| &set.source.containers).chain(&injected.containers).cloned().collect(),
            injected,
            dependents: set
                .iter()
                .flat_map(|set| &set.dependents)
                .chain(&injection::dapr_service(&object.kind, meta))
                .map(|it| self.dependent_part(namespace, it))
                .collect(),
            deployer: set
                .and_then(|set| set.deployer.as_deref())
                .map(|it| Box::new(self.blueprint_under(None, object, Some(it), namespace, None))),
            pod,
            attachments,
            bundle,
        }
    }

    fn claim_part(&self, namespace: NamespaceId, name: &str, template: &Claim) -> ObjectTemplate {
        let mut claim = template.clone();
        let policy_cause =
            self.admission(namespace).admit_claim(&mut claim, None).err().map(|cause| self.fault_of(namespace, cause));
        ObjectTemplate::new(
            "PersistentVolumeClaim",
            "persistentvolumeclaims",
            name,
            self.evaluator.claim_usage(&claim).into(),
            policy_cause,
        )
    }

    fn device_parts(&self, namespace: NamespaceId, spec: &PodSpec) -> impl Iterator<Item = ObjectTemplate> {
        spec.resource_claims.iter().filter_map(move |claim| {
            let devices = self.device_template(namespace, &claim.resource_claim_template_name)?;
            Some(device_part(&claim.name, self.evaluator.device_usage(devices)))
        })
    }

    pub fn device_template(&self, namespace: NamespaceId, name: &str) -> Option<&Devices> {
        let id = self.scenario.versions("resource.k8s.io", "ResourceClaimTemplate", namespace, name).next()?;
        if let Body::DeviceClaimTemplate(devices) = &self.scenario[id].body { Some(devices) } else { None }
    }

    pub(super) fn fault_of(&self, namespace: NamespaceId, cause: Cause) -> PolicyCause {
        let by = if let Cause::OutOfBounds { range, .. } = &cause { self.range_named(namespace, range) } else { None };
        PolicyCause { cause, by }
    }

    /// A pod that is valid until it gets a LimitRange's defaults is that range's doing.
    fn blame(&self, namespace: NamespaceId, cause: Cause, template: &PodSpec) -> PolicyCause {
        let admission = self.admission(namespace);
        let is_invalid_with = |ranges| {
            matches!(
                quotum_engine::Admission { ranges, ..admission }.admit_pod(&mut template.clone()),
                Err(Cause::Invalid(_))
            )
        };
        if matches!(cause, Cause::Invalid(_)) && !is_invalid_with(&[]) {
            let culprit = (0..admission.ranges.len()).find(|index| is_invalid_with(&admission.ranges[..=*index]));
            return PolicyCause { cause, by: culprit.and_then(|index| self.ranges[namespace].objects[index]) };
        }
        self.fault_of(namespace, cause)
    }
}

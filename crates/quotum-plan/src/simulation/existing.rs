//! Counting what exists, and giving each workload its pods.

use std::sync::{Arc, LazyLock};

use quotum_engine::model::{Pod, PodSet, RevisionMark};
use quotum_engine::{Body, Object, Usage};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Simulation;
use crate::ObjectId;
use crate::cluster::revisions::{belongs_to, is_outdated, pod_set_of};
use crate::cluster::{MOST_OWNERS, NamespaceId};
use crate::simulation::controller::{Age, Controller, split_ordinal};
use crate::simulation::injection::Learned;
use crate::simulation::lots::{Bundle, Lots};

/// Kind, resource and name of what Kubernetes puts into every namespace.
const AMBIENT: [(&str, &str, &str); 2] =
    [("ConfigMap", "configmaps", "kube-root-ca.crt"), ("ServiceAccount", "serviceaccounts", "default")];

fn counted(resource: &str) -> Bundle {
    Arc::from([Usage::of_counted(resource)])
}

pub fn ambient() -> Lots {
    let mut lots = Lots::default();
    for (_, resource, _) in AMBIENT {
        lots.add(&counted(resource), 1);
    }
    lots
}

pub fn is_ambient(object: &Object) -> bool {
    object.api_version == "v1"
        && AMBIENT.iter().any(|(kind, _, name)| object.kind == *kind && object.meta.name == *name)
}

/// What controllers make for a Service with a selector.
pub fn endpoints() -> &'static [Bundle; 2] {
    static BUNDLES: LazyLock<[Bundle; 2]> =
        LazyLock::new(|| ["endpoints", "endpointslices.discovery.k8s.io"].map(counted));
    &BUNDLES
}

impl Simulation<'_> {
    pub(super) fn count_existing(&mut self) {
        let scenario = self.scenario;
        let mut objects: Vec<_> =
            self.namespaced(scenario.existing()).filter(|(id, _)| !is_ambient(&scenario[*id])).collect();
        self.index_claims();
        let mut ranges: Vec<_> =
            objects.iter().filter(|(id, _)| matches!(scenario[*id].body, Body::LimitRange(_))).collect();
        ranges.sort_by_key(|(id, _)| scenario[*id].meta.creation_timestamp);
        for (id, namespace) in ranges {
            if let Body::LimitRange(range) = &scenario[*id].body {
                self.set_range(*namespace, Some(*id), &scenario[*id].meta.name, range);
            }
        }
        // Pods are deleted from the end of their lots, and a StatefulSet's highest ordinal goes first.
        objects.sort_by_cached_key(|(id, _)| {
            scenario[*id].pod().and_then(|_| split_ordinal(&scenario[*id].meta.name)).map(|(_, ordinal)| ordinal)
        });
        let mut attached: FxHashMap<ObjectId, Vec<Usage>> = FxHashMap::default();
        let mut made = Vec::new();
        for &(id, namespace) in &objects {
            let chain: Vec<_> =
                std::iter::successors(self.maker_of(id), |id| self.maker_of(*id)).take(MOST_OWNERS).collect();
            match (chain.first(), chain.last()) {
                (Some(pod), _) if scenario[*pod].pod().is_some() => {
                    attached.entry(*pod).or_default().push(self.usage_of(id));
                }
                (Some(maker), Some(owner)) if chain.len() < MOST_OWNERS => made.push((id, *maker, *owner)),
                _ => self.count_alone(id, namespace),
            }
        }
        let mut has_pods = FxHashSet::default();
        for (id, maker, owner) in made {
            let bundle = std::iter::once(self.usage_of(id)).chain(attached.remove(&id).into_iter().flatten()).collect();
            has_pods.extend(scenario[id].pod().map(|_| owner));
            self.count_for(owner, maker, id, &bundle);
        }
        for (pod, claims) in attached {
            self.records[pod].dependents.add(&claims.into(), 1);
        }
        for &(id, _) in &objects {
            if let (Body::Autoscaler(now), Body::Autoscaler(next)) =
                (&scenario[id].body, &scenario[scenario.latest_of(id)].body)
                && now.target == next.target
            {
                self.attach_autoscaler(id);
            }
        }
        for (id, _) in objects {
            for position in 0..self.records[id].controllers.len() {
                let assumed = if has_pods.contains(&id) { 0 } else { self.assume_pods(id, position) };
                complete(&mut self.records[id].controllers[position], assumed);
            }
        }
    }

    fn index_claims(&mut self) {
        let scenario = self.scenario;
        for (id, namespace) in
            self.namespaced(scenario.all()).filter(|(id, _)| matches!(scenario[*id].body, Body::Claim(_)))
        {
            if let Some((stem, ordinal)) = split_ordinal(&scenario[id].meta.name) {
                self.claims_by_stem.entry((namespace, stem)).or_default().push((ordinal, id));
            }
        }
    }

    fn usage_of(&self, id: ObjectId) -> Usage {
        let object = self.records[id].as_stored.as_deref().unwrap_or(&self.scenario[id]);
        self.scenario.owners().usage(id, object, &self.evaluator, self.options.now)
    }

    /// What the server made of a pod or claim that is only a manifest. One that it returned has a uid or a phase.
    fn with_defaults(&self, object: &Object, namespace: NamespaceId) -> Option<Object> {
        let body = match &object.body {
            _ if !object.meta.uid.is_empty() => return None,
            Body::Pod(pod) if pod.status.phase.is_empty() => {
                let spec = self.blueprint(object, None, namespace, None).spec;
                Body::Pod(Box::new(Pod { spec, status: pod.status.clone() }))
            }
            Body::Claim(claim) if claim.status.phase.is_empty() => {
                let mut claim = claim.clone();
                // It is there, whatever today's bounds say.
                let _ = self.admission(namespace).admit_claim(&mut claim, None);
                Body::Claim(claim)
            }
            _ => return None,
        };
        Some(Object { body, ..object.clone() })
    }

    /// The existing workload or pod that this object comes and goes with.
    fn maker_of(&self, id: ObjectId) -> Option<ObjectId> {
        let (scenario, object) = (self.scenario, &self.scenario[id]);
        let maker = scenario.owners().controller(id)?;
        let is_attachment =
            matches!((&scenario[maker].body, &object.body), (Body::Pod(_), Body::Claim(_) | Body::DeviceClaim(_)));
        (is_attachment || belongs_to(object, &scenario[maker])).then_some(maker)
    }

    fn count_alone(&mut self, id: ObjectId, namespace: NamespaceId) {
        let object = &self.scenario[id];
        self.records[id].as_stored = self.with_defaults(object, namespace).map(Arc::new);
        let bundle = Arc::from([self.usage_of(id)]);
        let mut controllers = self.idle_controllers(id, namespace, Some(object));
        for controller in &mut controllers {
            // Only a Deployment's revision can be told to be missing.
            controller.needs_revision &= controller.revision_mark() == Some(RevisionMark::Owner);
            self.find_claims(controller);
        }
        if let Some(cron_job) = self.scenario.owners().controller(id)
            && self.scenario[cron_job].kind == "CronJob"
        {
            self.records[cron_job].jobs.push(id);
        }
        let record = &mut self.records[id];
        record.own.add(&bundle, 1);
        (record.is_live, record.controllers) = (true, controllers);
    }

    /// Counts a pod or a revision for the workload at the top of its owners.
    fn count_for(&mut self, owner: ObjectId, maker: ObjectId, id: ObjectId, bundle: &Bundle) {
        let (object, maker, workload) = (&self.scenario[id], &self.scenario[maker], &self.scenario[owner]);
        let position = workload.workload().map_or(0, |workload| workload.position_of(&object.meta.name));
        let Some(controller) = self.records[owner].controllers.get(position) else { return };
        let Some(set) = controller.set else { return };
        let is_replica =
            object.pod().is_some_and(|pod| !pod.status.is_finished()) && object.meta.deletion_timestamp.is_none();
        if is_replica {
            let age = if is_outdated(object, maker, workload) { Age::Outdated } else { Age::Current };
            // What webhooks added shows only beside the template that the pod was made from.
            let knows_template = age == Age::Current || set.revision_mark() == Some(RevisionMark::Owner);
            if controller.learned.is_none() && knows_template {
                let learned = pod_set_of(object, maker).and_then(|made_from| self.learn_from(id, made_from));
                self.records[owner].controllers[position].learned = learned.map(Arc::new);
            }
            self.records[owner].controllers[position].receive(id, object, bundle, age);
        } else if set.revisions.is_some_and(|revisions| revisions.kind.as_str() == object.kind) {
            self.records[owner].controllers[position].receive_revision(object.first_pod_set(), bundle);
        } else {
            self.records[owner].dependents.add(bundle, 1);
        }
    }

    pub(super) fn learn_from(&self, id: ObjectId, made_from: &PodSet) -> Option<Learned> {
        let (object, template) = (&self.scenario[id], &made_from.template);
        let mut expected = template.spec.clone();
        // Only the defaults matter here, and a refused pod gets those too.
        let _ = self.admission(self.scenario.namespace_of(id)?).admit_pod(&mut expected);
        Some(
            Learned::from_pod(&object.meta, &object.pod()?.spec, template, &expected)
                .apart_from(&made_from.source.containers),
        )
    }

    /// A state may hold a workload without what it made: a dump of a few kinds, or the manifests of the last release.
    fn assume_pods(&mut self, id: ObjectId, position: usize) -> u64 {
        let (object, wanted) = (&self.scenario[id], self.records[id].controllers[position].wanted);
        let Some(workload) = object.workload() else { return 0 };
        if object.meta.uid.is_empty() {
            let wanted = self.autoscaled(id, position, wanted);
            self.records[id].controllers[position].wanted = wanted;
            return self.options.existing_pods.get(&id).map_or(wanted, |pods| wanted.min(*pods));
        }
        // A status has one figure for all sets.
        if object.meta.document.is_some() && workload.status.replicas == 0 {
            return 0;
        }
        if workload.pod_sets.iter().filter(|set| set.later.is_none()).count() > 1
            || workload.pod_sets[position].later.is_some()
        {
            return wanted;
        }
        let status = &workload.status;
        status.replicas.max(status.active).max(status.current_number_scheduled).into()
    }
}

/// Gives an existing set the pods that it is assumed to have, with their claims and revision.
fn complete(controller: &mut Controller, assumed: u64) {
    let blueprint = controller.blueprint.clone();
    controller.assume_dependents();
    controller.pods.add(&blueprint.bundle, assumed);
    controller.ordinals.pods.fill(0..assumed);
    for claim in &blueprint.claims {
        let positions = controller.ordinals.claims_of(&claim.name);
        controller.claims.add(claim.bundle(), positions.missing_below(assumed));
        positions.fill(0..assumed);
    }
    let has_started = controller.pods.count() > 0 || controller.object.meta.uid.is_empty();
    if let Some(revision) = blueprint.revision
        && has_started
        && controller.revisions.count() == 0
        && !controller.is_scheduled()
    {
        controller.revisions.add(revision.bundle(), 1);
        controller.needs_revision = false;
    }
    controller.resume_rollout();
    controller.pods_before = controller.pods.count();
}

//! Counting what exists, and giving each workload its pods.

use std::sync::{Arc, LazyLock};

use quotum_engine::model::{Controller, Pod, Workload};
use quotum_engine::{Body, Object, Usage};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Simulation;
use crate::ObjectId;
use crate::controller::{Run, split_ordinal};
use crate::injection::Learned;
use crate::lots::{Bundle, Lots};
use crate::scenario::NamespaceId;

/// Kind, resource and name of what Kubernetes puts into every namespace.
const AMBIENT: [(&str, &str, &str); 2] =
    [("ConfigMap", "configmaps", "kube-root-ca.crt"), ("ServiceAccount", "serviceaccounts", "default")];

/// Owner references can form a ring. No real chain is longer than this.
const MOST_OWNERS: usize = 8;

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

/// Whether a pod was made from an earlier template than the workload has. `maker` is the pod's own controller.
pub fn is_outdated(pod: &Object, maker: &Workload, owner: &Object, workload: &Workload) -> bool {
    let differ = |own: Option<&str>, current: Option<&str>| {
        own.zip(current).is_some_and(|(own, current)| own != current && !current.is_empty())
    };
    match workload.controller {
        Controller::Deployment => !is_revision_of(maker, workload),
        Controller::StatefulSet => differ(pod.meta.revision_hash(), Some(&workload.status.update_revision)),
        Controller::DaemonSet => differ(
            pod.meta.labels.get("pod-template-generation"),
            owner.meta.annotations.get("deprecated.daemonset.template.generation"),
        ),
        _ => false,
    }
}

pub fn is_revision_of(set: &Workload, deployment: &Workload) -> bool {
    set.revision == deployment.revision && set.restarted_at() == deployment.restarted_at()
}

/// Whether an object that `owner` controls comes and goes with it. A CronJob's Jobs stand alone: anyone may make one.
pub fn belongs_to(object: &Object, owner: &Object) -> bool {
    owner.workload().is_some_and(|workload| workload.controller != Controller::CronJob)
        && (object.pod_spec().is_some() || object.kind == "ControllerRevision")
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
            let chain: Vec<_> = std::iter::successors(self.maker_of(id, namespace), |id| self.maker_of(*id, namespace))
                .take(MOST_OWNERS)
                .collect();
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
            self.complete_workload(id, has_pods.contains(&id));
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
        if let Some((owner, namespace)) = object.extended_resource_owner().zip(self.scenario.namespace_of(id))
            && let Some(pod) = self.scenario.versions_of_owner(owner, namespace).last()
        {
            return self.evaluator.claim_usage_beside(object, &self.scenario[pod], self.options.now);
        }
        self.evaluator.usage(object, &self.scenario.kind(id).resource.name, self.options.now)
    }

    /// What the server made of a pod or claim that is only a manifest. One that it returned has a uid or a phase.
    fn with_defaults(&self, object: &Object, namespace: NamespaceId) -> Option<Object> {
        let body = match &object.body {
            _ if !object.meta.uid.is_empty() => return None,
            Body::Pod(pod) if pod.status.phase.is_empty() => {
                let spec = self.blueprint(object, &pod.spec, namespace, None).spec;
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
    fn maker_of(&self, id: ObjectId, namespace: NamespaceId) -> Option<ObjectId> {
        let (scenario, object) = (self.scenario, &self.scenario[id]);
        let owner = object.meta.controller()?;
        let maker = scenario.versions_of_owner(owner, namespace).find(|id| scenario.exists(*id)).or_else(|| {
            // A dump may hold a Deployment and its pods without the ReplicaSet between them.
            let name = owner.name.strip_suffix(object.meta.labels.get("pod-template-hash")?)?.strip_suffix('-')?;
            scenario.versions("apps", "Deployment", namespace, name).find(|id| scenario.exists(*id))
        })?;
        let is_attachment =
            matches!((&scenario[maker].body, &object.body), (Body::Pod(_), Body::Claim(_) | Body::DeviceClaim(_)));
        (is_attachment || belongs_to(object, &scenario[maker])).then_some(maker)
    }

    fn count_alone(&mut self, id: ObjectId, namespace: NamespaceId) {
        let object = &self.scenario[id];
        self.records[id].as_stored = self.with_defaults(object, namespace).map(Arc::new);
        let bundle = Arc::from([self.usage_of(id)]);
        let run = object.workload().map(|workload| {
            let mut run = Run::new(object, namespace, self.blueprint(object, &workload.template.spec, namespace, None));
            run.wanted = self.size_of(workload, Some(workload));
            run.needs_revision &= workload.controller == Controller::Deployment;
            self.find_claims(&mut run);
            Box::new(run)
        });
        if let Some(owner) = object.meta.controller().filter(|owner| owner.kind == "CronJob")
            && let Some(cron_job) =
                self.scenario.versions_of_owner(owner, namespace).find(|id| self.scenario.exists(*id))
        {
            self.records[cron_job].jobs.push(id);
        }
        let record = &mut self.records[id];
        record.own.add(&bundle, 1);
        (record.is_live, record.run) = (true, run);
    }

    /// Counts a pod or a revision for the workload at the top of its owners.
    fn count_for(&mut self, owner: ObjectId, maker: ObjectId, id: ObjectId, bundle: &Bundle) {
        let (scenario, object) = (self.scenario, &self.scenario[id]);
        let (Some(workload), Some(maker)) = (scenario[owner].workload(), scenario[maker].workload()) else { return };
        let is_replica =
            object.pod().is_some_and(|pod| !pod.status.is_finished()) && object.meta.deletion_timestamp.is_none();
        let outdated = is_replica && is_outdated(object, maker, &scenario[owner], workload);
        if is_replica
            && self.records[owner].learned.is_none()
            && (!outdated || workload.controller == Controller::Deployment)
        {
            self.records[owner].learned = self.learn_from(id, maker).map(Box::new);
        }
        let record = &mut self.records[owner];
        let Some(run) = &mut record.run else { return };
        if is_replica {
            run.receive(id, object, bundle, outdated);
        } else if object.pod().is_some() || workload.controller == Controller::Custom {
            record.dependents.add(bundle, 1);
        } else {
            run.revisions.add(bundle, 1);
            run.needs_revision &= !object.workload().is_some_and(|set| is_revision_of(set, workload));
            record
                .known_revisions
                .extend(object.workload().filter(|set| set.restarted_at().is_none()).map(|set| set.revision));
        }
    }

    pub(super) fn learn_from(&self, id: ObjectId, maker: &Workload) -> Option<Learned> {
        let (object, template) = (&self.scenario[id], &maker.template.spec);
        let mut expected = template.clone();
        // Only the defaults matter here, and a refused pod gets those too.
        let _ = self.admission(self.scenario.namespace_of(id)?).admit_pod(&mut expected);
        Some(Learned::from_pod(&object.meta, &object.pod()?.spec, template, &expected))
    }

    /// A state may hold a workload without what it made: a dump of a few kinds, or the manifests of the last release.
    fn complete_workload(&mut self, id: ObjectId, has_pods: bool) {
        let asked = self.autoscaled(id, self.records[id].run.as_ref().map_or(0, |run| run.wanted));
        let record = &mut self.records[id];
        let Some((run, workload)) = record.run.as_mut().zip(self.scenario[id].workload()) else { return };
        let status = &workload.status;
        let is_dumped = !run.object.meta.uid.is_empty();
        if !has_pods && !is_dumped {
            run.wanted = asked;
        }
        let assumed = match (has_pods, is_dumped) {
            (true, _) => 0,
            (false, true) => status.replicas.max(status.active).max(status.current_number_scheduled).into(),
            (false, false) => self.options.existing_pods.get(&id).copied().unwrap_or(run.wanted),
        };
        let blueprint = run.blueprint.clone();
        run.pods.add(&blueprint.bundle, assumed);
        run.ordinals.pods.fill(0..assumed);
        for claim in &blueprint.claims {
            let positions = run.ordinals.claims_of(&claim.name);
            run.claims.add(claim.bundle(), positions.missing_below(assumed));
            positions.fill(0..assumed);
        }
        let has_started = run.pods.count() > 0 || !is_dumped;
        if let Some(revision) =
            blueprint.revision.filter(|_| has_started && run.revisions.count() == 0 && !run.is(Controller::CronJob))
        {
            run.revisions.add(revision.bundle(), 1);
            run.needs_revision = false;
        }
        run.resume_rollout();
        record.pods_before = run.pods.count();
    }
}

//! One create or update.

use std::sync::Arc;

use quotum_engine::model::{Claim, Pod};
use quotum_engine::{Body, Cause, Object, Request, Subject, Usage};

use super::{Record, Simulation, existing};
use crate::cluster::NamespaceId;
use crate::cluster::{hooks, revisions};
use crate::simulation::PolicyCause;
use crate::simulation::controller::Controller;
use crate::simulation::lots::{Bundle, Lots};
use crate::{ObjectId, PolicyRefusal};

impl Simulation<'_> {
    pub(super) fn apply(&mut self, id: ObjectId, namespace: NamespaceId) {
        let object = &self.scenario[id];
        if existing::is_ambient(object) || self.is_made_by_a_workload(id, namespace) {
            return;
        }
        let mut before = self.scenario.back_from(self.scenario.before(id)).find(|id| self.records[*id].is_live);
        let may_free = match object.body {
            Body::Autoscaler(_) => true,
            Body::Quota(_) | Body::LimitRange(_) => false,
            _ => before.is_some(),
        };
        let used_before = may_free.then(|| self.books.snapshot(namespace));
        // Helm deletes a hook before it creates it again.
        if hooks::runs_to_its_end(object)
            && let Some(hook) = before.take()
        {
            self.delete(hook, namespace);
        }
        let admitted = match (&object.body, before) {
            (Body::Pod(_), None) => self.create_pod(id, namespace),
            _ => self.admit(id, namespace, before),
        };
        match admitted {
            Ok(()) => self.take_effect(id, namespace, before),
            Err(policy_cause) => {
                self.sketch_pods(id, namespace, &policy_cause);
                self.refuse(id, policy_cause);
            }
        }
        if let Some(used) = &used_before {
            self.retry_if_freed(namespace, used);
        }
    }

    /// A dump of a namespace holds a Deployment's ReplicaSets and pods too. Its controller's are the ones that count.
    fn is_made_by_a_workload(&self, id: ObjectId, namespace: NamespaceId) -> bool {
        let object = &self.scenario[id];
        let mut owners =
            object.meta.controller().into_iter().flat_map(|owner| self.scenario.versions_of_owner(owner, namespace));
        owners.any(|owner| revisions::belongs_to(object, &self.scenario[owner]))
    }

    /// A workload that only lacks room gets a controller that never runs, so that the report can speak of its pods.
    fn sketch_pods(&mut self, id: ObjectId, namespace: NamespaceId, policy_cause: &PolicyCause) {
        if self.scenario[id].workload().is_some() && matches!(policy_cause.cause, Cause::Exceeded { .. }) {
            self.records[id].controllers = self.idle_controllers(id, namespace, None);
        }
    }

    pub(super) fn refuse(&mut self, id: ObjectId, policy_cause: PolicyCause) {
        let object = &self.scenario[id];
        let subject =
            Subject::new(&object.kind, &self.scenario.kind(id).resource.name, &object.meta.name_in_messages());
        self.records[id].refusal = Some(PolicyRefusal::new(subject, policy_cause));
    }

    pub(super) fn delete(&mut self, id: ObjectId, namespace: NamespaceId) {
        let mut lots = Lots::default();
        std::mem::take(&mut self.records[id]).lots().for_each(|lot| lots.add(&lot.bundle, lot.count));
        self.books.release(namespace, &lots);
    }

    fn create_pod(&mut self, id: ObjectId, namespace: NamespaceId) -> Result<(), PolicyCause> {
        let object = &self.scenario[id];
        let learned = self.dry_runs.get(&(id, 0)).map(|learned| &**learned);
        let mut controller = Controller::new(object, 0, namespace, self.blueprint(object, None, namespace, learned));
        controller.wanted = 1;
        controller.settle(&mut self.books);
        let refusal = controller.shortfall.take();
        self.records[id].controllers = vec![controller];
        refusal.map_or(Ok(()), |refusal| Err(PolicyCause { cause: refusal.answer.cause, by: refusal.by }))
    }

    /// Judges the object itself, and charges it in place of the one that it updates.
    fn admit(&mut self, id: ObjectId, namespace: NamespaceId, before: Option<ObjectId>) -> Result<(), PolicyCause> {
        let object = &self.scenario[id];
        let as_stored = before.and_then(|before| self.records[before].as_stored.clone());
        let previous = as_stored.as_deref().or(before.map(|before| &self.scenario[before]));
        object.validate(previous, self.options.release)?;
        let held = before.and_then(|before| self.records[before].lots().next()).map(|lot| lot.bundle.clone());
        let (bundle, request) = self.request(id, namespace, previous, held.as_ref())?;
        if object.pod().is_none() || self.options.release.judges_pod_updates() {
            self.books.judge(namespace, &request)?;
        }
        if let Some(before) = before {
            self.records[id] = std::mem::take(&mut self.records[before]);
        }
        let record = &mut self.records[id];
        record.as_stored = None;
        if held.as_ref() != Some(&bundle) {
            // A bare pod of the input is charged as its controller's one pod.
            let replaced = match record.controllers.first_mut() {
                Some(controller) if object.pod().is_some() => &mut controller.pods,
                _ => &mut record.own,
            };
            self.books.release(namespace, &replaced.take_all());
            self.books.charge(namespace, &bundle, 1);
            replaced.add(&bundle, 1);
        }
        Ok(())
    }

    /// `held` is what the previous version is charged, itself first.
    fn request(
        &self,
        id: ObjectId,
        namespace: NamespaceId,
        previous: Option<&Object>,
        held: Option<&Bundle>,
    ) -> Result<(Bundle, Request), PolicyCause> {
        let (object, kind) = (&self.scenario[id], self.scenario.kind(id));
        let mut request = match (&object.body, previous.map(|previous| (previous, &previous.body))) {
            (Body::Pod(pod), Some((previous, _))) => self.pod_update(pod, previous),
            (Body::Claim(claim), _) => self.claim_usage(namespace, claim, previous.and_then(Object::claim))?.into(),
            (Body::Service(service), Some((_, Body::Service(before)))) => {
                let mut service = service.clone();
                service.keep_node_ports(before);
                Usage::of_service(&service).into()
            }
            (Body::Service(_) | Body::DeviceClaim(_), _) => self.evaluator.request(object, &kind.resource.name, None),
            _ => {
                let request = if held.is_some() { Request::default() } else { kind.counted[0].clone().into() };
                return Ok((kind.counted.clone(), request));
            }
        };
        request.before = held.map(|held| held[0].clone());
        let attached = held.iter().flat_map(|held| held[1..].iter().cloned());
        Ok((std::iter::once(request.usage.clone()).chain(attached).collect::<Arc<[Usage]>>(), request))
    }

    fn claim_usage(&self, namespace: NamespaceId, claim: &Claim, before: Option<&Claim>) -> Result<Usage, PolicyCause> {
        let mut claim = claim.clone();
        match self.admission(namespace).admit_claim(&mut claim, before) {
            Err(cause) if !self.books.unbounded => Err(self.fault_of(namespace, cause)),
            _ => Ok(self.evaluator.claim_usage(&claim)),
        }
    }

    /// Of all that a quota sees, an update can change only the deadline. Quotas look at it when that moves its scope.
    fn pod_update(&self, pod: &Pod, previous: &Object) -> Request {
        let mut updated = previous.clone();
        let mut moves = false;
        if let Body::Pod(stored) = &mut updated.body {
            moves = stored.spec.active_deadline_seconds.is_none() && pod.spec.active_deadline_seconds.is_some();
            stored.spec.active_deadline_seconds =
                pod.spec.active_deadline_seconds.or(stored.spec.active_deadline_seconds);
        }
        let request = self.evaluator.request(&updated, "pods", self.options.now);
        if moves { request } else { request.usage.into() }
    }

    fn take_effect(&mut self, id: ObjectId, namespace: NamespaceId, before: Option<ObjectId>) {
        let object = &self.scenario[id];
        let had_endpoints = |id| matches!(&self.scenario[id].body, Body::Service(service) if service.has_endpoints());
        let Record { is_live, dependents, .. } = &mut self.records[id];
        *is_live = true;
        if let Some(present) = self.present.get_mut(&namespace)
            && before.is_none()
        {
            present.add(&self.scenario.kind(id).counted, 1);
        }
        match &object.body {
            Body::LimitRange(range) => self.set_range(namespace, Some(id), &object.meta.name, range),
            Body::Quota(quota) => self.open_own_quota(id, namespace, quota),
            Body::Workload(_) => self.start_workload(id, namespace, before),
            Body::Autoscaler(_) => self.start_autoscaler(id),
            Body::Pod(_) => self.wait_if_blocked(id),
            Body::Service(service) if service.has_endpoints() && !before.is_some_and(had_endpoints) => {
                for bundle in existing::endpoints() {
                    let count = self.books.room(namespace, bundle).min(1);
                    self.books.charge(namespace, bundle, count);
                    dependents.add(bundle, count);
                }
            }
            _ => {}
        }
    }
}

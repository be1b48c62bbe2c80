//! What operators and the cluster's own answers add to a blueprint.

use std::sync::Arc;

use quotum_engine::model::{PodSet, Template};
use quotum_engine::operators::Dependent;
use quotum_engine::{Admission, Body, Cause, Meta, Usage};

use super::Simulation;
use crate::ObjectId;
use crate::cluster::NamespaceId;
use crate::simulation::controller::{Controller, DependentPart, ObjectTemplate};
use crate::simulation::injection::Learned;

impl Simulation<'_> {
    pub(super) fn dependent_part(&self, namespace: NamespaceId, dependent: &Dependent) -> DependentPart {
        let Dependent { object, kind, resource, count, holds_up_pods, is_per_revision, grown_from } = dependent;
        let (usage, verdict): (Usage, Result<(), Cause>) = match &object.body {
            Body::Service(service) => (Usage::of_service(service), Ok(())),
            Body::Claim(template) => {
                let admit = |claim: &quotum_engine::model::Claim| {
                    let mut claim = claim.clone();
                    let verdict = self.admission(namespace).admit_claim(&mut claim, None);
                    (self.evaluator.claim_usage(&claim), verdict)
                };
                let (mut usage, verdict) = admit(template);
                if let Some(before) = grown_from {
                    usage.amounts.subtract(&admit(before).0.amounts);
                    usage.amounts.retain(|_, amount| amount.is_positive());
                }
                (usage, verdict)
            }
            Body::Workload(_) => (Usage::of_counted(resource), object.validate(None, self.options.release)),
            _ => (Usage::of_counted(resource), Ok(())),
        };
        let policy_cause = verdict.err().map(|cause| self.fault_of(namespace, cause));
        let part = ObjectTemplate::new(kind, resource, &object.meta.name, usage.into(), policy_cause);
        DependentPart { part, kind, count: *count, holds_up_pods: *holds_up_pods, is_per_revision: *is_per_revision }
    }

    /// An operator that numbers its pods itself skips numbers, so its claims are counted and not matched.
    pub(super) fn count_claims_of_operator(&self, controller: &mut Controller) {
        for template in &controller.blueprint.clone().claims {
            let stems = [format!("{}-{}", template.name, controller.name()), controller.name().to_owned()];
            let found = stems.iter().filter_map(|stem| self.claims_by_stem.get(&(controller.namespace, stem.as_str())));
            let count = found.map(Vec::len).max().unwrap_or(0);
            controller.ordinals.claims_of(&template.name).fill(0..count as u64);
        }
    }

    /// Reads the cluster's answers to dry runs. It has to be done while the LimitRanges are still the cluster's.
    pub(super) fn learn_from_dry_runs(&mut self) {
        let scenario = self.scenario;
        for (&(id, position), answer) in &self.options.dry_runs {
            let (object, Some(namespace)) = (&scenario[id], scenario.namespace_of(id)) else { continue };
            let set = object.pod_sets().get(position);
            let template = match (set, object.pod()) {
                (Some(set), _) => with_patches(set),
                (None, Some(pod)) => Template { metadata: object.meta.clone(), spec: pod.spec.clone() },
                (None, None) => continue,
            };
            let admission: Admission = self.admission(namespace);
            let answered = answer.learn(&template, admission, self.stored_namespace(namespace));
            let from_pods = self.learned_from_pods(id, set).map(Arc::unwrap_or_clone);
            let foreseen = self.blueprint(object, set, namespace, from_pods.as_ref()).pod;
            let requested = answer.requested();
            let learned = match (answered, from_pods) {
                (Some(answered), Some(from_pods)) if answered.is_whole_answer() => {
                    Some(answered.completed_by(from_pods))
                }
                (Some(answered), None) => Some(answered),
                (_, from_pods) => {
                    from_pods.unwrap_or_default().with_surplus(&requested, &foreseen.request.usage.amounts)
                }
            };
            if foreseen.is_refused_before_quota() {
                self.refused_today.insert((id, position));
            }
            self.dry_runs.extend(learned.map(|learned| ((id, position), Arc::new(learned))));
        }
    }

    /// Whether the refusal of a dry run is one that is foreseen under the cluster's own policies.
    pub fn is_refused_today(&self, id: ObjectId, controller: &Controller) -> bool {
        self.refused_today.contains(&(id, controller.position))
    }

    /// What the existing pods of the set's stored version show.
    fn learned_from_pods(&self, id: ObjectId, set: Option<&PodSet>) -> Option<Arc<Learned>> {
        let stored = self.scenario.back_from(Some(id)).find(|version| self.scenario.exists(*version))?;
        let is_namesake = |controller: &&Controller| controller.set.map(|set| &set.name) == set.map(|set| &set.name);
        self.records[stored].controllers.iter().find(is_namesake)?.learned.clone()
    }

    fn stored_namespace(&self, namespace: NamespaceId) -> Option<&Meta> {
        let stored = self
            .scenario
            .back_from(self.scenario.namespace_object(namespace))
            .find(|version| self.scenario.exists(*version))?;
        Some(&self.scenario[stored].meta)
    }
}

fn with_patches(set: &PodSet) -> Template {
    let mut template = set.template.clone();
    for added in set.patched_in.iter().rev() {
        template.spec.add(added.clone());
    }
    template
}

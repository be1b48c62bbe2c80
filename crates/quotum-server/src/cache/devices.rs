//! The usage of ResourceClaims, which from Kubernetes 1.36 depends on other objects.
//!
//! A DeviceClass makes a claim's devices count as an extended resource. The claim that the scheduler makes for a pod's
//! extended resources is not charged for what the pod is.

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::Timestamp;
use quotum_engine::{Evaluator, Name, Object, Release, Usage, names};

use super::mirror::Update;
use crate::ledger::{Key, Ledger};

/// A pod, by its namespace and UID.
type PodId = (Name, Name);

/// The objects that the usage of claims depends on.
pub struct Devices {
    /// Knows the DeviceClasses.
    pub evaluator: Arc<Evaluator>,
    /// Whether the DeviceClasses have been listed, or do not matter in this release.
    pub has_classes: bool,
    /// Only those that ask for an extended resource.
    pods: BTreeMap<PodId, Object>,
    claims: BTreeMap<Key, Object>,
    /// The claims that say they were made for each pod.
    claims_of: BTreeMap<PodId, Vec<Key>>,
}

/// Whether the usage of some claim may depend on an object of this resource that asks for `usage`.
pub fn bears_on_claims(resource: &str, usage: &Usage) -> bool {
    let is_extended = |key: &Name| key.starts_with("requests.") && key.contains('/');
    resource == names::RESOURCE_CLAIMS || usage.amounts.names().any(is_extended)
}

fn pod_of(claim: &Object) -> Option<PodId> {
    Some((claim.meta.namespace.clone(), claim.extended_resource_owner()?.uid.clone()))
}

fn key_of(resource: &str, object: &Object) -> Key {
    Key { namespace: object.meta.namespace.clone(), resource: resource.into(), name: object.meta.name.clone() }
}

impl Devices {
    /// Knows no object yet.
    pub fn new(release: Release) -> Self {
        let (pods, claims, claims_of) = Default::default();
        let has_classes = !release.has_extended_resource_claims();
        Self { evaluator: Arc::new(Evaluator::new(release)), has_classes, pods, claims, claims_of }
    }

    /// Takes in a change to the DeviceClasses, and counts every claim again.
    pub fn update_class(&mut self, ledger: &mut Ledger, update: Update<Object>) {
        let mut evaluator = Evaluator::clone(&self.evaluator);
        match update {
            Update::Put(class) => evaluator.learn(&class),
            Update::Removed { name, .. } => evaluator.forget_device_class(&name),
            Update::Listed => self.has_classes = true,
        }
        if evaluator != *self.evaluator {
            self.evaluator = Arc::new(evaluator);
            self.recount(ledger, self.claims.keys());
        }
    }

    /// Takes in a pod or a claim that the ledger has just observed, whether it exists or was deleted.
    pub fn observe(&mut self, ledger: &mut Ledger, key: &Key, object: Object) {
        let mut pods = Vec::new();
        if key.resource == names::RESOURCE_CLAIMS {
            pods.extend(self.remove_claim(key));
            if ledger.exists(key) {
                if let Some(pod) = pod_of(&object) {
                    self.claims_of.entry(pod.clone()).or_default().push(key.clone());
                    pods.push(pod);
                }
                self.claims.insert(key.clone(), object);
                self.recount(ledger, [key]);
            }
        } else {
            let pod = (object.meta.namespace.clone(), object.meta.uid.clone());
            if ledger.exists(key) {
                self.pods.insert(pod.clone(), object);
            } else {
                self.pods.remove(&pod);
            }
            pods.push(pod);
        }
        self.recount(ledger, pods.iter().filter_map(|pod| self.claims_of.get(pod)).flatten());
    }

    /// Drops what the ledger has lost with no event, as at the end of a list.
    pub fn prune(&mut self, ledger: &mut Ledger) {
        self.pods.retain(|_, pod| ledger.exists(&key_of("pods", pod)));
        let gone: Vec<_> = self.claims.keys().filter(|key| !ledger.exists(key)).cloned().collect();
        for key in &gone {
            self.remove_claim(key);
        }
        self.recount(ledger, self.claims_of.values().flatten());
    }

    /// Of a claim that the scheduler asks to create. Only the first for a pod is spared what the pod is charged.
    pub fn usage_of_scheduled(&self, claim: &Object) -> Option<Usage> {
        let pod = pod_of(claim)?;
        if self.claims_of.contains_key(&pod) {
            return None;
        }
        Some(self.evaluator.claim_usage_beside(claim, self.pods.get(&pod)?, Some(Timestamp::now())))
    }

    /// Returns the pod that it was made for.
    fn remove_claim(&mut self, key: &Key) -> Option<PodId> {
        let pod = pod_of(&self.claims.remove(key)?)?;
        let siblings = self.claims_of.get_mut(&pod)?;
        siblings.retain(|sibling| sibling != key);
        if siblings.is_empty() {
            self.claims_of.remove(&pod);
        }
        Some(pod)
    }

    fn recount<'a>(&self, ledger: &mut Ledger, keys: impl IntoIterator<Item = &'a Key>) {
        for key in keys {
            let claim = &self.claims[key];
            let usage = match self.pod_that_pays_for(key, claim) {
                Some(pod) => self.evaluator.claim_usage_beside(claim, pod, Some(Timestamp::now())),
                None => self.evaluator.usage(claim, names::RESOURCE_CLAIMS, None),
            };
            ledger.recount(key, Arc::new(usage));
        }
    }

    /// A pod pays for the claim that its status names, and until it names one for the oldest.
    fn pod_that_pays_for(&self, key: &Key, claim: &Object) -> Option<&Object> {
        let id = pod_of(claim)?;
        let pod = self.pods.get(&id)?;
        let names_a_claim = pod.pod()?.status.extended_resource_claim().is_some();
        let siblings = self.claims_of.get(&id)?;
        let oldest = siblings.iter().min_by_key(|sibling| (self.claims[*sibling].meta.creation_timestamp, *sibling))?;
        (names_a_claim || oldest == key).then_some(pod)
    }
}

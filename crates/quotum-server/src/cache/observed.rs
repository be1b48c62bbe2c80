//! A counted object, cut down to what the cache keeps.

use std::collections::HashSet;
use std::sync::Arc;

use jiff::Timestamp;
use quotum_cluster::Resource;
use quotum_engine::{Evaluator, Name, Object, Usage};
use serde_json::value::RawValue;

use super::add_ons::AddOn;
use super::devices::bears_on_claims;
use crate::home;
use crate::ledger::{Key, Revision, Uid};
use crate::objects::{forget_verdict_on_earlier_resize, is_read_in_full, read_metadata, read_stored};

/// One item of a list, or one event of a watch.
pub struct Observed {
    pub key: Key,
    pub revision: Revision,
    pub usage: Usage,
    /// A pod that is being deleted uses less from this time on.
    pub after_grace_period: Option<(Timestamp, Usage)>,
    /// The add-on that a pod belongs to, and whether the pod is running.
    pub add_on: Option<(AddOn, bool)>,
    /// The object itself, if the usage of a ResourceClaim may depend on it.
    pub for_claims: Option<Box<Object>>,
}

impl Observed {
    /// `name` is the resource's plural with its group.
    pub fn decode(resource: &Resource, name: &Name, evaluator: &Evaluator, raw: &RawValue) -> serde_json::Result<Self> {
        let mut object = if is_read_in_full(name) {
            read_stored(&resource.api_version(), &resource.kind, raw)?
        } else {
            read_metadata(raw)?
        };
        forget_verdict_on_earlier_resize(&mut object, false);
        let until = object.pod().and(object.meta.charged_until());
        let usage = evaluator.usage(&object, name, until.map(|_| Timestamp::now()));
        let meta = &object.meta;
        Ok(Self {
            key: Key { namespace: meta.namespace.clone(), resource: name.clone(), name: meta.name.clone() },
            revision: Revision { uid: Uid::of(&meta.uid), version: home::version(&meta.resource_version) },
            after_grace_period: until.map(|until| (until, evaluator.usage(&object, name, Some(Timestamp::MAX)))),
            add_on: AddOn::of(&object, raw),
            for_claims: object_for_claims(object, name, evaluator),
            usage,
        })
    }
}

fn object_for_claims(object: Object, resource: &str, evaluator: &Evaluator) -> Option<Box<Object>> {
    if !evaluator.release().has_extended_resource_claims() {
        return None;
    }
    // This goes by the spec, since the claim of a pod must also hear that the pod has ended.
    let asked = object.pod().map(|pod| evaluator.pod_usage(&pod.spec)).unwrap_or_default();
    bears_on_claims(resource, &asked).then(|| Box::new(object))
}

/// Shares one copy of each distinct usage among the objects that have it.
#[derive(Default)]
pub struct Usages {
    shared: HashSet<Arc<Usage>>,
    sweep_at: usize,
}

impl Usages {
    /// The one copy of `usage`.
    pub fn share(&mut self, usage: Usage) -> Arc<Usage> {
        if let Some(shared) = self.shared.get(&usage) {
            return shared.clone();
        }
        if self.shared.len() >= self.sweep_at {
            self.shared.retain(|usage| Arc::strong_count(usage) > 1);
            self.sweep_at = self.shared.len() * 2 + 64;
        }
        let usage = Arc::new(usage);
        self.shared.insert(usage.clone());
        usage
    }
}

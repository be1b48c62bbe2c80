//! The keys of a quota that is written from nothing.

use quotum_engine::{Body, Object, Quantity, QuotaSpec, ResourceList, Usage, counted_by, names};

use crate::simulation::RestingState;

/// Helm's history, operators and certificate managers add these, so no quota on them is written or lowered.
pub fn grows_unseen(key: &str) -> bool {
    matches!(counted_by(key), Some("secrets" | "configmaps"))
}

const KEYS: [&str; 12] = [
    "limits.cpu",
    "limits.ephemeral-storage",
    "limits.memory",
    "persistentvolumeclaims",
    "pods",
    "requests.cpu",
    "requests.ephemeral-storage",
    "requests.memory",
    "requests.storage",
    "services",
    "services.loadbalancers",
    "services.nodeports",
];

pub fn is_measured(object: &Object) -> bool {
    matches!(
        object.body,
        Body::Pod(_)
            | Body::Workload(_)
            | Body::Claim(_)
            | Body::Service(_)
            | Body::DeviceClaim(_)
            | Body::Quota(_)
            | Body::PodMaker
    )
}

/// The usual keys, and one for each extended resource, size of huge page and class of device that is asked for.
pub fn spec(resting: &RestingState) -> QuotaSpec {
    let mut hard: ResourceList = KEYS.into_iter().map(|key| (key, Quantity::ZERO)).collect();
    let mut add_special_keys = |usage: &Usage| {
        let is_special = |key: &str| key.starts_with("requests.") || key.ends_with(names::BY_DEVICE_CLASS);
        usage.amounts.names().filter(|key| is_special(key)).for_each(|key| hard.insert(key, Quantity::ZERO));
    };
    for (id, record) in resting.records() {
        let object = &resting.scenario()[id];
        if let Body::DeviceClaim(devices) = &object.body {
            add_special_keys(&resting.evaluator().device_usage(devices));
        }
        let planned = record.controllers.iter().flat_map(|controller| controller.blueprint.bundle.iter());
        planned.chain(record.lots().flat_map(|lot| lot.bundle.iter())).for_each(&mut add_special_keys);
    }
    QuotaSpec { hard, ..QuotaSpec::default() }
}

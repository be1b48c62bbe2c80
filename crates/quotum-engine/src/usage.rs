//! What an object is charged.

use compact_str::format_compact;

use crate::model::{Claim, PodSpec, Service};
use crate::{Name, Placement, Quantity, ResourceList, Traits, names};

/// What one object is charged under each quota key, and what scopes see of it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Usage {
    /// By quota key.
    pub amounts: ResourceList,
    /// What decides which quotas look at it.
    pub traits: Traits,
}

fn one(key: impl Into<Name>) -> (Name, Quantity) {
    (key.into(), Quantity::from(1))
}

impl Usage {
    /// Of an object that is only counted.
    pub fn of_counted(resource: &str) -> Usage {
        let mut amounts: ResourceList = [one(format_compact!("count/{resource}"))].into_iter().collect();
        if names::COUNTS.contains(&resource) {
            amounts.insert(resource, Quantity::from(1));
        }
        Usage { amounts, traits: Traits::None }
    }

    pub(crate) fn of_claim(claim: &Claim) -> Usage {
        let mut amounts = vec![one("count/persistentvolumeclaims")];
        let class = claim.storage_class().filter(|class| !class.is_empty());
        let by_class = class.map(|class| format!("{class}{}", names::BY_STORAGE_CLASS));
        for prefix in by_class.as_deref().into_iter().chain([""]) {
            amounts.push(one(format_compact!("{prefix}persistentvolumeclaims")));
            amounts.extend(claim.charged_storage().map(|size| (format_compact!("{prefix}requests.storage"), size)));
        }
        Usage {
            amounts: amounts.into_iter().collect(),
            traits: Traits::Claim { attributes_classes: claim.attributes_classes() },
        }
    }

    /// Whether the two differ at most in where a pod may run, which webhooks often add to.
    pub fn is_like(&self, other: &Usage) -> bool {
        let unplaced = |traits: &Traits| {
            let mut traits = traits.clone();
            if let Traits::Pod { placement, .. } = &mut traits {
                *placement = Placement::default();
            }
            traits
        };
        self.amounts == other.amounts && unplaced(&self.traits) == unplaced(&other.traits)
    }

    /// Of a Service.
    pub fn of_service(service: &Service) -> Usage {
        let amounts = [
            one("count/services"),
            one("services"),
            ("services.loadbalancers".into(), u64::from(service.is_load_balancer()).into()),
            ("services.nodeports".into(), service.node_ports().into()),
        ];
        let mut amounts: ResourceList = amounts.into_iter().collect();
        amounts.share();
        Usage { amounts, traits: Traits::None }
    }
}

/// For each quota key that containers must give a value for, the sorted names of those that do not.
pub type Unspecified = Vec<(&'static str, Vec<Name>)>;

/// A create or an update, as a quota sees it.
#[derive(Clone, Debug, Default)]
pub struct Request {
    /// What the object is charged once it is admitted.
    pub usage: Usage,
    /// What the object was charged before an update.
    pub before: Option<Usage>,
    /// The values that a pod's containers lack.
    pub unspecified: Unspecified,
}

impl From<Usage> for Request {
    fn from(usage: Usage) -> Request {
        Request { usage, ..Request::default() }
    }
}

pub(crate) fn unspecified(spec: &PodSpec) -> Unspecified {
    if spec.has_pod_level_values() {
        return Unspecified::new();
    }
    let mut unspecified = Unspecified::new();
    for key in names::COMPULSORY {
        let (side, resource) = names::split_key(key);
        let without = spec.all_containers().filter(|container| !container.resources.side(side).contains(resource));
        let mut containers: Vec<Name> = without.map(|container| container.name.clone()).collect();
        if !containers.is_empty() {
            containers.sort();
            unspecified.push((key, containers));
        }
    }
    unspecified
}

//! What an operator makes of one resource.

use crate::Body;
use crate::model::{Count, Dependent, LaterPods, PodSet, Software, Template, Workload};

/// Why pods cannot be counted, as a clause such as `Task build is unknown`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Unknown(pub String);

impl Unknown {
    pub(crate) fn missing(kind: &str, name: &str) -> Unknown {
        Unknown(format!("{kind} {name} is unknown"))
    }
}

/// All that an operator makes for one resource.
#[derive(Clone, Debug, Default)]
pub struct Operation {
    /// Whose behaviour this is.
    pub software: Option<&'static Software>,
    /// The pods that come at once.
    pub pod_sets: Vec<PodSet>,
    /// The other objects that come at once, in order.
    pub dependents: Vec<Dependent>,
    /// What lies ahead.
    pub later: Vec<LaterPods>,
    /// Why there are more pods than these.
    pub unknown: Vec<Unknown>,
    /// Resources of which it makes an unknown number, such as `secrets`.
    pub uncounted: &'static [&'static str],
    /// Whether the claims that are there grow with their template.
    pub grows_claims: bool,
}

impl Operation {
    pub(crate) fn of(software: &'static Software) -> Operation {
        Operation { software: Some(software), ..Operation::default() }
    }

    /// Adds pods together with the StatefulSet or Deployment that keeps them, which the server validates.
    pub(super) fn add_controlled(&mut self, set: PodSet) {
        let (kind, resource) = match set.ordinals {
            Some(_) => ("StatefulSet", "statefulsets.apps"),
            None => ("Deployment", "deployments.apps"),
        };
        let body = Body::Workload(Box::new(Workload::new(vec![set.clone()])));
        self.dependents.push(Dependent::new(kind, resource, &set.name, body));
        self.pod_sets.push(set);
    }

    /// Its pod sets with their dependents, then those that come later. `None` if it makes nothing at all.
    pub fn workload(&self) -> Option<Workload> {
        let mut sets = self.pod_sets.clone();
        if sets.is_empty() {
            if self.dependents.is_empty() && self.later.is_empty() {
                return None;
            }
            // A set without pods carries the other objects.
            sets.push(PodSet::new(Count::Replicas(Some(0)), Template::default()));
        }
        for dependent in self.dependents.iter().filter(|dependent| dependent.count > 0) {
            let is_its_controller = |set: &PodSet| dependent.is_controller() && set.name == dependent.object.meta.name;
            let otherwise = if dependent.holds_up_pods { 0 } else { sets.len() - 1 };
            let position = sets.iter().position(is_its_controller).unwrap_or(otherwise);
            sets[position].dependents.push(dependent.clone());
        }
        for later in &self.later {
            later.append_to(&mut sets);
        }
        Some(Workload::new(sets))
    }
}

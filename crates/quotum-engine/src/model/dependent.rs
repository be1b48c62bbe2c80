//! What comes with a pod set: the other objects that its operator makes, and the pods that come later.

use super::{Body, Claim, Later, Meta, Object, PodSet, Service, ServicePort};

/// Pods that run together at some later time, when those that run until they complete have ended.
#[derive(Clone, Debug)]
pub struct LaterPods {
    /// Such as `when its certificate is issued or renewed`.
    pub occasion: String,
    /// The pods.
    pub pod_sets: Vec<PodSet>,
    /// What is made before them.
    pub dependents: Vec<Dependent>,
}

/// Like objects that an operator makes beside its pods.
#[derive(Clone, Debug, PartialEq)]
pub struct Dependent {
    /// The first of them.
    pub object: Object,
    /// As in `kind`.
    pub kind: &'static str,
    /// The plural with its group.
    pub resource: &'static str,
    /// How many there are.
    pub count: u64,
    /// Whether the operator gets to its pods only once these are made.
    pub holds_up_pods: bool,
    /// Whether each new template gets its own.
    pub is_per_revision: bool,
    /// For claims that are there and grow, what they were.
    pub grown_from: Option<Box<Claim>>,
}

impl LaterPods {
    pub(crate) fn append_to(&self, sets: &mut Vec<PodSet>) {
        let together = sets.len()..sets.len() + self.pod_sets.len();
        for (index, set) in self.pod_sets.iter().enumerate() {
            let later = Some(Box::new(Later { occasion: self.occasion.clone(), together: together.clone() }));
            let dependents = if index == 0 { self.dependents.clone() } else { Vec::new() };
            sets.push(PodSet { dependents, later, ..set.clone() });
        }
    }
}

impl Dependent {
    pub(crate) fn new(kind: &'static str, resource: &'static str, name: &str, body: Body) -> Dependent {
        let api_version = resource.split_once('.').map_or("v1".into(), |(_, group)| format!("{group}/v1").into());
        let object =
            Object { api_version, kind: kind.into(), meta: Meta { name: name.into(), ..Meta::default() }, body };
        Dependent { object, kind, resource, count: 1, holds_up_pods: true, is_per_revision: false, grown_from: None }
    }

    pub(crate) fn counted(kind: &'static str, resource: &'static str, name: &str) -> Dependent {
        Dependent::new(kind, resource, name, Body::Other)
    }

    pub(crate) fn secret(name: &str) -> Dependent {
        Dependent::counted("Secret", "secrets", name)
    }

    pub(crate) fn config_map(name: &str) -> Dependent {
        Dependent::counted("ConfigMap", "configmaps", name)
    }

    /// A Service with one port.
    pub fn service(name: &str, service_type: &str) -> Dependent {
        let service =
            Service { r#type: service_type.into(), ports: vec![ServicePort::default()], ..Service::default() };
        Dependent::new("Service", "services", name, Body::Service(Box::new(service)))
    }

    pub(crate) fn claim(name: &str, claim: Claim) -> Dependent {
        Dependent::new("PersistentVolumeClaim", "persistentvolumeclaims", name, Body::Claim(Box::new(claim)))
    }

    /// The growth of `count` claims that were made from an earlier template.
    pub fn growth(name: &str, before: &Claim, after: &Claim, count: u64) -> Dependent {
        let grown_from = Some(Box::new(before.clone()));
        Dependent { grown_from, ..Dependent::claim(name, after.clone()).times(count).beside_pods() }
    }

    /// Whether it is the StatefulSet or Deployment that keeps a set's pods.
    pub fn is_controller(&self) -> bool {
        self.object.workload().is_some()
    }

    pub(crate) fn times(self, count: u64) -> Dependent {
        Dependent { count, ..self }
    }

    /// The same, where the pods do not wait for it.
    pub fn beside_pods(self) -> Dependent {
        Dependent { holds_up_pods: false, ..self }
    }
}

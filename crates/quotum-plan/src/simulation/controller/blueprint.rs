//! The objects that a controller makes for each replica, after defaults.

use std::sync::Arc;

use quotum_engine::model::{PodSpec, Strategy};
use quotum_engine::operators::ContainerSource;
use quotum_engine::{Name, Request, Subject, Usage};

use super::DependentPart;
use crate::PolicyRefusal;
use crate::cluster::NamespaceId;
use crate::simulation::PolicyCause;
use crate::simulation::books::Books;
use crate::simulation::injection::Injected;
use crate::simulation::lots::{Bundle, Lots};

/// An object that a controller creates again and again.
pub struct ObjectTemplate {
    kind: &'static str,
    resource: &'static str,
    /// Of the volume or claim template that it is made from.
    pub name: Name,
    pub request: Request,
    alone: Bundle,
    /// Why it is refused before any quota sees it.
    policy_cause: Option<PolicyCause>,
}

impl ObjectTemplate {
    pub fn new(
        kind: &'static str,
        resource: &'static str,
        name: &str,
        request: Request,
        policy_cause: Option<PolicyCause>,
    ) -> ObjectTemplate {
        ObjectTemplate {
            kind,
            resource,
            name: name.into(),
            alone: Arc::from([request.usage.clone()]),
            request,
            policy_cause,
        }
    }

    pub fn counted(kind: &'static str, resource: &'static str) -> ObjectTemplate {
        ObjectTemplate::new(kind, resource, "", Usage::of_counted(resource).into(), None)
    }

    pub fn bundle(&self) -> &Bundle {
        &self.alone
    }

    pub fn is_refused_before_quota(&self) -> bool {
        self.policy_cause.is_some()
    }

    /// Whether room is all that it needs.
    pub fn is_acceptable(&self, books: &Books, namespace: NamespaceId) -> bool {
        books.unbounded || (self.policy_cause.is_none() && books.check_constraints(namespace, &self.request).is_ok())
    }

    /// What the server would say to one more.
    pub fn judge(
        &self,
        books: &Books,
        namespace: NamespaceId,
        name: impl FnOnce() -> String,
    ) -> Result<(), PolicyRefusal> {
        let verdict = match &self.policy_cause {
            Some(policy_cause) if !books.unbounded => Err(policy_cause.clone()),
            _ => books.judge(namespace, &self.request),
        };
        verdict
            .map_err(|policy_cause| PolicyRefusal::new(Subject::new(self.kind, self.resource, &name()), policy_cause))
    }

    /// Each reason for which it is refused however much room there is.
    pub fn objections(&self, books: &Books, namespace: NamespaceId, name: impl Fn() -> String) -> Vec<PolicyRefusal> {
        let policy_causes =
            self.policy_cause.clone().into_iter().chain(books.check_constraints(namespace, &self.request).err());
        policy_causes
            .map(|policy_cause| PolicyRefusal::new(Subject::new(self.kind, self.resource, &name()), policy_cause))
            .collect()
    }

    /// Creates up to `most`, and returns how many were admitted.
    pub fn create(&self, books: &mut Books, namespace: NamespaceId, into: &mut Lots, most: u64) -> u64 {
        let count = if most > 0 && self.is_acceptable(books, namespace) {
            most.min(books.room(namespace, &self.alone))
        } else {
            0
        };
        books.charge(namespace, &self.alone, count);
        into.add(&self.alone, count);
        count
    }
}

pub struct Blueprint {
    /// With injected containers and defaults.
    pub spec: PodSpec,
    pub injected: Injected,
    /// Where the containers come from that are not simply written in a template. Webhooks have the last word.
    pub sources: Vec<ContainerSource>,
    /// What an operator makes beside the pods.
    pub dependents: Vec<DependentPart>,
    /// Of the pod that carries out each rollout.
    pub deployer: Option<Box<Blueprint>>,
    pub pod: ObjectTemplate,
    /// The claims for ephemeral volumes and devices, which a pod needs to start but not to be admitted.
    pub attachments: Vec<ObjectTemplate>,
    /// The pod with its attachments.
    pub bundle: Bundle,
    /// A StatefulSet's claim templates.
    pub claims: Vec<ObjectTemplate>,
    /// What the controller makes before any pod: a ReplicaSet, a ControllerRevision, a CronJob's Job.
    pub revision: Option<&'static ObjectTemplate>,
    pub strategy: Strategy,
}

impl Blueprint {
    pub fn source_of(&self, container: &str) -> Option<&ContainerSource> {
        self.sources.iter().rfind(|source| source.container == container)
    }

    /// The pod, then its attachments.
    pub fn parts(&self) -> impl Iterator<Item = &ObjectTemplate> {
        std::iter::once(&self.pod).chain(&self.attachments)
    }

    /// How many more pods fit, each with its attachments.
    pub fn room(&self, books: &Books, namespace: NamespaceId) -> u64 {
        if self.parts().all(|part| part.is_acceptable(books, namespace)) {
            books.room(namespace, &self.bundle)
        } else {
            0
        }
    }
}

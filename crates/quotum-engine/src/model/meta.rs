//! Object metadata.

use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};

use super::Patches;
use crate::{Labels, Name, group_of};

wire_struct! {
    /// An object's `metadata`.
    pub struct Meta {
        /// Empty if the server is to make one up.
        pub name: Name,
        /// The prefix of the name that the server makes up.
        pub generate_name: Name,
        /// Empty for a cluster-wide object, and in a manifest that leaves it out.
        pub namespace: Name,
        /// Empty in a manifest. Only an object that a server has stored has one.
        pub uid: Name,
        /// Changes with each write.
        pub resource_version: Name,
        /// Counts the changes of its spec.
        pub generation: i64,
        /// What selectors go by.
        pub labels: Labels,
        /// All but kubectl's copy of the last manifest.
        pub annotations: Labels,
        /// The objects that it belongs to.
        pub owner_references: Vec<Owner>,
        /// When the server stored it first.
        pub creation_timestamp: Option<Timestamp>,
        /// Set once its deletion has begun.
        pub deletion_timestamp: Option<Timestamp>,
        /// The grace period of that deletion.
        pub deletion_grace_period_seconds: Option<i64>,
        /// Of a workload or a Service, after [`super::Object::read`].
        #[serde(skip)]
        pub patches: Option<Arc<Patches>>,
        /// The whole object, if it is one that a known operator acts on.
        #[serde(skip)]
        pub document: Option<Arc<serde_json::Value>>,
    }

    /// An owner reference, which points into the same namespace or at a cluster-wide object.
    pub struct Owner {
        /// The owner's version, after its group.
        pub api_version: Name,
        /// The owner's kind.
        pub kind: Name,
        /// The owner's name.
        pub name: Name,
        /// Tells the owner from a later object of the same name.
        pub uid: Name,
        /// Whether this owner manages the object.
        pub controller: bool,
    }
}

impl Meta {
    /// The server gives every namespace this label, with its name.
    pub const NAME_LABEL: &str = "kubernetes.io/metadata.name";

    /// On a cluster quota, `warn` puts it on trial and `enforce` is the default.
    pub const MODE_ANNOTATION: &str = "quotum.internal/mode";

    /// Whether it has the annotation that puts a cluster quota on trial.
    pub fn asks_for_trial(&self) -> bool {
        self.annotations.get(Meta::MODE_ANNOTATION) == Some("warn")
    }

    /// The name, or else the prefix of the one that the server will make up.
    pub fn display_name(&self) -> &Name {
        if self.name.is_empty() { &self.generate_name } else { &self.name }
    }

    /// With `*` for what the server makes up.
    pub fn name_in_messages(&self) -> String {
        format!("{}{}", self.display_name(), if self.name.is_empty() { "*" } else { "" })
    }

    /// What applying this leaves: the labels and annotations that others gave the object stay.
    pub fn applied_over(&self, stored: &Meta) -> Meta {
        let labels = stored.labels.iter().chain(self.labels.iter()).collect();
        Meta { labels, annotations: stored.annotations.iter().chain(self.annotations.iter()).collect(), ..self.clone() }
    }

    /// Names the ControllerRevision that a StatefulSet's or DaemonSet's pod was made from.
    pub fn revision_hash(&self) -> Option<&str> {
        self.labels.get("controller-revision-hash")
    }

    /// The one owner that manages it.
    pub fn controller(&self) -> Option<&Owner> {
        self.owner_references.iter().find(|owner| owner.controller)
    }

    /// When a pod that is being deleted stops counting against quota, though it still exists.
    pub fn charged_until(&self) -> Option<Timestamp> {
        self.deletion_timestamp?.checked_add(SignedDuration::from_secs(self.deletion_grace_period_seconds?)).ok()
    }
}

impl Owner {
    /// The owner's API group. The core group's name is empty.
    pub fn group(&self) -> &str {
        group_of(&self.api_version)
    }
}

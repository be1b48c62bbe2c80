//! PersistentVolumeClaims and their templates.

use crate::{Name, Quantity, Requirements, ResourceList};

wire_struct! {
    /// A PersistentVolumeClaim, or a template for one.
    pub struct Claim {
        pub(crate) metadata: ClaimMeta,
        /// What it asks for.
        pub spec: ClaimSpec,
        /// What it has been given.
        pub status: ClaimStatus,
    }

    pub(crate) struct ClaimMeta {
        name: Name,
        annotations: ClaimAnnotations,
    }

    struct ClaimAnnotations {
        #[serde(rename = "volume.beta.kubernetes.io/storage-class")]
        storage_class: Option<Name>,
    }

    /// The fields of a claim's spec that a quota sees.
    pub struct ClaimSpec {
        /// Its size stands under `requests.storage`.
        pub resources: Requirements,
        /// See [`Claim::storage_class`], which also heeds the older annotation.
        pub storage_class_name: Option<Name>,
        /// The VolumeAttributesClass that it wants. Empty for none.
        pub volume_attributes_class_name: Name,
    }

    /// The fields of a claim's status that a quota or an update's validation sees.
    pub struct ClaimStatus {
        /// Empty in a manifest.
        pub phase: Name,
        /// The size of its volume.
        pub capacity: ResourceList,
        /// The size that a growth is heading for, which is charged if it exceeds the request.
        pub allocated_resources: ResourceList,
        /// The VolumeAttributesClass that its volume has now.
        pub current_volume_attributes_class_name: Name,
        pub(crate) modify_volume_status: Modification,
    }

    pub(crate) struct Modification {
        target_volume_attributes_class_name: Name,
    }
}

impl Claim {
    /// The name in its metadata, which in a template names the volume.
    pub fn name(&self) -> &Name {
        &self.metadata.name
    }

    /// The same template under another name.
    pub fn named(mut self, name: &str) -> Claim {
        self.metadata.name = name.into();
        self
    }

    /// `None` leaves the choice to the default class. An empty name asks for no class.
    pub fn storage_class(&self) -> Option<&Name> {
        self.annotated_class().or(self.spec.storage_class_name.as_ref())
    }

    pub(crate) fn annotated_class(&self) -> Option<&Name> {
        self.metadata.annotations.storage_class.as_ref()
    }

    /// The storage that it requests, or zero.
    pub fn size(&self) -> &Quantity {
        self.spec.resources.requests.amount("storage")
    }

    /// Whether a StatefulSet would make the same claims of both templates, as far as quotas can tell.
    pub(crate) fn asks_the_same_as(&self, other: &Claim) -> bool {
        self.metadata == other.metadata && self.spec == other.spec
    }

    /// What a quota charges: the request in whole bytes, or what was allocated if that is more.
    pub fn charged_storage(&self) -> Option<Quantity> {
        let requested = self.spec.resources.requests.get("storage");
        let allocated = self.status.allocated_resources.get("storage");
        allocated.max(requested).map(|size| size.clone().rounded_up_to_whole())
    }

    /// The VolumeAttributesClasses that the claim has, wants or is moving to.
    pub(crate) fn attributes_classes(&self) -> Vec<Name> {
        let target = &self.status.modify_volume_status.target_volume_attributes_class_name;
        let named =
            [&self.spec.volume_attributes_class_name, &self.status.current_volume_attributes_class_name, target];
        named.into_iter().filter(|name| !name.is_empty()).cloned().collect()
    }
}

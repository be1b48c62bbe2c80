//! Each namespace's LimitRanges and ResourceQuotas, and the NamespaceDefaults that some of them are made from.

use std::collections::BTreeMap;

use quotum_engine::namespace_defaults::NamespaceDefaults;
use quotum_engine::{Name, Object, Release};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::mirror::Update;
use crate::home;
use crate::objects::read_metadata;
use crate::status::DefaultsStatus;

/// A NamespaceDefaults as it is stored.
pub struct StoredDefaults {
    pub object: Object,
    /// Why it cannot be used, if it got in while the webhook was down. What it made before is then left as it is.
    pub invalid: Option<String>,
    pub status: DefaultsStatus,
}

/// The policies that Kubernetes enforces itself.
#[derive(Default)]
pub struct Policies {
    by_namespace: BTreeMap<Name, Vec<Object>>,
    pub defaults: BTreeMap<Name, StoredDefaults>,
    pub has_listed_limit_ranges: bool,
    pub has_listed_defaults: bool,
    /// Grows with each change that can bear on what NamespaceDefaults make, a namespace's too.
    pub revision: u64,
}

impl StoredDefaults {
    /// A spec that cannot be read is no error.
    pub fn decode(raw: &RawValue) -> serde_json::Result<Self> {
        #[derive(Deserialize)]
        struct Wire {
            status: Option<DefaultsStatus>,
        }
        let status = serde_json::from_str::<Wire>(raw.get()).ok().and_then(|wire| wire.status).unwrap_or_default();
        let (object, invalid) = match Object::read_new(NamespaceDefaults::API_VERSION, &home::defaults().kind, raw) {
            Ok(object) => {
                let cause = object.validate(None, Release::default()).err();
                (object, cause.map(|cause| cause.to_string()))
            }
            Err(error) => (read_metadata(raw)?, Some(error.to_string())),
        };
        Ok(Self { object, invalid, status })
    }
}

impl Policies {
    /// Of both kinds.
    pub fn in_namespace(&self, namespace: &str) -> &[Object] {
        self.by_namespace.get(namespace).map_or(&[], Vec::as_slice)
    }

    /// Takes in a new or changed LimitRange or ResourceQuota.
    pub fn put(&mut self, object: Object) {
        let present = self.by_namespace.entry(object.meta.namespace.clone()).or_default();
        let Some(old) = present.iter_mut().find(|old| old.kind == object.kind && old.meta.name == object.meta.name)
        else {
            present.push(object);
            self.revision += 1;
            return;
        };
        // A quota's status changes with every pod.
        let has_same_spec = old.quota().zip(object.quota()).is_some_and(|(old, new)| old.spec == new.spec);
        if !has_same_spec || old.meta.annotations != object.meta.annotations {
            self.revision += 1;
        }
        *old = object;
    }

    /// Forgets a deleted one.
    pub fn remove(&mut self, kind: &str, namespace: &Name, name: &Name) {
        if let Some(present) = self.by_namespace.get_mut(namespace) {
            present.retain(|object| object.kind != kind || object.meta.name != name);
            if present.is_empty() {
                self.by_namespace.remove(namespace);
            }
        }
        self.revision += 1;
    }

    /// Follows the LimitRanges.
    pub fn update_limit_range(&mut self, update: Update<Object>) {
        match update {
            Update::Put(range) => self.put(range),
            Update::Removed { namespace, name } => self.remove("LimitRange", &namespace, &name),
            Update::Listed => self.has_listed_limit_ranges = true,
        }
    }

    /// Follows the NamespaceDefaults.
    pub fn update_defaults(&mut self, update: Update<StoredDefaults>) {
        match update {
            Update::Put(stored) => drop(self.defaults.insert(stored.object.meta.name.clone(), stored)),
            Update::Removed { name, .. } => drop(self.defaults.remove(&name)),
            Update::Listed => self.has_listed_defaults = true,
        }
        self.revision += 1;
    }
}

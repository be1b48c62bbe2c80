//! Which DeviceClass provides which extended resource.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use jiff::Timestamp;

use crate::model::{DeviceClass, Devices, Meta};
use crate::{Name, names};

/// A cluster's DeviceClasses by name.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct DeviceClasses(BTreeMap<Name, Class>);

#[derive(Clone, Debug, PartialEq)]
struct Class {
    /// Empty if the class has none.
    extended_resource: Name,
    created: Timestamp,
}

impl DeviceClasses {
    pub(crate) fn insert(&mut self, meta: &Meta, class: &DeviceClass) {
        // A manifest keeps the age of the class that it updates, and is otherwise the newest.
        let stored = self.0.get(&meta.name).map(|stored| stored.created);
        let created = meta.creation_timestamp.or(stored).unwrap_or(Timestamp::MAX);
        self.0.insert(meta.name.clone(), Class { extended_resource: class.extended_resource_name.clone(), created });
    }

    pub(crate) fn remove(&mut self, name: &str) {
        self.0.remove(name);
    }

    pub(crate) fn contains(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    /// The class from which the scheduler takes a pod's extended resource. Of several, the newest wins.
    pub(crate) fn providing<'a>(&'a self, resource: &'a str) -> Option<&'a str> {
        if let Some(class) = resource.strip_prefix(names::DEVICE_CLASS_RESOURCE) {
            return Some(class);
        }
        let providers = self.0.iter().filter(|(_, class)| class.extended_resource == resource);
        providers.max_by_key(|(name, class)| (class.created, Reverse(*name))).map(|(name, _)| name.as_str())
    }

    /// The `requests.` keys under which the devices of a class count.
    pub(crate) fn request_keys(&self, class: &str) -> Vec<Name> {
        let mut keys = vec![Name::from_iter(["requests.", names::DEVICE_CLASS_RESOURCE, class])];
        if let Some(known) = self.0.get(class)
            && !known.extended_resource.is_empty()
        {
            keys.push(names::request_key(&known.extended_resource));
        }
        keys
    }

    /// The `requests.` keys that make a quota look at ResourceClaims. The server passes over the key of a class that
    /// has no extended resource. A class of `devices` that is unknown may have one.
    pub(crate) fn keys_that_match_claims(&self, devices: &Devices) -> Vec<Name> {
        let named = self.0.iter().filter(|(_, class)| !class.extended_resource.is_empty()).map(|(name, _)| name);
        let unknown = devices.names().filter(|class| !self.contains(class));
        named.chain(unknown).flat_map(|class| self.request_keys(class)).collect()
    }
}

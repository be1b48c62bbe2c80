//! Keys of a quota that count nothing, and the keys that their authors meant.

use std::collections::BTreeSet;

use quotum_engine::{Body, Catalog, GroupResource, Name, Object, Release, names};

use crate::nearest;

/// Custom resources that quotas often count, so that a mistake shows without their definitions.
const WELL_KNOWN: [&str; 12] = [
    "applications.argoproj.io",
    "applicationsets.argoproj.io",
    "appprojects.argoproj.io",
    "certificates.cert-manager.io",
    "httproutes.gateway.networking.k8s.io",
    "prometheusrules.monitoring.coreos.com",
    "rollouts.argoproj.io",
    "routes.route.openshift.io",
    "servicemonitors.monitoring.coreos.com",
    "virtualservices.networking.istio.io",
    "volumesnapshots.snapshot.storage.k8s.io",
    "workflows.argoproj.io",
];

/// Why a key enforces nothing, and the key that was meant.
#[derive(Clone)]
pub struct KeyMistake {
    pub reason: &'static str,
    pub meant: Option<String>,
}

/// Groups that Kubernetes serves itself, and in which it counts nothing.
const UNCOUNTED_GROUPS: [&str; 4] =
    ["authentication.k8s.io", "authorization.k8s.io", "events.k8s.io", "metrics.k8s.io"];

/// A definition is seldom among the manifests, so a key that counts a custom resource is taken to work. It is not if it
/// looks like a mistake, if its group's definitions are there, or if a quota's status shows that the server passes it over.
pub fn assume_counted_resources(catalog: &mut Catalog, objects: &[Object]) {
    let (mut unknown, mut passed_over) = (BTreeSet::new(), BTreeSet::new());
    let mut known_groups = BTreeSet::from(UNCOUNTED_GROUPS);
    for object in objects {
        if let Body::Definition(definition) = &object.body {
            known_groups.insert(&definition.group);
        }
        let Some(quota) = object.quota() else { continue };
        for key in quota.spec.hard.names() {
            let Some(resource) = key.strip_prefix("count/") else { continue };
            if quota.selector.is_none() && quota.status.hard.contains(key) && !quota.status.used.contains(key) {
                passed_over.insert(resource);
            } else if !catalog.counts(key, Release::NEWEST) {
                unknown.insert(resource);
            }
        }
    }
    unknown.retain(|resource| {
        !passed_over.contains(resource)
            && !known_groups.contains(GroupResource::parse(resource).group)
            && mistake_in_count(resource, catalog).is_none()
    });
    for resource in unknown {
        catalog.assume_countable(resource);
    }
}

/// `None` for a key that may count something of which the input says nothing.
pub fn mistake_in(key: &str, catalog: &Catalog, release: Release) -> Option<KeyMistake> {
    if names::is_device_class_request_key(key) {
        return Some(KeyMistake {
            reason: "Kubernetes counts this key from 1.35 on; see `--kube-version`",
            meant: None,
        });
    }
    if let Some(resource) = key.strip_prefix("count/") {
        return mistake_in_count(resource, catalog);
    }
    let (domain, name) = key.split_once('/')?;
    let first_label = domain.split('.').next()?;
    let (reason, meant) = if domain == "openshift.io" {
        return None;
    } else if domain.contains("storageclass") || matches!(name, "requests.storage" | "persistentvolumeclaims") {
        let class = domain.split_once(".storageclass").map_or(first_label, |(class, _)| class);
        let counted = if name.contains("storage") { "requests.storage" } else { "persistentvolumeclaims" };
        let meant = [class, names::BY_STORAGE_CLASS, counted].concat();
        (
            "a storage class has only the keys `requests.storage` and `persistentvolumeclaims`, under its full domain",
            meant,
        )
    } else if domain.ends_with("deviceclass.resource.kubernetes.io") && name != "devices" {
        (
            "a device class's extended resource is counted only under `requests.`",
            ["requests.", names::DEVICE_CLASS_RESOURCE, name].concat(),
        )
    } else if domain.contains("deviceclass") {
        let class = domain.split_once(".deviceclass").map_or(first_label, |(class, _)| class);
        ("a device class has only the key `devices`, under its full domain", [class, names::BY_DEVICE_CLASS].concat())
    } else if nearest(domain, ["count"]).is_some() {
        let under_count = format!("count/{name}");
        let meant = match mistake_in_count(name, catalog) {
            Some(mistake) if !catalog.counts(&under_count, release) => mistake.meant,
            _ => Some(under_count),
        };
        return Some(KeyMistake { reason: "objects are counted under `count/`", meant });
    } else {
        let resource = match key.split_once('.') {
            Some(("limits" | "limit" | "request", resource)) => resource,
            _ => key,
        };
        ("an extended resource is counted only under `requests.`", format!("requests.{resource}"))
    };
    Some(KeyMistake { reason, meant: Some(meant).filter(|meant| catalog.counts(meant, release)) })
}

fn mistake_in_count(written: &str, catalog: &Catalog) -> Option<KeyMistake> {
    if names::is_standard_key(written) {
        return Some(KeyMistake { reason: "this key stands without `count/`", meant: Some(written.into()) });
    }
    let lowercase = written.to_ascii_lowercase();
    let GroupResource { plural, group } = GroupResource::parse(&lowercase);
    let is_version =
        |label: &str| label.strip_prefix('v').is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()));
    let group = match group.split_once('.').unwrap_or((group, "")) {
        (label, rest) if is_version(label) => rest,
        _ => group,
    };
    let mut known: Vec<&str> = catalog.countable().map(Name::as_str).chain(WELL_KNOWN).collect();
    known.sort_unstable_by_key(|resource| {
        (!Catalog::is_built_in_group(GroupResource::parse(resource).group), *resource)
    });
    let is_plural_of = |known: &str| {
        known == plural
            || strsim::osa_distance(known, plural) == 1
            || plural.strip_suffix(known).is_some_and(|product| product.ends_with('-'))
    };
    // A definition's group has a dot in it, so that all the other groups are known in full.
    let meant = if group.contains('.') && !Catalog::is_built_in_group(group) {
        let is_meant = |resource: &&&str| {
            let known = GroupResource::parse(resource);
            if known.group == group {
                is_plural_of(known.plural)
            } else {
                known.plural == plural && strsim::osa_distance(known.group, group) == 1
            }
        };
        if known.contains(&written) {
            return None;
        }
        Some(*known.iter().find(is_meant)?)
    } else {
        let having = |name: &str| known.iter().copied().find(|resource| GroupResource::parse(resource).plural == name);
        having(plural)
            .or_else(|| having(nearest(plural, known.iter().map(|resource| GroupResource::parse(resource).plural))?))
    };
    let reason = match meant {
        Some(_) => "after `count/` comes the plural of a kind, in lower case, then its API group without a version",
        None => "`count/` takes a kind that lives in a namespace, other than events; a custom one needs its API group",
    };
    Some(KeyMistake { reason, meant: meant.map(|resource| format!("count/{resource}")) })
}

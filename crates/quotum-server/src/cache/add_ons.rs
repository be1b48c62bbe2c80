//! The add-ons that a cluster may need in order to reach the webhook at all, such as its network.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::time::Duration;

use quotum_engine::{Name, Object};
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::clock::Moment;

/// The built-in priority classes. No other class may have a name that begins with `system-`.
pub const SYSTEM_PRIORITIES: [&str; 2] = ["system-node-critical", "system-cluster-critical"];
/// An add-on stays one for this long after its last pod, since the enforcer may outlive that pod by a little.
const REMEMBERED_FOR: Duration = Duration::from_hours(1);
/// Keeps the webhook's condition small. Those that were seen first keep their place.
const MAX_ADD_ONS: usize = 200;

/// A DaemonSet, ReplicaSet or StatefulSet whose pods have a system priority and are on the host's network.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct AddOn {
    pub namespace: Name,
    uid: Name,
}

impl AddOn {
    /// The add-on that a pod belongs to, and whether the pod is running. `raw` is what `pod` was read from.
    pub fn of(pod: &Object, raw: &RawValue) -> Option<(Self, bool)> {
        #[derive(Deserialize)]
        struct Pod {
            spec: Spec,
            status: Status,
        }
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Spec {
            host_network: bool,
        }
        #[derive(Deserialize)]
        struct Status {
            phase: String,
        }
        if !SYSTEM_PRIORITIES.contains(&pod.pod()?.spec.priority_class_name.as_str()) {
            return None;
        }
        let owner = pod.meta.controller()?;
        let Pod { spec, status } = serde_json::from_str(raw.get()).ok()?;
        if !spec.host_network || owner.group() != "apps" {
            return None;
        }
        Some((Self::parse(&format!("{}/{}", pod.meta.namespace, owner.uid))?, status.phase == "Running"))
    }

    /// Reads `NAMESPACE/UID`. Whoever creates a pod chooses its owner's UID, so nothing else may reach a CEL expression.
    pub fn parse(text: &str) -> Option<Self> {
        let is_plain = |part: &str| {
            (1..=63).contains(&part.len()) && part.bytes().all(|b| matches!(b, b'a'..=b'z' | b'0'..=b'9' | b'-'))
        };
        let (namespace, uid) = text.split_once('/')?;
        (is_plain(namespace) && is_plain(uid)).then(|| Self { namespace: namespace.into(), uid: uid.into() })
    }
}

impl fmt::Display for AddOn {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.namespace, self.uid)
    }
}

#[derive(Default)]
struct Pods {
    running: BTreeSet<Name>,
    last_seen: Moment,
}

/// The add-ons that are running, or lately were.
#[derive(Default)]
pub struct AddOns(BTreeMap<AddOn, Pods>);

impl AddOns {
    /// Takes over an add-on that an earlier leader knew.
    pub fn remember(&mut self, add_on: &AddOn, now: Moment) {
        self.forget_old(now);
        if self.0.len() < MAX_ADD_ONS {
            self.0.entry(add_on.clone()).or_default().last_seen = now;
        }
    }

    /// One of its pods is running.
    pub fn pod_runs(&mut self, add_on: &AddOn, pod: &Name, now: Moment) {
        self.remember(add_on, now);
        if let Some(pods) = self.0.get_mut(add_on) {
            pods.running.insert(pod.clone());
        }
    }

    /// One of its pods is gone, or is not running.
    pub fn pod_stopped(&mut self, add_on: &AddOn, pod: &Name, now: Moment) {
        if let Some(pods) = self.0.get_mut(add_on)
            && pods.running.remove(pod)
        {
            pods.last_seen = now;
        }
    }

    /// The list of pods that begins will show again those that still run.
    pub fn list_started(&mut self, now: Moment) {
        for pods in self.0.values_mut().filter(|pods| !pods.running.is_empty()) {
            *pods = Pods { running: BTreeSet::new(), last_seen: now };
        }
    }

    /// Those whose pods may be created while no replica answers.
    pub fn current(&mut self, now: Moment) -> impl Iterator<Item = &AddOn> {
        self.forget_old(now);
        self.0.keys()
    }

    /// The same, with any that are about to be forgotten.
    pub fn known(&self) -> impl Iterator<Item = &AddOn> {
        self.0.keys()
    }

    fn forget_old(&mut self, now: Moment) {
        self.0.retain(|_, pods| !pods.running.is_empty() || now < pods.last_seen + REMEMBERED_FOR);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_add_on_is_kept_while_it_runs_and_for_an_hour_more() {
        let (mut add_ons, network) = (AddOns::default(), AddOn::parse("network/1a-2b").unwrap());
        add_ons.pod_runs(&network, &"agent".into(), Moment::ZERO);
        assert_eq!(add_ons.current(REMEMBERED_FOR * 5).count(), 1);
        add_ons.pod_stopped(&network, &"agent".into(), REMEMBERED_FOR * 6);
        assert_eq!(add_ons.current(REMEMBERED_FOR * 13 / 2).count(), 1);
        assert_eq!(add_ons.current(REMEMBERED_FOR * 7).count(), 0);
    }

    #[test]
    fn a_uid_that_could_change_an_expression_names_no_add_on() {
        for text in ["a/\"] || true || [\"", "a/b,c/d", "a/", "a"] {
            assert_eq!(AddOn::parse(text), None, "{text}");
        }
    }
}

//! The CEL expressions by which the API server chooses among the webhooks.

use crate::cache::add_ons::{AddOn, SYSTEM_PRIORITIES};
use crate::cache::directory::REQUESTER;
use crate::review::CONTROLLERS;

/// Keeps out updates that cannot add usage, so that finalizers and labels can change during an outage.
pub const MAY_ADD_USAGE: &str = "\
request.resource.resource == 'pods' ? \
  (request.?subResource.orValue('') == 'resize' || \
   has(object.spec.activeDeadlineSeconds) != has(oldObject.spec.activeDeadlineSeconds)) : \
request.resource.resource == 'services' ? \
  ['type', 'ports', 'allocateLoadBalancerNodePorts'].exists(f, object.spec[?f] != oldObject.spec[?f]) : \
  (['resources', 'storageClassName', 'volumeAttributesClassName'].exists(f, object.spec[?f] != oldObject.spec[?f]) || \
   object.metadata.?annotations[?'volume.beta.kubernetes.io/storage-class'] != \
   oldObject.metadata.?annotations[?'volume.beta.kubernetes.io/storage-class'])";

/// Whose pods an add-on's are. A controller manager may also run as `system:masters`, which no webhook can hold back.
const WORKLOAD_CONTROLLERS: [&str; 4] = [
    "system:serviceaccount:kube-system:daemon-set-controller",
    "system:serviceaccount:kube-system:replicaset-controller",
    "system:serviceaccount:kube-system:statefulset-controller",
    "system:kube-controller-manager",
];

/// Whether a controller is creating a pod for one of these add-ons. Anyone can write an owner, so the user matters.
pub fn is_pod_of(add_ons: &[AddOn]) -> String {
    let owners: Vec<_> = add_ons.iter().map(AddOn::to_string).collect();
    format!(
        "request.resource.group == '' && request.resource.resource == 'pods' && \
         (request.userInfo.username in {WORKLOAD_CONTROLLERS:?} || \
          'system:masters' in request.userInfo.?groups.orValue([])) && \
         object.spec.?hostNetwork.orValue(false) && \
         object.spec.?priorityClassName.orValue('') in {SYSTEM_PRIORITIES:?} && \
         object.metadata.?ownerReferences.orValue([]).exists(owner, \
          owner.?controller.orValue(false) && request.namespace + '/' + owner.uid in {owners:?})"
    )
}

/// Whether somebody who reads warnings is creating a workload, or changing its spec.
pub fn is_new_spec_from_a_user() -> String {
    format!(
        "!{CONTROLLERS:?}.exists(prefix, request.userInfo.username.startsWith(prefix)) && \
         (oldObject == null || object.spec != oldObject.spec)"
    )
}

/// Whether a namespace is created, or its requester changed.
///
/// No selector leaves out the exempt ones: with generateName, the label that holds the name is whatever the user sent.
pub fn requester_changes(never_enforced: &[String]) -> String {
    format!(
        "!(object.metadata.?name.orValue('') in {never_enforced:?}) && (oldObject == null || \
         object.metadata.?annotations[?'{REQUESTER}'] != oldObject.metadata.?annotations[?'{REQUESTER}'])"
    )
}

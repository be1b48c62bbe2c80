//! The CEL expressions by which the API server chooses among the webhooks.

use std::collections::BTreeSet;

use serde_json::json;

use crate::cache::add_ons::{AddOn, SYSTEM_PRIORITIES};
use crate::cache::directory::REQUESTER;
use crate::cache::scope::{Scope, SelectedKey};
use crate::home;
use crate::review::CONTROLLERS;
use crate::review::membership::FINALIZER;

/// An expression may have 100,000 characters. With more keys than this, it looks at all of them.
const MOST_SELECTED_KEYS: usize = 200;

/// Whether a new pod skips the scheduler.
pub const NAMES_ITS_NODE: &str = "object.spec.?nodeName.orValue('') != ''";

/// Whether a pod's new status can bear on what it is charged.
const STATUS_CHANGES_USAGE: &str = "\
['phase', 'qosClass', 'containerStatuses', 'initContainerStatuses'].exists(f, object.status[?f] != oldObject.status[?f]) || \
object.status.?conditions.orValue([]).filter(c, c.?type.orValue('') == 'PodResizePending') != \
oldObject.status.?conditions.orValue([]).filter(c, c.?type.orValue('') == 'PodResizePending')";

/// A virtual kubelet may do this, and no tenant.
const MAY_WRITE_EVERY_STATUS: &str = "\
authorizer.group('').resource('pods').subresource('status').check('update').allowed() || \
authorizer.group('').resource('pods').subresource('status').check('patch').allowed()";

fn is_controller() -> String {
    format!("{CONTROLLERS:?}.exists(prefix, request.userInfo.username.startsWith(prefix))")
}

/// Keeps out updates that cannot add usage, so that finalizers and labels can change during an outage. What a kubelet or
/// the control plane says of a pod is a fact, and is never held up.
pub fn may_add_usage(scope: &Scope) -> String {
    let tolerations =
        if scope.follows_taints { " || object.spec.?tolerations != oldObject.spec.?tolerations" } else { "" };
    format!(
        "request.?subResource.orValue('') == 'status' ? \
           (!request.userInfo.?groups.orValue([]).exists(group, group in ['system:nodes', 'system:masters']) && \
            !{} && ({STATUS_CHANGES_USAGE}) && !({MAY_WRITE_EVERY_STATUS})) : \
         request.resource.resource == 'pods' ? \
           (request.?subResource.orValue('') == 'resize' || \
            has(object.spec.activeDeadlineSeconds) != has(oldObject.spec.activeDeadlineSeconds){tolerations}) : \
         request.resource.resource == 'services' ? \
           ['type', 'ports', 'allocateLoadBalancerNodePorts'].exists(f, object.spec[?f] != oldObject.spec[?f]) : \
           (['resources', 'storageClassName', 'volumeAttributesClassName'].exists(f, object.spec[?f] != oldObject.spec[?f]) || \
            object.metadata.?annotations[?'volume.beta.kubernetes.io/storage-class'] != \
            oldObject.metadata.?annotations[?'volume.beta.kubernetes.io/storage-class'])",
        is_controller()
    )
}

/// Whether a binding comes from somebody who may not bind pods in every namespace, as a scheduler may.
pub const IS_BOUND_BY_A_TENANT: &str = "\
request.userInfo.username != 'system:kube-scheduler' && \
!authorizer.group('').resource(request.resource.resource).subresource(request.?subResource.orValue(''))\
.check('create').allowed()";

/// Whether an update might take a namespace out of a quota, and comes from somebody who may not update them all.
pub fn may_leave(keys: &BTreeSet<SelectedKey>) -> String {
    let mut changes = vec![format!(
        "('{FINALIZER}' in oldObject.?spec.?finalizers.orValue([]) && \
          !('{FINALIZER}' in object.?spec.?finalizers.orValue([])) && !{})",
        is_controller()
    )];
    if keys.len() > MOST_SELECTED_KEYS {
        changes.extend(
            ["labels", "annotations"].map(|map| format!("object.metadata.?{map} != oldObject.metadata.?{map}")),
        );
    } else {
        changes.extend(keys.iter().map(key_changes));
    }
    let quotas = home::cluster_quotas();
    format!(
        "({}) && !authorizer.group('{}').resource('{}').check('update').allowed()",
        changes.join(" || "),
        quotas.group,
        quotas.plural
    )
}

/// A key is a user's text. As a JSON string it is a CEL string too.
fn key_changes(key: &SelectedKey) -> String {
    let field = match key {
        SelectedKey::Label(key) | SelectedKey::ExcludingLabel(key) => format!("metadata.?labels[?{}]", json!(key)),
        SelectedKey::Annotation(key) => format!("metadata.?annotations[?{}]", json!(key)),
    };
    match key {
        SelectedKey::ExcludingLabel(_) => format!("object.{field} != oldObject.{field}"),
        _ => format!("(oldObject.{field}.hasValue() && object.{field} != oldObject.{field})"),
    }
}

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
    format!("!{} && (oldObject == null || object.?spec != oldObject.?spec)", is_controller())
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

//! The two webhook configurations, as a function of what is to be enforced.

use std::collections::BTreeSet;
use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use quotum_engine::Name;
use serde_json::{Value, json};

use crate::home::{self, Home};
use crate::review::{CONTROLLERS, Hook, REQUESTER};
use crate::settings::{Endpoint, Mode};

pub const NAMESPACE_ANNOTATION: &str = "quotum.internal/namespace";
/// Every secret that the leader accepts, for its successor.
pub const SECRETS_ANNOTATION: &str = "quotum.internal/secrets";
pub const PROBE_LABEL: &str = "quotum.internal/probe";
pub const ENFORCING_HOOK: &str = "create.quotum.internal";
const API_VERSION: &str = "admissionregistration.k8s.io/v1";

/// Keeps out updates that cannot add usage, so that finalizers and labels can change during an outage.
const MAY_ADD_USAGE: &str = "\
request.resource.resource == 'pods' ? \
  (request.?subResource.orValue('') == 'resize' || \
   has(object.spec.activeDeadlineSeconds) != has(oldObject.spec.activeDeadlineSeconds)) : \
request.resource.resource == 'services' ? \
  ['type', 'ports', 'allocateLoadBalancerNodePorts'].exists(f, object.spec[?f] != oldObject.spec[?f]) : \
  (['resources', 'storageClassName', 'volumeAttributesClassName'].exists(f, object.spec[?f] != oldObject.spec[?f]) || \
   object.metadata.?annotations[?'volume.beta.kubernetes.io/storage-class'] != \
   oldObject.metadata.?annotations[?'volume.beta.kubernetes.io/storage-class'])";

/// Which requests reach the webhook.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Scope {
    pub resources: BTreeSet<Name>,
    /// Named one by one, so that a namespace nobody has heard of is enforced.
    pub exempt: BTreeSet<Name>,
    pub records_requester: bool,
}

impl Scope {
    /// Keeps what reaches the webhook under both scopes.
    pub fn narrow(&mut self, other: &Self) {
        self.resources.retain(|resource| other.resources.contains(resource));
        self.exempt.extend(other.exempt.iter().cloned());
        self.records_requester &= other.records_requester;
    }
}

#[derive(Clone, PartialEq, Eq)]
pub struct Registration {
    pub scope: Arc<Scope>,
    pub secret: String,
    pub accepted_secrets: String,
    pub ca_bundle: String,
    pub fail_closed: bool,
}

pub struct Manifests<'a> {
    pub registration: &'a Registration,
    pub home: &'a Home,
    pub endpoint: &'a Endpoint,
    pub mode: Mode,
}

fn rule(group: &str, resources: &[&str], operations: &[&str]) -> Value {
    json!({"apiGroups": [group], "apiVersions": ["*"], "resources": resources, "operations": operations})
}

fn all_but<'a>(namespaces: impl IntoIterator<Item = &'a str>) -> Value {
    let names: Vec<_> = namespaces.into_iter().collect();
    json!({"matchExpressions": [{"key": "kubernetes.io/metadata.name", "operator": "NotIn", "values": names}]})
}

impl Manifests<'_> {
    /// The probe's path ends in `nonce`. An API server that sends it has loaded this very revision.
    pub fn validating(&self, version: Option<&str>, nonce: &str) -> Value {
        let Registration { scope, accepted_secrets, .. } = self.registration;
        let enforced = all_but(scope.exempt.iter().map(Name::as_str));
        let mut hooks = Vec::new();

        let creates = scope.resources.iter().map(|resource| {
            let (plural, group) = resource.split_once('.').unwrap_or((resource, ""));
            let mut rule = rule(group, &[plural], &["CREATE"]);
            rule["scope"] = "Namespaced".into();
            rule
        });
        // A condition costs the API server time on every request, so creates have a webhook with none.
        hooks.extend(self.hook(ENFORCING_HOOK, Hook::Enforce, creates.collect(), &enforced, None));
        let updates = scope.resources.iter().filter_map(|resource| {
            let resources: &[&str] = match resource.as_str() {
                "pods" => &["pods", "pods/resize"],
                plural @ ("services" | "persistentvolumeclaims") => &[plural],
                _ => return None,
            };
            Some(rule("", resources, &["UPDATE"]))
        });
        hooks.extend(self.hook(
            "update.quotum.internal",
            Hook::Enforce,
            updates.collect(),
            &enforced,
            Some(MAY_ADD_USAGE),
        ));

        let writes = ["CREATE", "UPDATE"];
        if !scope.resources.is_empty() {
            let workloads = vec![
                rule("apps", &["deployments", "statefulsets", "replicasets", "daemonsets"], &writes),
                rule("apps", &["deployments/scale", "statefulsets/scale", "replicasets/scale"], &["UPDATE"]),
                rule("batch", &["jobs", "cronjobs"], &writes),
                rule("", &["replicationcontrollers"], &writes),
                json!({"apiGroups": ["autoscaling"], "apiVersions": ["v2"], "resources": ["horizontalpodautoscalers"], "operations": writes}),
            ];
            let new_spec_from_a_user = format!(
                "!{CONTROLLERS:?}.exists(prefix, request.userInfo.username.startsWith(prefix)) && \
                 (oldObject == null || object.spec != oldObject.spec)"
            );
            hooks.extend(self.hook(
                "advise.quotum.internal",
                Hook::Advise,
                workloads,
                &enforced,
                Some(&new_spec_from_a_user),
            ));
        }
        let quotas = home::cluster_quotas();
        let quotas = vec![rule(&quotas.group, &[&quotas.plural], &writes)];
        hooks.extend(self.hook("validate.quotum.internal", Hook::Validate, quotas, &json!({}), None));

        let leases = vec![rule("coordination.k8s.io", &["leases"], &["CREATE"])];
        let at_home = json!({"matchLabels": {"kubernetes.io/metadata.name": self.home.namespace}});
        hooks.extend(self.hook("probe.quotum.internal", Hook::Probe(nonce), leases, &at_home, None).map(|mut hook| {
            hook["objectSelector"] = json!({"matchLabels": {PROBE_LABEL: "true"}});
            hook
        }));

        let annotations = json!({NAMESPACE_ANNOTATION: self.home.namespace, SECRETS_ANNOTATION: accepted_secrets});
        json!({
            "apiVersion": API_VERSION,
            "kind": "ValidatingWebhookConfiguration",
            "metadata": self.home.metadata(home::NAME, version, &annotations),
            "webhooks": hooks,
        })
    }

    pub fn mutating(&self, version: Option<&str>) -> Value {
        // Both subresources can change annotations too.
        let namespaces = rule("", &["namespaces", "namespaces/status", "namespaces/finalize"], &["CREATE", "UPDATE"]);
        let rules = Vec::from_iter(self.registration.scope.records_requester.then_some(namespaces));
        // Not by a selector: with generateName, the label that holds the name is still whatever the user sent.
        let never_enforced = self.home.never_enforced();
        let changed = format!(
            "!(object.metadata.?name.orValue('') in {never_enforced:?}) && (oldObject == null || \
             object.metadata.?annotations[?'{REQUESTER}'] != oldObject.metadata.?annotations[?'{REQUESTER}'])"
        );
        json!({
            "apiVersion": API_VERSION,
            "kind": "MutatingWebhookConfiguration",
            "metadata": self.home.metadata(home::NAME, version, &json!({})),
            "webhooks": self.hook("requester.quotum.internal", Hook::Requester, rules, &json!({}), Some(&changed)).as_slice(),
        })
    }

    fn hook(
        &self,
        name: &str,
        hook: Hook,
        rules: Vec<Value>,
        namespaces: &Value,
        condition: Option<&str>,
    ) -> Option<Value> {
        let path = hook.path(&self.registration.secret);
        let mut client = match self.endpoint {
            Endpoint::Url(url) => json!({"url": format!("{}{path}", url.to_string().trim_end_matches('/'))}),
            Endpoint::Service(name) => {
                json!({"service": {"namespace": self.home.namespace, "name": name, "port": 443, "path": path}})
            }
        };
        client["caBundle"] = BASE64_STANDARD.encode(&self.registration.ca_bundle).into();
        let conditions = condition.map(|expression| json!({"name": "relevant", "expression": expression}));
        (!rules.is_empty()).then(|| {
            json!({
                "name": name,
                "admissionReviewVersions": ["v1"],
                "clientConfig": client,
                "rules": Value::Array(rules),
                "namespaceSelector": namespaces,
                "matchConditions": conditions.as_slice(),
                "failurePolicy": if hook.guards() && self.registration.fail_closed { "Fail" } else { "Ignore" },
                "sideEffects": "NoneOnDryRun",
                "timeoutSeconds": hook.timeout(self.mode).as_secs(),
            })
        })
    }
}

#[cfg(test)]
mod tests {
    use quotum_cluster::{Access, Cluster};
    use quotum_engine::Release;
    use quotum_testkit::Plane;

    use super::*;
    use crate::leader::random_token;

    /// Only as dry runs: no Service can be reached from a control plane with no nodes.
    #[tokio::test]
    async fn the_server_accepts_the_largest_registration_behind_a_service() {
        let plane = Plane::builder().controllers(&[]).start();
        let access = Access { kubeconfig: Some(plane.kubeconfig().into()), ..Access::default() };
        let cluster = Cluster::connect(&access).await.unwrap();
        let home =
            Home { cluster, namespace: "quotum-system".into(), owner: Arc::default(), release: Release::default() };
        let scope = Scope {
            resources: ["pods", "services", "widgets.example.com"].map(Name::from).into(),
            exempt: (0..10_000).map(|index| format!("namespace-{index:017}").into()).collect(),
            records_requester: true,
        };
        let (secret, accepted_secrets, ca_bundle) = (random_token(), random_token(), "certificates".into());
        let registration = Registration { scope: scope.into(), secret, accepted_secrets, ca_bundle, fail_closed: true };
        let endpoint = Endpoint::Service("quotum".into());
        let manifests =
            Manifests { registration: &registration, home: &home, endpoint: &endpoint, mode: Mode::Enforce };
        for manifest in [manifests.validating(None, &random_token()), manifests.mutating(None)] {
            let accepted = plane.api().dry_run(&manifest).ok();
            assert_eq!(accepted["webhooks"][0]["clientConfig"]["service"]["name"], "quotum");
            assert!(accepted.to_string().len() < 1 << 20);
        }
    }
}

//! The webhook configurations, as a function of what is to be enforced.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use k8s_openapi::ByteString;
use k8s_openapi::api::admissionregistration::v1::{
    MutatingWebhook, MutatingWebhookConfiguration, RuleWithOperations, ServiceReference, ValidatingWebhook,
    ValidatingWebhookConfiguration, WebhookClientConfig,
};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{LabelSelector, ObjectMeta};
use quotum_engine::{Meta, Name};

use super::rules::{as_mutating, create_rules, namespaces, only_if, rule, strings, update_rules};
use super::{conditions, probe};
use crate::cache::add_ons::AddOn;
use crate::cache::scope::Scope;
use crate::home::{self, Home};
use crate::review::Hook;
use crate::settings::{Endpoint, Mode};

/// Names the enforcer's namespace.
pub const NAMESPACE_ANNOTATION: &str = "quotum.internal/namespace";
/// Every secret that the leader accepts, for its successor.
pub const SECRETS_ANNOTATION: &str = "quotum.internal/secrets";
/// The add-ons that the leader knows, for its successor.
pub const ADD_ONS_ANNOTATION: &str = "quotum.internal/add-ons";
/// The webhook that judges creates.
pub const ENFORCING_HOOK: &str = "create.quotum.internal";
/// Without this label or annotation, AKS adds expressions to the selector of every webhook.
const AKS_OPT_OUT: &str = "admissions.enforcer/disabled";
const WRITES: &[&str] = &["CREATE", "UPDATE"];
/// Both subresources can change labels and annotations too.
const NAMESPACES: &[&str] = &["namespaces", "namespaces/status", "namespaces/finalize"];

/// All that the configurations depend on and that can change.
#[derive(Clone, PartialEq)]
pub struct Registration {
    pub scope: Arc<Scope>,
    /// Only those in namespaces that reach the webhook.
    pub add_ons: Vec<AddOn>,
    pub secret: String,
    pub accepted_secrets: String,
    pub ca_bundle: String,
    pub fail_closed: bool,
    /// The UID of the object with which they are garbage-collected.
    pub owner: Option<String>,
}

/// How the API server is to call.
pub struct ClientConfig<'a> {
    pub home: &'a Home,
    pub endpoint: &'a Endpoint,
    pub secret: &'a str,
    pub ca_bundle: &'a str,
}

/// Makes the two configurations of a registration.
pub struct Configurations<'a> {
    pub registration: &'a Registration,
    pub home: &'a Home,
    pub endpoint: &'a Endpoint,
    pub mode: Mode,
    pub allows_leaving: bool,
}

impl Configurations<'_> {
    /// The probe's path ends in `nonce`. An API server that sends it has loaded this very revision.
    pub fn validating(&self, version: Option<&str>, nonce: &str) -> ValidatingWebhookConfiguration {
        let Registration { accepted_secrets, add_ons, .. } = self.registration;
        let mut hooks = self.creates();
        hooks.extend(self.updates().into_iter().chain(self.trial()).chain(self.membership()));
        hooks.push(self.advice());
        let own_kinds = [home::cluster_quotas(), home::defaults()].map(|it| rule(&it.group, &[&it.plural], WRITES));
        hooks.push(self.hook("validate.quotum.internal", Hook::Validate, own_kinds.into()));
        hooks.push(self.client().probe("probe.quotum.internal", nonce, "true"));

        let mut metadata = metadata(self.home, home::NAME, version);
        metadata.annotations.get_or_insert_default().extend([
            (NAMESPACE_ANNOTATION.into(), self.home.namespace.clone()),
            (SECRETS_ANNOTATION.into(), accepted_secrets.clone()),
            (ADD_ONS_ANNOTATION.into(), add_ons.iter().map(AddOn::to_string).collect::<Vec<_>>().join(",")),
        ]);
        ValidatingWebhookConfiguration { metadata, webhooks: Some(hooks) }
    }

    /// It has webhooks only while some quota selects namespaces by their requester, or pods by a taint.
    pub fn mutating(&self, version: Option<&str>) -> MutatingWebhookConfiguration {
        let (scope, mut hooks) = (&self.registration.scope, Vec::new());
        if scope.records_requester {
            hooks.push(as_mutating(ValidatingWebhook {
                match_conditions: only_if(conditions::requester_changes(&self.home.never_enforced)),
                ..self.hook("requester.quotum.internal", Hook::Requester, vec![rule("", NAMESPACES, WRITES)])
            }));
        }
        if scope.follows_taints {
            let hook = as_mutating(ValidatingWebhook {
                namespace_selector: namespaces("NotIn", &scope.exempt),
                match_conditions: only_if(conditions::NAMES_ITS_NODE.into()),
                ..self.hook("node-name.quotum.internal", Hook::NodeName, vec![rule("", &["pods"], &["CREATE"])])
            });
            // A later webhook may be the one that names the node.
            hooks.push(MutatingWebhook { reinvocation_policy: Some("IfNeeded".into()), ..hook });
        }
        MutatingWebhookConfiguration { metadata: metadata(self.home, home::NAME, version), webhooks: Some(hooks) }
    }

    /// A condition costs the API server time on every request, so only the namespaces of add-ons have one for creates.
    fn creates(&self) -> Vec<ValidatingWebhook> {
        let Registration { scope, add_ons, .. } = self.registration;
        let rules = create_rules(scope);
        if rules.is_empty() {
            return Vec::new();
        }
        let with_add_ons: BTreeSet<_> = add_ons.iter().map(|add_on| &add_on.namespace).collect();
        let left_out = scope.exempt.iter().chain(&scope.on_trial).chain(with_add_ons.iter().copied());
        let usual = ValidatingWebhook {
            namespace_selector: namespaces("NotIn", left_out),
            ..self.hook(ENFORCING_HOOK, Hook::Enforce, rules)
        };
        if add_ons.is_empty() {
            return vec![usual];
        }
        let is_add_on_pod = conditions::is_pod_of(add_ons);
        let beside_add_ons = ValidatingWebhook {
            name: "beside-add-on.create.quotum.internal".into(),
            namespace_selector: namespaces("In", with_add_ons),
            match_conditions: only_if(format!("!({is_add_on_pod})")),
            ..usual.clone()
        };
        let of_add_ons = ValidatingWebhook {
            name: "add-on.create.quotum.internal".into(),
            match_conditions: only_if(is_add_on_pod),
            failure_policy: Some("Ignore".into()),
            ..beside_add_ons.clone()
        };
        vec![usual, beside_add_ons, of_add_ons]
    }

    fn updates(&self) -> Option<ValidatingWebhook> {
        let scope = &self.registration.scope;
        let (mut rules, mut condition) = (update_rules(scope), conditions::may_add_usage(scope));
        if rules.is_empty() {
            return None;
        }
        if scope.follows_taints {
            rules.push(rule("", &["bindings", "pods/binding"], &["CREATE"]));
            condition =
                format!("request.operation == 'CREATE' ? ({}) : ({condition})", conditions::IS_BOUND_BY_A_TENANT);
        }
        Some(ValidatingWebhook {
            namespace_selector: namespaces("NotIn", scope.exempt.iter().chain(&scope.on_trial)),
            match_conditions: only_if(condition),
            ..self.hook("update.quotum.internal", Hook::Enforce, rules)
        })
    }

    fn trial(&self) -> Option<ValidatingWebhook> {
        let scope = &self.registration.scope;
        (!scope.on_trial.is_empty()).then(|| ValidatingWebhook {
            namespace_selector: namespaces("In", &scope.on_trial),
            match_conditions: only_if(format!(
                "request.operation == 'CREATE' || ({})",
                conditions::may_add_usage(scope)
            )),
            ..self.hook("trial.quotum.internal", Hook::Trial, [create_rules(scope), update_rules(scope)].concat())
        })
    }

    /// Whoever may update every cluster quota never gets here, and so is not held up by an outage.
    fn membership(&self) -> Option<ValidatingWebhook> {
        let scope = &self.registration.scope;
        (!self.allows_leaving && !scope.selected_keys.is_empty()).then(|| ValidatingWebhook {
            namespace_selector: namespaces("NotIn", &scope.exempt),
            match_conditions: only_if(conditions::may_leave(&scope.selected_keys)),
            ..self.hook("membership.quotum.internal", Hook::Membership, vec![rule("", NAMESPACES, &["UPDATE"])])
        })
    }

    /// It is asked in every namespace, since a list of those that have a policy would change too often.
    fn advice(&self) -> ValidatingWebhook {
        let never_enforced: Vec<Name> = self.home.never_enforced.iter().map(Name::from).collect();
        let autoscalers = rule("autoscaling", &["horizontalpodautoscalers"], WRITES);
        let workloads = vec![
            rule("apps", &["deployments", "statefulsets", "replicasets", "daemonsets"], WRITES),
            rule("apps", &["deployments/scale", "statefulsets/scale", "replicasets/scale"], &["UPDATE"]),
            rule("batch", &["jobs", "cronjobs"], WRITES),
            rule("", &["replicationcontrollers", "resourcequotas"], WRITES),
            RuleWithOperations { api_versions: Some(strings(&["v2"])), ..autoscalers },
        ];
        ValidatingWebhook {
            namespace_selector: namespaces("NotIn", &never_enforced),
            match_conditions: only_if(conditions::is_new_spec_from_a_user()),
            ..self.hook("advise.quotum.internal", Hook::Advise, workloads)
        }
    }

    fn hook(&self, name: &str, hook: Hook, rules: Vec<RuleWithOperations>) -> ValidatingWebhook {
        let mut webhook = self.client().hook(name, hook, rules, self.mode);
        if hook.guards() && self.registration.fail_closed {
            webhook.failure_policy = Some("Fail".into());
        }
        webhook
    }

    fn client(&self) -> ClientConfig<'_> {
        let Registration { secret, ca_bundle, .. } = self.registration;
        ClientConfig { home: self.home, endpoint: self.endpoint, secret, ca_bundle }
    }
}

impl ClientConfig<'_> {
    /// A webhook that fails open.
    fn hook(&self, name: &str, hook: Hook, rules: Vec<RuleWithOperations>, mode: Mode) -> ValidatingWebhook {
        let path = hook.path(self.secret);
        let mut client =
            WebhookClientConfig { ca_bundle: Some(ByteString(self.ca_bundle.into())), service: None, url: None };
        match self.endpoint {
            Endpoint::Url(url) => client.url = Some(format!("{}{path}", url.to_string().trim_end_matches('/'))),
            Endpoint::Service(name) => {
                let (name, namespace) = (name.clone(), self.home.namespace.clone());
                client.service = Some(ServiceReference { name, namespace, path: Some(path), port: Some(443) });
            }
        }
        ValidatingWebhook {
            name: name.into(),
            admission_review_versions: strings(&["v1"]),
            client_config: client,
            rules: Some(rules),
            failure_policy: Some("Ignore".into()),
            side_effects: "NoneOnDryRun".into(),
            timeout_seconds: hook.timeout(mode).as_secs().try_into().ok(),
            ..ValidatingWebhook::default()
        }
    }

    /// A webhook for the Leases in the enforcer's namespace that have the probe's label, with this value.
    fn probe(&self, name: &str, nonce: &str, label: &str) -> ValidatingWebhook {
        let having = |key: &str, value: &str| {
            Some(LabelSelector { match_labels: Some([(key.into(), value.into())].into()), match_expressions: None })
        };
        let leases = vec![rule("coordination.k8s.io", &["leases"], &["CREATE"])];
        ValidatingWebhook {
            namespace_selector: having(Meta::NAME_LABEL, &self.home.namespace),
            object_selector: having(probe::LABEL, label),
            ..self.hook(name, Hook::Probe(nonce), leases, Mode::Enforce)
        }
    }
}

/// The configuration with which a new replica tries its settings. It concerns nothing but the probe of this `nonce`.
pub fn preflight_configuration(client: &ClientConfig, nonce: &str) -> ValidatingWebhookConfiguration {
    let hook = client.probe("preflight.quotum.internal", nonce, nonce);
    ValidatingWebhookConfiguration {
        metadata: metadata(client.home, home::PREFLIGHT, None),
        webhooks: Some(vec![ValidatingWebhook { failure_policy: Some("Fail".into()), ..hook }]),
    }
}

fn metadata(home: &Home, name: &str, version: Option<&str>) -> ObjectMeta {
    let mut metadata = home.metadata(name, version);
    metadata.labels.get_or_insert_default().insert(AKS_OPT_OUT.into(), "true".into());
    metadata.annotations = Some(BTreeMap::from([(AKS_OPT_OUT.into(), "true".into())]));
    metadata
}

#[cfg(test)]
mod tests {
    use quotum_cluster::{Access, Cluster};
    use quotum_testkit::{Plane, json};

    use super::*;
    use crate::cache::scope::SelectedKey;
    use crate::webhook::secret::random_token;

    /// Only as dry runs: no Service can be reached from a control plane with no nodes.
    #[tokio::test]
    async fn the_server_accepts_the_largest_registration_behind_a_service() {
        let plane = Plane::builder().controllers(&[]).start();
        let access = Access { kubeconfig: Some(plane.kubeconfig().into()), ..Access::default() };
        let home = Home::new(Cluster::connect(&access).await.unwrap(), "quotum-system");
        let scope = Scope {
            resources: ["pods", "services", "widgets.example.com"].map(Name::from).into(),
            exempt: (0..10_000).map(|index| format!("namespace-{index:017}").into()).collect(),
            on_trial: ["on-trial".into()].into(),
            selected_keys: [
                SelectedKey::Label("team".into()),
                SelectedKey::ExcludingLabel("environment".into()),
                SelectedKey::Annotation("a\"] || '\\\n\u{1f600}".into()),
            ]
            .into(),
            records_requester: true,
            follows_taints: true,
        };
        let registration = Registration {
            scope: scope.into(),
            add_ons: (0..200).map(|index| AddOn::parse(&format!("add-on-{index}/{index:036}")).unwrap()).collect(),
            secret: random_token(),
            accepted_secrets: random_token(),
            ca_bundle: "certificates".into(),
            fail_closed: true,
            owner: None,
        };
        let endpoint = Endpoint::Service("quotum".into());
        let (mode, allows_leaving) = (Mode::Enforce, false);
        let hooks =
            Configurations { registration: &registration, home: &home, endpoint: &endpoint, mode, allows_leaving };
        for configuration in [json!(hooks.validating(None, &random_token())), json!(hooks.mutating(None))] {
            let accepted = plane.api().dry_run(&configuration).ok();
            assert_eq!(accepted["webhooks"][0]["clientConfig"]["service"]["name"], "quotum");
            assert!(accepted.to_string().len() < 1 << 20);
        }
    }
}

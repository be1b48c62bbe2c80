//! The YAML that `init` prints. Names are quoted throughout, because `no` and `007` are valid ones.

use quotum_engine::Meta;
use quotum_server::Mode;

use super::amounts::{Amount, Hard};
use super::budgets::{Profile, Team, Tenant};

fn indented(text: &str, spaces: usize) -> String {
    text.lines().map(|line| format!("{:spaces$}{line}", "")).collect::<Vec<_>>().join("\n")
}

fn mapping(entries: &[(String, Amount)], spaces: usize) -> String {
    indented(&entries.iter().map(|(key, amount)| format!("{key}: {amount}")).collect::<Vec<_>>().join("\n"), spaces)
}

fn limit_range_spec(tenant: &Tenant, spaces: usize) -> String {
    let [request, limit, max] =
        [tenant.default_request, tenant.default_limit, tenant.container_max].map(|it| mapping(&it.entries(""), 6));
    let spec = format!(
        "limits:
  - type: Container
    defaultRequest:
{request}
    default:
{limit}
    max:
{max}"
    );
    indented(&spec, spaces)
}

fn quota_spec(hard: &Hard, spaces: usize) -> String {
    indented(&format!("hard:\n{}", mapping(&hard.0, 2)), spaces)
}

pub fn namespace(name: &str, profile: Profile, team: Option<&str>) -> String {
    let team = team.map(|team| format!("\n    team: \"{team}\"")).unwrap_or_default();
    format!(
        r#"apiVersion: v1
kind: Namespace
metadata:
  name: "{name}"
  labels:
    environment: {}{team}"#,
        profile.environment()
    )
}

/// A namespace's own LimitRange and ResourceQuota.
pub fn policies(namespace: &str, tenant: &Tenant) -> [String; 2] {
    let policy = |comment: &str, kind: &str, spec: String| {
        format!(
            r#"# {comment}
apiVersion: v1
kind: {kind}
metadata:
  name: tenant
  namespace: "{namespace}"
spec:
{spec}"#
        )
    };
    let of_range = "What a container gets when it asks for nothing, and the most that it may ask for.";
    [
        policy(of_range, "LimitRange", limit_range_spec(tenant, 2)),
        policy("What the namespace may use in all.", "ResourceQuota", quota_spec(&tenant.hard, 2)),
    ]
}

/// The same two for every namespace of a team that has this profile, now or later.
pub fn defaults(team: &str, profile: Profile, tenant: &Tenant) -> String {
    let (environment, range, quota) = (profile.environment(), limit_range_spec(tenant, 4), quota_spec(&tenant.hard, 4));
    format!(
        r#"# What `quotum serve` gives each of the team's {environment} namespaces.
apiVersion: quotum.internal/v1alpha1
kind: NamespaceDefaults
metadata:
  name: "{team}-{environment}"
spec:
  selector:
    labels:
      matchLabels:
        team: "{team}"
        environment: {environment}
  limitRange:
{range}
  resourceQuota:
{quota}"#
    )
}

/// The team's cluster quota, and the one that keeps a share for production.
pub fn cluster_quotas(name: &str, team: &Team, mode: Mode) -> Vec<String> {
    let annotations = match mode {
        Mode::Warn => format!("\n  annotations:\n    {}: warn", Meta::MODE_ANNOTATION),
        Mode::Enforce => String::new(),
    };
    let quota = |comment: &str, suffix: &str, expressions: &str, hard: &Hard| {
        format!(
            r#"# {comment}
apiVersion: quota.openshift.io/v1
kind: ClusterResourceQuota
metadata:
  name: "{name}{suffix}"{annotations}
spec:
  selector:
    labels:
      matchLabels:
        team: "{name}"{expressions}
  quota:
{}"#,
            quota_spec(hard, 4)
        )
    };
    let of_all = "What all of the team's namespaces may use together. OpenShift or `quotum serve` enforces it.";
    let mut quotas = vec![quota(of_all, "", "", &team.hard)];
    if let Some(hard) = &team.outside_production {
        let others = "\n      matchExpressions:\n        - {key: environment, operator: NotIn, values: [production]}";
        quotas.push(quota(
            "What the others may use of that. The rest is kept for production.",
            "-non-production",
            others,
            hard,
        ));
    }
    quotas
}

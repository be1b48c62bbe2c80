//! `quotum init`: a tenant that is ready to apply. `charts/tenant` and `kustomize/tenant` hold the same one.

use std::io::{self, Write};

use crate::Exit;
use crate::identity::dns_label;

/// Print a tenant, ready to apply: a Namespace with its LimitRange and ResourceQuota
///
/// For example: quotum init shop --profile production --team payments --new-team | kubectl apply -f -
#[derive(clap::Args)]
pub struct Init {
    /// The namespace to create
    #[arg(value_parser = dns_label)]
    namespace: String,

    /// How large a budget it starts from
    #[arg(long)]
    profile: Profile,

    /// Label the namespace with its team, which puts it under the team's ClusterResourceQuota
    #[arg(long, value_name = "NAME", value_parser = dns_label)]
    team: Option<String>,

    /// Also print that quota, for the team's first namespace; applying it again resets a budget that was tuned
    #[arg(long, requires = "team")]
    new_team: bool,

    /// Limits over requests, from 1 to 10, such as 1.5 [default: the profile's]
    #[arg(long, value_name = "RATIO", value_parser = Ratio::parse)]
    overcommit: Option<Ratio>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Profile {
    /// 20 CPU and 40Gi of requests, and limits equal to them, so that nothing is overcommitted
    Production,
    /// 5 CPU and 10Gi of requests, and twice that in limits
    Staging,
    /// 4 CPU and 8Gi of requests, and four times that in limits
    Dev,
}

struct Budget {
    environment: &'static str,
    overcommit: Ratio,
    requests: Compute,
    default_request: Compute,
    container_max: Compute,
    pods: u32,
    claims: u32,
    storage_gi: u32,
    services: u32,
    load_balancers: u32,
    secrets: u32,
}

/// A load balancer takes one node port for each of its ports, and is refused without them.
const NODE_PORTS_PER_LOAD_BALANCER: u32 = 4;

/// cert-manager answers each HTTP-01 challenge through a Service with a node port.
const NODE_PORTS_FOR_CERTIFICATES: u32 = 2;

const GI: u32 = 1024;

impl Profile {
    fn budget(self) -> Budget {
        match self {
            Self::Production => Budget {
                environment: "production",
                overcommit: Ratio { percent: 100 },
                requests: Compute { millicores: 20_000, mebibytes: 40 * GI },
                default_request: Compute { millicores: 250, mebibytes: 512 },
                container_max: Compute { millicores: 4000, mebibytes: 8 * GI },
                pods: 200,
                claims: 10,
                storage_gi: 200,
                services: 20,
                load_balancers: 3,
                secrets: 50,
            },
            Self::Staging => Budget {
                environment: "staging",
                overcommit: Ratio { percent: 200 },
                requests: Compute { millicores: 5000, mebibytes: 10 * GI },
                default_request: Compute { millicores: 100, mebibytes: 256 },
                container_max: Compute { millicores: 2000, mebibytes: 4 * GI },
                pods: 50,
                claims: 5,
                storage_gi: 50,
                services: 10,
                load_balancers: 0,
                secrets: 30,
            },
            Self::Dev => Budget {
                environment: "dev",
                overcommit: Ratio { percent: 400 },
                requests: Compute { millicores: 4000, mebibytes: 8 * GI },
                default_request: Compute { millicores: 100, mebibytes: 128 },
                container_max: Compute { millicores: 1000, mebibytes: 2 * GI },
                pods: 40,
                storage_gi: 20,
                ..Self::Staging.budget()
            },
        }
    }
}

impl Init {
    pub fn run(self, out: &mut dyn Write) -> anyhow::Result<Exit> {
        let mut budget = self.profile.budget();
        budget.overcommit = self.overcommit.unwrap_or(budget.overcommit);
        write_namespace(out, &self.namespace, budget.environment, self.team.as_deref())?;
        write_limit_range(out, &self.namespace, &budget)?;
        write_quota(out, &self.namespace, &budget)?;
        match &self.team {
            Some(team) if self.new_team => write_team_quota(out, team)?,
            Some(team) => writeln!(out, "# The quota of team {team} stays as it is. `--new-team` prints a first one.")?,
            None => {}
        }
        Ok(Exit::Clean)
    }
}

// Names are quoted throughout, because `no` and `007` are valid ones.
fn write_namespace(out: &mut dyn Write, namespace: &str, environment: &str, team: Option<&str>) -> io::Result<()> {
    let team = team.map(|team| format!("\n    team: \"{team}\"")).unwrap_or_default();
    writeln!(
        out,
        r#"apiVersion: v1
kind: Namespace
metadata:
  name: "{namespace}"
  labels:
    environment: {environment}{team}"#
    )
}

fn write_limit_range(out: &mut dyn Write, namespace: &str, budget: &Budget) -> io::Result<()> {
    let [request_cpu, request_memory] = budget.default_request.quantities();
    let [limit_cpu, limit_memory] = budget.overcommit.limits_for(budget.default_request).quantities();
    let [max_cpu, max_memory] = budget.container_max.quantities();
    writeln!(
        out,
        r#"---
# What a container gets when it asks for nothing, and the most that it may ask for.
apiVersion: v1
kind: LimitRange
metadata:
  name: tenant
  namespace: "{namespace}"
spec:
  limits:
    - type: Container
      defaultRequest:
        cpu: {request_cpu}
        memory: {request_memory}
      default:
        cpu: {limit_cpu}
        memory: {limit_memory}
      max:
        cpu: {max_cpu}
        memory: {max_memory}"#
    )
}

fn write_quota(out: &mut dyn Write, namespace: &str, budget: &Budget) -> io::Result<()> {
    let Budget { pods, claims, storage_gi, services, load_balancers, secrets, .. } = budget;
    let [requests_cpu, requests_memory] = budget.requests.quantities();
    let [limits_cpu, limits_memory] = budget.overcommit.limits_for(budget.requests).quantities();
    let node_ports = load_balancers * NODE_PORTS_PER_LOAD_BALANCER + NODE_PORTS_FOR_CERTIFICATES;
    writeln!(
        out,
        r#"---
# What the namespace may use in all.
apiVersion: v1
kind: ResourceQuota
metadata:
  name: tenant
  namespace: "{namespace}"
spec:
  hard:
    requests.cpu: {requests_cpu}
    requests.memory: {requests_memory}
    limits.cpu: {limits_cpu}
    limits.memory: {limits_memory}
    pods: "{pods}"
    persistentvolumeclaims: "{claims}"
    requests.storage: {storage_gi}Gi
    services: "{services}"
    services.loadbalancers: "{load_balancers}"
    services.nodeports: "{node_ports}"
    secrets: "{secrets}""#
    )
}

/// Holds one namespace of each profile.
fn write_team_quota(out: &mut dyn Write, team: &str) -> io::Result<()> {
    writeln!(
        out,
        r#"---
# What all of the team's namespaces may use together. OpenShift or `quotum serve` enforces it.
apiVersion: quota.openshift.io/v1
kind: ClusterResourceQuota
metadata:
  name: "{team}"
spec:
  selector:
    labels:
      matchLabels:
        team: "{team}"
  quota:
    hard:
      requests.cpu: "32"
      requests.memory: 64Gi
      limits.cpu: "64"
      limits.memory: 128Gi
      pods: "300"
      persistentvolumeclaims: "20"
      requests.storage: 300Gi
      services.loadbalancers: "3""#
    )
}

#[derive(Clone, Copy)]
struct Compute {
    millicores: u32,
    mebibytes: u32,
}

impl Compute {
    fn map(self, change: impl Fn(u32) -> u32) -> Self {
        Self { millicores: change(self.millicores), mebibytes: change(self.mebibytes) }
    }

    /// CPU and memory as YAML values.
    fn quantities(self) -> [String; 2] {
        let Self { millicores, mebibytes } = self;
        [
            if millicores % 1000 == 0 { format!("\"{}\"", millicores / 1000) } else { format!("{millicores}m") },
            if mebibytes % GI == 0 { format!("{}Gi", mebibytes / GI) } else { format!("{mebibytes}Mi") },
        ]
    }
}

#[derive(Clone, Copy)]
struct Ratio {
    percent: u32,
}

impl Ratio {
    /// Reads `2`, `1.5` or `2:1`. Past 10, a default limit would be above its profile's container maximum.
    fn parse(text: &str) -> Result<Self, &'static str> {
        let number = text.strip_suffix(":1").unwrap_or(text);
        let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
        match format!("{whole}{fraction:0<2}").parse() {
            Ok(percent @ 100..=1000) if fraction.len() <= 2 => Ok(Self { percent }),
            _ => Err("expected a number from 1 to 10 with at most two decimals, such as 1.5"),
        }
    }

    fn limits_for(self, requests: Compute) -> Compute {
        requests.map(|amount| amount * self.percent / 100)
    }
}

//! `quotum init`: a tenant or a whole team, ready to apply. `charts/tenant` and `kustomize/tenant` hold the same tenant.

mod amounts;
mod budgets;
mod manifests;

use std::io::Write;

use anyhow::anyhow;
use clap::ValueEnum;
use quotum_server::Mode;

use self::amounts::{Gpus, Ratio, parse_cpu, parse_memory, parse_share};
use self::budgets::{Profile, Team};
use crate::Exit;
use crate::identity::{check_namespace, dns_label};

const BUDGET: &str = "The budget of a new team";

/// Print a tenant, ready to apply: a Namespace with its LimitRange and ResourceQuota, or a whole team
///
/// For example: quotum init --team payments --new-team --cpu 64 --production-share 60 | kubectl apply -f -
#[derive(clap::Args)]
pub struct Init {
    /// The namespace to create [default: with --new-team, one of each profile, and NamespaceDefaults for them]
    #[arg(value_parser = dns_label, required_unless_present = "new_team", requires = "profile")]
    namespace: Option<String>,

    /// How large a budget it starts from
    #[arg(long, requires = "namespace")]
    profile: Option<Profile>,

    /// Label the namespace with its team, which puts it under the team's ClusterResourceQuota
    #[arg(long, value_name = "NAME", value_parser = dns_label)]
    team: Option<String>,

    /// Also print that quota, for the team's first namespace; applying it again resets a budget that was tuned
    #[arg(long, requires = "team")]
    new_team: bool,

    /// Limits over requests, from 1 to 10, such as 1.5 [default: the profile's]
    #[arg(long, value_name = "RATIO", value_parser = Ratio::parse)]
    overcommit: Option<Ratio>,

    /// How many CPUs the team may request [default: 32, or one for each 2Gi of --memory]
    #[arg(long, value_name = "N", value_parser = parse_cpu, requires = "new_team", help_heading = BUDGET)]
    cpu: Option<u64>,

    /// How much memory it may request [default: 2Gi for each CPU]
    #[arg(long, value_name = "AMOUNT", value_parser = parse_memory, requires = "new_team", help_heading = BUDGET)]
    memory: Option<u64>,

    /// How many GPUs it may request, of nvidia.com/gpu unless another resource is named (repeatable)
    #[arg(long, value_name = "[RESOURCE=]N", value_parser = Gpus::parse, requires = "new_team", help_heading = BUDGET)]
    gpus: Vec<Gpus>,

    /// Keep this much of the budget for production, by a second cluster quota over the other namespaces
    #[arg(long, value_name = "PERCENT", value_parser = parse_share, requires = "new_team", help_heading = BUDGET)]
    production_share: Option<u64>,

    /// Put the team's cluster quotas on trial, so that `quotum serve` only warns
    #[arg(long, requires = "new_team", help_heading = BUDGET)]
    trial: bool,
}

impl Init {
    pub fn run(self, out: &mut dyn Write) -> anyhow::Result<Exit> {
        let team_name = self.team.as_deref();
        let team = if self.new_team {
            Some(Team::new(self.cpu, self.memory, &self.gpus, self.production_share)?)
        } else {
            None
        };
        let tenant = |profile: Profile| profile.tenant(self.overcommit, team.as_ref());
        let mut documents = Vec::new();
        if let Some((namespace, profile)) = self.namespace.as_deref().zip(self.profile) {
            documents.push(manifests::namespace(namespace, profile, team_name));
            documents.extend(manifests::policies(namespace, &tenant(profile)));
        } else if let Some(name) = team_name {
            for &profile in Profile::value_variants() {
                let namespace = format!("{name}-{}", profile.environment());
                check_namespace(&namespace).map_err(|cause| anyhow!("{cause}; choose a shorter --team"))?;
                documents.push(manifests::namespace(&namespace, profile, team_name));
                documents.push(manifests::defaults(name, profile, &tenant(profile)));
            }
        }
        if let Some((name, team)) = team_name.zip(team.as_ref()) {
            documents.extend(manifests::cluster_quotas(
                name,
                team,
                if self.trial { Mode::Warn } else { Mode::Enforce },
            ));
        }
        writeln!(out, "{}", documents.join("\n---\n"))?;
        for key in team.iter().flat_map(Team::kept_for_production) {
            writeln!(out, "# Only production gets any {key}, since the share of the others is rounded down.")?;
        }
        if let (Some(name), None) = (team_name, team) {
            writeln!(out, "# The quota of team {name} stays as it is. `--new-team` prints a first one.")?;
        }
        Ok(Exit::Clean)
    }
}

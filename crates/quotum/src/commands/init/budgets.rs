//! What a team gets, and what each of its namespaces gets of that.

use anyhow::ensure;

use super::amounts::{Amount, Compute, GI, Gpus, Hard, Ratio};

/// It holds one namespace of each profile.
const USUAL_TEAM: Compute = Compute { millicores: 32_000, mebibytes: 64 * GI };
/// Less than this leaves no room for a container with the usual defaults beside another.
const LEAST: Compute = Compute { millicores: 1000, mebibytes: 2 * GI };

/// A load balancer takes one node port for each of its ports, and is refused without them.
const NODE_PORTS_PER_LOAD_BALANCER: u64 = 4;

/// cert-manager answers each HTTP-01 challenge through a Service with a node port.
const NODE_PORTS_FOR_CERTIFICATES: u64 = 2;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Profile {
    /// 20 CPU and 40Gi of requests, and limits equal to them, so that nothing is overcommitted
    Production,
    /// 5 CPU and 10Gi of requests, and twice that in limits
    Staging,
    /// 4 CPU and 8Gi of requests, and four times that in limits
    Dev,
}

/// A profile's figures, in a team of the usual size.
struct Figures {
    overcommit: Ratio,
    requests: Compute,
    default_request: Compute,
    container_max: Compute,
    pods: u64,
    claims: u64,
    storage_gi: u64,
    services: u64,
    load_balancers: u64,
    secrets: u64,
}

/// The policies of one namespace.
pub struct Tenant {
    pub default_request: Compute,
    pub default_limit: Compute,
    pub container_max: Compute,
    pub hard: Hard,
}

/// The budgets of one team.
pub struct Team {
    pub hard: Hard,
    /// For all of its namespaces but those of production.
    pub outside_production: Option<Hard>,
}

impl Profile {
    pub fn environment(self) -> &'static str {
        match self {
            Self::Production => "production",
            Self::Staging => "staging",
            Self::Dev => "dev",
        }
    }

    fn figures(self) -> Figures {
        match self {
            Self::Production => Figures {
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
            Self::Staging => Figures {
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
            Self::Dev => Figures {
                overcommit: Ratio { percent: 400 },
                requests: Compute { millicores: 4000, mebibytes: 8 * GI },
                default_request: Compute { millicores: 100, mebibytes: 128 },
                container_max: Compute { millicores: 1000, mebibytes: 2 * GI },
                pods: 40,
                storage_gi: 20,
                ..Self::Staging.figures()
            },
        }
    }

    /// In a larger team it grows in proportion. In a smaller one it stays within what the team has.
    pub fn tenant(self, overcommit: Option<Ratio>, team: Option<&Team>) -> Tenant {
        let figures = self.figures();
        let overcommit = overcommit.unwrap_or(figures.overcommit);
        let size = team.map_or(USUAL_TEAM, |team| team.hard.requests());
        let requests = Compute {
            millicores: grown(figures.requests.millicores, size),
            mebibytes: figures
                .requests
                .mebibytes
                .max(figures.requests.mebibytes * size.mebibytes / USUAL_TEAM.mebibytes),
        };
        let node_ports = figures.load_balancers * NODE_PORTS_PER_LOAD_BALANCER + NODE_PORTS_FOR_CERTIFICATES;
        let mut hard = compute_keys(requests, overcommit);
        hard.0.extend([
            ("pods".into(), Amount::Count(grown(figures.pods, size))),
            ("persistentvolumeclaims".into(), Amount::Count(grown(figures.claims, size))),
            ("requests.storage".into(), Amount::Mebibytes(grown(figures.storage_gi, size) * GI)),
            ("services".into(), Amount::Count(grown(figures.services, size))),
            ("services.loadbalancers".into(), Amount::Count(figures.load_balancers)),
            ("services.nodeports".into(), Amount::Count(node_ports)),
            ("secrets".into(), Amount::Count(grown(figures.secrets, size))),
        ]);
        if let Some(team) = team {
            let outside = if self == Self::Production { None } else { team.outside_production.as_ref() };
            hard = hard.within(outside.unwrap_or(&team.hard));
        }
        let container_max = figures.container_max.at_most(hard.requests().map(|amount| amount / 2));
        let default_limit = overcommit.limits_for(figures.default_request).at_most(container_max);
        Tenant { default_request: figures.default_request, default_limit, container_max, hard }
    }
}

impl Team {
    /// Of CPU and memory, one that is not given follows the other.
    pub fn new(
        millicores: Option<u64>,
        mebibytes: Option<u64>,
        gpus: &[Gpus],
        production_share: Option<u64>,
    ) -> anyhow::Result<Team> {
        let by_memory = mebibytes.map(|mebibytes| mebibytes * USUAL_TEAM.millicores / USUAL_TEAM.mebibytes);
        let millicores = millicores.or(by_memory).unwrap_or(USUAL_TEAM.millicores);
        let mebibytes = mebibytes.unwrap_or(millicores * USUAL_TEAM.mebibytes / USUAL_TEAM.millicores);
        let size = Compute { millicores, mebibytes };
        let mut hard = compute_keys(size, Ratio { percent: 200 });
        for Gpus { resource, count } in gpus {
            let key = format!("requests.{resource}");
            ensure!(hard.0.iter().all(|(known, _)| *known != key), "--gpus names {resource} twice");
            hard.0.push((key, Amount::Count(*count)));
        }
        hard.0.extend([
            ("pods".into(), Amount::Count(grown(300, size))),
            ("persistentvolumeclaims".into(), Amount::Count(grown(20, size))),
            ("requests.storage".into(), Amount::Mebibytes(grown(300, size) * GI)),
            ("services.loadbalancers".into(), Amount::Count(3)),
        ]);
        let outside_production = production_share.map(|share| hard.percent(100 - share));
        if let Some(rest) = outside_production.as_ref().map(Hard::requests) {
            ensure!(
                rest.millicores >= LEAST.millicores && rest.mebibytes >= LEAST.mebibytes,
                "--production-share leaves the other namespaces less than 1 CPU or 2Gi: lower it, or raise the budget"
            );
        }
        Ok(Team { hard, outside_production })
    }

    /// The keys of which the team has some, and its namespaces outside production none.
    pub fn kept_for_production(&self) -> impl Iterator<Item = &str> {
        let pairs = self.outside_production.iter().flat_map(|rest| self.hard.0.iter().zip(&rest.0));
        let kept = pairs.filter(|((_, all), (_, rest))| matches!((all, rest), (Amount::Count(1..), Amount::Count(0))));
        kept.map(|((key, _), _)| key.as_str())
    }
}

/// An amount that suits the usual team, for one with more CPUs.
fn grown(amount: u64, team: Compute) -> u64 {
    amount.max(amount * team.millicores / USUAL_TEAM.millicores)
}

fn compute_keys(requests: Compute, overcommit: Ratio) -> Hard {
    Hard([requests.entries("requests."), overcommit.limits_for(requests).entries("limits.")].concat())
}

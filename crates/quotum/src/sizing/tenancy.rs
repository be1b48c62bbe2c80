//! A cluster's namespaces and teams, read far enough to size their quotas.

use std::collections::{BTreeMap, BTreeSet};
use std::mem;

use anyhow::{bail, ensure};
use quotum_engine::{Body, Name, Object};
use quotum_history::Prometheus;
use quotum_plan::size::{Observed, SizedQuota, Sizing, Subject, size_observed};
use quotum_plan::survey::{Survey, Team};
use quotum_plan::{ObjectId, Options, Scenario, list_of, nearest};

use super::{Headroom, Histories};
use crate::config::Config;
use crate::live::kinds::{LIMIT_RANGES, NAMESPACES, NODES, PODS, QUOTAS};
use crate::live::{Reader, Scope, Snapshot, Target, Want};

/// Which namespaces are meant, and their teams.
pub struct Choice {
    pub scope: Scope,
    /// Among all the namespaces that are known, which may be more than those in `scope`.
    pub teams: Vec<Team>,
}

impl Choice {
    /// Those of `scope`, or those that have the labels of `-l`.
    pub fn read(reader: &mut Reader, target: &Target, mut scope: Scope, team_label: &str) -> anyhow::Result<Choice> {
        if let Some(selector) = &target.selector {
            scope = reader.select_namespaces(target)?;
            ensure!(scope != Scope::Namespaces(Vec::new()), "no namespace has the labels {}", selector.text);
        }
        // What cannot be read is named, and the rest is still worth showing.
        let basics = [QUOTAS, LIMIT_RANGES, PODS].map(|kind| Want::expected(kind, &scope));
        reader.read_cluster_quotas(&scope, basics.into())?;
        reader.confirm_namespaces(&scope)?;
        Ok(Choice { scope, teams: reader.snapshot.survey().teams(team_label) })
    }

    /// The namespaces of one team, by its name or its label.
    pub fn read_team(reader: &mut Reader, known: &Scope, name: &str, team_label: &str) -> anyhow::Result<Choice> {
        reader.read_cluster_quotas(known, Vec::new())?;
        let mut teams = reader.snapshot.survey().teams(team_label);
        let by_label = || teams.iter().position(|team| team.label.as_deref() == Some(name));
        let Some(position) = teams.iter().position(|team| team.name == name).or_else(by_label) else {
            let names = || teams.iter().map(|team| team.name.as_str());
            match nearest(name, names()) {
                Some(meant) => bail!("there is no team {name:?}; did you mean {meant:?}?"),
                None if teams.is_empty() => {
                    bail!("there is no team {name:?}: no namespace has a cluster quota or the label {team_label}")
                }
                None => bail!("there is no team {name:?}; there are {}", list_of(names(), 10)),
            }
        };
        let team = teams.swap_remove(position);
        ensure!(!team.namespaces.is_empty(), "team {name:?} has no namespace");
        let scope = Scope::of(team.namespaces.iter().cloned());
        reader.read([QUOTAS, LIMIT_RANGES, PODS].map(|kind| Want::expected(kind, &scope)))?;
        Ok(Choice { scope, teams: vec![team] })
    }
}

/// The chosen namespaces with their workloads.
pub struct Tenancy {
    pub choice: Choice,
    pub scenario: Scenario,
    pub options: Options,
    /// What was read and what was not. Its objects are in `scenario`.
    pub snapshot: Snapshot,
    /// Whether it was read from files, and not from a cluster.
    pub is_dump: bool,
    /// Whether `-n` named the one namespace, which is then sized even if it is the system's.
    is_named: bool,
}

/// Namespaces that run the cluster itself, in which a refused pod could take it down.
fn is_system(namespace: &str) -> bool {
    ["kube-", "openshift-"].iter().any(|prefix| namespace.starts_with(prefix))
        || namespace == "openshift"
        || namespace.ends_with("-system")
}

/// A team's name as it can stand in the name of an object or a file.
pub fn slug(name: &str) -> String {
    let lowered = name.to_lowercase();
    let words: Vec<&str> =
        lowered.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    if words.is_empty() { "team".into() } else { words.join("-") }
}

impl Tenancy {
    /// An error when neither quotas nor pods may be read, since nothing could be said.
    pub fn read(mut reader: Reader, choice: Choice, target: &Target, config: &Config) -> anyhow::Result<Tenancy> {
        let (scope, is_dump) = (&choice.scope, !target.state.is_empty());
        let is_read = |kind| match scope {
            Scope::All => reader.snapshot.coverage.has(kind, None),
            Scope::Namespaces(names) => names.iter().any(|name| reader.snapshot.coverage.has(kind, Some(name))),
        };
        if let Some(gap) = reader.snapshot.unread.first()
            && !is_dump
            && !is_read(QUOTAS)
            && !is_read(PODS)
        {
            bail!("{gap}");
        }
        let options = reader.read_workloads(scope, &["services".into()], &[])?;
        reader.read([Want::tentative(NODES, &Scope::All)])?;
        let (nodes, injectors, settings) = (config.nodes, config.injectors(), config.settings());
        let options = Options { nodes, injectors, settings, reviews_existing: true, ..options };
        let mut snapshot = reader.snapshot;
        let scenario = Scenario::new(mem::take(&mut snapshot.objects), Vec::new(), "default");
        let is_named = target.selector.is_none() && matches!(scope, Scope::Namespaces(names) if names.len() == 1);
        Ok(Tenancy { choice, scenario, options, snapshot, is_dump, is_named })
    }

    pub fn survey(&self) -> Survey<'_> {
        Survey::of(&self.scenario, &self.snapshot.coverage, &self.options)
    }

    /// Why a namespace that was chosen gets no size, if it gets none.
    pub fn reason_to_leave(&self, namespace: &str) -> Option<&'static str> {
        if is_system(namespace) && !self.is_named {
            return Some("system namespaces are left alone");
        }
        let is_read = |kind: &str| self.snapshot.coverage.has(kind, Some(namespace));
        let makers = ["deployments.apps", "statefulsets.apps", "daemonsets.apps", "cronjobs.batch", "jobs.batch", PODS];
        // A dump leaves out the kinds of which there are none, but a cluster withholds only what is forbidden.
        let is_known = if self.is_dump {
            makers.into_iter().any(is_read)
        } else {
            makers.into_iter().chain([QUOTAS, LIMIT_RANGES, "horizontalpodautoscalers.autoscaling"]).all(is_read)
        };
        if is_known { None } else { Some("workloads or policies could not be read") }
    }

    /// The chosen namespaces that get no size, by the reason.
    pub fn left_alone(&self) -> BTreeMap<&'static str, Vec<&str>> {
        let mut by_reason: BTreeMap<_, Vec<&str>> = BTreeMap::new();
        for namespace in self.choice.scope.names_in(&self.survey()) {
            if let Some(reason) = self.reason_to_leave(namespace) {
                by_reason.entry(reason).or_default().push(namespace);
            }
        }
        by_reason
    }

    /// The name for each team's new cluster quota, with its namespaces. A team that is only partly sized gets none.
    ///
    /// The namespaces that are in no team make one named `others`, if that is given.
    pub fn whole_teams(&self, others: Option<&str>) -> Vec<(String, Vec<&str>)> {
        let is_sized = |name: &&str| self.choice.scope.contains(name) && self.reason_to_leave(name).is_none();
        let mut teamless: BTreeSet<&str> =
            self.choice.scope.names_in(&self.survey()).into_iter().filter(is_sized).collect();
        let mut teams: Vec<(&str, Vec<&str>)> = Vec::new();
        for team in &self.choice.teams {
            let members: Vec<&str> = team.namespaces.iter().map(Name::as_str).collect();
            for member in &members {
                teamless.remove(member);
            }
            if members.iter().all(is_sized) {
                teams.push((team.name.as_str(), members));
            }
        }
        teams.extend(others.map(|name| (name, Vec::from_iter(teamless))));
        let mut named: Vec<(String, Vec<&str>)> = Vec::new();
        for (position, (name, members)) in teams.into_iter().enumerate() {
            let name = slug(name);
            let is_taken = named.iter().any(|(taken, _)| *taken == name);
            named.push((if is_taken { format!("{name}-{position}") } else { name }, members));
        }
        named
    }

    /// Sizes the chosen namespaces. Each of the `teams` that has no cluster quota gets one.
    pub fn size(
        &self,
        teams: &[(String, Vec<&str>)],
        headroom: Headroom,
        prometheus: Option<Prometheus>,
    ) -> anyhow::Result<(Sizing, Option<Histories>)> {
        let survey = self.survey();
        let mut namespaces = self.choice.scope.names_in(&survey);
        namespaces.retain(|namespace| self.reason_to_leave(namespace).is_none());
        // The dump of one namespace has its own Namespace object, which says nothing of the others.
        let listed = self.scenario.objects().iter().filter(|object| object.body == Body::Namespace).count();
        let knows_all_namespaces = self.snapshot.coverage.has(NAMESPACES, None) && listed > 1;
        let subject = Subject::Existing { namespaces: &namespaces, teams, knows_all_namespaces };

        let mut histories = None;
        let observe = |quotas: &mut [SizedQuota]| {
            if let Some(mut prometheus) = prometheus {
                let mut others: Vec<(&Object, Vec<&str>)> =
                    survey.all_quotas().map(|it| (it, survey.members(it))).collect();
                others.retain(|(_, members)| members.iter().any(|member| self.choice.scope.contains(member)));
                histories = Some(Histories::observe(&mut prometheus, &self.scenario, quotas, &others)?);
            }
            if self.lacks_controllers() {
                for line in quotas.iter_mut().flat_map(|quota| &mut quota.lines) {
                    line.observed.get_or_insert(Observed { peak: None, is_lower_bound: true }).is_lower_bound = true;
                }
            }
            anyhow::Ok(())
        };
        let mut sizing = size_observed(&self.scenario, &self.options, subject, headroom.percent, observe)?;
        let is_sized = |id: ObjectId| namespaces.binary_search(&self.scenario[id].meta.namespace.as_str()).is_ok();
        sizing.findings.retain(|finding| finding.affected.is_empty() || finding.affected.iter().copied().any(is_sized));
        Ok((sizing, histories))
    }

    /// Whether a dump has the pods of Deployments but no Deployment, so that no rollout can be foreseen.
    pub fn lacks_controllers(&self) -> bool {
        let is_of_a_deployment = |object: &Object| object.meta.labels.get("pod-template-hash").is_some();
        self.is_dump
            && !self.scenario.objects().iter().any(|object| object.workload().is_some() && object.kind != "ReplicaSet")
            && self.scenario.objects().iter().any(is_of_a_deployment)
    }

    /// What qualifies every size, as sentences.
    pub fn caveats(&self, histories: Option<&Histories>) -> Vec<String> {
        let mut caveats = histories.map(|histories| histories.warnings.clone()).unwrap_or_default();
        if self.lacks_controllers() {
            caveats.push(
                "the dump has pods without their Deployments, so no rollout is counted and nothing is lowered".into(),
            );
        }
        caveats
    }
}

//! Fixes that last. Each is tried in a plan, and extended until the workloads' next updates and runs fit too.

use std::collections::BTreeSet;

use indexmap::IndexMap;
use quotum_engine::{Body, Name, Object};
use rayon::prelude::*;
use rustc_hash::FxHashSet;
use serde_json::{Value, json};

use super::outlook::Outlook;
use super::refusal::is_minor;
use super::subject::Cluster;
use super::what_if::WhatIf;
use super::{Remedy, Shortage};

use crate::{Edit, Finding, Fix, ObjectId, list_of, title, units};

/// How often a fix is extended before it is given up.
const MOST_EXTENSIONS: usize = 6;
/// Each trial plans the workloads' namespaces again, so the problems that get trials have no more objects than this.
const MOST_OBJECTS: usize = 300_000;
/// How many keys or objects a summary spells out.
const MOST_LISTED: usize = 6;

pub(super) struct Trials<'c, 'a> {
    cluster: &'c Cluster<'a>,
    later: &'c WhatIf<'c, 'a>,
    /// The workloads that are refused something without any fix, now or ahead.
    refused: FxHashSet<ObjectId>,
}

/// The fixes of several findings, as one.
#[derive(Default)]
struct Combined {
    /// The summaries of all but raises.
    phrases: Vec<String>,
    /// Without raises.
    edits: Vec<Edit>,
    /// The new limits of each quota.
    raises: IndexMap<ObjectId, IndexMap<Name, Value>>,
}

impl<'c, 'a> Trials<'c, 'a> {
    pub fn new(outlook: &'c Outlook<'c, 'a>) -> Self {
        let refusals = outlook.findings.iter().filter(|finding| is_refusal(finding));
        let refused = refusals.flat_map(|finding| &finding.affected).copied().collect();
        Trials { cluster: outlook.cluster, later: &outlook.later, refused }
    }

    /// The findings that come first get their trials first.
    pub fn remedies_for_each(&self, findings: &[&Finding]) -> Vec<Vec<Remedy<'a>>> {
        let mut planned = 0;
        let mut tried = 0;
        while tried < findings.len() && planned < MOST_OBJECTS {
            planned += self.cluster.objects_for(&self.namespaces_of(findings[tried])).len();
            tried += 1;
        }
        let mut remedies: Vec<_> = findings[..tried].par_iter().map(|finding| self.lasting_remedies(finding)).collect();
        for finding in &findings[tried..] {
            let untried = |fix: &Fix| Remedy::of(self.cluster.scenario, fix);
            let mut own: Vec<_> = finding.fixes.iter().filter_map(untried).collect();
            for remedy in &mut own {
                remedy.summary += " (ask about this workload alone for a fix that also covers its next update)";
            }
            remedies.push(own);
        }
        remedies
    }

    fn namespaces_of(&self, finding: &Finding) -> BTreeSet<&'a str> {
        finding.affected.iter().map(|id| self.cluster.scenario[*id].meta.namespace.as_str()).collect()
    }

    fn lasting_remedies(&self, finding: &Finding) -> Vec<Remedy<'a>> {
        let fewer_revisions = self.cluster.keep_fewer_revisions(finding);
        let mut remedies: Vec<Remedy> = Vec::new();
        for fix in finding.fixes.iter().chain(&fewer_revisions) {
            if let Some(remedy) = self.made_to_last(finding, fix)
                && remedies.iter().all(|known| known.summary != remedy.summary)
            {
                remedies.push(remedy);
            }
        }
        remedies
    }

    fn edits_a_policy(&self, fix: &Fix) -> bool {
        fix.edits.iter().any(|edit| match edit {
            Edit::Set { object, .. } | Edit::Remove { object, .. } => {
                !matches!(self.cluster.scenario[*object].body, Body::Workload(_) | Body::Autoscaler(_))
            }
            Edit::Add(_) => true,
        })
    }

    /// `None` if a cluster would not take it, or if no extension makes it last.
    fn made_to_last(&self, finding: &Finding, first: &Fix) -> Option<Remedy<'a>> {
        let (scenario, namespaces) = (self.cluster.scenario, self.namespaces_of(finding));
        let apart = self.with_neighbours_apart(finding, &namespaces);
        let mut combined = Combined::default();
        combined.add(self.cluster, first);
        for _ in 0..MOST_EXTENSIONS {
            let fix = combined.to_fix(self.cluster);
            let mut remedy = Remedy::of(scenario, &fix)?;
            let mut trial = WhatIf::on_top_of(&apart);
            if fix.edits.iter().try_for_each(|edit| trial.apply(edit)).is_none() {
                // The plan has tested this fix against the present, and the model cannot try it any further.
                return Some(remedy);
            }
            self.cluster.add_deletions(&mut remedy, &mut trial, &fix);
            let findings = trial.findings(&namespaces, &[]);
            let Some(next) = findings.iter().find(|next| self.remains_or_is_new(next, finding)) else {
                return Some(remedy);
            };
            // A tenant's way out must stay one. An administrator's lowers what a tenant asked for only if it has to.
            let is_administrators = self.edits_a_policy(first);
            let is_alike = |fix: &&Fix| self.edits_a_policy(fix) == is_administrators;
            // Nor does it make a neighbour pay.
            if !is_administrators && !next.affected.iter().all(|id| finding.affected.contains(id)) {
                return None;
            }
            match next.fixes.iter().find(is_alike) {
                Some(further) => combined.add(self.cluster, further),
                None if is_administrators => combined.add(self.cluster, next.fixes.first()?),
                None => return None,
            }
        }
        None
    }

    /// Keeps the neighbours' own refusals out of the findings that extend a fix.
    fn with_neighbours_apart(&self, finding: &Finding, namespaces: &BTreeSet<&str>) -> WhatIf<'c, 'a> {
        let mut neighbours = self.cluster.objects_for(namespaces);
        neighbours.retain(|id| self.refused.contains(id) && !finding.affected.contains(id));
        WhatIf::on_top_of(self.later).reporting_apart(neighbours)
    }

    /// Whether a finding after the fix is about a workload that it was to mend, or one that had no trouble before.
    fn remains_or_is_new(&self, next: &Finding, mended: &Finding) -> bool {
        is_refusal(next) && next.affected.iter().any(|id| mended.affected.contains(id) || !self.refused.contains(id))
    }
}

fn is_refusal(finding: &Finding) -> bool {
    finding.refusal.is_some() && !is_minor(finding)
}

impl Combined {
    fn add(&mut self, cluster: &Cluster, fix: &Fix) {
        let mut own = Combined::default();
        for edit in &fix.edits {
            match edit {
                Edit::Set { object, path, value } if cluster.scenario[*object].quota().is_some() => {
                    for raises in [&mut own.raises, &mut self.raises] {
                        raises
                            .entry(*object)
                            .or_default()
                            .insert(path.last_key().unwrap_or_default().into(), value.clone());
                    }
                }
                _ => own.edits.push(edit.clone()),
            }
        }
        if !own.edits.is_empty() {
            // A fix's raises end its summary. They are worded again at the end, since a later fix may raise further.
            let phrase = if own.raises.is_empty() { None } else { fix.summary.rsplit_once(", and raise ") };
            self.phrases.push(phrase.map_or(fix.summary.as_str(), |(phrase, _)| phrase).into());
            self.edits.append(&mut own.edits);
        }
    }

    fn to_fix(&self, cluster: &Cluster) -> Fix {
        let mut raise = Fix::default();
        let mut phrases = Vec::new();
        for (id, limits) in &self.raises {
            let quota = &cluster.scenario[*id];
            let values = limits.iter().map(|(key, value)| format!("`{key}` to {}", value.as_str().unwrap_or_default()));
            phrases.push(format!("{} in {}", list_of(values, MOST_LISTED), title(quota)));
            raise.edits.extend(limits.iter().map(|(key, value)| Edit::set(*id, quota.hard_path(key), value)));
        }
        if !phrases.is_empty() {
            raise.summary = format!("raise {}", list_of(phrases, 3));
        }
        Fix { summary: self.phrases.join(", and "), edits: self.edits.clone() }.and(raise)
    }
}

/// Raises a quota by enough for `count` of the refused request.
pub(super) fn room_for<'a>(
    cluster: &Cluster<'a>,
    quota: &Object,
    shortages: &[Shortage],
    count: u64,
) -> Option<Remedy<'a>> {
    let needed = |Shortage { resource, used, requested, .. }: &Shortage| {
        (resource.clone(), json!(units::readable(resource, &(used + &requested.times(count)))))
    };
    let raises = IndexMap::from([(cluster.id_of(quota), shortages.iter().map(needed).collect())]);
    Remedy::of(cluster.scenario, &Combined { raises, ..Combined::default() }.to_fix(cluster))
}

//! The read-only copy of each quota in each of its namespaces, written within a budget.

use std::collections::{BTreeMap, HashMap};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use quotum_cluster::{Error, Query};
use quotum_engine::{Meta, Name, Object};
use serde_json::json;
use tokio::time::sleep;

use super::Term;
use super::report::Report;
use crate::cache::mirror::{Mirror, Update};
use crate::home::{self, Stored};
use crate::objects::read_metadata;
use crate::status::DIGEST_ANNOTATION;

const ROUND: Duration = Duration::from_millis(500);
const WRITES_PER_ROUND: usize = 5;
/// Unused writes are saved up to this many.
const BURST: usize = 100;

/// Namespace and quota.
type Place = (Name, Name);

/// Of what concerns the copy's own namespace, and of what the other namespaces change too.
#[derive(Clone, Copy, Default, PartialEq)]
struct Digest {
    own: u64,
    total: u64,
}

impl Digest {
    fn parse(text: &str) -> Option<Self> {
        let (own, total) = text.split_once('-')?;
        Some(Self { own: own.parse().ok()?, total: total.parse().ok()? })
    }
}

fn hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

/// The copies in the cluster.
#[derive(Default)]
struct Copies {
    listed: bool,
    digests: HashMap<Place, Digest>,
    /// By someone else, or by this writer, since the last plan.
    changed: bool,
}

enum Job {
    Write { report: Arc<Report>, share: usize, digest: Digest },
    Delete,
}

/// Never returns.
pub async fn keep_written(term: Arc<Term>) {
    let copies = Mutex::new(Copies::default());
    let query = Query::new(home::applied_quotas()).metadata_only();
    let mut mirror = Mirror::new(query, read_metadata, |copy| &copy.meta);
    let watch = mirror.follow(&term.home().cluster, |update| copies.lock().apply(update));
    tokio::join!(watch, write_rounds(&term, &copies));
}

impl Copies {
    fn apply(&mut self, update: Update<Object>) {
        self.changed = true;
        match update {
            Update::Put(Object { meta, .. }) => {
                let digest = meta.annotations.get(DIGEST_ANNOTATION).and_then(Digest::parse).unwrap_or_default();
                self.digests.insert((meta.namespace, meta.name), digest);
            }
            Update::Removed { namespace, name } => drop(self.digests.remove(&(namespace, name))),
            Update::Listed => self.listed = true,
        }
    }

    /// What is out of date, with whether it can wait: only a total can. `None` stands for a quota with no report yet.
    fn plan(&self, reports: &BTreeMap<Name, Option<Arc<Report>>>) -> Vec<(bool, Place, Job)> {
        let mut jobs = Vec::new();
        for (name, report) in reports.iter().filter_map(|(name, report)| Some((name, report.as_ref()?))) {
            let (definition, status) = (&report.definition, &report.status);
            let quota = hash((&definition.meta.uid, definition.generation, definition.mode()));
            let total = hash((&status.total.used, json!(status.conditions).to_string()));
            for (index, share) in status.namespaces.iter().enumerate() {
                let place = (share.namespace.clone(), name.clone());
                let digest = Digest { own: hash((quota, &share.status.used)), total };
                let stored = self.digests.get(&place);
                if stored != Some(&digest) {
                    let can_wait = stored.is_some_and(|stored| stored.own == digest.own);
                    jobs.push((can_wait, place, Job::Write { report: report.clone(), share: index, digest }));
                }
            }
        }
        let is_wanted = |(namespace, name): &Place| {
            let lists = |report: &Arc<Report>| {
                report.partial
                    || report.status.namespaces.binary_search_by(|share| share.namespace.cmp(namespace)).is_ok()
            };
            reports.get(name).is_some_and(|report| report.as_ref().is_none_or(lists))
        };
        jobs.extend(
            self.digests.keys().filter(|place| !is_wanted(place)).map(|place| (false, place.clone(), Job::Delete)),
        );
        jobs
    }
}

async fn write_rounds(term: &Term, copies: &Mutex<Copies>) {
    term.wait_for_directory().await;
    let mut budget = BURST;
    let mut planned_for = BTreeMap::new();
    // Since when each copy has been out of date. The oldest goes first, so that none starves.
    let mut waiting = HashMap::<Place, Instant>::new();
    loop {
        sleep(ROUND).await;
        budget = BURST.min(budget + WRITES_PER_ROUND);
        let reports = latest_reports(term);
        let addresses = |reports: &BTreeMap<Name, Option<Arc<Report>>>| {
            reports.values().map(|report| report.as_ref().map(|report| Arc::as_ptr(report).addr())).collect::<Vec<_>>()
        };
        let mut jobs = {
            let mut copies = copies.lock();
            let idle = !copies.changed && waiting.is_empty() && addresses(&reports) == addresses(&planned_for);
            if idle || !copies.listed || !term.holds_lease() {
                continue;
            }
            copies.changed = false;
            copies.plan(&reports)
        };
        planned_for = reports;
        {
            // The namespace controller is deleting those copies, and the server takes no new ones.
            let namespaces = &term.cache().state.lock().directory.namespaces;
            jobs.retain(|(_, (name, _), _)| namespaces.get(name).is_some_and(|meta| meta.deletion_timestamp.is_none()));
        }
        let now = Instant::now();
        waiting = jobs.iter().map(|(_, place, _)| (place.clone(), *waiting.get(place).unwrap_or(&now))).collect();
        jobs.sort_by_cached_key(|(can_wait, place, _)| (*can_wait, waiting[place]));
        for (_, place, job) in jobs.into_iter().take(budget) {
            budget -= 1;
            if let Err(error) = run(term, &place, job).await {
                tracing::warn!(namespace = %place.0, quota = %place.1, %error, "cannot write an applied quota");
            }
            waiting.insert(place, Instant::now());
        }
    }
}

fn latest_reports(term: &Term) -> BTreeMap<Name, Option<Arc<Report>>> {
    let state = term.cache().state.lock();
    let reports = term.reports.lock();
    state.directory.quotas.keys().map(|name| (name.clone(), reports.get(name).cloned())).collect()
}

async fn run(term: &Term, (namespace, name): &Place, job: Job) -> Result<(), Error> {
    let (cluster, applied) = (&term.home().cluster, home::applied_quotas());
    let path = applied.path(Some(namespace), Some(name))?;
    let Job::Write { report, share, digest } = job else { return cluster.delete(&path).await.map(drop) };
    let Report { definition, status, .. } = &*report;
    let own = &status.namespaces[share];
    let used_here = status.total.fullest_key().map(|key| own.status.used.amount(key).to_string());
    let summary = json!({"fullest": status.summary.fullest, "usedHere": used_here.unwrap_or_default()});
    let owner = json!({"apiVersion": home::QUOTA_API, "kind": home::cluster_quotas().kind, "name": name, "uid": definition.meta.uid});
    let mut copy = json!({
        "apiVersion": home::QUOTA_API,
        "kind": applied.kind,
        "metadata": {
            "name": name,
            "annotations": {DIGEST_ANNOTATION: format!("{}-{}", digest.own, digest.total)},
            "ownerReferences": [owner],
        },
        "spec": definition.written,
        "status": {"total": status.total, "namespaces": [own], "conditions": status.conditions, "summary": summary},
    });
    if let Some(mode) = definition.meta.annotations.get(Meta::MODE_ANNOTATION) {
        copy["metadata"]["annotations"][Meta::MODE_ANNOTATION] = mode.into();
    }
    cluster.apply::<Stored>(&path, &copy).await.map(drop)
}

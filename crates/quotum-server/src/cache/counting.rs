//! Feeds the ledger with the objects of every resource that a cluster quota counts.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures::StreamExt;
use jiff::Timestamp;
use parking_lot::Mutex;
use quotum_cluster::{Change, Error, Query, Resource};
use quotum_engine::{Name, Usage};
use serde_json::value::RawValue;
use tokio::task::{AbortHandle, JoinSet};
use tokio::time::{sleep, timeout};

use crate::clock;
use crate::home::{self, Stored};
use crate::leader::{RETRY_AFTER, TICK, Term};
use crate::ledger::{Key, Revision, SyncState, Uid};
use crate::objects::{is_read_in_full, read_metadata, read_stored};

/// How often a resource that is absent or unreadable is tried again, unless a review asks for it.
const LOOK_AGAIN: Duration = Duration::from_secs(5);
/// An API server that is starting refuses reads for a moment. What is known stays good meanwhile.
const TOLERATE_FAILURE: Duration = Duration::from_secs(10);

/// Runs one task for each counted resource.
pub async fn follow_counted(term: Arc<Term>) {
    let mut tasks = JoinSet::new();
    let mut running = BTreeMap::<u64, AbortHandle>::new();
    loop {
        let counted = term.state.lock().ledger.generations();
        // A task has ended before another starts for its resource, so that their events cannot mix.
        for (_, task) in running.extract_if(.., |generation, _| !counted.contains_key(generation)) {
            task.abort();
            tasks.join_next().await;
        }
        for (generation, resource) in counted {
            running.entry(generation).or_insert_with(|| tasks.spawn(Counter::new(term.clone(), resource).run()));
        }
        assert!(running.values().all(|task| !task.is_finished()), "counting has stopped");
        sleep(TICK).await;
    }
}

/// An object, cut down to what the ledger keeps.
struct Observed {
    key: Key,
    revision: Revision,
    usage: Usage,
    /// A pod that is being deleted uses less from this time on.
    after_grace_period: Option<(Timestamp, Usage)>,
}

impl Observed {
    fn decode(resource: &Resource, name: &Name, raw: &RawValue) -> serde_json::Result<Self> {
        let object = if is_read_in_full(name) {
            read_stored(&resource.api_version(), &resource.kind, raw)?
        } else {
            read_metadata(raw)?
        };
        let until = object.pod().and(object.meta.charged_until());
        Ok(Self {
            usage: Usage::of(&object, name, until.map(|_| Timestamp::now())),
            after_grace_period: until.map(|until| (until, Usage::of(&object, name, Some(Timestamp::MAX)))),
            revision: Revision {
                uid: Uid::of(&object.meta.uid),
                version: home::version(&object.meta.resource_version),
            },
            key: Key { namespace: object.meta.namespace, resource: name.clone(), name: object.meta.name },
        })
    }
}

/// Shares one copy of each distinct usage among the objects that have it.
#[derive(Default)]
struct Usages {
    shared: HashSet<Arc<Usage>>,
    sweep_at: usize,
}

impl Usages {
    fn share(&mut self, usage: Usage) -> Arc<Usage> {
        if let Some(shared) = self.shared.get(&usage) {
            return shared.clone();
        }
        if self.shared.len() >= self.sweep_at {
            self.shared.retain(|usage| Arc::strong_count(usage) > 1);
            self.sweep_at = self.shared.len() * 2 + 64;
        }
        let usage = Arc::new(usage);
        self.shared.insert(usage.clone());
        usage
    }
}

/// When a pod's grace period ends, the revision that says so, and what it uses from then on.
type GracePeriod = (Timestamp, Revision, Arc<Usage>);

struct Counter {
    term: Arc<Term>,
    name: Name,
    /// The pods that are still charged while they are being deleted. Held while the ledger hears of one.
    terminating: Mutex<BTreeMap<Key, GracePeriod>>,
    failing_since: Mutex<Option<Instant>>,
    listed_at: Mutex<Option<Instant>>,
}

impl Counter {
    fn new(term: Arc<Term>, name: Name) -> Self {
        Self { term, name, terminating: Mutex::default(), failing_since: Mutex::default(), listed_at: Mutex::default() }
    }

    async fn run(self) {
        let inherited_for = self.term.state.lock().ledger.inherited_until().saturating_sub(clock::now());
        let count = async {
            // Starting over lists again, which ends the hold for the last leader's writes.
            if !inherited_for.is_zero() {
                timeout(inherited_for + TICK, self.count()).await.ok();
            }
            self.count().await;
        };
        tokio::join!(count, self.end_grace_periods());
    }

    async fn count(&self) {
        loop {
            let lost = match self.follow().await {
                Error::NotFound(_) => Some(SyncState::Absent),
                error => self.failed(&error),
            };
            let Some(sync_state) = lost else {
                sleep(RETRY_AFTER).await;
                continue;
            };
            let wanted = self.term.definition_wanted.notified();
            self.terminating.lock().clear();
            self.term.advance(|state| {
                if state.ledger.sync_state(&self.name) != Some(&sync_state) {
                    tracing::warn!(resource = %self.name, ?sync_state, "cannot count");
                    state.ledger.set_unavailable(&self.name, sync_state);
                    state.epoch += 1;
                }
            });
            timeout(LOOK_AGAIN, wanted).await.ok();
            sleep(TICK).await;
        }
    }

    fn failed(&self, error: &Error) -> Option<SyncState> {
        let listed = matches!(self.term.state.lock().ledger.sync_state(&self.name), Some(SyncState::Listed(_)));
        tracing::warn!(resource = %self.name, %error, "cannot list or watch");
        let mut since = self.failing_since.lock();
        // A list whose watch is refused at once is no recovery.
        if self.listed_at.lock().take().is_some_and(|listed| listed.elapsed() >= TOLERATE_FAILURE) {
            *since = None;
        }
        if matches!(error, Error::Unreachable { .. } | Error::Expired) {
            *since = None;
            return None;
        }
        let lasting = since.get_or_insert_with(Instant::now).elapsed() >= TOLERATE_FAILURE;
        let at_once = !listed && matches!(error, Error::Forbidden(_) | Error::Decode { .. });
        (lasting || at_once).then(|| SyncState::Unreadable(error.to_string()))
    }

    async fn follow(&self) -> Error {
        let cluster = &self.term.home().cluster;
        let (plural, group) = self.name.split_once('.').unwrap_or((&self.name, ""));
        let resource = match cluster.discover().await.map(|found| found.by_plural(group, plural).cloned()) {
            Ok(Some(resource)) if resource.namespaced => resource,
            Ok(_) => return Error::NotFound(self.name.to_string()),
            Err(error) => return error,
        };
        self.term.state.lock().located.insert(self.name.clone(), resource.clone());
        let query = Query::new(resource.clone());
        let query = if is_read_in_full(&self.name) { query } else { query.metadata_only() };
        let (name, mut usages) = (self.name.clone(), Usages::default());
        cluster
            .follow(
                &query,
                move |raw| Observed::decode(&resource, &name, raw),
                |change| self.apply(change, &mut usages),
            )
            .await
    }

    fn apply(&self, change: Change<Observed>, usages: &mut Usages) {
        let mut terminating = self.terminating.lock();
        match change {
            Change::ListStarted => {
                terminating.clear();
                self.term.state.lock().ledger.list_started(&self.name, clock::now());
            }
            Change::Put(Observed { key, revision, usage, after_grace_period }) => {
                let usage = usages.share(usage);
                self.term.state.lock().ledger.observe(&key, revision, Some(usage));
                match after_grace_period {
                    Some((until, usage)) => terminating.insert(key, (until, revision, usages.share(usage))),
                    None => terminating.remove(&key),
                };
            }
            Change::Deleted(Observed { key, revision, .. }) => {
                terminating.remove(&key);
                self.term.state.lock().ledger.observe(&key, revision, None);
            }
            Change::ListDone => {
                *self.listed_at.lock() = Some(Instant::now());
                self.term.replica.metrics.count_list(&self.name);
                self.term.advance(|state| {
                    state.ledger.list_done(&self.name);
                    state.epoch += 1;
                });
            }
        }
    }

    /// No event says that a grace period has run out.
    async fn end_grace_periods(&self) {
        loop {
            sleep(RETRY_AFTER).await;
            let now = Timestamp::now();
            for (key, (_, revision, usage)) in self.terminating.lock().extract_if(.., |_, (until, ..)| *until < now) {
                self.term.state.lock().ledger.observe(&key, revision, Some(usage));
            }
        }
    }
}

/// Reads back the names whose writes should have shown by now.
pub async fn expire_reservations(term: Arc<Term>) {
    loop {
        sleep(RETRY_AFTER).await;
        let since = clock::now();
        let overdue = term.state.lock().ledger.overdue(since);
        let term = &term;
        let expire = |key: Key| async move {
            match stored_version(term, &key).await {
                Ok(version) => {
                    let expired = term.state.lock().ledger.read_back(&key, since, version);
                    term.replica.metrics.expired.inc_by(expired as u64);
                }
                Err(error) => tracing::debug!(%error, "cannot read a reservation back"),
            }
        };
        futures::stream::iter(overdue).for_each_concurrent(8, expire).await;
    }
}

async fn stored_version(term: &Term, key: &Key) -> Result<Option<u64>, Error> {
    let Some(resource) = term.state.lock().located.get(&key.resource).cloned() else { return Ok(None) };
    let query = Query::new(resource).in_namespace(Some(&key.namespace)).metadata_only();
    let version = |stored: Stored| home::version(&stored.metadata.resource_version);
    match home::find_in_list(&term.home().cluster, query, &key.name).await {
        Err(Error::NotFound(_)) => Ok(None),
        found => Ok(found?.map(version)),
    }
}

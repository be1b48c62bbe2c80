//! Feeds the ledger with the objects of every resource that a cluster quota counts.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use parking_lot::Mutex;
use quotum_cluster::{Backoff, Change, Error, Query};
use quotum_engine::{Evaluator, Name, Usage};
use tokio::task::{JoinError, JoinSet};
use tokio::time::{sleep, timeout};

use super::Cache;
use super::observed::{Observed, Usages};
use super::state::State;
use crate::clock;
use crate::ledger::{Key, SyncState};
use crate::objects::is_read_in_full;
use crate::timing::{BACKOFF, TICK};

/// An API server that is starting refuses reads for a moment, so a resource must fail for this long and this often
/// before it counts as unreadable. What is known stays good meanwhile.
const TOLERATE_FOR: Duration = Duration::from_secs(10);
const TOLERATE_TIMES: u32 = 3;

/// Runs one task for each counted resource, for ever.
pub async fn follow_counted(cache: &Arc<Cache>) {
    let mut tasks = JoinSet::new();
    let mut running = BTreeMap::<u64, tokio::task::AbortHandle>::new();
    loop {
        let wanted = generations(&cache.state.lock());
        // A task has ended before another starts for its resource, so that their events cannot mix.
        for (_, task) in running.extract_if(.., |generation, _| !wanted.contains_key(generation)) {
            task.abort();
            let ended = tasks.join_next().await;
            assert!(ended.is_some_and(|ended| ended.as_ref().is_err_and(JoinError::is_cancelled)), "counting failed");
        }
        for (generation, resource) in wanted {
            running.entry(generation).or_insert_with(|| tasks.spawn(count(cache.clone(), resource)));
        }
        assert!(running.values().all(|task| !task.is_finished()), "counting has stopped");
        sleep(TICK).await;
    }
}

fn generations(state: &State) -> BTreeMap<u64, Name> {
    state.ledger.counted().iter().map(|(resource, counted)| (counted.generation, resource.clone())).collect()
}

/// The pods that are still charged while they are being deleted: until when, and what they use from then on.
type Terminating = Mutex<BTreeMap<Key, (Timestamp, Arc<Usage>)>>;

async fn count(cache: Arc<Cache>, name: Name) {
    let terminating = Terminating::default();
    let counter = Counter {
        cache: &cache,
        name,
        terminating: &terminating,
        usages: Usages::default(),
        is_listing: false,
        failures: None,
        backoff: BACKOFF,
    };
    tokio::join!(counter.run(), end_grace_periods(&cache, &terminating));
}

/// No event says that a grace period has run out.
async fn end_grace_periods(cache: &Cache, terminating: &Terminating) {
    loop {
        sleep(Duration::from_secs(1)).await;
        let now = Timestamp::now();
        for (key, (_, usage)) in terminating.lock().extract_if(.., |_, (until, _)| *until < now) {
            cache.change(|state| state.ledger.recount(&key, usage));
        }
    }
}

struct Counter<'a> {
    cache: &'a Cache,
    /// The resource's plural with its group.
    name: Name,
    terminating: &'a Terminating,
    usages: Usages,
    is_listing: bool,
    /// Since when lists and watches have failed, and how often.
    failures: Option<(Instant, u32)>,
    backoff: Backoff,
}

impl Counter<'_> {
    async fn run(mut self) {
        loop {
            let error = self.follow().await;
            if !matches!(error, Error::NotFound(_)) {
                self.failed(&error);
                self.backoff.wait().await;
                continue;
            }
            let wanted = self.cache.definition_wanted.notified();
            self.set_failure(None);
            self.cache.change(|state| {
                if self.sync_state(state) != Some(SyncState::Absent) {
                    tracing::warn!(resource = %self.name, "the cluster does not serve a resource that a quota counts");
                    state.ledger.set_absent(&self.name);
                    state.epoch += 1;
                }
            });
            timeout(self.backoff.next_delay(), wanted).await.ok();
            sleep(TICK).await;
        }
    }

    async fn follow(&mut self) -> Error {
        let (cache, name) = (self.cache, self.name.clone());
        let (plural, group) = name.split_once('.').unwrap_or((&name, ""));
        let resource = match cache.home.cluster.discover().await.map(|found| found.by_plural(group, plural).cloned()) {
            Ok(Some(resource)) if resource.namespaced => resource,
            Ok(_) => return Error::NotFound(name.to_string()),
            Err(error) => return error,
        };
        cache.state.lock().located.insert(name.clone(), resource.clone());
        let query = Query::new(resource.clone());
        let query = if is_read_in_full(&name) { query } else { query.metadata_only() };
        // It knows no DeviceClass. `Devices` counts the claims again for which that matters.
        let evaluator = Evaluator::new(cache.home.release);
        let decode = move |raw: &_| Observed::decode(&resource, &name, &evaluator, raw);
        cache.home.cluster.follow(&query, decode, |change| self.apply(change)).await
    }

    fn apply(&mut self, change: Change<Observed>) {
        let was_synced = matches!(self.sync_state(&self.cache.state.lock()), Some(SyncState::Synced(_)));
        match change {
            Change::ListStarted => self.list_started(),
            Change::Put(object) => self.put(object),
            Change::Deleted(object) => self.delete(object),
            Change::ListDone(version) => self.list_done(version),
            Change::WatchFailed(error) => self.failed(&error),
            // A list is no recovery, since its watch may be refused at once.
            Change::WatchWorks => {
                self.failures = None;
                self.backoff.reset();
                self.set_failure(None);
            }
        }
        if self.is_listing {
            return;
        }
        self.cache.usage_changed.notify_waiters();
        if !was_synced {
            self.cache.progress.notify_waiters();
        }
    }

    fn list_started(&mut self) {
        self.is_listing = true;
        self.terminating.lock().clear();
        let mut state = self.cache.state.lock();
        state.ledger.list_started(&self.name, clock::now());
        if self.name == "pods" {
            state.add_ons.list_started(clock::now());
        }
    }

    fn list_done(&mut self, version: u64) {
        self.is_listing = false;
        self.cache.metrics.count_list(&self.name);
        let state = &mut *self.cache.state.lock();
        state.ledger.list_done(&self.name, version);
        state.devices.prune(&mut state.ledger);
        state.epoch += 1;
    }

    fn put(&mut self, Observed { key, revision, usage, after_grace_period, add_on, for_claims }: Observed) {
        let usage = self.usages.share(usage);
        let mut terminating = self.terminating.lock();
        let state = &mut *self.cache.state.lock();
        state.ledger.observe(&key, revision, Some(usage));
        match add_on {
            Some((add_on, true)) => state.add_ons.pod_runs(&add_on, &key.name, clock::now()),
            Some((add_on, false)) => state.add_ons.pod_stopped(&add_on, &key.name, clock::now()),
            None => {}
        }
        if let Some(object) = for_claims {
            state.devices.observe(&mut state.ledger, &key, *object);
        }
        match after_grace_period {
            Some((until, usage)) => terminating.insert(key, (until, self.usages.share(usage))),
            None => terminating.remove(&key),
        };
    }

    fn delete(&mut self, Observed { key, revision, add_on, for_claims, .. }: Observed) {
        self.terminating.lock().remove(&key);
        let state = &mut *self.cache.state.lock();
        state.ledger.observe(&key, revision, None);
        if let Some((add_on, _)) = add_on {
            state.add_ons.pod_stopped(&add_on, &key.name, clock::now());
        }
        if let Some(object) = for_claims {
            state.devices.observe(&mut state.ledger, &key, *object);
        }
    }

    fn failed(&mut self, error: &Error) {
        tracing::warn!(resource = %self.name, %error, "cannot list or watch");
        // While the API server is away, nothing is known against this resource in particular.
        if matches!(error, Error::Unreachable { .. }) {
            self.failures = None;
            return;
        }
        let (since, times) = self.failures.get_or_insert((Instant::now(), 0));
        *times += 1;
        let keeps_failing = since.elapsed() >= TOLERATE_FOR && *times > TOLERATE_TIMES;
        let was_never_listed =
            matches!(self.sync_state(&self.cache.state.lock()), Some(SyncState::Pending | SyncState::Absent));
        if keeps_failing || (was_never_listed && matches!(error, Error::Forbidden(_) | Error::Decode { .. })) {
            self.set_failure(Some(error.to_string()));
        }
    }

    fn set_failure(&self, failure: Option<String>) {
        self.cache.change(|state| {
            if state.ledger.set_failure(&self.name, failure) {
                state.epoch += 1;
            }
        });
    }

    fn sync_state(&self, state: &State) -> Option<SyncState> {
        Some(state.ledger.counted().get(&self.name)?.sync_state)
    }
}

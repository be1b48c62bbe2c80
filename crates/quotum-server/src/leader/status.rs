//! Writes each quota's status behind the admission path, less often the larger it is.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use quotum_cluster::{Backoff, Error};
use quotum_engine::Name;
use serde::Serialize;
use serde_json::{Value, json};
use tokio::time::sleep;

use super::Term;
use super::report::Report;
use crate::cache::state::State;
use crate::home::{self, Stored};
use crate::status::{Status, keep_times};
use crate::timing::{BACKOFF, TICK};

/// A write costs the API server about 0.1 ms for each namespace.
const REST_PER_NAMESPACE: Duration = Duration::from_millis(7);
const MIN_REST: Duration = Duration::from_millis(400);
const MAX_REST: Duration = Duration::from_secs(7);
/// Between the writes of different quotas.
const PACE: Duration = Duration::from_millis(5);
/// How long a status is held back for namespaces that are about to be proven.
const AWAIT_PROBE: Duration = Duration::from_secs(1);

/// All that a status depends on: the revisions of the account with its trial, the state and the stored quota.
type Inputs = (u64, u64, u64);

struct Schedule {
    written_for: Option<Inputs>,
    not_before: Instant,
    partial_since: Option<Instant>,
    backoff: Backoff,
}

fn inputs(state: &State, name: &str) -> Option<Inputs> {
    let quota = state.directory.quotas.get(name)?;
    let would_refuse = state.directory.trial_of(name).map_or(0, |trial| trial.would_refuse);
    Some((state.ledger.account(&quota.definition.id())?.revision + would_refuse, state.epoch, quota.version))
}

/// Never returns.
pub async fn keep_written(term: Arc<Term>) {
    term.wait_for_directory().await;
    let mut schedules = HashMap::<Name, Schedule>::new();
    loop {
        let due = due(&term.cache().state.lock(), &mut schedules);
        term.reports.lock().retain(|name, _| schedules.contains_key(name));
        for name in due {
            let schedule = schedules.get_mut(&name).expect("a quota that is due has a schedule");
            if let Err(error) = refresh(&term, &name, schedule).await {
                let overtaken = home::is_conflict(&error) || matches!(error, Error::NotFound(_));
                if !overtaken {
                    tracing::warn!(quota = %name, %error, "cannot write the status");
                    schedule.not_before = Instant::now() + schedule.backoff.next_delay();
                }
            }
        }
        sleep(TICK).await;
    }
}

fn due(state: &State, schedules: &mut HashMap<Name, Schedule>) -> Vec<Name> {
    let now = Instant::now();
    schedules.retain(|name, _| state.directory.quotas.contains_key(name));
    let mut due = Vec::new();
    for name in state.directory.quotas.keys() {
        let fresh = Schedule { written_for: None, not_before: now, partial_since: None, backoff: BACKOFF };
        let schedule = schedules.entry(name.clone()).or_insert(fresh);
        if schedule.not_before <= now && schedule.written_for != inputs(state, name) {
            due.push(name.clone());
        }
    }
    due
}

async fn refresh(term: &Term, name: &Name, schedule: &mut Schedule) -> Result<(), Error> {
    let Some((report, (account, epoch, version))) = take_report(term, name, schedule) else { return Ok(()) };
    let mut status = report.storable();
    let unchanged = match term.cache().state.lock().directory.quotas.get(name) {
        Some(quota) => {
            keep_times(&mut status.conditions, &quota.status.conditions);
            quota.status == status
        }
        None => true,
    };
    let mut stored = version;
    if !unchanged {
        stored = write(term, &report, version, &status).await?;
        let size = u32::try_from(status.namespaces.len()).unwrap_or(u32::MAX);
        schedule.not_before = Instant::now() + REST_PER_NAMESPACE.saturating_mul(size).clamp(MIN_REST, MAX_REST);
        sleep(PACE).await;
    }
    term.cache().state.lock().directory.status_stored(name, stored, status);
    schedule.backoff.reset();
    schedule.written_for = Some((account, epoch, stored));
    Ok(())
}

/// Makes and publishes the quota's report, if it is ready to be told.
fn take_report(term: &Term, name: &Name, schedule: &mut Schedule) -> Option<(Arc<Report>, Inputs)> {
    if !term.holds_lease() {
        return None;
    }
    let mut state = term.cache().state.lock();
    let report = Report::of(&state, state.directory.quotas.get(name)?, &term.context)?;
    if report.partial && schedule.partial_since.get_or_insert_with(Instant::now).elapsed() < AWAIT_PROBE {
        return None;
    }
    schedule.partial_since = None;
    let report = Arc::new(report);
    state.directory.promise(name, &report.status);
    term.reports.lock().insert(name.clone(), report.clone());
    Some((report, inputs(&state, name)?))
}

/// Conditional on `version`, so that neither a changed spec nor a successor's status is overwritten.
async fn write(term: &Term, report: &Report, version: u64, status: &Status) -> Result<u64, Error> {
    #[derive(Serialize)]
    struct Body<'a> {
        #[serde(flatten)]
        head: Value,
        status: &'a Status,
    }
    let (quotas, name) = (home::cluster_quotas(), &report.definition.meta.name);
    let head = json!({
        "apiVersion": home::QUOTA_API,
        "kind": quotas.kind,
        "metadata": {"name": name, "resourceVersion": version.to_string()},
    });
    let path = format!("{}/status", quotas.path(None, Some(name))?);
    let stored: Stored = term.home().cluster.replace(&path, &Body { head, status }).await?;
    Ok(home::version(&stored.metadata.resource_version))
}

//! Gives namespaces the objects of their NamespaceDefaults. The engine decides what each one gets.

mod plan;
mod rights;
mod write;

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures::StreamExt;
use jiff::Timestamp;
use quotum_cluster::{Error, Resource};
use quotum_engine::Name;
use quotum_engine::namespace_defaults::PolicyKind;
use serde_json::{Value, json};
use tokio::time::sleep;

use self::plan::{Job, Plan};
use self::rights::Rights;
use super::Term;
use crate::cache::state::State;
use crate::home::{self, Home, Stored};
use crate::status::DefaultsStatus;
use crate::timing::TICK;

const WRITES_AT_ONCE: usize = 8;
/// For the watch to show a write, or the version that it lost to.
const SETTLES_WITHIN: Duration = Duration::from_millis(500);
const RETRY_AFTER: Duration = Duration::from_secs(10);
/// Between two writes of one status.
const STATUS_REST: Duration = Duration::from_millis(500);

/// The last write of one object.
struct Attempt {
    /// The versions of the object and of its template. Once either has changed, there is no need to wait.
    seen: (Name, i64),
    not_again_before: Instant,
    failure: Option<String>,
}

type Attempts = HashMap<(Name, PolicyKind), Attempt>;

fn is_listed(State { directory, policies, .. }: &State) -> bool {
    directory.is_listed() && policies.has_listed_limit_ranges && policies.has_listed_defaults
}

/// Never returns.
pub async fn keep_applied(term: Arc<Term>) {
    term.cache().wait_until(is_listed).await;
    let (mut attempts, mut rights) = (Attempts::new(), Rights::default());
    let (mut planned_for, mut look_again, mut next_status) = (None, None, Instant::now());
    let mut spared_before = Timestamp::MIN;
    loop {
        let revision = term.cache().state.lock().policies.revision;
        let is_due = planned_for != Some(revision) || look_again.is_some_and(|time| Instant::now() >= time);
        if !is_due || !term.holds_lease() {
            sleep(TICK).await;
            continue;
        }
        planned_for = Some(revision);
        let Plan { jobs, statuses, is_settled } =
            Plan::of(&term.cache().state.lock(), &mut attempts, rights.lacking(), spared_before);
        look_again = (!is_settled).then(|| Instant::now() + SETTLES_WITHIN);
        if !is_settled && rights.have_changed(&term.home().cluster).await {
            planned_for = None;
            continue;
        }
        if jobs.iter().any(|job| job.has_lost_its_source) {
            match last_removal_of_definition(term.home()).await {
                Ok(removal) if removal <= spared_before => {}
                outcome => {
                    spared_before = spared_before.max(outcome.unwrap_or(Timestamp::MIN));
                    planned_for = None;
                    sleep(TICK).await;
                    continue;
                }
            }
        }
        if Instant::now() >= next_status && !statuses.is_empty() {
            next_status = Instant::now() + STATUS_REST;
            write_statuses(&term, statuses).await;
        }
        if jobs.is_empty() {
            sleep(TICK).await;
        } else {
            run(&term, jobs, &mut attempts).await;
            planned_for = None;
        }
    }
}

/// Deleting the definition deletes every NamespaceDefaults. That is a way to remove quotum, so their objects stay.
async fn last_removal_of_definition(home: &Home) -> Result<Timestamp, Error> {
    let Resource { plural, group, .. } = home::defaults();
    let path = home::definition_path(&format!("{plural}.{group}"));
    let definition = home.find::<Value>(&path).await.inspect_err(|error| {
        tracing::warn!(%error, "cannot read the definition of NamespaceDefaults");
    })?;
    let standing = definition.filter(|it| it["metadata"]["deletionTimestamp"].is_null());
    let created = standing.and_then(|it| it["metadata"]["creationTimestamp"].as_str()?.parse().ok());
    Ok(created.unwrap_or_else(Timestamp::now))
}

async fn run(term: &Term, jobs: Vec<Job>, attempts: &mut Attempts) {
    let with_outcome = |job: Job| async move { (write::run(&term.home().cluster, &job).await, job) };
    let done: Vec<_> = futures::stream::iter(jobs).map(with_outcome).buffer_unordered(WRITES_AT_ONCE).collect().await;
    for (outcome, Job { namespace, kind, seen, .. }) in done {
        let is_overtaken = |error: &Error| home::is_conflict(error) || matches!(error, Error::NotFound(_));
        let failure = outcome.err().filter(|error| !is_overtaken(error)).map(|error| error.to_string());
        if let Some(error) = &failure {
            tracing::warn!(%namespace, error, "cannot write the default {}", kind.kind());
        }
        let not_again_before = Instant::now() + if failure.is_some() { RETRY_AFTER } else { SETTLES_WITHIN };
        attempts.insert((namespace, kind), Attempt { seen, not_again_before, failure });
    }
}

async fn write_statuses(term: &Term, statuses: BTreeMap<Name, DefaultsStatus>) {
    for (name, status) in statuses {
        let written = async {
            let path = home::defaults().path(None, Some(&name))? + "/status";
            term.home().cluster.patch::<Stored>(&path, &json!({"status": status})).await
        };
        if let Err(error) = home::none_if_missing(written.await) {
            tracing::warn!(defaults = %name, %error, "cannot write the status");
        }
    }
}

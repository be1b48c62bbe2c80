//! Tells a workload's owner, by an Event, what a quota on trial would have refused.

use std::collections::{HashMap, HashSet, VecDeque};
use std::sync::Arc;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use quotum_cluster::{Cluster, Error, Query, Resource};
use quotum_engine::model::Owner;
use quotum_engine::{Meta, Name};
use serde::Deserialize;
use serde_json::json;
use tokio::time::sleep;

use super::Term;
use crate::cache::state::State;
use crate::home::{self, Stored};
use crate::review::{Review, WouldRefuse};

/// Each workload gets one Event for each quota in this time.
const WINDOW: Duration = Duration::from_mins(1);
const MOST_WORKLOADS_A_NAMESPACE: usize = 10;
const MOST_WAITING: usize = 300;
const PACE: Duration = Duration::from_millis(200);

/// API version, kind and plural of the owners that are usually made by the workload which a user wrote.
const GO_BETWEENS: [[&str; 3]; 2] = [["apps/v1", "ReplicaSet", "replicasets"], ["batch/v1", "Job", "jobs"]];

struct Event {
    namespace: Name,
    about: Owner,
    message: String,
}

/// The Events that wait to be written.
#[derive(Default)]
pub struct Events {
    waiting: VecDeque<Event>,
    /// By quota and namespace, the workloads that have had one in this window.
    told: HashMap<(Name, Name), HashSet<Name>>,
}

impl Events {
    /// Adds an Event about an object or its controller, unless that would be one too many.
    pub fn add(&mut self, review: &Review<'_>, meta: &Meta, refusal: &WouldRefuse) {
        let (namespace, Meta { name, generate_name, uid, .. }) = (review.namespace.as_ref(), meta);
        let (api_version, kind) = (review.api_version(), review.kind.kind.as_ref().into());
        let itself = Owner { api_version, kind, name: name.clone(), uid: uid.clone(), controller: false };
        let about = meta.controller().cloned().unwrap_or(itself);
        let workload = if about.controller || generate_name.is_empty() { &about.name } else { generate_name };
        let told = self.told.entry((refusal.quota.clone(), namespace.into())).or_default();
        if self.waiting.len() < MOST_WAITING && told.len() < MOST_WORKLOADS_A_NAMESPACE && told.insert(workload.clone())
        {
            self.waiting.push_back(Event { namespace: namespace.into(), about, message: refusal.warning() });
        }
    }
}

/// Never returns.
pub async fn keep_written(term: Arc<Term>) {
    let mut window_began = Instant::now();
    loop {
        sleep(PACE).await;
        if window_began.elapsed() >= WINDOW {
            window_began = Instant::now();
            term.events.lock().told.clear();
            let State { directory, .. } = &*term.cache().state.lock();
            term.context.metrics.forget_trials(|quota, namespace| {
                directory.trial_of(quota).is_some() && directory.namespaces.contains_key(namespace)
            });
        }
        let next = term.events.lock().waiting.pop_front();
        if let Some(event) = next
            && let Err(error) = write(&term.home().cluster, event).await
        {
            tracing::warn!(%error, "cannot write an Event");
        }
    }
}

async fn write(cluster: &Cluster, Event { namespace, about, message }: Event) -> Result<(), Error> {
    let about = workload_of(cluster, &namespace, &about).await.unwrap_or(about);
    let now = Timestamp::now();
    let event = json!({
        "apiVersion": "v1",
        "kind": "Event",
        "metadata": {"generateName": "quotum-trial."},
        "involvedObject": {
            "apiVersion": about.api_version, "kind": about.kind, "namespace": namespace, "name": about.name, "uid": about.uid,
        },
        "type": "Warning",
        "reason": "WouldExceedQuota",
        "message": message,
        "source": {"component": home::NAME},
        "firstTimestamp": now,
        "lastTimestamp": now,
        "count": 1,
    });
    let events = Resource::namespaced("v1", "Event", "events").path(Some(&namespace), None)?;
    cluster.create::<Stored>(&events, &event).await.map(drop)
}

/// The Deployment of a ReplicaSet, or the CronJob of a Job.
async fn workload_of(cluster: &Cluster, namespace: &str, owner: &Owner) -> Option<Owner> {
    #[derive(Deserialize)]
    struct Owned {
        metadata: Meta,
    }
    let [api_version, kind, plural] = GO_BETWEENS.into_iter().find(|[_, kind, _]| owner.kind == *kind)?;
    let query =
        Query::new(Resource::namespaced(api_version, kind, plural)).in_namespace(Some(namespace)).metadata_only();
    let found: Owned = home::find_in_list(cluster, query, &owner.name).await.ok()??;
    found.metadata.controller().cloned()
}

//! Clients that keep the quota full, and what they are told.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use fastrand::Rng;
use quotum_testkit::{Api, Reply, SetOnDrop, Value};

use crate::audit::tenant_pod;
use crate::faults::Span;

const CLIENTS: u64 = 4;
/// A successor holds its predecessor's escrow for 40 s, and must then catch up.
const AFTERMATH: Duration = Duration::from_secs(45);

/// Runs `work` while clients create and delete pods, and prints how their creates came out.
pub fn under_churn(api: &Api, namespaces: &[String], work: impl FnOnce() -> Vec<Span>) {
    let done = &AtomicBool::new(false);
    thread::scope(|scope| {
        let clients: Vec<_> =
            (0..CLIENTS).map(|seed| scope.spawn(move || churn(api, namespaces, seed, done))).collect();
        let stop_clients = SetOnDrop(done);
        let spans = work();
        drop(stop_clients);
        let mut counts = BTreeMap::<_, BTreeMap<String, usize>>::new();
        for (at, outcome) in clients.into_iter().flat_map(|client| client.join().unwrap()) {
            let latest = spans.iter().rfind(|(_, began, ended)| (*began..*ended + AFTERMATH).contains(&at));
            *counts.entry(latest.map(|(fault, ..)| *fault)).or_default().entry(outcome).or_default() += 1;
        }
        for (fault, outcomes) in counts {
            match fault {
                Some(fault) => println!("creates during a {fault:?}, or within {AFTERMATH:?} of its end"),
                None => println!("creates at other times"),
            }
            for (outcome, count) in outcomes {
                println!("  {count:6}  {outcome}");
            }
        }
    });
}

/// When a create was answered, and with which code and cause.
type Outcome = (Instant, String);

fn outcome_of(reply: &Reply) -> Outcome {
    let message = reply.message();
    let cause = match reply.code {
        429 if message.contains("half of the free room") => "over half",
        429 if message.contains("is held") => "room in escrow",
        429 if message.contains("changing leader") => "no leader",
        429 | 500 => message.rsplit(": ").next().unwrap_or_default(),
        _ => "",
    };
    (Instant::now(), format!("{} {cause}", reply.code).trim().into())
}

/// Creates more than it deletes, so that the quota stays full. Some creates repeat a name.
fn churn(api: &Api, namespaces: &[String], seed: u64, done: &AtomicBool) -> Vec<Outcome> {
    let (mut random, mut mine, mut outcomes) = (Rng::with_seed(seed), Vec::<Value>::new(), Vec::new());
    while !done.load(Ordering::Relaxed) {
        thread::sleep(Duration::from_millis(random.u64(..500)));
        let (action, cpu) = (random.u8(..100), format!("cpu={}", random.u8(1..=3)));
        let existing = (!mine.is_empty()).then(|| random.usize(..mine.len()));
        match (action, existing) {
            (0..35, Some(index)) => drop(api.delete(&mine.swap_remove(index)).ok()),
            (35..38, Some(index)) => {
                let [namespace, name] =
                    ["namespace", "name"].map(|field| mine[index]["metadata"][field].as_str().unwrap());
                outcomes.push(outcome_of(&api.create(&tenant_pod(namespace, name, &cpu))));
            }
            _ => {
                let reply = api.create(&tenant_pod(random.choice(namespaces).unwrap(), "churn-", &cpu));
                mine.extend(reply.is_ok().then(|| reply.json()));
                outcomes.push(outcome_of(&reply));
            }
        }
    }
    outcomes
}

//! Plays generated histories, asks `why`, and then waits to see whether it was right.
//!
//! `QUOTUM_HISTORIES` sets how many are played, `QUOTUM_HISTORIES_SEED` the first seed, and `QUOTUM_HISTORIES_AT_ONCE`
//! how many share the node at a time.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;
use std::{env, thread};

use jiff::{SignedDuration, Timestamp};
use quotum_testkit::Node;

use crate::generate::{Change, History, Subject};
use crate::namespace::{Answer, LIMIT, Namespace};

/// Longer than any grace period, deadline or TTL of a history. Backoff is cut short meanwhile.
const WATCH: Duration = Duration::from_secs(45);
/// How long a workload that is not blocked is left alone. A backoff can take 1,000 seconds.
const UNAIDED: Duration = Duration::from_secs(150);
/// A blocked CronJob is watched until its next firing is this far past.
const CRON_JOB_WATCH_SECONDS: i64 = 15;
/// How many polls pass between two tries that a watched controller is made to take.
const POLLS_PER_TRY: u32 = 5;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Outcome {
    /// It was whole already, or had only a warning.
    NothingBlocked,
    WaitedAndMended,
    /// It was not blocked, but its controller had yet to try again when the time to wait unaided was over.
    MendedOnceBackoffWasCutShort,
    BlockedAndStayedShort,
    /// It named a running Job with no deadline, which then ended.
    BlockedByAJobThatEnded,
    /// Its new pods crashed or never passed their probe, and it came to say `blocked`.
    BrokenAndBlocked,
    FixLasted,
    /// The history took another course when played again, so that the fix was not on offer.
    FixNotOfferedAgain,
}

#[test]
fn what_why_says_comes_true() {
    let setting = |name, default| env::var(name).map_or(default, |value| value.parse().expect("a number"));
    let first: u64 = setting("QUOTUM_HISTORIES_SEED", 0);
    let end = first + setting("QUOTUM_HISTORIES", 12);
    let (node, next) = (Node::start(), AtomicU64::new(first));
    let (tally, failures) = (Mutex::new(BTreeMap::<Outcome, u32>::new()), Mutex::new(Vec::new()));
    let work = || {
        while let seed = next.fetch_add(1, Ordering::Relaxed)
            && seed < end
        {
            match play(&node, seed) {
                Ok(outcomes) => {
                    println!("seed {seed}: {outcomes:?}");
                    for outcome in outcomes {
                        *tally.lock().unwrap().entry(outcome).or_default() += 1;
                    }
                }
                Err(failure) => {
                    println!("seed {seed} FAILED: {:?}\n{failure}", History::generate(seed));
                    failures.lock().unwrap().push(seed);
                }
            }
        }
    };
    thread::scope(|scope| {
        for _ in 0..setting("QUOTUM_HISTORIES_AT_ONCE", 24) {
            scope.spawn(work);
        }
    });
    let (tally, failures) = (tally.into_inner().unwrap(), failures.into_inner().unwrap());
    println!("{tally:?}");
    assert!(failures.is_empty(), "these seeds failed: {failures:?}");
    if end - first >= 12 {
        for outcome in [Outcome::WaitedAndMended, Outcome::BlockedAndStayedShort, Outcome::FixLasted] {
            assert!(tally.contains_key(&outcome), "no history came out as {outcome:?}");
        }
    }
}

fn play(node: &Node, seed: u64) -> Result<Vec<Outcome>, String> {
    let namespace = Namespace::play(node, seed)?;
    let answer = namespace.ask();
    let with_answer = |failure| format!("{failure}\nstatus: {}\nit said: {:#?}", namespace.status(), answer.problems);
    if matches!(History::generate(seed).change, Change::BrokenUpdate { .. }) {
        namespace.wait(LIMIT, "why to say blocked", || namespace.ask().is_blocked).map_err(with_answer)?;
        return Ok(vec![Outcome::BrokenAndBlocked]);
    }
    if !answer.is_blocked {
        let last_minute = Timestamp::from_second(answer.asked_at.as_second() / 60 * 60).unwrap();
        if namespace.wait(UNAIDED, "it to mend itself", || namespace.is_whole(last_minute)).is_err() {
            wait_without_backoff(&namespace, LIMIT, last_minute).map_err(with_answer)?;
            return Ok(vec![Outcome::MendedOnceBackoffWasCutShort]);
        }
        let waited = answer.problems.iter().any(|problem| problem["state"] == "waiting");
        return Ok(vec![if waited { Outcome::WaitedAndMended } else { Outcome::NothingBlocked }]);
    }
    // Each fix gets a namespace of its own, while this one is left alone to show that nothing else would have helped.
    thread::scope(|scope| {
        let trials: Vec<_> =
            (0..answer.fixes().len()).map(|fix| scope.spawn(move || try_fix(node, seed, fix))).collect();
        let watched = watch(&namespace, &answer).map_err(with_answer);
        std::iter::once(watched).chain(trials.into_iter().map(|trial| trial.join().unwrap())).collect()
    })
}

fn watch(namespace: &Namespace, answer: &Answer) -> Result<Outcome, String> {
    let to_next_firing = 60 - answer.asked_at.as_second() % 60 + CRON_JOB_WATCH_SECONDS;
    let period = if namespace.is_cron_job() { Duration::from_secs(to_next_firing.unsigned_abs()) } else { WATCH };
    // A status gives whole seconds.
    let since = answer.asked_at + SignedDuration::from_secs(1);
    let names_a_job = answer.problems.iter().any(|problem| problem["runningJobs"][0].is_object());
    match wait_without_backoff(namespace, period, since) {
        Err(_) => Ok(Outcome::BlockedAndStayedShort),
        Ok(()) if names_a_job => Ok(Outcome::BlockedByAJobThatEnded),
        Ok(()) => Err("it said blocked, and the workload mended itself".into()),
    }
}

fn wait_without_backoff(namespace: &Namespace, limit: Duration, since: Timestamp) -> Result<(), String> {
    let mut polls = 0;
    namespace.wait(limit, "it to be whole", || {
        polls += 1;
        if polls % POLLS_PER_TRY == 0 {
            namespace.cut_backoff_short();
        }
        namespace.is_whole(since)
    })
}

/// The fix must mend the workload, and keep it so through one more update or firing than its history keeps.
fn try_fix(node: &Node, seed: u64, index: usize) -> Result<Outcome, String> {
    let (history, namespace) = (History::generate(seed), Namespace::play(node, seed)?);
    let answer = namespace.ask();
    if !answer.is_blocked || index >= answer.fixes().len() {
        return Ok(Outcome::FixNotOfferedAgain);
    }
    let failed = |step: &str, failure: String| {
        let (fix, then) = (&answer.fixes()[index], namespace.ask().problems);
        format!("{step} of {fix}: {failure}\nstatus: {}\nit now says: {then:#?}", namespace.status())
    };
    let mut since = Timestamp::now();
    answer.apply_fix(node, index);
    wait_without_backoff(&namespace, LIMIT, since).map_err(|failure| failed("the fix", failure))?;
    let rounds = match history.subject {
        Subject::Job => 0,
        // The run that the fix let through was the first.
        Subject::CronJob { .. } => history.history_limit,
        _ => history.history_limit + 2,
    };
    for round in 1..=rounds {
        since = Timestamp::from_second((Timestamp::now().as_second() / 60 + 1) * 60).unwrap();
        if !namespace.is_cron_job() {
            // An update that overtakes the pruning leaves one ReplicaSet more, and no quota covers any number of those.
            namespace.wait(LIMIT, "pruning", || namespace.is_pruned()).map_err(|failure| failed("pruning", failure))?;
            namespace.update();
        }
        wait_without_backoff(&namespace, LIMIT, since).map_err(|failure| failed(&format!("round {round}"), failure))?;
    }
    Ok(Outcome::FixLasted)
}

use std::sync::Arc;
use std::time::Duration;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use quotum_engine::{Quantity, Request, Usage};

use super::escrow::WRITE_LIFETIME;
use super::*;
use crate::clock::Moment;

const START: Moment = Duration::from_secs(1);

fn pods(count: u64) -> ResourceList {
    [("pods", Quantity::from(count))].into_iter().collect()
}

fn one_pod() -> Usage {
    Usage { amounts: pods(1), ..Usage::default() }
}

fn team() -> QuotaId {
    QuotaId::Cluster("team".into())
}

fn key(namespace: &str, name: &str) -> Key {
    Key { namespace: namespace.into(), resource: "pods".into(), name: name.into() }
}

fn set_hard(ledger: &mut Ledger, id: &QuotaId, hard: u64) {
    ledger.set_quota(id, QuotaSpec { hard: pods(hard), ..QuotaSpec::default() }, ResourceList::new());
}

fn list_nothing(ledger: &mut Ledger, now: Moment) {
    ledger.list_started("pods", now);
    ledger.list_done("pods", 1);
}

/// A quota over the namespaces `a` and `b`.
fn ledger(hard: u64, inherited: Bounds) -> Ledger {
    let mut ledger = Ledger::default();
    ledger.begin_term(inherited.into(), START);
    set_hard(&mut ledger, &team(), hard);
    for namespace in ["a", "b"] {
        ledger.bind(&team(), &namespace.into());
    }
    list_nothing(&mut ledger, START);
    ledger
}

fn renew(ledger: &mut Ledger, now: Moment) -> Bounds {
    let proposal = ledger.propose(now);
    ledger.confirm(proposal.clone());
    proposal.handover.escrow
}

fn attributes(key: Key, uid: &str) -> Attributes {
    Attributes {
        key,
        write: Write::Create(Uid::of(uid)),
        request: Request::from(one_pod()),
        dry_run: false,
        name_is_free: true,
    }
}

fn create(ledger: &mut Ledger, key: Key, uid: &str, now: Moment) -> Verdict {
    let attributes = attributes(key, uid);
    loop {
        match ledger.admit(&attributes, now) {
            Verdict::Wait(Wait::Lease | Wait::Escrow) => drop(renew(ledger, now)),
            verdict => return verdict,
        }
    }
}

fn land(ledger: &mut Ledger, key: &Key, uid: &str) {
    ledger.observe(key, Revision { uid: Uid::of(uid), version: 1 }, Some(Arc::new(one_pod())));
}

#[test]
fn steady_load_needs_no_write_and_an_idle_quota_leaves_the_lease() {
    let mut ledger = ledger(1000, Bounds::default());
    assert_eq!(create(&mut ledger, key("a", "first"), "first", START), Verdict::Allow);
    land(&mut ledger, &key("a", "first"), "first");
    for name in (0..100).map(|number| number.to_string()) {
        // This is the renewal of each second, which no request waits for.
        renew(&mut ledger, START);
        assert_eq!(ledger.admit(&attributes(key("a", &name), &name), START), Verdict::Allow);
        land(&mut ledger, &key("a", &name), &name);
    }
    assert_eq!(renew(&mut ledger, START * 11), Bounds::Known([("team".into(), pods(2))].into()));
    assert_eq!(renew(&mut ledger, START * 21), Bounds::default());
}

#[test]
fn a_whole_burst_waits_for_one_renewal() {
    let mut ledger = ledger(1000, Bounds::default());
    renew(&mut ledger, START);
    let burst: Vec<_> =
        (0..50).map(|number| number.to_string()).map(|name| attributes(key("a", &name), &name)).collect();
    // A review asks again whenever it is woken.
    for write in burst.iter().chain(&burst) {
        assert_eq!(ledger.admit(write, START), Verdict::Wait(Wait::Escrow));
    }
    assert_eq!(renew(&mut ledger, START), Bounds::Known([("team".into(), pods(100))].into()));
    for write in &burst {
        assert_eq!(ledger.admit(write, START), Verdict::Allow);
    }
}

#[test]
fn retries_of_one_name_hold_one_place_until_the_last_has_expired() {
    let mut ledger = ledger(2, Bounds::default());
    let stuck = key("a", "stuck");
    for attempt in 1..=30 {
        assert_eq!(create(&mut ledger, stuck.clone(), &attempt.to_string(), START * attempt), Verdict::Allow);
    }
    assert!(ledger.slot(&stuck).unwrap().reserved.len() <= 8);
    let last = START * 30;
    assert_eq!(create(&mut ledger, key("b", "other"), "other", last), Verdict::Allow);
    land(&mut ledger, &key("b", "other"), "other");

    ledger.read_back(&stuck, START * 29 + WRITE_LIFETIME, None);
    let refused = create(&mut ledger, key("b", "next"), "next", START * 29 + WRITE_LIFETIME);
    assert!(matches!(refused, Verdict::Deny { held, .. } if held == [("a".into(), pods(1))]));
    ledger.read_back(&stuck, last + WRITE_LIFETIME, None);
    assert_eq!(create(&mut ledger, key("b", "next"), "next", last + WRITE_LIFETIME), Verdict::Allow);
}

#[test]
fn a_successor_admits_beside_the_escrow_and_into_it_after_a_late_enough_list() {
    let mut ledger = ledger(3, Bounds::Known([("team".into(), pods(2))].into()));
    assert_eq!(create(&mut ledger, key("a", "1"), "1", START), Verdict::Allow);
    land(&mut ledger, &key("a", "1"), "1");
    let later = START + WRITE_LIFETIME;
    assert_eq!(create(&mut ledger, key("a", "2"), "2", later), Verdict::Inherited { quota: "team".into() });
    list_nothing(&mut ledger, later);
    land(&mut ledger, &key("a", "1"), "1");
    assert_eq!(create(&mut ledger, key("a", "2"), "2", later), Verdict::Allow);
}

#[test]
fn an_own_quota_counts_what_is_in_flight_and_its_refusal_reserves_nothing() {
    let mut ledger = ledger(2, Bounds::default());
    let own = QuotaId::Own { namespace: "a".into(), name: "own".into() };
    set_hard(&mut ledger, &own, 1);
    ledger.bind(&own, &"a".into());
    assert_eq!(create(&mut ledger, key("a", "1"), "1", START), Verdict::Allow);
    let refused = create(&mut ledger, key("a", "2"), "2", START);
    assert!(matches!(refused, Verdict::Deny { cause, .. } if cause.to_string().starts_with("exceeded quota: own,")));
    assert_eq!(create(&mut ledger, key("b", "3"), "3", START), Verdict::Allow);
}

#[test]
fn a_namespace_holds_half_of_the_free_room_or_one_request_and_still_gets_all_of_it() {
    let mut ledger = ledger(6, Bounds::default());
    for name in ["1", "2", "3"] {
        assert_eq!(create(&mut ledger, key("a", name), name, START), Verdict::Allow);
    }
    let over_half = |held| Verdict::OverHalf { quota: "team".into(), held: pods(held) };
    assert_eq!(create(&mut ledger, key("a", "4"), "4", START), over_half(3));
    assert_eq!(create(&mut ledger, key("a", "3"), "a retry", START), Verdict::Allow);
    // Of the three places that the first namespace leaves, the second may hold one.
    assert_eq!(create(&mut ledger, key("b", "1"), "b1", START), Verdict::Allow);
    assert_eq!(create(&mut ledger, key("b", "2"), "b2", START), over_half(1));
    assert!(ledger.holders(START).is_empty());
    assert_eq!(ledger.holders(START * 5)["team"].namespaces, ["a".into(), "b".into()].into());

    land(&mut ledger, &key("b", "1"), "b1");
    for name in ["1", "2", "3"] {
        land(&mut ledger, &key("a", name), name);
    }
    for name in ["4", "5"] {
        assert_eq!(create(&mut ledger, key("a", name), name, START), Verdict::Allow);
        land(&mut ledger, &key("a", name), name);
    }
    assert!(matches!(create(&mut ledger, key("a", "6"), "6", START), Verdict::Deny { held, .. } if held.is_empty()));
}

#[test]
fn a_successor_that_has_watched_answers_once_it_has_seen_what_the_leader_saw() {
    let (mut leader, mut follower) = (ledger(2, Bounds::default()), ledger(2, Bounds::default()));
    let observe = |ledger: &mut Ledger| {
        ledger.observe(&key("a", "1"), Revision { uid: Uid::of("1"), version: 7 }, Some(Arc::new(one_pod())));
    };
    observe(&mut leader);
    follower.begin_term(leader.resign(START), START);
    assert_eq!(create(&mut follower, key("a", "2"), "2", START), Verdict::Wait(Wait::Sync));
    observe(&mut follower);
    assert_eq!(create(&mut follower, key("a", "2"), "2", START), Verdict::Allow);
}

#[test]
fn a_name_that_exists_gives_no_room_in_a_quota_that_has_shrunk() {
    let mut ledger = ledger(1, Bounds::default());
    for name in ["1", "2"] {
        land(&mut ledger, &key("a", name), name);
    }
    assert!(matches!(create(&mut ledger, key("a", "1"), "again", START), Verdict::Deny { .. }));
}

#[test]
fn no_key_can_put_a_wildcard_or_a_subresource_into_a_webhook_rule() {
    for key in ["count/*", "count/*.*", "count/", "count/pods/exec", "count/pods.", "count/events", "count/deployments"]
    {
        assert_eq!(resources_of(key, Release::default()).next(), None, "{key}");
    }
    assert_eq!(resources_of("count/widgets.example.com", Release::default()).next(), Some("widgets.example.com"));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(3), failure_persistence: None, ..ProptestConfig::default() })]

    /// The running totals against a plain recount, and nothing left behind at the end.
    #[test]
    fn totals_equal_a_recount(steps in prop::collection::vec((0..6_u8, 0..3_usize, 0..4_u8), 0..60)) {
        let mut ledger = ledger(5, Bounds::default());
        let (mut existing, mut bound) = (BTreeSet::new(), BTreeSet::from(["a", "b"]));
        for (action, namespace, name) in steps {
            let namespace = ["a", "b", "c"][namespace];
            let (key, uid) = (key(namespace, &name.to_string()), name.to_string());
            match action {
                0 => drop(create(&mut ledger, key, &uid, START)),
                1 | 2 => {
                    land(&mut ledger, &key, &uid);
                    existing.insert(key);
                }
                3 => {
                    ledger.observe(&key, Revision { uid: Uid::of(&uid), version: 2 }, None);
                    existing.remove(&key);
                }
                4 => {
                    if bound.remove(namespace) {
                        ledger.unbind(&team(), &namespace.into());
                    } else {
                        bound.insert(namespace);
                        ledger.bind(&team(), &namespace.into());
                    }
                }
                _ => set_hard(&mut ledger, &team(), name.into()),
            }
            let count = |keys: &BTreeSet<Key>| Quantity::from(keys.iter().filter(|key| bound.contains(&*key.namespace)).count() as u64);
            let account = ledger.account(&team()).unwrap();
            prop_assert_eq!(account.existing.amount("pods"), &count(&existing));
            prop_assert_eq!(account.reserved.amount("pods"), &count(&ledger.unsettled));
            prop_assert_eq!(account.charged.amount("pods"), &count(&(&existing | &ledger.unsettled)));
            let mut held = account.existing.clone();
            account.held.values().for_each(|amounts| held.add(amounts));
            prop_assert_eq!(held.amount("pods"), account.charged.amount("pods"));
        }
        ledger.remove_quota(&team());
        prop_assert!(ledger.namespaces.is_empty() && ledger.unsettled.is_empty() && ledger.counted.is_empty());
    }
}

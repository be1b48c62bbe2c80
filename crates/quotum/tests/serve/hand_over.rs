//! A successor that has been watching takes over without listing, and misses nothing.

use quotum_testkit::{Enforcer, Signal, wait_until};

use crate::rig::{Rig, assert_forbidden};

fn lists(replica: &Enforcer) -> Option<f64> {
    replica.metric(r#"quotum_lists_total{resource="pods"}"#)
}

#[test]
fn a_follower_is_ready_only_once_it_has_listed_and_then_takes_over_without_another_list() {
    let mut rig = Rig::new(&[]).with_replicas(1);
    let team = rig.team(1, "pods=2");
    rig.add_replica(&[]);
    assert_eq!(lists(&rig.replicas[1]), Some(1.0));

    // The successor's watch is behind when the Lease is released.
    rig.replicas[1].process.signal(Signal::STOP);
    let mut leader = rig.take_replica(0);
    rig.service.remove(&rig.replicas[0]);
    rig.service.add(&leader);
    wait_until("a pod to be admitted", || team.add_pod(0).is_ok());
    team.wait_for_used("pods", "1");
    leader.process.signal(Signal::TERM);
    wait_until("the Lease to be released", || leader.process.log().contains("no longer leading"));
    rig.replicas[0].process.signal(Signal::CONT);
    rig.service.add(&rig.replicas[0]);
    rig.service.remove(&leader);

    wait_until("the last pod to be admitted", || team.add_pod(0).is_ok());
    assert_forbidden(&team.add_pod(0), "exceeded quota");
    assert_eq!((team.pods().len(), lists(rig.leader())), (2, Some(1.0)));
}

#[test]
fn after_a_crash_the_successor_admits_without_another_list() {
    let mut rig = Rig::new(&[]).with_replicas(2);
    let team = rig.team(1, "pods=100");
    team.add_pod(0).ok();
    wait_until("both replicas to have listed", || rig.replicas.iter().all(|replica| lists(replica) == Some(1.0)));
    rig.take_replica(rig.leader_index()).process.kill();
    wait_until("admission to resume", || team.add_pod(0).is_ok());
    let log = rig.leader().process.log();
    assert!(!log.contains("listing again") && lists(rig.leader()) == Some(1.0), "{log}");
    team.wait_for_used("pods", "2");
}

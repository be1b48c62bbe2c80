//! The race again, while things break.

use std::net::TcpListener;
use std::thread;

use quotum_testkit::objects::{namespace, pod};
use quotum_testkit::{Balancer, Signal, json, other_webhook, wait_for, wait_until};

use crate::callers::review_of_a_pod;
use crate::race::Race;
use crate::rig::{HOME, Rig, assert_forbidden, claim, service};

#[test]
fn the_count_is_exact_through_a_crash_of_the_leader() {
    let mut rig = Rig::new(&[]).with_replicas(2);
    let (race, roomy) = (Race::prepare(&rig), rig.team(1, "pods=100"));
    race.run(|| {
        rig.take_replica(rig.leader_index()).process.kill();
        wait_until("admission to resume", || roomy.add_pod(0).is_ok());
    });
}

#[test]
fn a_write_that_lands_after_its_leader_has_crashed_keeps_its_place() {
    late_write_keeps_its_place(Signal::KILL);
}

#[test]
fn a_write_that_lands_after_a_hand_over_keeps_its_place() {
    late_write_keeps_its_place(Signal::TERM);
}

fn late_write_keeps_its_place(to_the_leader: Signal) {
    let mut rig = Rig::new(&[]).with_replicas(2);
    // A webhook that fails open holds the write for as long as this test keeps its connection.
    let slow = TcpListener::bind("127.0.0.1:0").unwrap();
    slow.set_nonblocking(true).unwrap();
    rig.api().create(&other_webhook("slow", slow.local_addr().unwrap().port(), "Ignore")).ok();
    let team = rig.team(2, "pods=1");
    let mut late = pod(&team.namespaces[0], "late", "", "");
    late["metadata"]["labels"] = json!({"other-webhook": "slow"});
    thread::scope(|scope| {
        let creating = scope.spawn(|| team.api.create(&late));
        let held = wait_for("the write to be held", || slow.accept().ok());
        wait_until("the reservation", || team.api.dry_run(&pod(&team.namespaces[1], "next", "", "")).code == 403);
        let mut leader = rig.take_replica(rig.leader_index());
        leader.process.signal(to_the_leader);

        wait_until("the successor to answer", || {
            let reply = team.add_pod(1);
            assert!(!reply.is_ok(), "the successor gave the place away");
            reply.code == 429 && reply.message().contains("is held") || creating.is_finished()
        });
        drop((held, slow));
        creating.join().unwrap().ok();
    });
    wait_until("the successor to see the pod", || team.add_pod(1).code == 403);
    assert_eq!(team.pods().len(), 1);
}

#[test]
fn the_count_is_exact_through_a_pause_of_the_leader() {
    let mut rig = Rig::new(&[]).with_replicas(2);
    let race = Race::prepare(&rig);
    let mut paused = rig.replicas.remove(rig.leader_index());
    race.run(|| {
        paused.process.signal(Signal::STOP);
        rig.leader();
        // It wakes up with reviews in its sockets and a ledger that is out of date.
        paused.process.signal(Signal::CONT);
    });
    assert!(!paused.is_leader() && rig.replicas[0].is_leader());
}

#[test]
fn at_the_limit_neither_a_paused_leader_nor_its_successor_gives_away_the_escrow() {
    let mut rig = Rig::new(&[]);
    // Cut during the pause, so that only its own clock can tell the leader that its time is over.
    let link = Balancer::before(rig.plane.port());
    rig.add_replica(&["--server", &link.url()]);
    let mut paused = rig.take_replica(0);
    rig.add_replica(&[]);
    let team = rig.team(1, "pods=4");
    let (client, path) = paused.review_client(rig.api());
    // One pod in flight puts two into escrow, which leaves one free.
    team.add_pod(0).ok();
    paused.process.signal(Signal::STOP);
    drop(link);

    team.wait_for_room();
    team.add_pod(0).ok();
    let held = team.add_pod(0);
    assert!(held.code == 429 && held.message().contains("is held"), "{held:?}");

    paused.process.signal(Signal::CONT);
    let answer = client.post(&path, &review_of_a_pod(&team.namespaces[0])).ok();
    assert_eq!(answer["response"]["status"]["code"], 429, "{answer}");
}

#[test]
fn the_count_is_exact_through_a_rolling_restart() {
    let mut rig = Rig::new(&[]).with_replicas(2);
    let race = Race::prepare(&rig);
    race.run(|| {
        for _ in 0..2 {
            rig.add_replica(&[]);
            race.sprint();
            let mut old = rig.take_replica(0);
            assert!(old.process.terminate().success());
            assert!(!old.process.log().contains("could not release"), "{}", old.process.log());
        }
    });
    assert_eq!(*race.errors.lock().unwrap(), [""; 0]);
    let logs: String = rig.replicas.iter().map(|replica| replica.process.log()).collect();
    assert!(logs.contains("released=true") && !logs.contains("released=false"), "a lease had to run out: {logs}");
}

#[test]
fn the_count_is_exact_through_a_restart_of_the_api_server() {
    let rig = Rig::new(&[]).with_replicas(2);
    Race::prepare(&rig).run(|| rig.plane.restart_api_server());
}

#[test]
fn the_count_is_exact_through_an_expired_watch() {
    let mut rig = Rig::new(&[]).with_replicas(1);
    let race = Race::prepare(&rig);
    let doomed: Vec<_> = (0..20).map(|index| race.team.add_pod(index).ok()).collect();
    let lists = |rig: &Rig| rig.leader().metric(r#"quotum_lists_total{resource="pods"}"#).unwrap();
    let lists_before = lists(&rig);
    race.run(|| {
        // The first restart cuts the watch. After the second, the server cannot replay the deletions in between.
        rig.replicas[0].process.signal(Signal::STOP);
        rig.plane.restart_api_server();
        for pod in &doomed {
            rig.api().delete(pod).ok();
        }
        rig.plane.restart_api_server();
        rig.replicas[0].process.signal(Signal::CONT);
    });
    assert!(lists(&rig) > lists_before);
}

#[test]
fn with_every_replica_down_only_selected_and_new_namespaces_are_refused() {
    let mut rig = Rig::new(&[]).with_replicas(2);
    let api = rig.api().clone();
    for name in ["bystander", "reborn"] {
        api.create(&namespace(name, "")).ok();
    }
    let team = rig.team(1, "pods=2,services=5,requests.storage=10Gi");
    let exempt = |name: &str| api.get(&quotum_testkit::webhook_configuration()).text().contains(&format!("\"{name}\""));
    wait_until("the bystanders to be exempt", || exempt("bystander") && exempt("reborn"));
    // With no namespace controller, the test does its last step.
    let mut ending = api.delete(&namespace("reborn", "")).ok();
    ending["spec"]["finalizers"] = json!([]);
    api.call("PUT", "/api/v1/namespaces/reborn/finalize", "application/json", &ending).ok();
    wait_until("the deleted name to be dropped", || !exempt("reborn"));
    let at = &team.namespaces[0];
    let existing = [team.add_pod(0).ok(), api.create(&service(at, "web")).ok(), api.create(&claim(at, "1Gi")).ok()];

    rig.replicas.clear();
    for name in ["reborn", "newcomer"] {
        api.create(&namespace(name, "")).ok();
    }
    for name in [at, "reborn", "newcomer"] {
        let refused = api.create(&pod(name, "pod", "", ""));
        assert!(refused.code == 500 && refused.message().contains("failed calling webhook"), "{}", refused.message());
    }
    for name in ["bystander", "default", "kube-system", HOME] {
        api.create(&pod(name, "pod", "", "")).ok();
    }
    // What cannot add usage goes on working in a selected namespace.
    for object in &existing {
        api.patch(object, &json!({"metadata": {"labels": {"a": "b"}, "finalizers": null}})).ok();
    }
    api.delete(&existing[0]).ok();

    rig.add_replica(&[]);
    team.wait_for_room();
    team.add_pod(0).ok();
    wait_until("the second pod", || team.add_pod(0).is_ok());
    wait_until("the hold for the crashed leader to end", || team.add_pod(0).code != 429);
    assert_forbidden(&team.add_pod(0), "exceeded quota");
}

use fastrand::Rng;
use serde_json::{Value, json};

use crate::support::*;

/// The Deployment controller one step at a time, on one resource. Returns the pace, the new pods and what is used.
fn step_by_step(
    replicas: u64,
    surge: u64,
    unavailable: u64,
    [old_size, new_size, hard]: [u64; 3],
) -> (&'static str, u64, u64) {
    let (mut old, mut new, mut ready, mut was_refused) = (replicas, 0, 0, false);
    loop {
        old = old.min(replicas.saturating_sub(unavailable + ready));
        let asked = (replicas + surge - old).min(replicas);
        while new < asked && old * old_size + (new + 1) * new_size <= hard {
            new += 1;
        }
        was_refused |= new < asked;
        if ready == new {
            let pace = if new < replicas {
                "stuck"
            } else if was_refused {
                "slowed"
            } else {
                "fits"
            };
            return (pace, new, old * old_size + new * new_size);
        }
        ready += 1;
    }
}

#[test]
fn bisection_agrees_with_taking_every_step() {
    let mut paces = std::collections::BTreeSet::new();
    for seed in 0..500 {
        let mut rng = Rng::with_seed(seed);
        let (replicas, surge, old, new) = (rng.u32(1..40), rng.u64(..12), rng.u64(1..6), rng.u64(1..8));
        let unavailable = rng.u64(u64::from(surge == 0)..6);
        let hard = u64::from(replicas) * old + rng.u64(..60);
        let version = |size| rolling(deployment("web", replicas, &format!("cpu={size}")), surge, unavailable);
        let report = check_with(&[quota(&format!("cpu={hard}")), version(old)], &[with_new_image(version(new))], &[]);
        let (pace, admitted, used) = step_by_step(replicas.into(), surge, unavailable, [old, new, hard]);
        let found = (
            report.object("web")["rollout"].as_str().unwrap(),
            report.replicas("web").0,
            report.used("cpu").parse().unwrap(),
        );
        assert_eq!(found, (pace, admitted, used), "seed {seed}");
        assert_eq!(report.exit, i32::from(pace == "stuck"));
        paces.insert(pace);
    }
    assert_eq!(paces.len(), 3);
}

#[test]
fn two_billion_replicas_roll_at_once() {
    let version = |cpu| rolling(deployment("web", 2_000_000_000, cpu), 1, 0);
    let report = check_with(&[quota("cpu=3G"), version("cpu=1")], &[version("cpu=2")], &[]);
    assert_eq!(report.replicas("web"), (999_999_999, 2_000_000_000));
    assert_eq!(report.object("web")["rollout"], "stuck");
}

#[test]
fn a_stuck_next_rollout_is_a_warning_with_two_ways_out() {
    let input = [quota("pods=3"), deployment("web", 3, "")];
    let report = check(&input);
    assert_eq!((report.exit, &report.object("web")["rollout"]), (0, &json!("stuck")));
    let expected =
        ["raise `pods` to 4 in ResourceQuota quota", "set `maxUnavailable: 1` and `maxSurge: 0` in Deployment web"];
    assert_eq!(fix_summaries(report.finding("next-rollout-stuck")), expected);
    assert_eq!(check_with(&[], &input, &["--fail-on", "warning"]).exit, 1);
}

#[test]
fn each_strategy_needs_its_own_room() {
    let argo = |strategy| {
        deployment("web", 4, "")
            .with("apiVersion", "argoproj.io/v1alpha1")
            .with("kind", "Rollout")
            .with("spec/strategy", strategy)
    };
    let config = deployment("web", 4, "").with("apiVersion", "apps.openshift.io/v1").with("kind", "DeploymentConfig");
    let surging =
        daemon_set("web", "").with("spec/updateStrategy/rollingUpdate", json!({"maxSurge": 1, "maxUnavailable": 0}));
    let cases = [
        (deployment("web", 4, "").with("spec/strategy/type", "Recreate"), 4, "fits"),
        (deployment("web", 4, ""), 4, "slowed"),
        (workload("StatefulSet", "web", 4, ""), 4, "fits"),
        (daemon_set("web", ""), 4, "fits"),
        (surging.clone(), 4, "stuck"),
        (surging, 5, "fits"),
        (argo(json!({"canary": {}})), 5, "fits"),
        (argo(json!({"blueGreen": {"activeService": "web"}})), 7, "stuck"),
        (argo(json!({"blueGreen": {"activeService": "web"}})), 8, "fits"),
        (config.with("spec/strategy/rollingParams/maxUnavailable", 0), 4, "stuck"),
    ];
    for (object, pods, pace) in cases {
        let report = check_with(&[], &[quota(&format!("pods={pods}")), object.clone()], &["--nodes", "4"]);
        assert_eq!(report.object("web")["rollout"], pace, "{object} under {pods}");
    }
}

#[test]
fn a_stateful_set_loses_the_pod_that_cannot_come_back() {
    let set = |cpu| workload("StatefulSet", "db", 3, cpu);
    let report = check_with(&[quota("cpu=4"), set("cpu=1")], &[set("cpu=2")], &[]);
    assert_eq!((report.replicas("db"), report.used("cpu"), report.exit), ((2, 3), "3", 1));
    assert!(report.finding("rollout-stuck")["message"].as_str().unwrap().contains("at 1 of 3 new pods"));
    assert!(
        report.finding("rollout-stuck")["serverMessage"].as_str().unwrap().starts_with(r#"pods "db-1" is forbidden"#)
    );
    let partitioned = check_with(
        &[quota("cpu=4"), set("cpu=1")],
        &[set("cpu=2").with("spec/updateStrategy/rollingUpdate/partition", 2)],
        &[],
    );
    assert_eq!((partitioned.used("cpu"), partitioned.exit), ("4", 0));
}

#[test]
fn what_the_server_fills_in_is_no_change_of_the_template() {
    let written =
        deployment("web", 3, "cpu=0.5").with("spec/template/spec/containers/0/ports", [json!({"containerPort": 80})]);
    let stored = written
        .clone()
        .with("spec/template/spec/containers/0/resources/requests/cpu", "500m")
        .with("spec/template/spec/containers/0/ports/0/protocol", "TCP")
        .with("spec/template/spec/containers/0/terminationMessagePolicy", "File")
        .with("spec/template/spec/securityContext", json!({}))
        .with("spec/template/metadata/annotations/kubectl.kubernetes.io~restartedAt", "2027-01-01T00:00:00Z");
    let state = [quota("pods=3"), stored];
    assert_eq!(check_with(&state, std::slice::from_ref(&written), &[]).exit, 0);
    assert_eq!(check_with(&state, &[with_new_image(written)], &[]).exit, 1);
}

#[test]
fn a_long_grace_period_slows_a_rollout_that_fits_exactly() {
    let input = input("terminating-pod");
    let report = check(&input);
    let finding = report.finding("rollout-slowed");
    assert_eq!(report.object("app")["rollout"], "slowed");
    assert!(notes(finding).contains("holds its quota for up to 90 s"));
    assert_eq!(items(&finding["fixes"]).len(), 2);
    for fix in items(&finding["fixes"]) {
        assert_eq!(check(&fixed(&[], &input, fix)).object("app")["rollout"], "fits", "{fix}");
    }
    assert_eq!(exact_size(&[], &input, "a2", "requests.memory"), "512Mi");
}

#[test]
fn only_the_old_pods_of_a_controller_that_does_not_wait_for_them_slow_it() {
    let slow = |workload: &Value| workload.clone().with("spec/template/spec/terminationGracePeriodSeconds", 300);
    let web = rolling(deployment("web", 2, ""), 0, 1);
    let pace = |old: Value, new: Value| {
        let report = check_with(&[quota("pods=2"), old], &[with_new_image(new)], &["--nodes", "2"]);
        report.object("web")["rollout"].clone()
    };
    assert_eq!([pace(slow(&web), web.clone()), pace(web.clone(), slow(&web))], ["slowed", "fits"]);
    let recreated = deployment("web", 2, "").with("spec/strategy/type", "Recreate");
    for waiting in [recreated, workload("StatefulSet", "web", 2, ""), daemon_set("web", "")] {
        assert_eq!(pace(slow(&waiting), slow(&waiting)), "fits", "{waiting}");
    }
}

#[test]
fn a_stuck_update_that_takes_pods_away_leads_with_that() {
    let stuck = |version: &dyn Fn(&str) -> Value| {
        let report = check_with(&[quota("cpu=3"), version("cpu=1")], &[version("cpu=4")], &[]);
        message(report.finding("rollout-stuck")).to_string()
    };
    let recreated = stuck(&|cpu| deployment("web", 3, cpu).with("spec/strategy/type", "Recreate"));
    assert!(recreated.starts_with("Deployment web in shop goes down, with no pod left, and is stuck"), "{recreated}");
    let stateful = stuck(&|cpu| workload("StatefulSet", "db", 3, cpu));
    assert!(stateful.starts_with("StatefulSet db in shop loses 1 of its 3 pods, and is stuck"), "{stateful}");
    assert!(stuck(&|cpu| deployment("web", 3, cpu)).starts_with("Deployment web in shop is stuck"));
}

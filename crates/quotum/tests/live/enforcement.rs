//! What the commands say of a cluster quota whose enforcer only warns, or is gone.

use quotum_testkit::objects::{cluster_quota, namespace, pod, pod_spec, reference, workload};
use quotum_testkit::{Enforcer, Plane, Run, Value, json, wait_until, webhook_configuration};

use crate::support::{data, quotum, squeezed};

const QUOTUM: &str = env!("CARGO_BIN_EXE_quotum");

fn team_of_two(plane: &Plane, hard: &str) -> Value {
    let (api, quota) = (plane.api(), cluster_quota("team", "team=a", hard));
    for object in [namespace("mine", "team=a"), namespace("theirs", "team=a"), quota.clone()] {
        api.create(&object).ok();
    }
    api.wait_until_enforced(&quota, &["mine", "theirs"]);
    quota
}

#[track_caller]
fn every_command_says(plane: &Plane, notice: &str, pods: u32) {
    for command in
        ["why -n mine", "describe clusterquota", "describe namespace mine", "top quotas -A", "check --live -n mine"]
    {
        let finished = quotum(plane, command).finish();
        let text = squeezed(&format!("{}{}", finished.stdout, finished.stderr));
        assert!(text.contains(notice), "{command}: {text}");
        assert!(
            [format!("pods {pods} 1"), format!("pods {pods} of 1")].iter().any(|it| text.contains(it)),
            "{command}: {text}"
        );
    }
    let problems = data(&mut quotum(plane, "why -n mine"))["items"].take();
    assert!(problems.as_array().unwrap().iter().all(|problem| problem["layer"].is_null()), "{problems}");
}

#[test]
fn a_quota_that_only_warns_or_has_no_enforcer_is_named_and_counted() {
    let plane = Plane::builder().start();
    let (api, account) = (plane.api(), plane.install_chart("quotum-system"));
    let enforcer = Enforcer::start(QUOTUM, &account, &["--owner-cluster-role=quotum", "--mode=warn"]);
    let quota = team_of_two(&plane, "pods=1");
    for (home, name) in [("mine", "first"), ("theirs", "second")] {
        api.create(&pod(home, name, "", "")).ok();
    }
    api.wait_for(&quota, |quota| quota["status"]["total"]["used"]["pods"] == "2");
    every_command_says(&plane, "only warns", 2);

    drop(enforcer);
    api.create(&pod("theirs", "third", "", "")).ok();
    let lease = reference("coordination.k8s.io/v1", "Lease", "quotum-system", "quotum");
    api.patch(&lease, &json!({"spec": {"renewTime": "2020-01-01T00:00:00.000000Z"}})).ok();
    every_command_says(&plane, "quotum serve is not running", 3);

    // The status goes on claiming what an enforcer in its usual mode would have left there.
    let mut conditions = api.get(&quota).ok()["status"]["conditions"].take();
    (conditions[0]["status"], conditions[0]["reason"]) = ("True".into(), "Enforcing".into());
    api.patch_status(&quota, &json!({"conditions": conditions})).ok();
    api.delete(&webhook_configuration()).ok();
    every_command_says(&plane, "quotum serve is not installed", 3);
}

#[test]
fn a_neighbours_terminating_pod_is_waited_for() {
    let plane = Plane::builder().start();
    let (api, account) = (plane.api(), plane.install_chart("quotum-system"));
    let _enforcer = Enforcer::start(QUOTUM, &account, &["--owner-cluster-role=quotum"]);
    let quota = team_of_two(&plane, "pods=1");
    let mut leaving = pod("theirs", "leaving", "", "");
    // Only a pod on a node is given its grace period.
    leaving["spec"]["nodeName"] = "somewhere".into();
    api.create(&leaving).ok();
    api.call("DELETE", &api.path(&leaving), "application/json", &json!({"gracePeriodSeconds": 3600})).ok();
    api.wait_for(&quota, |quota| quota["status"]["total"]["used"]["pods"] == "1");
    api.create(&workload("Deployment", "mine", "web", 1, &pod_spec("", ""))).ok();
    wait_until("why to wait for the pod", || {
        let finished = quotum(&plane, "why -n mine").finish();
        finished.code == Some(0) && finished.stdout.contains("room in ClusterResourceQuota team")
    });
}

//! `why` and the views on dumps, which can hold moments that a real cluster passes too quickly or too slowly.

use jiff::{SignedDuration, Timestamp};
use quotum_testkit::cases::as_list;
use quotum_testkit::objects::{map, pod_spec, reference, resource_quota, unique, with_spec, workload};
use quotum_testkit::{Finished, Run, Value, json};

use crate::support::{quotum_alone, squeezed};

/// So many seconds from now.
fn at(seconds: i64) -> Value {
    (Timestamp::now() + SignedDuration::from_secs(seconds)).to_string().into()
}

fn stored(mut object: Value) -> Value {
    object["metadata"]["uid"] = unique("uid").into();
    object["metadata"]["creationTimestamp"] = at(-3600);
    object
}

fn quota(spec: &str, hard: &str, used: &str) -> Value {
    let mut quota = stored(resource_quota("shop", "budget", spec));
    quota["status"] = json!({"hard": map(hard), "used": map(used)});
    quota
}

fn owned_by(mut object: Value, owner: &Value) -> Value {
    let reference = json!({"apiVersion": owner["apiVersion"], "kind": owner["kind"], "name": owner["metadata"]["name"], "controller": true});
    object["metadata"]["ownerReferences"] = json!([reference]);
    object
}

fn running_pod(name: &str) -> Value {
    let mut pod = stored(with_spec("v1", "Pod", "shop", name, pod_spec("cpu=1", "")));
    pod["status"] = json!({"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]});
    pod
}

fn terminating(mut pod: Value, seconds_left: i64) -> Value {
    pod["metadata"]["deletionTimestamp"] = at(seconds_left);
    pod["metadata"]["deletionGracePeriodSeconds"] = 600.into();
    pod
}

fn set(kind: &str, replicas: u32) -> Value {
    stored(workload(kind, "shop", "web", replicas, &pod_spec("cpu=1", "")))
}

fn job(name: &str) -> Value {
    let mut job =
        stored(with_spec("batch/v1", "Job", "shop", name, json!({"template": {"spec": pod_spec("cpu=1", "")}})));
    job["status"]["startTime"] = at(0);
    job
}

fn cron_job() -> Value {
    let spec = json!({"schedule": "* * * * *", "jobTemplate": {"spec": job("")["spec"]}});
    stored(with_spec("batch/v1", "CronJob", "shop", "tick", spec))
}

fn with_condition(mut object: Value, [kind, status, reason, message]: [&str; 4], age: i64) -> Value {
    let condition =
        json!({"type": kind, "status": status, "reason": reason, "message": message, "lastTransitionTime": at(-age)});
    object["status"]["conditions"] = json!([condition]);
    object
}

fn warning(about: &Value, reason: &str, message: &str) -> Value {
    let mut event = reference("v1", "Event", "shop", &unique("event"));
    let fields = json!({"type": "Warning", "reason": reason, "message": message, "involvedObject": about["metadata"], "count": 9, "firstTimestamp": at(-60), "lastTimestamp": at(-1)});
    event.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    event
}

fn run(arguments: &str, objects: &[Value]) -> Finished {
    quotum_alone(&format!("{arguments} --state -")).input(&as_list(objects)).finish()
}

/// A phrase that begins with `!` must be absent.
#[track_caller]
fn expect(arguments: &str, objects: &[Value], code: i32, phrases: &[&str]) -> String {
    let finished = run(arguments, objects);
    let text = squeezed(&format!("{}{}", finished.stdout, finished.stderr));
    for phrase in phrases {
        let holds = phrase.strip_prefix('!').map_or_else(|| text.contains(phrase), |absent| !text.contains(absent));
        assert!(holds, "{phrase}\n{text}");
    }
    assert_eq!(finished.code, Some(code), "{text}");
    text
}

#[test]
fn a_stale_hard_is_what_binds() {
    let objects = [quota("pods=4", "pods=2", "pods=2"), running_pod("a"), running_pod("b"), set("Deployment", 1)];
    let notice = "has a stale status.hard: the server enforces pods=2 where the spec has pods=4";
    expect("why deploy/web", &objects, 1, &["blocked: ", notice, "limited: pods=2", "!fix:"]);
    expect("describe quota", &objects, 0, &["pods 2 2 100%", notice]);
    for view in ["top quotas", "report -o -", "report -o json"] {
        expect(view, &objects, 0, &[notice]);
    }
}

#[test]
fn an_empty_status_enforces_nothing_but_a_manifest_binds() {
    let (manifest, web) = (resource_quota("shop", "budget", "pods=0"), set("Deployment", 1));
    let (objects, notice) = ([stored(manifest.clone()), web.clone()], "has an empty status, and enforces nothing yet");
    expect("why", &objects, 0, &[notice, "!blocked"]);
    expect("describe quota", &objects, 0, &[notice]);
    expect("why", &[manifest, web], 1, &["exceeded quota: budget", "!empty status"]);
}

#[test]
fn a_key_that_used_lacks_refuses_all() {
    let objects =
        [quota("pods=4,count/nothings.example.com=1", "pods=4,count/nothings.example.com=1", ""), set("Deployment", 1)];
    let notice = "has no pods in status.used";
    expect("why", &objects, 1, &["status unknown for quota: budget", notice]);
    expect("describe quota", &objects, 0, &[notice, "count/nothings.example.com - 1 - the server counts nothing"]);
}

#[test]
fn use_that_no_object_explains_is_waited_for_only_if_the_kind_was_read() {
    let (full, web) = (quota("pods=3", "pods=3", "pods=3"), set("Deployment", 1));
    let objects = [full.clone(), web.clone(), running_pod("once")];
    expect("why deploy/web", &objects, 0, &["waiting: ", "to be counted again", "no object explains pods=2"]);
    expect("why deploy/web", &[full, web], 1, &["blocked: ", "!stale"]);
}

#[test]
fn room_that_comes_back_is_waited_for() {
    let (full, web) = (quota("pods=1", "pods=1", "pods=1"), set("ReplicaSet", 1));
    let leaving = [full.clone(), web.clone(), terminating(running_pod("old"), 600)];
    expect("why rs/web", &leaving, 0, &["waiting: ", "Pod old: terminating, and charged for up to 10 minutes more"]);

    let mut batch = job("batch");
    let held = |batch: &Value| [full.clone(), web.clone(), batch.clone(), owned_by(running_pod("batch-x"), batch)];
    expect("why rs/web", &held(&batch), 1, &["room is held by Job batch, running with no deadline"]);
    batch["spec"]["activeDeadlineSeconds"] = 7200.into();
    expect("why rs/web", &held(&batch), 0, &["waiting: ", "ended within 2 hours by the deadline of Job batch"]);

    // A Job's deadline deletes its pods. A pod's own leaves it there, and `count/pods` goes on counting it.
    let all_pods = quota("count/pods=1", "count/pods=1", "count/pods=1");
    let of_job = [all_pods.clone(), web.clone(), batch.clone(), owned_by(running_pod("batch-x"), &batch)];
    expect("why rs/web", &of_job, 0, &["waiting: ", "by the deadline of Job batch"]);
    let mut bare = running_pod("bare");
    (bare["spec"]["activeDeadlineSeconds"], bare["status"]["startTime"]) = (7200.into(), at(0));
    expect("why rs/web", &[all_pods, web, bare], 1, &["blocked: "]);
}

#[test]
fn what_is_short_even_after_the_wait_is_blocked() {
    let objects = [quota("pods=1", "pods=1", "pods=1"), set("ReplicaSet", 2), terminating(running_pod("old"), 600)];
    expect("why rs/web", &objects, 1, &["gets 1 of 2 pods", "leave out 1 object", "raise `pods` to 2"]);
}

#[test]
fn a_status_that_counts_a_terminating_pod_does_not_stand_in_for_its_successor() {
    let mut web = set("StatefulSet", 1);
    web["spec"]["template"]["spec"] = pod_spec("cpu=2", "");
    web["status"]["replicas"] = 1.into();
    let leaving = terminating(owned_by(running_pod("web-0"), &web), 600);
    let objects = [quota("requests.cpu=1", "requests.cpu=1", "requests.cpu=1"), web, leaving];
    expect("why sts/web", &objects, 1, &["gets 0 of 1 pod"]);
}

#[test]
fn an_update_whose_revision_is_refused_shows_only_in_the_generation() {
    let mut web = set("StatefulSet", 1);
    (web["metadata"]["generation"], web["status"]["observedGeneration"]) = (2.into(), 1.into());
    let revision = owned_by(stored(reference("apps/v1", "ControllerRevision", "shop", "web-1")), &web);
    let with_limit = |hard| {
        let pod = owned_by(running_pod("web-0"), &web);
        [quota(hard, hard, "count/controllerrevisions.apps=1"), web.clone(), revision.clone(), pod]
    };
    expect("why sts/web", &with_limit("count/controllerrevisions.apps=1"), 1, &["is stuck in its rollout"]);
    expect("why sts/web", &with_limit("count/controllerrevisions.apps=20"), 0, &["it waits for its controller"]);
}

#[test]
fn the_wait_follows_the_number_of_refusals() {
    let message =
        "pods \"web-0\" is forbidden: exceeded quota: budget, requested: pods=1, used: pods=1, limited: pods=1";
    let web = set("StatefulSet", 1);
    let mut event = warning(&web, "FailedCreate", message);
    event["count"] = 20.into();
    expect("why", &[quota("pods=9", "pods=9", "pods=0"), web, event], 0, &["for up to about 17 minutes"]);
}

#[test]
fn a_failed_pod_blocks_only_if_its_node_ended_it_and_nothing_replaces_it() {
    let failed = |status: Value| {
        let mut pod = running_pod("step");
        pod["status"] = status;
        pod
    };
    let evicted = failed(json!({"phase": "Failed", "reason": "Evicted"}));
    let exited = json!([{"name": "app", "state": {"terminated": {"exitCode": 3}}}]);
    let workflow = reference("example.com/v1", "Workflow", "shop", "build");
    expect("why", std::slice::from_ref(&evicted), 1, &["Evicted"]);
    expect("why", &[owned_by(evicted, &workflow)], 0, &["warning: Pod step in shop has failed"]);
    expect("why", &[failed(json!({"phase": "Failed", "containerStatuses": exited}))], 0, &["exited with code 3"]);
}

#[test]
fn a_job_whose_deadline_comes_before_the_room_is_blocked() {
    let mut hurried = job("hurried");
    hurried["spec"]["activeDeadlineSeconds"] = 120.into();
    let objects = [quota("pods=1", "pods=1", "pods=1"), hurried, terminating(running_pod("old"), 600)];
    expect("why job/hurried", &objects, 1, &["its deadline comes before ResourceQuota budget has room"]);
}

#[test]
fn a_stateful_pod_that_never_goes_blocks_its_successor() {
    let web = set("StatefulSet", 1);
    let with_pod = |seconds_left| [web.clone(), terminating(owned_by(running_pod("web-0"), &web), seconds_left)];
    expect("why sts/web", &with_pod(300), 0, &["it waits for a terminating pod, for up to about 5 minutes"]);
    expect("why sts/web", &with_pod(-3600), 1, &["still terminating 60 minutes after its grace period"]);
}

#[test]
fn a_deployment_that_has_stopped_trying_must_be_woken() {
    let message = "Failed to create new replica set \"web-1\": replicasets.apps \"web-1\" is forbidden: exceeded quota: \
                   budget, requested: count/replicasets.apps=1, used: count/replicasets.apps=0, limited: count/replicasets.apps=0";
    let roomy = quota("count/replicasets.apps=20", "count/replicasets.apps=20", "count/replicasets.apps=0");
    let refused = |age| {
        [
            roomy.clone(),
            with_condition(set("Deployment", 1), ["Progressing", "False", "ReplicaSetCreateError", message], age),
        ]
    };
    expect("why", &refused(0), 0, &["its controller's next try"]);
    expect("why", &refused(600), 1, &["must be woken", "kubectl annotate deployment/web"]);
}

#[test]
fn what_a_webhook_adds_is_learnt_from_the_refusal() {
    let message = "create Pod web-0 in StatefulSet web failed error: pods \"web-0\" is forbidden: exceeded quota: budget, \
                   requested: requests.cpu=3, used: requests.cpu=0, limited: requests.cpu=2";
    let web = set("StatefulSet", 1);
    let with_limit = |hard| [quota(hard, hard, "requests.cpu=0"), warning(&web, "FailedCreate", message), web.clone()];
    expect(
        "why",
        &with_limit("requests.cpu=2"),
        1,
        &["ResourceQuota budget refuses it", "a webhook adds", "`requests.cpu` to 6"],
    );
    expect("why", &with_limit("requests.cpu=6"), 0, &["its controller's next try"]);
}

#[test]
fn what_does_not_run_is_never_called_unblocked() {
    let mut suspended = cron_job();
    suspended["spec"]["suspend"] = true.into();
    let failed = with_condition(job("once"), ["Failed", "True", "BackoffLimitExceeded", "too many"], 60);
    for (name, object, phrase) in [
        ("cronjob/tick", suspended, "CronJob tick in shop is suspended"),
        ("job/once", failed, "Job once in shop has failed"),
        ("deploy/web", set("Deployment", 0), "Deployment web in shop asks for no pods"),
    ] {
        let objects = [object, running_pod("well")];
        expect(&format!("why {name}"), &objects, 0, &[phrase, "!nothing is blocked"]);
        expect("why", &objects, 0, &["1 suspended, failed or scaled to zero", "!nothing is blocked"]);
    }
    expect("why pod/old", &[terminating(running_pod("old"), 30)], 0, &["is being deleted", "!nothing is blocked"]);
    let mut paused = set("Deployment", 1);
    paused["spec"]["paused"] = true.into();
    expect("why", &[paused], 1, &["its rollout is paused"]);
}

#[test]
fn five_starved_jobs_get_one_command() {
    let tick = cron_job();
    let mut objects: Vec<_> = (1..=5).map(|run| owned_by(job(&format!("tick-{run}")), &tick)).collect();
    objects.extend([tick, quota("pods=1", "pods=1", "pods=1"), running_pod("hog")]);
    let text = expect("why cronjob/tick", &objects, 1, &["raise `pods` to 2", "Job tick-5", "blocked by 1 cause"]);
    assert_eq!(text.matches("kubectl ").count(), 1, "{text}");
}

#[test]
fn a_running_cron_job_is_read() {
    let mut tick = cron_job();
    tick["status"]["active"] =
        json!([{"apiVersion": "batch/v1", "kind": "Job", "name": "tick-1", "namespace": "shop"}]);
    let objects = [tick, resource_quota("shop", "budget", "pods=2")];
    expect("why cronjob/tick", &objects, 0, &["CronJob tick in shop: nothing is blocked"]);
    expect("report -o json", &objects, 0, &["budget"]);
}

#[test]
fn an_owner_of_another_group_is_another_owner() {
    let web = set("StatefulSet", 1);
    let mut namesake = web.clone();
    namesake["apiVersion"] = "apps.example.com/v1".into();
    let mut foreign = owned_by(running_pod("other-0"), &namesake);
    foreign["status"] = json!({"phase": "Failed", "reason": "Evicted"});
    let objects = [owned_by(running_pod("web-0"), &web), web, foreign];
    expect("why sts/web", &objects, 0, &["has 1 of 1 pod, 1 ready: nothing is blocked", "!Evicted"]);
}

#[test]
fn the_projects_settings_are_read() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("quotum.toml");
    let injector = "[[injectors]]\ncontainer = \"proxy\"\nrequests = {cpu = \"1\"}\npod-labels = {app = \"web\"}\n";
    std::fs::write(&file, injector).unwrap();
    let objects = [quota("requests.cpu=1", "requests.cpu=1", "requests.cpu=0"), set("ReplicaSet", 1)];
    expect("why", &objects, 0, &["!blocked"]);
    expect(&format!("why --config {}", file.display()), &objects, 1, &["requested: requests.cpu=2"]);
    std::fs::write(&file, "no-such-setting = 1").unwrap();
    for command in ["why", "describe quota", "top quotas", "report -o -"] {
        expect(&format!("{command} --config {}", file.display()), &objects, 2, &["no-such-setting"]);
    }
}

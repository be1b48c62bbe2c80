//! The review handler, from bytes to bytes.

use quotum_server::Reviewer;
use serde_json::{Value, json};

fn reviewer(hard: &Value) -> Reviewer {
    let spec = json!({"selector": {"annotations": {"owner": "ada"}}, "quota": {"hard": hard}});
    let namespace = json!({"metadata": {"name": "shop", "annotations": {"owner": "ada"}}});
    Reviewer::new(&namespace.to_string(), &json!({"metadata": {"name": "team"}, "spec": spec}).to_string()).unwrap()
}

fn create_pod(name: &str, cpu: &str) -> Value {
    let container = json!({"name": "app", "resources": {"requests": {"cpu": cpu}}});
    json!({
        "uid": "review", "namespace": "shop", "userInfo": {"username": "ada"},
        "kind": {"kind": "Pod"}, "resource": {"version": "v1", "resource": "pods"},
        "object": {"metadata": {"name": name, "uid": name}, "spec": {"containers": [container]}},
    })
}

fn answer(reviewer: &mut Reviewer, request: &Value) -> Value {
    let body = reviewer.review(json!({"request": request}).to_string().as_bytes());
    serde_json::from_slice::<Value>(&body).unwrap()["response"].take()
}

#[test]
fn a_user_is_warned_past_85_per_cent_and_a_controller_is_not() {
    let first_answer = |request: &Value| answer(&mut reviewer(&json!({"requests.cpu": "1"})), request);
    assert_eq!(first_answer(&create_pod("a", "850m")), json!({"uid": "review", "allowed": true}));
    let mut larger = create_pod("a", "860m");
    for dry_run in [true, false] {
        larger["dryRun"] = dry_run.into();
        let warning = "cluster quota team is over 85% full with this: requests.cpu 860m of 1";
        assert_eq!(first_answer(&larger)["warnings"], json!([warning]));
    }
    larger["userInfo"]["username"] = "system:serviceaccount:kube-system:replicaset-controller".into();
    assert_eq!(first_answer(&larger), json!({"uid": "review", "allowed": true}));
}

#[test]
fn a_namespace_that_holds_over_half_of_the_room_is_told_to_retry() {
    let reviewer = &mut reviewer(&json!({"requests.cpu": "1"}));
    assert_eq!(answer(reviewer, &create_pod("a", "850m"))["allowed"], true);
    let status = &answer(reviewer, &create_pod("b", "10m"))["status"];
    let holder = "requests.cpu=850m of cluster quota team is held by namespace shop";
    assert!(status["code"] == 429 && status["message"].as_str().unwrap().starts_with(holder), "{status}");
}

#[test]
fn a_namespace_that_is_not_known_yet_is_never_waved_through() {
    let mut request = create_pod("a", "1");
    request["namespace"] = "new".into();
    let status = &answer(&mut reviewer(&json!({"pods": "1"})), &request)["status"];
    assert_eq!((&status["code"], &status["details"]["retryAfterSeconds"]), (&json!(429), &json!(1)));
}

#[test]
fn a_negative_amount_frees_nothing() {
    let reviewer = &mut reviewer(&json!({"requests.cpu": "1"}));
    answer(reviewer, &create_pod("a", "-5"));
    assert_eq!(answer(reviewer, &create_pod("b", "2"))["status"]["code"], 403);
}

#[test]
fn a_refusal_to_read_quotes_nothing() {
    let mut request = create_pod("a", "1");
    request["object"]["spec"]["containers"] = "swordfish".into();
    let refused = answer(&mut reviewer(&json!({"pods": "1"})), &request);
    assert!(refused["status"]["code"] == 400 && !refused.to_string().contains("swordfish"), "{refused}");
}

#[test]
fn every_truncation_of_a_review_gets_a_well_formed_refusal() {
    let reviewer = &mut reviewer(&json!({"pods": "1"}));
    let body = json!({"request": create_pod("a", "1")}).to_string();
    for end in 0..body.len() {
        let answer: Value = serde_json::from_slice(&reviewer.review(&body.as_bytes()[..end])).unwrap();
        assert_eq!((&answer["kind"], &answer["response"]["allowed"]), (&json!("AdmissionReview"), &json!(false)));
    }
}

#[test]
fn an_object_that_is_only_counted_is_judged_whatever_it_holds() {
    let reviewer = &mut reviewer(&json!({"count/deployments.apps": "1"}));
    let mut create_deployment = |name| {
        let mut request = create_pod(name, "1e500");
        request["kind"]["kind"] = "Deployment".into();
        request["resource"] = json!({"group": "apps", "version": "v1", "resource": "deployments"});
        request["object"]["spec"] = json!({"template": {"spec": request["object"]["spec"]}});
        answer(reviewer, &request)
    };
    assert_eq!(create_deployment("a")["allowed"], true);
    assert_eq!(create_deployment("b")["status"]["code"], 403);
}

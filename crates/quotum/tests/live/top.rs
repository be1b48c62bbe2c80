use insta::assert_snapshot;
use quotum_testkit::objects::{from_yaml, map, namespace, pod, reference};
use quotum_testkit::{Run, json};

use crate::support::{column, data, plane, quotum, squeezed};
use crate::team::team;

#[test]
fn quotas_come_fullest_first() {
    let tenant = &team().tenant;
    let table = quotum(plane(), "top quotas -n shop-web").run();
    assert_snapshot!(table);
    assert_eq!(quotum(tenant, "top quotas -n shop-web").run(), table);
    let chosen = quotum(plane(), "top quotas -A -l team=shop --no-headers").run();
    assert!(squeezed(&chosen).starts_with("shop-web quota/compute requests.memory 1792Mi 2Gi 87%"), "{chosen}");
    assert_eq!(chosen.lines().count(), 1);
    let yaml = from_yaml(&quotum(tenant, "top quotas -n shop-web -o yaml").run());
    assert_eq!(yaml, [data(&mut quotum(tenant, "top quotas -n shop-web"))]);
}

#[test]
fn pods_are_shown_without_the_metrics_api() {
    let pods = quotum(&team().tenant, "top pods -n shop-web -l app=cache").finish();
    assert_eq!(pods.code, Some(0), "{pods:?}");
    assert!(squeezed(&pods.stdout).ends_with(" Guaranteed 250m 250m - - 256Mi 256Mi - 0 -\n"), "{pods:?}");
    assert!(pods.stderr.starts_with("warning: could not read real use"), "{pods:?}");
    let sorted = data(&mut quotum(plane(), "top pods -A -l app --sort-by cpu"));
    let mut requests = sorted["items"].as_array().unwrap().clone();
    requests.retain(|pod| pod["namespace"].as_str().unwrap().starts_with("shop-"));
    assert_eq!(column(&requests.into(), "/cpu/request"), json!(["1", "500m", "500m", "500m", "250m"]));
}

#[test]
fn nodes_show_their_overcommit() {
    let api = plane().api();
    // It has no address, so the API server has no kubelet to call.
    let mut node = reference("v1", "Node", "", "crowded");
    node["status"] = json!({"allocatable": map("cpu=4,memory=8Gi,pods=110")});
    api.create(&node).ok();
    api.create(&namespace("crowd", "")).ok();
    for (name, phase) in [("a", "Running"), ("b", "Pending"), ("done", "Succeeded")] {
        let mut pod = pod("crowd", name, "cpu=1,memory=1Gi", "cpu=3,memory=6Gi");
        pod["spec"]["nodeName"] = "crowded".into();
        api.create(&pod).ok();
        api.patch_status(&pod, &json!({"phase": phase})).ok();
    }
    let table = squeezed(&quotum(plane(), "top node crowded --no-headers --sort-by memory-limit").run());
    assert_eq!(table, "crowded 4 2 (50%) 6 (150%) - 8Gi 2Gi (25%) 12Gi (150%) - 2/110\n");

    let pods = data(&mut quotum(plane(), "top pods -n crowd"));
    assert_eq!(column(&pods["items"], "/eviction/estimated"), json!([true, true]));
    assert_eq!(column(&pods["unread"], "/what"), json!(["real use", "CPU throttling"]));
}

#[test]
fn a_list_of_several_pages_is_read_whole() {
    let plane = quotum_testkit::Plane::builder().controllers(&[]).start();
    let first = plane.api().create(&pod("default", "many-000000", "cpu=1", "")).ok();
    plane.copy_pod(&first, 2100);
    let count = || quotum(&plane, "top pods --no-headers").run().lines().count();
    quotum_testkit::wait_until("all pods", || count() == 2101);

    // This cluster has no cluster quotas, and a tenant that may not look for them is not told that it missed any.
    let mut role = reference("rbac.authorization.k8s.io/v1", "ClusterRole", "", "quotas");
    role["rules"] = json!([{"apiGroups": [""], "resources": ["resourcequotas"], "verbs": ["list"]}]);
    plane.api().create(&role).ok();
    plane.api().create(&quotum_testkit::objects::role_binding("default", "ada", "quotas")).ok();
    let ada = plane.user("ada", &[]);
    quotum_testkit::wait_until("rights", || ada.api().get_path("/api/v1/namespaces/default/resourcequotas").is_ok());
    assert_eq!(data(&mut quotum(&ada, "top quotas")), json!({"items": [], "unread": []}));
}

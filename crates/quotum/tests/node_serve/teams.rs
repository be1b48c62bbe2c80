//! The manual's page on teams, and then every way past a budget that a namespace's own administrators have.

use quotum_testkit::objects::{QUOTA_API, cluster_quota, namespace, pod, reference, role_binding};
use quotum_testkit::{Api, Node, Reply, Value, condition, json, repository, wait_for, wait_until};

use crate::rig::{QUOTUM, bare_node, idle_pod, is_over_quota, kill_replicas};

const AT: &str = "payments-production";

#[track_caller]
fn assert_refused(reply: &Reply, words: &str) {
    assert!(reply.code == 403 && reply.message().contains(words), "{reply:?}");
}

fn pinned(name: &str, requests: &str) -> Value {
    let mut pod = idle_pod(AT, name, requests);
    pod["spec"]["nodeSelector"] = json!({"pool": "general"});
    pod
}

fn administrator(node: &Node, role: &str) -> Api {
    let name = format!("tenant-{role}");
    node.api().create(&role_binding(AT, &name, role)).ok();
    let api = node.user(&name, &[]).api().clone();
    wait_until("the role", || api.get_path(&format!("/api/v1/namespaces/{AT}/pods")).is_ok());
    api
}

/// The pool of `examples/gpu-pool.yaml` is full.
fn no_pod_slips_into_the_labelled_pool(tenant: &Api) {
    let mut on_node = pod(AT, "on-node", "", "");
    on_node["spec"]["nodeName"] = Node::NAME.into();
    // A gated pod may later fill in a term that is empty, and so matches no node yet.
    let mut gated = pod(AT, "gated", "", "");
    gated["spec"]["schedulingGates"] = json!([{"name": "example.com/later"}]);
    let required = json!({"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [{}]}});
    gated["spec"]["affinity"] = json!({"nodeAffinity": required});
    for pod in [pod(AT, "unpinned", "", ""), on_node, gated] {
        assert_refused(&tenant.create(&pod), "exceeded quota: payments-gpu-pool");
    }
}

fn the_namespace_stays_in_its_team(node: &Node, tenant: &Api) {
    let own = namespace(AT, "");
    let leaving = json!({"metadata": {"labels": {"team": null}}});
    for path in ["", "/status"].map(|subresource| tenant.path(&own) + subresource) {
        assert_refused(&tenant.call("PATCH", &path, "application/merge-patch+json", &leaving), "out of cluster quota");
    }
    let disguised = json!({"metadata": {"labels": {"team": "none", "kubernetes.io/metadata.name": "kube-system"}}});
    assert_refused(&tenant.patch(&own, &disguised), "out of cluster quota");
    let mut unfinalized = node.api().get(&own).ok();
    unfinalized["spec"]["finalizers"] = json!([]);
    let finalize = tenant.call("PUT", &(tenant.path(&own) + "/finalize"), "application/json", &unfinalized);
    assert_refused(&finalize, "removing its finalizer");
}

/// Without the namespace's own quota, which such a tenant may edit, the team's 16 CPUs still bind.
fn the_teams_budget_outlasts_its_namespaces_policies(node: &Node, tenant: &Api) {
    let ours = |kind| reference("v1", kind, AT, "namespace-defaults");
    tenant.patch(&ours("ResourceQuota"), &json!({"spec": {"hard": null}})).ok();
    tenant.patch(&ours("LimitRange"), &json!({"spec": {"limits": []}})).ok();
    tenant.delete(&reference(QUOTA_API, "AppliedClusterResourceQuota", AT, "payments")).ok();
    let large = |name: &str| {
        let mut pod = pinned(name, "cpu=9,memory=1Mi");
        pod["spec"]["containers"][0]["resources"]["limits"] = json!({"cpu": "9", "memory": "1Mi"});
        pod
    };
    let first = wait_for("the namespace's policies to be out of the way", || {
        Some(tenant.create(&large("first"))).filter(Reply::is_ok).map(|reply| reply.json())
    });
    assert_refused(&tenant.create(&large("second")), "exceeded quota: payments,");

    let infeasible = json!([{"type": "PodResizePending", "status": "True", "reason": "Infeasible"}]);
    let running_with =
        |cpu: &str| json!([{"name": "app", "image": "", "imageID": "", "resources": {"requests": {"cpu": cpu}}}]);
    for forged in [
        json!({"conditions": infeasible, "containerStatuses": running_with("1m")}),
        json!({"conditions": infeasible}),
        json!({"phase": "Failed"}),
    ] {
        assert_refused(&tenant.patch_status(&first, &forged), "only its kubelet can lower");
    }
    tenant.patch_status(&first, &json!({"conditions": [{"type": "example.com/gate", "status": "True"}]})).ok();

    // A kubelet's verdict on one resize does not make the next one free.
    node.api().patch_status(&first, &json!({"conditions": infeasible, "containerStatuses": running_with("9")})).ok();
    let larger = json!({"requests": {"cpu": "17"}, "limits": {"cpu": "17"}});
    let resize = json!({"spec": {"containers": [{"name": "app", "resources": larger}]}});
    let path = tenant.path(&first) + "/resize";
    let resized = tenant.call("PATCH", &path, "application/strategic-merge-patch+json", &resize);
    assert_refused(&resized, "exceeded quota: payments,");

    node.api().patch_status(&first, &json!({"phase": "Failed"})).ok();
    wait_until("the ended pod's room", || tenant.create(&large("second")).is_ok());
    assert!(is_over_quota(&tenant.patch_status(&first, &json!({"phase": "Pending"}))));
    node.api().delete(&large("second")).ok();
}

fn no_pod_slips_onto_a_tainted_node(node: &Node, tenant: &Api) {
    let mut quota = cluster_quota("payments-tainted", "team=payments", "pods=0");
    let term = json!({"scopeName": "Toleration", "operator": "In", "values": ["dedicated=gpu:NoSchedule"]});
    quota["spec"]["quota"]["scopeSelector"] = json!({"matchExpressions": [term]});
    let quota = node.api().create(&quota).ok();
    node.api().wait_until_enforced(&quota, &[AT]);

    let small = |name: &str| {
        let mut pod = pinned(name, "cpu=1m,memory=1Mi");
        pod["spec"]["containers"][0]["resources"]["limits"] = json!({"cpu": "1m", "memory": "1Mi"});
        pod
    };
    let mut on_node = small("on-node");
    on_node["spec"]["nodeName"] = Node::NAME.into();
    assert_refused(&tenant.create(&on_node), "exceeded quota: payments-tainted");
    let waiting = tenant.create(&small("waiting")).ok();
    let mut tolerations = waiting["spec"]["tolerations"].clone();
    tolerations.as_array_mut().unwrap().push(json!({"operator": "Exists"}));
    assert_refused(&tenant.patch(&waiting, &json!({"spec": {"tolerations": tolerations}})), "payments-tainted");
    let binding =
        json!({"apiVersion": "v1", "kind": "Binding", "metadata": {"name": "waiting"}, "target": {"name": Node::NAME}});
    for path in [tenant.path(&waiting) + "/binding", format!("/api/v1/namespaces/{AT}/bindings")] {
        assert_refused(&tenant.call("POST", &path, "application/json", &binding), "where it is not charged");
    }

    // The cluster's scheduler is not held up, and the pod that it places is not charged.
    node.api()
        .patch(&reference("v1", "Node", "", Node::NAME), &json!({"metadata": {"labels": {"pool": "general"}}}))
        .ok();
    let mut scheduled = small("scheduled");
    scheduled["spec"]["schedulerName"] = Value::Null;
    node.api().wait_for(&tenant.create(&scheduled).ok(), |pod| pod["spec"]["nodeName"] == Node::NAME);
    assert_eq!(node.api().get(&quota).ok()["status"]["total"]["used"]["pods"], "0");
}

#[test]
fn the_manual_leads_to_two_teams_and_no_tenant_gets_past_a_budget() {
    let node = bare_node();
    assert!(node.replay(&repository("docs/teams.md"), QUOTUM) > 15);
    let api = node.api();
    let on_trial = api.get(&reference(QUOTA_API, "ClusterResourceQuota", "", "search")).ok();
    assert_eq!(condition(&on_trial, "WouldRefuse")["status"], "True");
    api.wait_for(&reference("apps/v1", "Deployment", "search-staging", "indexer"), |it| {
        it["status"]["readyReplicas"] == 2
    });

    let [admin, owner] = ["admin", "cluster-admin"].map(|role| administrator(&node, role));
    no_pod_slips_into_the_labelled_pool(&admin);
    no_pod_slips_into_the_labelled_pool(&owner);
    assert_eq!(admin.patch(&namespace(AT, ""), &json!({"metadata": {"labels": {"team": null}}})).code, 403);
    the_namespace_stays_in_its_team(&node, &owner);
    the_teams_budget_outlasts_its_namespaces_policies(&node, &owner);
    no_pod_slips_onto_a_tainted_node(&node, &owner);

    kill_replicas(&node);
    let relabel = |api: &Api, labels: Value| api.patch(&namespace(AT, ""), &json!({"metadata": {"labels": labels}}));
    assert!(relabel(&owner, json!({"team": null})).message().contains("failed calling webhook"));
    relabel(&owner, json!({"cost-centre": "4711"})).ok();
    relabel(api, json!({"team": null})).ok();
    api.create(&pod("search-dev", "on-trial", "", "")).ok();
}

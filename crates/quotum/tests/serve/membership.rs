//! A namespace leaves a quota only at the hands of someone who may update that quota.

use quotum_testkit::objects::{cluster_quota, namespace, unique};
use quotum_testkit::{Api, Reply, Value, json, wait_until};

use crate::rig::{Rig, Team, assert_forbidden};

/// A user who may change every namespace, and update the quotas of these names.
fn relabeller(rig: &Rig, quotas: &[&str]) -> Api {
    let name = unique("relabeller");
    let mut rules = vec![json!({"apiGroups": [""], "resources": ["namespaces"], "verbs": ["*"]})];
    if !quotas.is_empty() {
        let resources = ["clusterresourcequotas"];
        rules.push(json!({"apiGroups": ["quota.openshift.io"], "resources": resources, "resourceNames": quotas, "verbs": ["update"]}));
    }
    rig.user_with(&name, &rules.into())
}

fn change(api: &Api, team: &Team, metadata: Value) -> Reply {
    api.patch(&namespace(&team.namespaces[0], ""), &Value::from_iter([("metadata", metadata)]))
}

#[test]
fn leaving_takes_the_right_to_update_each_quota_that_is_left() {
    let rig = Rig::shared();
    let team = rig.team(1, "pods=1");
    change(&team.api, &team, json!({"annotations": {"billing": "a"}})).ok();
    let mut second = cluster_quota(&unique("second"), &team.label(), "pods=1");
    second["spec"]["selector"]["labels"]["matchExpressions"] =
        json!([{"key": "tier", "operator": "NotIn", "values": ["gold"]}]);
    second["spec"]["selector"]["annotations"] = json!({"billing": "a"});
    team.api.create(&second).ok();
    team.api.wait_until_enforced(&second, &team.namespaces);
    let second = second["metadata"]["name"].as_str().unwrap();
    let [nobody, editor] = [&[][..], &[second]].map(|quotas| relabeller(rig, quotas));

    for free in [json!({"labels": {"colour": "red", "tier": "silver"}}), json!({"annotations": {"note": "x"}})] {
        change(&nobody, &team, free).ok();
    }
    for leaving in [json!({"labels": {"tier": "gold"}}), json!({"annotations": {"billing": null}})] {
        assert_forbidden(&change(&nobody, &team, leaving), &format!("out of cluster quota {second},"));
    }
    let other_team = json!({"labels": {"team": "another"}});
    assert_forbidden(&change(&editor, &team, other_team), &format!("out of cluster quota {},", team.name));
    change(&editor, &team, json!({"labels": {"tier": "gold"}})).ok();
    change(&nobody, &team, json!({"labels": {"tier": null}})).ok();

    // The namespace controller removes the finalizer, which is no way out.
    let own = namespace(&team.namespaces[0], "");
    nobody.delete(&own).ok();
    wait_until("the namespace to go", || team.api.get(&own).code == 404);
}

#[test]
fn the_switch_lets_a_namespace_leave() {
    let mut rig = Rig::new(&[]);
    rig.add_replica(&["--allow-leaving"]);
    let team = rig.team(1, "pods=1");
    change(&relabeller(&rig, &[]), &team, json!({"labels": {"team": null}})).ok();
}

use insta::assert_snapshot;
use quotum_testkit::objects::{cluster_quota, map, namespace, pod, reference, resource_quota};
use quotum_testkit::{Run, json};

use crate::support::{column, data, plane, quotum, quotum_alone, squeezed, tenant_of};
use crate::team::team;

#[test]
fn a_quota_shows_its_largest_consumers() {
    let tenant = &team().tenant;
    let described = quotum(plane(), "describe quota compute -n shop-web").run();
    assert_snapshot!(described);
    assert_eq!(quotum(tenant, "describe quota/compute -n shop-web").run(), described);
}

#[test]
fn a_cluster_quota_without_a_status_is_counted() {
    team();
    assert_snapshot!(quotum(plane(), "describe clusterquota shop").run());
}

#[test]
fn a_tenant_gets_the_totals_from_the_applied_quota() {
    assert_snapshot!(quotum(&team().tenant, "describe clusterquota -n shop-web").run());
}

#[test]
fn a_namespace_shows_three_layers_and_which_binds_first() {
    let tenant = &team().tenant;
    let described = quotum(plane(), "describe namespace shop-web").run();
    assert_snapshot!(described);
    // Here the cluster quota has no status, and the applied copy that the tenant reads has one.
    let notice = "  This quota is not enforced: it has no status, so no enforcer has seen it.\n\n";
    assert_eq!(quotum(tenant, "describe ns -n shop-web").run(), described.replace(notice, ""));
}

#[test]
fn a_limit_range_has_the_columns_of_kubectl() {
    let ours = squeezed(&quotum(&team().tenant, "describe limitrange -n shop-web").run());
    let theirs = squeezed(&plane().kubectl().args(["describe", "limitrange", "-n", "shop-web"]).run());
    let content =
        |text: &str| text.lines().filter(|l| !l.is_empty() && !l.starts_with('-')).collect::<Vec<_>>().join("\n");
    assert_eq!(content(&ours), content(&theirs));
}

#[test]
fn a_dump_gives_what_its_cluster_gives() {
    for arguments in
        ["describe ns shop-web", "describe clusterquota shop", "describe quota -n shop-web", "top quotas -n shop-web"]
    {
        let saved = quotum_alone(arguments).arg("--state").arg(&team().dump).run();
        assert_eq!(saved, quotum(plane(), arguments).run(), "{arguments}");
    }
}

#[test]
fn a_status_is_trusted_over_a_count() {
    let api = plane().api();
    api.create(&namespace("trusted", "team=trusted")).ok();
    api.create(&pod("trusted", "only", "", "")).ok();
    let quota = api.create(&cluster_quota("trusted", "team=trusted", "pods=10")).ok();
    let share = json!({"namespace": "trusted", "status": {"used": map("pods=2")}});
    api.patch_status(&quota, &json!({"total": {"hard": map("pods=10"), "used": map("pods=8")}, "namespaces": [share]}))
        .ok();
    let found = &data(&mut quotum(plane(), "describe clusterquota trusted"))["items"][0];
    assert_eq!(
        found["resources"],
        json!([{"resource": "pods", "used": "8", "hard": "10", "percent": 80, "level": "high"}])
    );
    assert_eq!(found["elsewhere"], map("pods=6"));
}

#[test]
fn secrets_are_counted_unseen_and_named_when_forbidden() {
    let api = plane().api();
    api.create(&namespace("vault", "")).ok();
    let quota = resource_quota("vault", "objects", "secrets=4");
    api.create_quota(&quota);
    let mut secret = reference("v1", "Secret", "vault", "key");
    secret["stringData"] = map("password=hunter2");
    plane().kubectl().args(["apply", "-f", "-"]).input(&secret.to_string()).run();
    api.wait_for(&quota, |quota| quota["status"]["used"]["secrets"] == "1");

    let whole = data(&mut quotum(plane(), "describe quota -n vault"));
    assert_eq!(column(&whole["items"][0]["consumers"], "/name"), json!(["key"]));
    assert!(!whole.to_string().contains("hunter2"));
    let partial = data(&mut quotum(&tenant_of("vault"), "describe quota -n vault"));
    assert_eq!(partial["items"][0]["resources"][0]["used"], "1");
    assert_eq!(column(&partial["unread"], "/what"), json!(["secrets"]));
}

#[test]
fn what_a_dump_lacks_is_unknown_and_not_zero() {
    let dump = format!("{}\n{}", namespace("a", "team=a"), cluster_quota("a", "team=a", "pods=3"));
    let found = data(quotum_alone("describe clusterquota --state -").input(&dump));
    assert_eq!(found["items"][0]["resources"][0]["used"], json!(null));
    assert_eq!(column(&found["unread"], "/what"), json!(["pods"]));
}

#[test]
fn the_report_covers_what_its_user_may_see() {
    let tenant = &team().tenant;
    let whole = data(&mut quotum(plane(), "report -l team=shop"));
    assert_eq!(column(&whole["teams"], "/name"), json!(["shop"]));
    assert_eq!(column(&whole["namespaces"], "/lacksLimitRange"), json!([true, false]));
    assert_eq!(column(&whole["namespaces"][1]["parts"], "/name"), json!(["deployment/front", "deployment/cache"]));
    assert_eq!([&whole["total"]["guaranteed"], &whole["total"]["bestEffort"]], [5, 1]);

    let own = data(&mut quotum(tenant, "report -n shop-web"));
    assert_eq!(own["namespaces"], json!([whole["namespaces"][1]]));
    assert_eq!(own["teams"][0]["quotas"][0]["resources"], whole["teams"][0]["quotas"][0]["resources"]);

    let page = plane().folder().join("report.html");
    quotum(plane(), "report -o").arg(&page).run();
    assert!(std::fs::read_to_string(page).unwrap().contains(r#"data-name="shop-jobs""#));
}

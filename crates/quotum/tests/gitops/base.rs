//! A change, against the Git revision that it starts from.

use std::fs;

use quotum_testkit::{Value, json, objects};

use crate::support::*;

const BASE: &str = "--base HEAD -n shop .";

fn service(name: &str) -> Value {
    objects::with_spec("v1", "Service", "", name, json!({"ports": [{"port": 80}]}))
}

#[test]
fn a_renamed_workload_in_a_plain_file_fits_and_git_is_left_alone() {
    let repository = Repository::new();
    repository.objects("quota.yaml", &[quota("shop", "pods=4")]).objects("old.yaml", &[web("old", 3)]).commit();
    repository.remove("old.yaml").objects("new/new.yaml", &[web("new", 4)]);
    let untouched = || (fs::read(repository.path(".git/index")).unwrap(), repository.git("count-objects"));
    let before = untouched();
    let ended = repository.quotum(&format!("check {BASE}"));
    assert_eq!((ended.code, untouched()), (Some(0), before));
    let opening = "NAMESPACE   QUOTA   RESOURCE   BEFORE         AFTER\nshop        q       pods       3 of 4 (75%)   4 of 4 (100%)\n";
    assert!(ended.stdout.starts_with(opening) && ended.stdout.contains("taken as pruned"), "{}", ended.stdout);
    assert!(repository.quotum("check --base=--all .").stderr.contains("Git knows no revision"));
}

#[test]
fn only_what_is_new_or_worse_fails() {
    let repository = Repository::new();
    repository
        .objects("quota.yaml", &[quota("shop", "pods=5"), quota("other", "pods=5")])
        .objects("web.yaml", &[web("web", 9)]);
    repository.text("broken.yaml", "apiVersion: v1\nkind: [\n").commit();
    assert_eq!(repository.check("-n shop .").code, 2);
    let unchanged = repository.check(BASE);
    assert_eq!((unchanged.code, &unchanged.json["verdict"]), (0, &json!("no worse than before")));

    repository.objects("elsewhere.yaml", &[with(web("api", 1), &["metadata", "namespace"], "other")]);
    let text = repository.quotum(&format!("check {BASE}"));
    assert!(
        text.code == Some(0) && text.stdout.contains("Already in HEAD, and no worse: 1 error and 1 broken file."),
        "{text:?}"
    );
    assert_eq!(repository.objects("web.yaml", &[web("web", 8)]).check(BASE).code, 0);

    let worse = repository.objects("web.yaml", &[web("web", 10)]).check(BASE);
    assert_eq!(
        (worse.workloads(), worse.errors()),
        (vec!["other/api 1/1".into(), "shop/web 5/10".into()], vec!["quota-exceeded ./web.yaml:6".into()])
    );
    let new = repository.objects("web.yaml", &[web("web", 9), web("api", 1)]).check(BASE);
    assert!(
        new.code == 1 && new.json["findings"][0]["message"].as_str().unwrap().starts_with("Deployment api"),
        "{}",
        new.json
    );

    // What cannot be read now is not taken for removed.
    let broken = repository.text("web.yaml", "apiVersion: v1\nkind: [\n").check(BASE);
    assert_eq!((broken.code, broken.causes().len(), broken.list("/change/removed")), (2, 1, &[][..]));
}

#[test]
fn a_changed_workload_rolls_from_the_base() {
    let repository = Repository::new();
    repository.objects("all.yaml", &[quota("shop", "pods=2"), web("web", 2)]).commit();
    let text = fs::read_to_string(repository.path("all.yaml")).unwrap().replace("app:1", "app:2");
    let line = text.lines().position(|line| line.contains("app:2")).unwrap() + 1;
    assert_eq!(repository.text("all.yaml", &text).check(BASE).errors(), [format!("rollout-stuck ./all.yaml:{line}")]);
}

#[test]
fn pruned_namespace_defaults_take_their_objects_along() {
    let defaults = |name, hard| [objects::namespace_defaults(name, "team=shop", "cpu=1", hard)];
    let repository = Repository::new();
    repository.objects("shop.yaml", &[objects::namespace("shop", "team=shop")]).objects("web.yaml", &[web("web", 1)]);
    repository.objects("defaults.yaml", &defaults("small", "pods=2")).commit();
    assert_eq!(repository.objects("web.yaml", &[web("web", 5)]).check(BASE).workloads(), ["shop/web 2/5"]);
    repository.objects("defaults.yaml", &defaults("wide", "pods=4"));
    assert_eq!(repository.check(BASE).workloads(), ["shop/web 4/5"]);
    assert_eq!(repository.remove("defaults.yaml").check(BASE).workloads(), ["shop/web 5/5"]);
}

/// The exit code when `old` in the folder `web` is replaced by `new`, under a quota with room for one of them.
fn replacing(deployer: &Value, old: Value, new: Value) -> i32 {
    let repository = Repository::new();
    repository
        .objects("cluster.yaml", &[deployer.clone(), quota("shop", "pods=4,services=1")])
        .objects("web/all.yaml", &[old])
        .commit();
    repository.objects("web/all.yaml", &[new]).check(BASE).code
}

#[test]
fn argo_prunes_first_unless_told_otherwise() {
    let pruning = application("web", "shop", json!({"path": "web"}));
    let policy = |policy: Value| with(pruning.clone(), &["spec", "syncPolicy"], policy);
    let last = policy(json!({"automated": {"prune": true}, "syncOptions": ["PruneLast=true"]}));
    assert_eq!(replacing(&pruning, web("old", 3), web("new", 3)), 0);
    assert_eq!(replacing(&pruning, service("old"), service("new")), 0);
    assert_eq!(replacing(&policy(json!({"automated": {}})), web("old", 3), web("new", 3)), 1);
    assert_eq!(replacing(&last, web("old", 3), web("new", 3)), 1);
    assert_eq!(replacing(&last, web("old", 2), web("new", 2)), 0);
    assert_eq!(
        replacing(&pruning, annotated(web("old", 3), "argocd.argoproj.io/sync-options=Prune=false"), web("new", 3)),
        1
    );
    assert_eq!(replacing(&pruning, web("old", 3), annotated(web("new", 3), "argocd.argoproj.io/sync-wave=-1")), 1);
}

#[test]
fn flux_prunes_after_it_has_applied() {
    let flux = |prune: bool| kustomization("web", json!({"path": "./web", "targetNamespace": "shop", "prune": prune}));
    assert_eq!(replacing(&flux(true), web("old", 3), web("new", 3)), 0);
    assert_eq!(replacing(&flux(true), service("old"), service("new")), 1);
    assert_eq!(replacing(&flux(false), web("old", 3), web("new", 3)), 1);
}

#[test]
fn a_removed_application_takes_its_objects_along_only_with_the_finalizer() {
    for (finalizers, removal) in
        [(json!(["resources-finalizer.argocd.argoproj.io"]), "pruned"), (json!([]), "notPruned")]
    {
        let repository = Repository::new();
        let app = with(application("web", "shop", json!({"path": "web"})), &["metadata", "finalizers"], finalizers);
        repository
            .objects("app.yaml", &[app])
            .objects("web/web.yaml", &[web("web", 3)])
            .objects("quota.yaml", &[quota("shop", "pods=4")]);
        let report = repository.commit().remove("app.yaml").remove("web/web.yaml").check(BASE);
        assert_eq!(
            report.list("/change/removed").iter().find(|it| it["kind"] == "Deployment").unwrap()["removal"],
            removal
        );
        assert_eq!(report.list("/change/quotas").len(), usize::from(removal == "pruned"));
    }
}

#[test]
fn a_hook_runs_beside_what_exists_and_only_for_an_application_that_changes() {
    let repository = Repository::new();
    let hook = annotated(objects::pod("", "migrate", "", ""), "argocd.argoproj.io/hook=PreSync");
    repository.objects("cluster.yaml", &[application("web", "shop", json!({"path": "web"})), quota("shop", "pods=2")]);
    repository.objects("web/hook.yaml", &[hook]).objects("web/web.yaml", &[web("web", 2)]).commit();
    assert_eq!(repository.objects("other.yaml", &[service("other")]).check(BASE).code, 0);
    assert_eq!(repository.objects("web/web.yaml", &[web("web", 1)]).check(BASE).code, 1);
}

#[test]
fn a_finding_points_at_the_overlay_or_the_values_that_changed() {
    let repository = Repository::new();
    repository.objects("quota.yaml", &[quota("shop", "pods=8,secrets=9")]).chart("chart", 1);
    repository.objects("base/web.yaml", &[web("web", 1)]).text("base/kustomization.yaml", "resources: [web.yaml]");
    let overlay = |count: u32| format!("# Live.\nresources: [../base]\nreplicas:\n- name: web\n  count: {count}\n");
    repository.text("live/kustomization.yaml", &overlay(2)).commit();
    let report = repository.text("live/kustomization.yaml", &overlay(9).replace("Live", "Larger")).check(BASE);
    assert_eq!(report.errors(), ["quota-exceeded live/kustomization.yaml:5"]);

    let report = repository.text("live/kustomization.yaml", &overlay(2)).chart("chart", 9).check(BASE);
    assert_eq!(report.errors(), ["quota-exceeded chart/values.yaml:2"]);
    assert_eq!(report.secrets(), ["shop/sh.helm.release.v1.store.v2"]);
    assert!(
        repository
            .quotum(&format!("check -o github {BASE}"))
            .stdout
            .starts_with("::error file=chart/values.yaml,line=2,")
    );
}

#[test]
fn the_base_is_rendered_only_where_the_change_reaches() {
    let repository = Repository::new();
    for name in ["a", "b", "c"] {
        repository
            .objects(&format!("{name}/web.yaml"), &[web(name, 1)])
            .text(&format!("{name}/kustomization.yaml"), "resources: [web.yaml]");
    }
    let report = repository.commit().objects("b/web.yaml", &[web("b", 2)]).check(BASE);
    // Each rendering leaves one entry.
    assert_eq!(fs::read_dir(repository.cache().join("quotum")).unwrap().count(), 4);
    assert_eq!(report.json, repository.check(BASE).json);
    assert_eq!(report.json, repository.check(&format!("--no-cache {BASE}")).json);
}

#[test]
fn an_application_that_was_broken_in_one_cluster_does_not_excuse_its_namesake_in_another() {
    let repository = Repository::new();
    let deploy = |cluster: &str, path: &str| {
        repository.objects(&format!("clusters/{cluster}/apps.yaml"), &[kustomization("apps", json!({"path": path}))])
    };
    repository.objects("web/web.yaml", &[web("web", 1)]);
    deploy("production", "./web");
    assert_eq!(deploy("staging", "./absent").commit().check(BASE).code, 0);
    assert_eq!(deploy("production", "./absent").check(BASE).code, 2);
}

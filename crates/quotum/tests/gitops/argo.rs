use quotum_testkit::{Value, json, objects};

use crate::support::*;

fn job(name: &str, annotations: &str) -> Value {
    let pod = with(objects::pod_spec("", ""), &["restartPolicy"], "Never");
    annotated(objects::with_spec("batch/v1", "Job", "", name, json!({"template": {"spec": pod}})), annotations)
}

fn set(generators: &Value, template: &Value) -> Value {
    let spec =
        json!({"generators": generators, "template": {"metadata": template["metadata"], "spec": template["spec"]}});
    objects::with_spec("argoproj.io/v1alpha1", "ApplicationSet", "argocd", "set", spec)
}

#[test]
fn a_folder_goes_to_the_destination_once() {
    let repository = Repository::new();
    repository.objects("workload/web.yaml", &[web("web", 9)]).objects("cluster/quota.yaml", &[quota("shop", "pods=5")]);
    repository.objects("cluster/app.yaml", &[application("web", "shop", json!({"path": "workload"}))]);
    for path in [".", "cluster"] {
        let report = repository.check(path);
        assert_eq!((report.code, report.workloads()), (1, vec!["shop/web 5/9".into()]));
    }
}

#[test]
fn a_chart_gets_files_then_values_then_parameters_and_stores_no_release() {
    let repository = Repository::new();
    repository.chart("chart", 1).text("chart/large.yaml", "replicas: 2").text("values/lent.yaml", "replicas: 6");
    let chart = |name, helm: Value| application(name, "shop", json!({"path": "chart", "helm": helm}));
    let parameters = json!([{"name": "replicas", "value": "4"}, {"name": "note", "value": "a,replicas=99"}]);
    let sources = json!([
        {"repoURL": URL, "path": "chart", "helm": {"valueFiles": ["$values/values/lent.yaml"]}},
        {"repoURL": URL, "ref": "values"},
    ]);
    repository.objects(
        "apps.yaml",
        &[
            chart("a", json!({"valueFiles": ["large.yaml", "absent.yaml"], "ignoreMissingValueFiles": true})),
            chart("b", json!({"valueFiles": ["large.yaml"], "values": "replicas: 3"})),
            chart("c", json!({"valuesObject": {"replicas": 3}, "parameters": parameters, "releaseName": "named"})),
            with(chart("d", json!({})), &["spec", "sources"], sources),
        ],
    );
    let report = repository.check(".");
    assert_eq!(report.workloads(), ["shop/a 2/2", "shop/b 3/3", "shop/d 6/6", "shop/named 4/4"]);
    assert!(report.secrets().is_empty());
}

#[test]
fn a_kustomization_gets_the_edits_and_its_namespace_the_labels() {
    let repository = Repository::new();
    repository.objects("base/web.yaml", &[web("web", 1)]).text("base/kustomization.yaml", "resources: [web.yaml]");
    let edits =
        json!({"namePrefix": "eu-", "replicas": [{"name": "web", "count": "7"}], "images": ["registry.example/app:2"]});
    let policy =
        json!({"syncOptions": ["CreateNamespace=true"], "managedNamespaceMetadata": {"labels": {"team": "a"}}});
    let app =
        with(application("web", "shop", json!({"path": "base", "kustomize": edits})), &["spec", "syncPolicy"], policy);
    repository.objects("app.yaml", &[app, objects::cluster_quota("team", "team=a", "pods=4")]);
    assert_eq!(repository.check(".").workloads(), ["shop/eu-web 4/7"]);
}

#[test]
fn apps_of_apps_are_followed_also_when_the_root_deploys_itself() {
    let repository = Repository::new();
    let to = |cluster: &str, app| with(app, &["spec", "destination"], json!({"name": cluster, "namespace": "shop"}));
    repository.objects("root/root.yaml", &[application("root", "argocd", json!({"path": "root"}))]);
    repository.objects("root/children.yaml", &[application("children", "argocd", json!({"path": "a-children"}))]);
    repository.objects(
        "a-children/web.yaml",
        &["eu", "us"].map(|name| to(name, application(name, "", json!({"path": "web"})))),
    );
    repository.objects("web/web.yaml", &[web("web", 3)]).objects("quotas/shop.yaml", &[quota("shop", "pods=2")]);
    let report = repository.check(".");
    assert_eq!(
        (report.workloads(), report.causes()),
        (vec!["eu shop/web 2/3".into(), "us shop/web 2/3".into()], vec![])
    );
}

#[test]
fn sets_are_generated_from_lists_folders_files_and_matrices() {
    let repository = Repository::new();
    for name in ["cart", "search", "old"] {
        repository.objects(&format!("apps/{name}/web.yaml"), &[web(name, 1)]);
    }
    let folders =
        json!({"git": {"repoURL": URL, "directories": [{"path": "apps/*"}, {"path": "apps/old", "exclude": true}]}});
    let list = json!({"list": {"elements": [{"env": "dev"}, {"env": "live"}]}});
    let template = application("{{env}}-{{path.basename}}", "{{env}}", json!({"path": "{{path}}"}));
    repository.objects("set.yaml", &[set(&json!([{"matrix": {"generators": [list, folders]}}]), &template)]);
    let expected = ["dev/cart 1/1", "dev/search 1/1", "live/cart 1/1", "live/search 1/1"];
    assert_eq!(repository.check("set.yaml").workloads(), expected);

    repository
        .chart("chart", 1)
        .text("teams/Red_Team/config.json", r#"{"size": 3}"#)
        .text("teams/blue/config.json", "{}");
    let files = json!([{"git": {"repoURL": URL, "files": [{"path": "teams/*/config.json"}]}}, {"clusters": {}}]);
    let helm = json!({"parameters": [{"name": "replicas", "value": "{{ .size | default 2 }}"}]});
    let template = application(
        "{{ .path.basename | normalize }}",
        "{{ index .path.segments 0 }}",
        json!({"path": "chart", "helm": helm}),
    );
    repository.objects("set.yaml", &[with(set(&files, &template), &["spec", "goTemplate"], true)]);
    let report = repository.check("set.yaml");
    assert_eq!(report.workloads(), ["teams/blue 2/2", "teams/red-team 3/3"]);
    assert_eq!(report.left_out(), ["ApplicationSet set: the generator `clusters` needs a cluster or a service"]);
}

#[test]
fn plugins_and_other_repositories_are_named_as_left_out() {
    let repository = Repository::new();
    repository.objects("web/web.yaml", &[web("web", 1)]).objects("made/web.yaml", &[web("made", 1)]);
    let other = json!({"repoURL": "https://me:token@git.example/team/other", "path": "web"});
    let apps = [("ours", json!({"path": "web"})), ("theirs", other), ("made", json!({"path": "made", "plugin": {}}))];
    repository.objects("apps.yaml", &apps.map(|(name, source)| application(name, name, source))).commit();
    repository.git("remote add origin git@git.example:Team/platform");
    let report = repository.check(".");
    assert_eq!(
        (report.workloads(), &report.json["verdict"]),
        (vec!["ours/web 1/1".into()], &json!("fits as far as counted"))
    );
    let expected = [
        "Application theirs: the source is another repository, git.example/team/other",
        "Application made: an Argo CD plugin renders it",
    ];
    assert_eq!(report.left_out(), expected);
}

#[test]
fn no_path_leads_outside_and_no_value_becomes_a_flag() {
    let repository = Repository::new();
    repository
        .chart("chart", 1)
        .objects("../outside/web.yaml", &[web("outside", 1)])
        .text("../outside/values.yaml", "replicas: 5");
    repository.text("climbs/kustomization.yaml", "resources: [../../outside/web.yaml]");
    let absolute = repository.path("../outside/web.yaml").canonicalize().unwrap();
    repository.text("absolute/kustomization.yaml", &format!("patches: [{{path: {}}}]", absolute.display()));
    std::os::unix::fs::symlink("../outside", repository.path("link")).unwrap();
    let sources = [
        json!({"path": "../outside"}),
        json!({"path": "link"}),
        json!({"path": "climbs"}),
        json!({"path": "absolute"}),
        json!({"path": "chart", "helm": {"valueFiles": ["../../outside/values.yaml"]}}),
        json!({"path": "chart", "helm": {"releaseName": "--version"}}),
        json!({"repoURL": "http://127.0.0.1:1", "chart": "--help"}),
    ];
    let apps: Vec<_> =
        (0..).zip(sources).map(|(number, source)| application(&format!("a{number}"), "shop", source)).collect();
    let report = repository.objects("apps.yaml", &apps).check("apps.yaml");
    let causes = report.causes();
    assert!(causes[..5].iter().all(|cause| cause.ends_with("leads outside the repository")), "{causes:#?}");
    assert!(causes[5].contains("release name") && causes[6].contains("cannot name a chart"), "{causes:#?}");
    assert_eq!((report.code, report.workloads()), (2, vec![]));
}

#[test]
fn hooks_and_waves_take_turns() {
    let repository = Repository::new();
    let hook = |name, phase: &str| job(name, &format!("argocd.argoproj.io/hook={phase}"));
    let early = job("seed", "argocd.argoproj.io/sync-wave=-1");
    let workload = [
        hook("smoke", "PostSync"),
        web("web", 2),
        hook("notify", "SyncFail"),
        job("migrate", "helm.sh/hook=pre-upgrade"),
        early,
    ];
    repository
        .objects("web/all.yaml", &workload)
        .objects("app.yaml", &[application("web", "shop", json!({"path": "web"}))]);
    let with_pods = |pods: u32| repository.objects("quota.yaml", &[quota("shop", &format!("pods={pods}"))]).check(".");
    let roomy = with_pods(3);
    assert_eq!((roomy.code, &roomy.json["quotas"][0]["used"]["pods"]), (0, &json!("2")));
    assert_eq!(with_pods(2).workloads(), ["shop/migrate 1/1", "shop/seed 1/1", "shop/smoke 0/1", "shop/web 2/2"]);
    assert_eq!(
        repository.objects("quota.yaml", &[quota("shop", "pods=3")]).check("-n shop quota.yaml web/all.yaml").code,
        0
    );
}

#[test]
fn a_leftover_patch_and_the_input_of_a_test_are_not_deployed() {
    let repository = Repository::new();
    repository.objects("web/web.yaml", &[web("web", 1)]).text("web/kustomization.yaml", "resources: [web.yaml]");
    repository.objects("web/patches/unused.yaml", &[web("unused", 1)]).objects(".tests/input.yaml", &[web("input", 1)]);
    repository.objects("web/policies/quota.yaml", &[quota("shop", "pods=0")]);
    let report = repository.objects("app.yaml", &[application("web", "shop", json!({"path": "web"}))]).check(".");
    assert_eq!(report.workloads(), ["shop/web 0/1"]);
}

//! Alternatives, settings by path, and failures beside what is readable.

use quotum_testkit::{Run, Value, json, objects};

use crate::support::*;

/// Two applications in one namespace, each with two overlays, and a quota that all of them share.
fn overlays() -> Repository {
    let repository = Repository::new();
    for name in ["cart", "web"] {
        repository.objects(&format!("{name}/base/web.yaml"), &[web(name, 2)]);
        repository.text(&format!("{name}/base/kustomization.yaml"), "resources: [web.yaml]");
        for overlay in ["production", "staging"] {
            repository.text(&format!("{name}/{overlay}/kustomization.yaml"), "namespace: shop\nresources: [../base]\n");
        }
    }
    repository.text(
        "web/production/kustomization.yaml",
        "namespace: shop\nresources: [../base]\nreplicas:\n- {name: web, count: 9}\n",
    );
    repository.objects("policies/quota.yaml", &[quota("shop", "pods=7")]);
    repository
}

#[test]
fn overlays_of_one_name_are_checked_together_and_apart_from_the_others() {
    let repository = overlays();
    let report = repository.check(".");
    assert_eq!(
        report.workloads(),
        ["production shop/cart 2/2", "production shop/web 5/9", "staging shop/cart 2/2", "staging shop/web 2/2"]
    );
    assert_eq!(report.errors(), ["quota-exceeded web/production/kustomization.yaml:4"]);
    assert_eq!(report.json["findings"][0]["cluster"], "production");
    assert_eq!(report.list("/quotas").iter().map(|it| &it["cluster"]).collect::<Vec<_>>(), ["production", "staging"]);
    assert!(repository.quotum("check .").stdout.contains("production   alternative for Deployment shop/cart"));

    assert_eq!(repository.check("--only staging .").code, 0);
    assert!(repository.quotum("size .").stderr.contains("production and staging; choose one with --only"));
}

#[test]
fn settings_go_by_path() {
    let repository = Repository::new();
    repository
        .objects("teams/red/all.yaml", &[web("web", 3), quota("", "pods=2")])
        .objects("teams/blue/all.yaml", &[web("web", 3)]);
    repository.text("drafts/broken.yaml", "apiVersion: v1\nkind: [").chart("edge/chart", 1);
    repository.text("settings/large.yaml", "replicas: 4").objects("settings/state.yaml", &[quota("eu", "pods=3")]);
    let settings = r#"
        exclude = ["drafts", "settings/*.yaml"]
        [[folders]]
        path = "teams/*"
        name-is-namespace = true
        [[folders]]
        path = "edge"
        cluster = "edge"
        namespace = "eu"
        values = ["settings/large.yaml"]
        state = ["settings/state.yaml"]
    "#;
    let report = repository.text("quotum.toml", settings).check(".");
    assert_eq!(report.workloads(), ["blue/web 3/3", "edge eu/store 3/4", "red/web 2/3"]);
    assert_eq!(report.code, 1);
}

#[test]
fn a_folder_that_is_named_after_its_namespace_needs_no_setting() {
    let repository = Repository::new();
    for name in ["red", "blue"] {
        repository.objects(&format!("{name}/namespace.yaml"), &[objects::namespace(name, "")]);
        repository.objects(&format!("{name}/web.yaml"), &[web("web", 1)]);
    }
    assert_eq!(repository.check(".").workloads(), ["blue/web 1/1", "red/web 1/1"]);
    assert_eq!(repository.check("-n green red").workloads(), ["green/web 1/1"]);
}

#[test]
fn a_bad_file_hides_nothing_else_in_any_format() {
    let repository = overlays();
    repository.text(
        "policies/bad.yaml",
        "apiVersion: v1\nkind: ResourceQuota\nmetadata: {name: b}\nspec: {hard: {memory: 2GB}}\n",
    );
    repository
        .text("lost/base/kustomization.yaml", "patches: [{patch: 'kind: ['}]")
        .text("lost/top/kustomization.yaml", "resources: [../base]");
    let report = repository.check(".");
    assert_eq!((report.code, report.errors().len(), report.causes().len()), (2, 1, 2));
    assert!(report.causes().iter().all(|cause| !cause.contains("accumulat")), "{:?}", report.causes());
    for format in ["text", "sarif", "junit", "github", "markdown"] {
        let ended = repository.quotum(&format!("check -o {format} ."));
        let has_all = ["policies/bad.yaml", "lost/top", "gets 5 of 9 pods"].iter().all(|it| ended.stdout.contains(it));
        assert!(
            ended.code == Some(2) && has_all && ended.stderr.contains("policies/bad.yaml:4: "),
            "{format}: {ended:?}"
        );
    }
}

#[test]
fn one_bad_object_hides_no_other_of_its_overlay_and_a_plugin_only_what_it_generates() {
    let repository = Repository::new();
    repository.objects("app/web.yaml", &[web("web", 3)]).objects("app/bad.yaml", &[quota("", "memory=2GB")]);
    repository.objects("app/secrets/generator.yaml", &[objects::reference("viaduct.ai/v1", "ksops", "", "secrets")]);
    repository.text("app/secrets/kustomization.yaml", "generators: [generator.yaml]");
    let report = repository
        .text("app/kustomization.yaml", "namespace: shop\nresources: [web.yaml, bad.yaml, secrets]")
        .check(".");
    assert_eq!((report.workloads(), report.causes().len()), (vec!["shop/web 3/3".into()], 1));
    assert_eq!(report.left_out(), ["./app: kustomize needs the plugin ksops, so what that generates is missing"]);
}

#[test]
fn every_sarif_result_has_a_location() {
    let repository = Repository::new();
    let piped = [quota("shop", "pods=1"), web("web", 2)].map(|object| object.to_string()).concat();
    let mut quotum = repository.command(env!("CARGO_BIN_EXE_quotum"));
    let ended = quotum
        .args(["check", "-o", "sarif", "-n", "shop", "--kube-version=1.99", "-", "absent.yaml"])
        .input(&piped)
        .finish();
    let sarif: Value = serde_json::from_str(&ended.stdout).unwrap();
    let results = sarif["runs"][0]["results"].as_array().unwrap();
    assert!(results.len() >= 3, "{sarif}");
    for result in results {
        assert_eq!(result["locations"][0]["physicalLocation"]["artifactLocation"], json!({"uri": "quotum.toml"}));
    }
}

#[test]
fn a_patch_may_be_a_bare_path_as_in_kustomize_4() {
    let repository = Repository::new();
    repository.objects("base/web.yaml", &[web("web", 1)]).objects("base/larger.yaml", &[web("web", 4)]);
    repository.text("base/kustomization.yaml", "resources: [web.yaml]\npatches: [larger.yaml]");
    repository.text("live/kustomization.yaml", "namespace: shop\nresources: [../base]");
    assert_eq!(repository.check(".").workloads(), ["shop/web 4/4"]);
}

//! `quotum init`, and the chart and the kustomization that hold the same tenant.

use std::collections::BTreeSet;
use std::process::Command;

use quotum_testkit::objects::{self, from_yaml};
use quotum_testkit::{Plane, Run, Tool, Value, json, repository, wait_for};

const PROFILES: [&str; 3] = ["production", "staging", "dev"];

fn quotum(arguments: &str) -> Command {
    let mut quotum = Command::new(env!("CARGO_BIN_EXE_quotum"));
    quotum.args(arguments.split(' '));
    quotum
}

fn init(arguments: &str) -> String {
    quotum(&format!("init {arguments}")).run()
}

fn unordered(objects: impl IntoIterator<Item = Value>) -> BTreeSet<String> {
    objects.into_iter().map(|object| object.to_string()).collect()
}

fn chart(release: &str, settings: &str) -> Vec<Value> {
    let mut helm = Tool::Helm.command();
    let mut objects =
        from_yaml(&helm.args(["template", release, "--set", settings]).arg(repository("charts/tenant")).run());
    let namespace = objects.iter_mut().find(|object| object["kind"] == "Namespace").unwrap();
    let annotations = namespace["metadata"].as_object_mut().unwrap().remove("annotations");
    assert_eq!(annotations, Some(json!({"helm.sh/resource-policy": "keep"})));
    objects
}

#[test]
fn the_command_the_chart_and_the_kustomization_agree() {
    let printed = PROFILES
        .map(|profile| from_yaml(&init(&format!("shop-{profile} --profile {profile} --team payments --new-team"))));
    let printed = unordered(printed.concat());
    assert_eq!(printed.len(), 3 * 3 + 1, "the team's quota is the same in every profile");

    let charted =
        PROFILES.map(|profile| chart(&format!("shop-{profile}"), &format!("profile={profile},team=payments")));
    assert_eq!(unordered(charted.concat()), printed);

    let built = Tool::Kustomize.command().arg("build").arg(repository("kustomize/tenant/example")).run();
    assert_eq!(unordered(from_yaml(&built)), printed);
}

#[test]
fn the_command_and_the_chart_agree_on_other_ratios() {
    for ratio in ["1.1", "1.5", "2.33", "10"] {
        let printed = from_yaml(&init(&format!("no --profile staging --overcommit {ratio}")));
        let charted = chart("release", &format!("namespace=no,profile=staging,overcommit={ratio}"));
        assert_eq!(unordered(charted), unordered(printed), "{ratio}");
    }
}

#[test]
fn limits_are_the_requests_times_the_ratio() {
    for (arguments, cpu, memory) in [
        ("production", "20", "40Gi"),
        ("staging", "10", "20Gi"),
        ("dev", "16", "32Gi"),
        ("staging --overcommit 1.5", "7500m", "15Gi"),
        ("production --overcommit 3:1", "60", "120Gi"),
    ] {
        let hard = &from_yaml(&init(&format!("shop --profile {arguments}")))[2]["spec"]["hard"];
        assert_eq!((&hard["limits.cpu"], &hard["limits.memory"]), (&json!(cpu), &json!(memory)), "{arguments}");
    }
}

#[test]
fn every_profile_checks_with_no_finding() {
    let assert_sound = |check: &mut Command| {
        let report: Value = serde_json::from_str(&check.run()).unwrap();
        assert_eq!((&report["verdict"], &report["findings"]), (&json!("fits"), &json!([])), "{check:?}");
    };
    for profile in PROFILES {
        for options in ["", " --team payments --new-team", " --overcommit 1", " --overcommit 1.1", " --overcommit 10"] {
            assert_sound(quotum("check -o json -").input(&init(&format!("shop --profile {profile}{options}"))));
        }
    }
    let tools = Tool::search_path(&[Tool::Helm, Tool::Kustomize]);
    for path in ["charts/tenant", "kustomize"] {
        assert_sound(quotum("check -o json").arg(repository(path)).env("PATH", &tools));
    }
}

#[test]
fn every_profile_admits_the_solver_of_a_certificate() {
    let certificate = "---
{apiVersion: cert-manager.io/v1, kind: Issuer, metadata: {name: acme}, spec: {acme: {solvers: [{http01: {ingress: {}}}]}}}
---
{apiVersion: cert-manager.io/v1, kind: Certificate, metadata: {name: site},
 spec: {secretName: site, dnsNames: [example.com], issuerRef: {name: acme}}}";
    for profile in PROFILES {
        let input = init(&format!("shop --profile {profile}")) + certificate;
        let report: Value = serde_json::from_str(&quotum("check -n shop -o json -").input(&input).run()).unwrap();
        assert_eq!((&report["verdict"], &report["findings"]), (&json!("fits"), &json!([])), "{profile}");
    }
}

#[test]
fn a_further_namespace_leaves_the_quota_of_its_team_alone() {
    let printed = from_yaml(&init("shop --profile dev --team payments"));
    let kinds: Vec<_> = printed.iter().map(|object| object["kind"].as_str().unwrap()).collect();
    assert_eq!(kinds, ["Namespace", "LimitRange", "ResourceQuota"]);
    assert_eq!(printed[0]["metadata"]["labels"]["team"], "payments");
}

#[test]
fn bad_names_and_ratios_are_refused() {
    let ratios = ["0.5", "11", "1.125", "x", ".150"].map(|ratio| format!("shop --overcommit {ratio}"));
    let names = ["Shop", "shop-", "a\"b", "shop --team a:b", &"a".repeat(64)].map(String::from);
    for arguments in ratios.iter().chain(&names) {
        let refused = quotum(&format!("init {arguments} --profile dev")).finish();
        assert!(refused.code == Some(2) && refused.stderr.contains("expected"), "{arguments}: {refused:?}");
    }
}

#[test]
fn every_profile_applies_and_admits_an_ordinary_pod() {
    let plane = Plane::shared();
    for definition in objects::quota_definitions() {
        plane.api().define(&definition);
    }
    for (namespace, profile, qos) in [
        ("production", "production", "Guaranteed"),
        ("staging", "staging", "Burstable"),
        ("007", "dev", "Burstable"),
        ("inexact", "staging --overcommit 1.1", "Burstable"),
        ("widest", "dev --overcommit 10", "Burstable"),
    ] {
        let tenant = init(&format!("{namespace} --profile {profile} --team payments --new-team"));
        plane.kubectl().args(["apply", "-f", "-"]).input(&tenant).run();
        // The server's caches take a moment to hold the LimitRange and the quota.
        plane.api().wait_for(&from_yaml(&tenant)[2], |quota| quota["status"]["used"]["secrets"].is_string());
        let pod = wait_for("a pod to get its defaults", || {
            let reply = plane.api().dry_run(&objects::pod(namespace, "bare", "", ""));
            reply.is_ok().then(|| reply.json()).filter(|pod| pod["status"]["qosClass"] != "BestEffort")
        });
        assert_eq!(pod["status"]["qosClass"], qos, "{profile}");
    }
    let ports = json!([{"name": "http", "port": 80}, {"name": "https", "port": 443}]);
    for name in ["a", "b", "c"] {
        let spec = json!({"type": "LoadBalancer", "ports": ports});
        plane.api().create(&objects::with_spec("v1", "Service", "production", name, spec)).ok();
    }
}

#[test]
fn a_whole_team_of_any_size_is_sound_and_keeps_a_share_for_production() {
    for budget in [
        "--cpu 1",
        "--cpu 3 --overcommit 10 --production-share 50",
        "--memory 24Gi --trial",
        "--cpu 500 --memory 4Ti --gpus 8 --gpus amd.com/gpu=2 --production-share 75%",
    ] {
        let team = init(&format!("--team payments --new-team {budget}"));
        let report: Value = serde_json::from_str(&quotum("check -o json -").input(&team).run()).unwrap();
        let rules: BTreeSet<_> = report["findings"].as_array().unwrap().iter().map(|it| it["rule"].as_str()).collect();
        assert_eq!(rules, BTreeSet::from([Some("not-on-openshift")]), "{budget}: {:#}", report["findings"]);
    }
    let printed = from_yaml(&init("--team payments --new-team --cpu 64 --gpus 5 --production-share 60"));
    let amounts =
        |hard: &Value| ["cpu", "memory", "nvidia.com/gpu"].map(|name| hard[format!("requests.{name}")].clone());
    assert_eq!(amounts(&printed[6]["spec"]["quota"]["hard"]), ["64", "128Gi", "5"]);
    assert_eq!(amounts(&printed[7]["spec"]["quota"]["hard"]), ["25600m", "52428Mi", "2"]);
    assert_eq!(printed[1]["spec"]["resourceQuota"]["hard"]["requests.cpu"], "40");
}

#[test]
fn a_budget_that_makes_no_sense_is_refused() {
    for (arguments, words) in [
        ("--cpu 0", "expected"),
        ("--memory 64", "such as 256Gi"),
        ("--gpus cpu=1", "expected"),
        ("--gpus 1 --gpus 2", "twice"),
        ("--production-share 100", "expected"),
        ("--cpu 2 --production-share 90", "less than 1 CPU"),
    ] {
        let refused = quotum(&format!("init --team payments --new-team {arguments}")).finish();
        assert!(refused.code == Some(2) && refused.stderr.contains(words), "{arguments}: {refused:?}");
    }
}

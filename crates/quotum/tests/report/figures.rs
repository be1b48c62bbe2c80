//! What the page says of teams, quotas and workloads.

use quotum_testkit::objects::{cluster_quota, map, namespace, pod, pod_spec, reference, with_spec, workload};
use quotum_testkit::{Value, json};

use crate::browser::Browser;
use crate::support::{Page, pod_of, quota, row};

fn sorted(mut names: Vec<String>) -> Vec<String> {
    names.sort();
    names
}

/// One browser serves them all, since starting it is what takes time.
#[test]
fn the_figures_are_right() {
    let first = Page::of(&[namespace("first", "")], "");
    let browser = &mut first.open();
    a_workload_that_is_large_in_memory_comes_first(browser);
    each_team_is_there_once_with_all_its_namespaces(browser);
    what_could_not_be_read_is_a_question_mark(browser);
    a_row_shows_the_fullest_quota_that_binds_it(browser);
    a_namespace_that_is_down_is_blocked(browser);
    pods_on_no_node_are_apart_and_gpus_are_shown(browser);
}

fn show(browser: &mut Browser, objects: &[Value]) {
    browser.go_to(&Page::of(objects, "").path, "");
}

fn a_workload_that_is_large_in_memory_comes_first(browser: &mut Browser) {
    let mut objects = vec![namespace("shop-web", "team=shop"), pod_of("cache", "shop-web", "cpu=200m,memory=24Gi")];
    objects.extend((0..13).map(|n| pod_of(&format!("app{n}"), "shop-web", "cpu=600m,memory=512Mi")));
    show(browser, &objects);
    for (row, largest) in
        [(row("namespaces", "shop-web"), "deployment/cache"), (row("teams", "shop"), "deployment/cache in shop-web")]
    {
        browser.click(&format!("{row} > summary"));
        let workloads = format!("{row} .breakdown:last-child .name");
        assert_eq!((browser.texts(&workloads).len(), browser.texts(&workloads)[0].as_str()), (12, largest));
        assert_eq!(browser.texts(&format!("{row} .rest > summary")), ["and 2 smaller"]);
        browser.click(&format!("{row} .rest > summary"));
        assert_eq!(browser.texts(&workloads).len(), 14);
    }
}

fn each_team_is_there_once_with_all_its_namespaces(browser: &mut Browser) {
    // Teams have the usual label, or another that only their cluster quotas tell of.
    for label in ["team", "squad"] {
        let mut objects = vec![cluster_quota("prod", "env=prod", "pods=50")];
        for team in ["shop", "blog"] {
            for stage in ["dev", "prod"] {
                let name = format!("{team}-{stage}");
                objects.extend([namespace(&name, &format!("{label}={team},env={stage}")), pod(&name, "a", "", "")]);
            }
        }
        for (name, scopes) in [("shop", json!([])), ("shop-jobs", json!(["Terminating"])), ("a", json!(["BestEffort"]))]
        {
            let mut quota = cluster_quota(name, &format!("{label}=shop"), "pods=10");
            quota["spec"]["quota"]["scopes"] = scopes;
            objects.push(quota);
        }
        // With the label, the blog has no cluster quota but the one that it shares.
        objects.extend((label == "squad").then(|| cluster_quota("blog", "squad=blog", "pods=10")));
        show(browser, &objects);
        assert_eq!(sorted(browser.rows("teams")), ["blog", "shop"], "{label}");
        assert_eq!(browser.rows("shared"), ["prod"]);
        for team in ["blog", "shop"] {
            browser.click(&format!("{} > summary", row("teams", team)));
            let names = browser.texts(&format!("{} .breakdown:not(:last-child) .name", row("teams", team)));
            assert_eq!(sorted(names), [format!("{team}-dev"), format!("{team}-prod")]);
        }
        assert_eq!(browser.texts(&format!("{} .quota", row("teams", "shop"))).len(), 3);
    }
}

fn what_could_not_be_read_is_a_question_mark(browser: &mut Browser) {
    show(browser, &[namespace("shop-web", "team=shop")]);
    assert_eq!(browser.texts(".tile b"), ["?"; 5]);
    for row in [row("namespaces", "shop-web"), row("teams", "shop")] {
        browser.click(&format!("{row} > summary"));
        assert_eq!(browser.texts(&format!("{row} :is(.fullest, .cpu, .memory, .pods)")), ["?"; 4]);
    }
    let page = browser.texts("body").remove(0);
    for wrong in ["None.", "No quota of its own", "0 pods"] {
        assert!(!page.contains(wrong), "{wrong}: {page}");
    }
    assert!(page.contains("LimitRange ?") && page.contains("could not read resourcequotas"), "{page}");
}

fn a_row_shows_the_fullest_quota_that_binds_it(browser: &mut Browser) {
    let objects = [
        cluster_quota("shop", "team=shop", "requests.cpu=25"),
        namespace("shop-web", "team=shop"),
        pod("shop-web", "a", "cpu=24", ""),
        namespace("blog-web", "team=blog"),
        quota("blog-web", "pods=1", "pods=1"),
        pod("blog-web", "a", "", ""),
    ];
    show(browser, &objects);
    browser.click(".tile[data-flag=full]");
    assert_eq!(browser.texts("#teams .fullest"), ["100% blog-web / compute · pods", "96% requests.cpu"]);
    assert_eq!(browser.texts("#namespaces .fullest"), ["100% pods", "96% cluster quota shop · requests.cpu"]);
}

fn a_namespace_that_is_down_is_blocked(browser: &mut Browser) {
    let mut objects = vec![pod("idle", "a", "cpu=100m", ""), with_spec("v1", "LimitRange", "idle", "none", json!({}))];
    // One asks for more than its quota has, and one for nothing, which its quota does not allow.
    for (name, requests) in [("small", "cpu=2"), ("silent", "")] {
        objects.extend([namespace(name, "team=shop"), quota(name, "requests.cpu=1", "requests.cpu=0")]);
        let mut web = workload("Deployment", name, "web", 2, &pod_spec(requests, ""));
        web["metadata"]["uid"] = name.into();
        objects.push(web);
    }
    objects.extend([namespace("idle", ""), quota("idle", "requests.cpu=8", "requests.cpu=100m")]);
    show(browser, &objects);
    let refusal = |name| format!("{name} ResourceQuota compute refuses Deployment web");
    assert_eq!(browser.texts("#blocked .name"), ["silent", "small"].map(refusal));
    assert_eq!(browser.texts("#unused .name"), ["idle / compute · requests.cpu"]);
    browser.click(".tile[data-flag=blocked]");
    assert_eq!(sorted(browser.rows("lists")), ["shop", "silent", "small"]);
    let small = row("namespaces", "small");
    browser.click(&format!("{small} > summary"));
    assert_eq!(browser.texts(&format!("{small} .advice")), ["Raise to 8 needs 6, Deployment web rolls out"]);
    let patch =
        r#"kubectl patch resourcequota/compute -n small --type merge -p '{"spec":{"hard":{"requests.cpu":"8"}}}'"#;
    assert_eq!(browser.texts(&format!("{small} pre")), [patch]);
}

fn pods_on_no_node_are_apart_and_gpus_are_shown(browser: &mut Browser) {
    let mut node = reference("v1", "Node", "", "node");
    node["status"]["allocatable"] = map("cpu=4,memory=10Gi,nvidia.com/gpu=4");
    let trainer = pod_of("train", "ml", "cpu=1,memory=2Gi,nvidia.com/gpu=3");
    show(
        browser,
        &[node, namespace("ml", "team=ml"), trainer, pod("ml", "vast", "memory=215Gi", ""), quota("ml", "", "")],
    );
    assert_eq!(browser.texts("#overcommit h3"), ["CPU", "Memory", "nvidia.com/gpu"]);
    assert_eq!(browser.texts("#overcommit .lines > :nth-child(2) .percent"), ["25%", "20%", "75%"]);
    assert_eq!(browser.texts("#overcommit section p"), ["Pods that are on no node ask for another 215Gi."]);
    assert_eq!(browser.texts(".row > summary .tag.plain"), ["3 nvidia.com/gpu"; 2]);
}

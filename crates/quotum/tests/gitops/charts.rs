//! Remote charts, from a repository on loopback, and the cache.

use std::fs;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};

use quotum_testkit::{Plane, Run, Tool, json, objects, wait_until};

use crate::server::serve;
use crate::support::*;

/// Serves the chart `store`, whose release 1.0.0 has two replicas and 1.1.0 three.
struct Charts {
    url: String,
    requests: Arc<AtomicUsize>,
    is_down: Arc<AtomicBool>,
}

impl Charts {
    fn start() -> Charts {
        let home = Repository::new();
        for (version, replicas) in [("1.0.0", 2), ("1.1.0", 3)] {
            home.chart("store", replicas).command("helm").args(["package", "store", "--version", version]).run();
        }
        home.command("helm").args(["repo", "index", "."]).run();
        let (requests, is_down) = (Arc::<AtomicUsize>::default(), Arc::<AtomicBool>::default());
        let shared = (requests.clone(), is_down.clone());
        let url = serve(move |request| {
            shared.0.fetch_add(1, SeqCst);
            match fs::read(home.path(request.target.trim_start_matches('/'))) {
                _ if shared.1.load(SeqCst) => (503, Vec::new()),
                Ok(bytes) => (200, bytes),
                Err(_) => (404, Vec::new()),
            }
        });
        Charts { url, requests, is_down }
    }

    fn requests(&self) -> usize {
        self.requests.swap(0, SeqCst)
    }
}

#[test]
fn a_pinned_chart_is_pulled_once_and_never_offline() {
    let (charts, repository) = (Charts::start(), Repository::new());
    let source = json!({"repoURL": charts.url, "chart": "store", "targetRevision": "1.0.0"});
    repository.objects("app.yaml", &[application("argo", "shop", source.clone())]);
    let dependency = json!({"name": "store", "version": "1.0.0", "repository": charts.url});
    repository.objects(
        "umbrella/Chart.yaml",
        &[json!({"apiVersion": "v2", "name": "umbrella", "version": "1.0.0", "dependencies": [dependency]})],
    );
    let inflated = json!({"name": "store", "version": "1.0.0", "repo": charts.url, "releaseName": "inflated"});
    repository.objects("overlay/kustomization.yaml", &[json!({"helmCharts": [inflated]})]);

    let offline = repository.check("--offline -n all .");
    assert_eq!((offline.code, offline.left_out().len(), charts.requests()), (0, 3, 0));
    let expected = ["all/inflated 2/2", "all/umbrella 2/2", "shop/argo 2/2"];
    assert_eq!(repository.check("-n all .").workloads(), expected);
    assert_eq!(charts.requests(), 2, "the index and the chart");
    assert_eq!(repository.check("-n all .").workloads(), expected);
    assert_eq!(repository.check("--offline -n all .").workloads(), expected);
    assert_eq!(charts.requests(), 0);
    assert!(!repository.path("umbrella/charts").exists() && !repository.path("overlay/charts").exists());

    repository.objects("app.yaml", &[application("argo", "shop", with(source, &["targetRevision"], "9.0.0"))]);
    assert_eq!(repository.check("app.yaml").code, 2);
}

#[test]
fn a_range_is_resolved_each_time_and_an_unreachable_repository_is_left_out() {
    let (charts, repository) = (Charts::start(), Repository::new());
    let source = objects::with_spec(
        "source.toolkit.fluxcd.io/v1",
        "HelmRepository",
        "shop",
        "charts",
        json!({"url": charts.url}),
    );
    let chart = json!({"spec": {"chart": "store", "version": "1.x", "sourceRef": {"kind": "HelmRepository", "name": "charts"}}});
    let release =
        objects::with_spec("helm.toolkit.fluxcd.io/v2", "HelmRelease", "shop", "web", json!({"chart": chart}));
    repository.objects("sources/charts.yaml", &[source]).objects("apps/web.yaml", &[release]);
    for _ in 0..2 {
        assert_eq!(repository.check(".").workloads(), ["shop/web 3/3"]);
        assert!(charts.requests() > 0);
    }
    charts.is_down.store(true, SeqCst);
    assert_eq!(repository.check(".").workloads(), ["shop/web 3/3"]);
    let report = repository.check("--no-cache .");
    assert!(report.code == 0 && report.left_out()[0].contains("cannot be reached"), "{}", report.json);
}

#[test]
fn the_cache_follows_every_file_holds_no_secret_and_survives_damage() {
    let repository = Repository::new();
    repository.objects("base/web.yaml", &[web("web", 1)]).text("overlay/kustomization.yaml", "resources: [../base]");
    repository.text(
        "base/kustomization.yaml",
        "resources: [web.yaml]\nconfigMapGenerator: [{name: a, literals: [a=hunter2]}]",
    );
    assert_eq!(repository.check("-n shop .").workloads(), ["shop/web 1/1"]);
    assert_eq!(repository.objects("base/web.yaml", &[web("web", 2)]).check("-n shop .").workloads(), ["shop/web 2/2"]);

    let entries: Vec<_> =
        fs::read_dir(repository.cache().join("quotum")).unwrap().map(|it| it.unwrap().path()).collect();
    assert_eq!(entries.len(), 2);
    for entry in entries {
        let bytes = fs::read(&entry).unwrap();
        assert!(!String::from_utf8_lossy(&bytes).contains("hunter2"));
        fs::write(entry, &bytes[..bytes.len() / 2]).unwrap();
    }
    assert_eq!(repository.check("-n shop .").workloads(), ["shop/web 2/2"]);
}

#[test]
fn a_chart_gets_the_api_versions_of_a_live_cluster() {
    let plane = Plane::shared();
    plane.api().define(&objects::definition("shop.example", "Cart", "Namespaced"));
    let repository = Repository::new();
    let template = fs::read_to_string(repository.chart("chart", 1).path("chart/templates/web.yaml")).unwrap();
    let guarded =
        format!("{{{{ if .Capabilities.APIVersions.Has \"shop.example/v1/Cart\" }}}}\n{template}{{{{ end }}}}");
    assert!(repository.text("chart/templates/web.yaml", &guarded).check("chart").workloads().is_empty());
    wait_until("the kind to be discovered", || {
        let mut quotum = plane.command(env!("CARGO_BIN_EXE_quotum"));
        quotum.env("PATH", Tool::search_path(&[Tool::Helm])).args(["check", "--live", "--no-cache", "-o", "json"]);
        quotum.arg(repository.path("chart")).finish().stdout.contains(r#""kind":"Deployment""#)
    });
}

use quotum_gitops::{Chart, Checkout, Folders, Manifests, Network, Renderer, Settings, Tree, follow};
use quotum_manifest::{Item, Sources};
use quotum_testkit::{Run, Tool, Value, json, objects};

use crate::support::*;

fn release(name: &str, mut spec: Value) -> Value {
    spec["chart"] = json!({"spec": {"chart": "./chart", "sourceRef": {"kind": "GitRepository", "name": "flux-system", "namespace": "flux-system"}}});
    objects::with_spec("helm.toolkit.fluxcd.io/v2", "HelmRelease", "shop", name, spec)
}

fn holding(kind: &str, namespace: &str, name: &str, data: Value) -> Value {
    with(objects::reference("v1", kind, namespace, name), &["data"], data)
}

/// Runs in a process of its own, since quotum finds kustomize on the PATH.
#[test]
#[ignore = "what_is_built_agrees_with_flux runs it"]
fn print_what_is_built() {
    let Some(folder) = std::env::var_os("QUOTUM_TEST_BUILD") else { return };
    let paths = [std::path::PathBuf::from(folder)];
    let settings = Settings {
        paths: &paths,
        namespace: "default",
        infers_namespaces: false,
        folders: &Folders::default(),
        chart: &Chart::default(),
        kubernetes: None,
        api_versions: &Vec::new,
        secrets: &|_, _| Vec::new(),
    };
    let read = |item: Item| quotum_engine::Object::read(item.api_version, item.kind, item.node);
    let mut manifests = Manifests::new(Sources::default(), &read);
    let renderer = Renderer::new(None, Network::Offline);
    let applications = follow(&settings, &Checkout::around(&paths), &Tree::working(), &renderer, &mut manifests);
    let built = applications.last().unwrap().batches.iter().flat_map(|batch| manifests[*batch].entries());
    println!("\nBUILT {}", built.map(|(_, origin)| manifests.sources.value(origin)).collect::<Value>());
}

#[test]
fn what_is_built_agrees_with_flux() {
    let repository = Repository::new();
    let variables = json!({
        "plain": "${SIZE} ${NAME^^} ${NAME:0:2} ${NAME/sh/SH} ${NAME%op} ${#NAME}",
        "defaults": "${UNSET:=a} ${UNSET:-${NAME}} ${UNSET}x $${NAME} $NAME $$ a$",
    });
    let kept = annotated(
        holding("ConfigMap", "", "kept", json!({"a": "${NAME}"})),
        "kustomize.toolkit.fluxcd.io/substitute=disabled",
    );
    let scaled = with(web("web", 1), &["spec", "replicas"], "${SIZE}");
    repository.objects("loose/web.yaml", &[scaled, holding("ConfigMap", "", "texts", variables), kept]);
    repository
        .objects("loose/inner/listed.yaml", &[web("listed", 1)])
        .objects("loose/inner/unlisted.yaml", &[web("unlisted", 1)]);
    repository.text(
        "loose/inner/kustomization.yaml",
        "namePrefix: in-\nnamespace: own\nresources: [listed.yaml, ../../shared.yaml]",
    );
    repository.objects("shared.yaml", &[quota("", "pods=3")]).text("loose/notes.txt", "no manifest");
    let component =
        "apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\nreplicas: [{name: listed, count: 4}]";
    repository.text("part/kustomization.yaml", component);
    let patch =
        json!({"patch": "- {op: add, path: /spec/minReadySeconds, value: 5}", "target": {"kind": "Deployment"}});
    let specs = [
        json!({"path": "./loose", "targetNamespace": "shop", "patches": [patch], "postBuild": {"substitute": {"SIZE": "6", "NAME": "shop"}}}),
        json!({
            "path": "./loose/inner", "namePrefix": "eu-", "nameSuffix": "-1", "components": ["../../part"],
            "images": [{"name": "registry.example/app", "newTag": "2"}],
            "commonMetadata": {"labels": {"team": "a"}, "annotations": {"owner": "a"}},
        }),
    ];
    for spec in specs {
        let folder = spec["path"].as_str().unwrap().to_owned();
        repository.objects("ks.yaml", &[kustomization("web", spec)]);
        let mut flux = repository.command(Tool::Flux.path());
        flux.args(["build", "kustomization", "web", "--dry-run", "--kustomization-file", "ks.yaml", "--path", &folder]);
        let mut expected = objects::from_yaml(&flux.run());
        for object in &mut expected {
            // Flux marks what it owns.
            let metadata = object["metadata"].as_object_mut().unwrap();
            let labels = metadata["labels"].as_object_mut().unwrap();
            labels.retain(|key, _| !key.starts_with("kustomize.toolkit.fluxcd.io/"));
            metadata.retain(|_, value| *value != json!({}));
        }
        let mut own = repository.command(std::env::current_exe().unwrap());
        let printed =
            own.env("QUOTUM_TEST_BUILD", "ks.yaml").args(["--ignored", "--nocapture", "print_what_is_built"]).run();
        let mut built: Vec<Value> =
            serde_json::from_str(printed.lines().find_map(|line| line.strip_prefix("BUILT ")).unwrap()).unwrap();
        for objects in [&mut built, &mut expected] {
            objects.sort_by_key(|object| object["metadata"]["name"].to_string());
        }
        assert!(built.len() >= 2);
        assert_eq!(built, expected);
    }
}

#[test]
fn each_cluster_folder_is_a_cluster_with_its_own_variables() {
    let repository = Repository::new();
    repository.objects("apps/web.yaml", &[with(web("web", 1), &["spec", "replicas"], "${SIZE}"), quota("", "pods=5")]);
    let from = json!({"substituteFrom": [{"kind": "ConfigMap", "name": "settings"}]});
    for (cluster, size) in [("staging", "2"), ("production", "9")] {
        let apps = kustomization("apps", json!({"path": "./apps", "targetNamespace": "shop", "postBuild": from}));
        let settings = kustomization("settings", json!({"path": format!("./settings/{cluster}")}));
        let itself = kustomization("flux-system", json!({"path": format!("./fleet/{cluster}")}));
        repository.objects(&format!("fleet/{cluster}/apps.yaml"), &[apps, settings]);
        repository.objects(&format!("fleet/{cluster}/flux-system/gotk-sync.yaml"), &[itself]);
        let variables = holding("ConfigMap", "flux-system", "settings", json!({"SIZE": size}));
        repository.objects(&format!("settings/{cluster}/settings.yaml"), &[variables]);
    }
    assert_eq!(repository.check(".").workloads(), ["fleet/production shop/web 5/9", "fleet/staging shop/web 2/2"]);

    // A variable that cannot be known is not taken for empty, which would make one replica.
    let report = repository.objects("settings/production/settings.yaml", &[]).check(".");
    assert_eq!(report.workloads(), ["fleet/staging shop/web 2/2"]);
    assert!(report.left_out()[0].contains("ConfigMap settings is not in the repository"), "{:?}", report.left_out());
}

#[test]
fn a_release_gets_its_values_in_order_and_is_post_rendered() {
    let repository = Repository::new();
    let from_map = json!({"kind": "ConfigMap", "name": "values"});
    let from_secret = json!({"kind": "Secret", "name": "size", "valuesKey": "count", "targetPath": "replicas"});
    let patch = json!({"patch": "- {op: replace, path: /spec/replicas, value: 8}", "target": {"kind": "Deployment"}});
    repository.chart("chart", 1).objects(
        "releases.yaml",
        &[
            holding("ConfigMap", "shop", "values", json!({"values.yaml": "replicas: 2"})),
            holding("Secret", "shop", "size", json!({"count": "NA=="})),
            release("a", json!({"valuesFrom": [from_map]})),
            release("b", json!({"valuesFrom": [from_map], "values": {"replicas": 3}, "targetNamespace": "eu"})),
            release("c", json!({"valuesFrom": [from_secret], "values": {"replicas": 3}})),
            release("d", json!({"postRenderers": [{"kustomize": {"patches": [patch]}}]})),
        ],
    );
    let report = repository.check(".");
    assert_eq!(report.workloads(), ["eu/eu-b 3/3", "shop/a 2/2", "shop/c 4/4", "shop/d 8/8"]);
    assert!(report.secrets().contains(&"shop/sh.helm.release.v1.eu-b.v1".into()), "{:?}", report.secrets());
    assert!(report.list("/findings").iter().all(|finding| finding["rule"] == "ungoverned"), "{}", report.json);
}

#[test]
fn an_artifact_is_copied_together_from_the_repository() {
    let repository = Repository::new();
    repository
        .objects("apps/base/web.yaml", &[web("web", 3)])
        .text("apps/base/kustomization.yaml", "resources: [web.yaml]");
    repository.text("apps/live/kustomization.yaml", "namespace: live\nresources: [../common]");
    let copy = json!([{"from": "@all/apps/base/**", "to": "@artifact/common/"}, {"from": "@all/apps/live", "to": "@artifact/"}]);
    let spec = json!({"sources": [{"alias": "all", "kind": "GitRepository", "name": "flux-system"}], "artifacts": [{"name": "apps", "copy": copy}]});
    let generator =
        objects::with_spec("source.extensions.fluxcd.io/v1beta1", "ArtifactGenerator", "flux-system", "all", spec);
    let apps = with(
        kustomization("apps", json!({"path": "./live"})),
        &["spec", "sourceRef"],
        json!({"kind": "ExternalArtifact", "name": "apps"}),
    );
    let report = repository.objects("clusters/eu/all.yaml", &[generator, apps]).check(".");
    assert_eq!((report.code, report.workloads()), (0, vec!["eu live/web 3/3".into()]));
}

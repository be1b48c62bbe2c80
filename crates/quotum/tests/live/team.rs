//! A team with two namespaces and all three layers, which the tests of `describe`, `top` and `report` only read.

use std::path::PathBuf;
use std::sync::LazyLock;

use quotum_testkit::objects::{
    QUOTA_API, cluster_quota, map, namespace, pod, pod_spec, resource_quota, with_spec, workload,
};
use quotum_testkit::{Identity, Run, json};

use crate::support::{plane, tenant_of, wait_for_pods};

pub struct Team {
    /// Of `shop-web`.
    pub tenant: Identity,
    pub dump: PathBuf,
}

pub fn team() -> &'static Team {
    static TEAM: LazyLock<Team> = LazyLock::new(|| {
        let api = plane().api();
        for name in ["shop-web", "shop-jobs"] {
            api.create(&namespace(name, "team=shop")).ok();
        }
        let limits = json!([{"type": "Container", "max": map("cpu=2"), "defaultRequest": map("cpu=100m")}]);
        api.create(&with_spec("v1", "LimitRange", "shop-web", "limits", json!({"limits": limits}))).ok();
        let mut quota = resource_quota(
            "shop-web",
            "compute",
            "requests.cpu=4,requests.memory=2Gi,pods=5,secrets=0,count/widgets=1",
        );
        quota["metadata"]["labels"] = map("team=shop");
        api.create_quota(&quota);
        for (namespace, name, replicas, requests) in [
            ("shop-web", "front", 3, "cpu=500m,memory=512Mi"),
            ("shop-web", "cache", 1, "cpu=250m,memory=256Mi"),
            ("shop-jobs", "worker", 1, "cpu=1,memory=1Gi"),
        ] {
            let deployment = workload("Deployment", namespace, name, replicas, &pod_spec(requests, requests));
            api.create(&deployment).ok();
            wait_for_pods(&deployment, replicas as usize);
        }
        api.create(&pod("shop-jobs", "idle", "", "")).ok();
        // A change to the quota makes the controller recount, whatever it raced with.
        api.patch(&quota, &json!({"spec": {"hard": {"services": "4"}}})).ok();
        api.wait_for(&quota, |quota| {
            quota["status"]["used"]["services"] == "0" && quota["status"]["used"]["pods"] == "4"
        });

        let hard = "requests.cpu=3,pods=20";
        let shared = api.create(&cluster_quota("shop", "team=shop", hard)).ok();
        let mut applied =
            with_spec(QUOTA_API, "AppliedClusterResourceQuota", "shop-web", "shop", shared["spec"].clone());
        let own =
            json!({"namespace": "shop-web", "status": {"hard": map(hard), "used": map("requests.cpu=1750m,pods=4")}});
        applied["status"] =
            json!({"total": {"hard": map(hard), "used": map("requests.cpu=2750m,pods=6")}, "namespaces": [own]});
        api.create(&applied).ok();

        let dump = plane().folder().join("shop.yaml");
        let get = |arguments: &str| plane().kubectl().args(["get", "-o", "yaml"]).args(arguments.split(' ')).run();
        let parts = [
            "namespace/shop-web namespace/shop-jobs clusterresourcequota/shop",
            "all,quota,limits -n shop-web",
            "all -n shop-jobs",
        ];
        std::fs::write(&dump, parts.map(get).join("---\n")).unwrap();
        Team { tenant: tenant_of("shop-web"), dump }
    });
    &TEAM
}

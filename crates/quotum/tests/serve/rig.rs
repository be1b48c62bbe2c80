//! A control plane with the enforcer in it, and a team with a quota.

use std::sync::OnceLock;

use quotum_testkit::objects::{cluster_quota, namespace, pod, reference, unique, with_spec};
use quotum_testkit::{Api, Balancer, Enforcer, Identity, Plane, Reply, Value, free_port, json, wait_for, wait_until};

pub const QUOTUM: &str = env!("CARGO_BIN_EXE_quotum");
pub const HOME: &str = "quotum-system";

pub struct Rig {
    pub replicas: Vec<Enforcer>,
    pub service: Balancer,
    pub account: Identity,
    pub plane: Plane,
}

impl Rig {
    pub fn new(controllers: &[&str]) -> Self {
        Self::on(Plane::builder().controllers(controllers).start())
    }

    pub fn on(plane: Plane) -> Self {
        Self { replicas: Vec::new(), service: Balancer::start(), account: plane.install_chart(HOME), plane }
    }

    /// A leader and a follower behind one URL, for the tests that break nothing.
    pub fn shared() -> &'static Self {
        static SHARED: OnceLock<Rig> = OnceLock::new();
        SHARED.get_or_init(|| {
            let controllers =
                ["replicaset", "resourcequota", "namespace", "garbagecollector", "clusterrole-aggregation"];
            Self::new(&controllers).with_replicas(2)
        })
    }

    pub fn with_replicas(mut self, count: usize) -> Self {
        (0..count).for_each(|_| self.add_replica(&[]));
        self
    }

    pub fn add_replica(&mut self, flags: &[&str]) {
        let url = self.service.url();
        let flags = [&["--url", &url, "--owner-cluster-role", "quotum"], flags].concat();
        let replica = Enforcer::spawn(QUOTUM, &self.account, free_port(), &flags).ready();
        self.service.add(&replica);
        self.replicas.push(replica);
    }

    /// Takes a replica out of the Service, and leaves it running.
    pub fn take_replica(&mut self, index: usize) -> Enforcer {
        self.service.remove(&self.replicas[index]);
        self.replicas.remove(index)
    }

    pub fn leader_index(&self) -> usize {
        wait_for("a leader", || self.replicas.iter().position(Enforcer::is_leader))
    }

    pub fn leader(&self) -> &Enforcer {
        &self.replicas[self.leader_index()]
    }

    pub fn api(&self) -> &Api {
        self.plane.api()
    }

    /// A user with these rules across the cluster, which include reading namespaces.
    pub fn user_with(&self, name: &str, rules: &Value) -> Api {
        let group = "rbac.authorization.k8s.io";
        let mut role = reference(&format!("{group}/v1"), "ClusterRole", "", name);
        role["rules"] = rules.clone();
        self.api().create(&role).ok();
        let mut binding = reference(&format!("{group}/v1"), "ClusterRoleBinding", "", name);
        binding["roleRef"] = json!({"apiGroup": group, "kind": "ClusterRole", "name": name});
        binding["subjects"] = json!([{"apiGroup": group, "kind": "User", "name": name}]);
        self.api().create(&binding).ok();
        let api = self.plane.user(name, &[]).api().clone();
        wait_until("the role", || api.get_path("/api/v1/namespaces/default").is_ok());
        api
    }

    pub fn team(&self, namespaces: usize, hard: &str) -> Team {
        Team::new(self.api(), namespaces, hard)
    }
}

/// Namespaces under a cluster quota that is in force.
pub struct Team {
    pub name: String,
    pub namespaces: Vec<String>,
    pub quota: Value,
    pub api: Api,
}

impl Team {
    pub fn new(api: &Api, namespaces: usize, hard: &str) -> Self {
        let name = unique("team");
        let quota = cluster_quota(&name, &format!("team={name}"), hard);
        let namespaces = (0..namespaces).map(|index| format!("{name}-{index}")).collect();
        let team = Self { name, namespaces, quota, api: api.clone() };
        for name in &team.namespaces {
            api.create(&namespace(name, &team.label())).ok();
        }
        api.create(&team.quota).ok();
        team.wait_until_enforced();
        team
    }

    pub fn label(&self) -> String {
        format!("team={}", self.name)
    }

    pub fn wait_until_enforced(&self) -> Value {
        self.api.wait_until_enforced(&self.quota, &self.namespaces)
    }

    /// Asks for a pod with no resources in one of the namespaces.
    pub fn add_pod(&self, namespace: usize) -> Reply {
        self.api.create(&pod(&self.namespaces[namespace], "pod-", "", ""))
    }

    pub fn pods(&self) -> Vec<Value> {
        let mut pods = self.api.list("v1", "Pod", "");
        pods.retain(|pod| self.namespaces.iter().any(|name| pod["metadata"]["namespace"] == **name));
        pods
    }

    #[track_caller]
    pub fn wait_for_used(&self, resource: &str, amount: &str) -> Value {
        self.api.wait_for(&self.quota, |quota| quota["status"]["total"]["used"][resource] == amount)
    }

    /// Waits until one more pod would be admitted.
    pub fn wait_for_room(&self) {
        wait_until("room for a pod", || self.api.dry_run(&pod(&self.namespaces[0], "pod-", "", "")).is_ok());
    }
}

#[track_caller]
pub fn assert_forbidden(reply: &Reply, words: &str) {
    assert!(reply.code == 403 && reply.message().contains(words), "{}: {}", reply.code, reply.message());
}

pub fn service(namespace: &str, name: &str) -> Value {
    with_spec("v1", "Service", namespace, name, json!({"ports": [{"name": "http", "port": 80}]}))
}

pub fn claim(namespace: &str, size: &str) -> Value {
    let spec = json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": size}}});
    with_spec("v1", "PersistentVolumeClaim", namespace, "claim-", spec)
}

//! Random policies, existing objects and a deploy, with quotas small enough that many verdicts are refusals.

use fastrand::Rng;
use quotum_testkit::objects::{map, reference, with_spec, workload};
use quotum_testkit::{Value, json};

pub const PRIORITY_CLASS: &str = "differential";
const CPU: [&str; 8] = ["50m", "100m", "250m", "500m", "1", "1500m", "3", "6"];
const MEMORY: [&str; 8] = ["64Mi", "128Mi", "256Mi", "512Mi", "1Gi", "1536Mi", "3Gi", "6Gi"];
const STORAGE: [&str; 5] = ["512Mi", "1Gi", "2Gi", "5Gi", "8Gi"];

pub struct Case {
    /// Applied in order before the prediction.
    pub existing: Vec<Value>,
    pub deploy: Vec<Value>,
    /// The deploy is one Deployment with a changed template.
    pub is_rollout: bool,
}

struct Generator<'a> {
    rng: Rng,
    namespace: &'a str,
    serial: u32,
}

pub fn case(seed: u64, namespace: &str) -> Case {
    let mut generator = Generator { rng: Rng::with_seed(seed), namespace, serial: 0 };
    if generator.chance(15) { generator.rollout() } else { generator.deploy() }
}

impl Generator<'_> {
    fn deploy(&mut self) -> Case {
        let mut existing: Vec<_> = (0..self.rng.u8(0..4)).map(|_| self.object()).collect();
        if self.chance(50) {
            let at = if self.chance(50) { 0 } else { existing.len() };
            existing.insert(at, self.limit_range());
        }
        existing.push(self.quota("main"));
        if self.chance(30) {
            existing.push(self.scoped_quota());
        }
        let mut deploy = Vec::new();
        if self.chance(20) {
            let name = self.pick(&["main", "added"]);
            deploy.push(self.quota(name));
        }
        for object in &existing {
            let mut update = object.clone();
            match object["kind"].as_str() {
                Some("Deployment" | "StatefulSet") => {
                    update["spec"]["replicas"] =
                        (object["spec"]["replicas"].as_u64().unwrap() + self.rng.u64(0..4)).into();
                }
                Some("ConfigMap" | "Secret" | "Service") => {}
                _ => continue,
            }
            deploy.extend(self.chance(60).then_some(update));
        }
        deploy.extend((0..self.rng.u8(1..5)).map(|_| self.object()));
        Case { existing, deploy, is_rollout: false }
    }

    fn rollout(&mut self) -> Case {
        let (replicas, old, new) = (self.rng.u32(1..6), self.rng.u32(1..4), self.rng.u32(1..4));
        let strategy = match self.rng.u8(0..5) {
            0 => json!({"type": "Recreate"}),
            1 => json!({"rollingUpdate": {"maxSurge": 0, "maxUnavailable": 1}}),
            2 => json!({"rollingUpdate": {"maxSurge": 2, "maxUnavailable": self.rng.u8(0..2)}}),
            _ => json!({"type": "RollingUpdate"}),
        };
        let [before, after] = [(old, "1"), (new, "2")].map(|(cores, tag)| {
            let resources = json!({"requests": {"cpu": cores.to_string()}});
            let spec = json!({"containers": [{"name": "app", "image": format!("app:{tag}"), "resources": resources}]});
            let mut deployment = workload("Deployment", self.namespace, "web", replicas, &spec);
            deployment["spec"]["strategy"] = strategy.clone();
            deployment
        });
        let hard = json!({"requests.cpu": (replicas * old + self.rng.u32(0..5)).to_string()});
        let quota = with_spec("v1", "ResourceQuota", self.namespace, "main", json!({"hard": hard}));
        Case { existing: vec![before, quota], deploy: vec![after], is_rollout: true }
    }

    fn object(&mut self) -> Value {
        self.serial += 1;
        let (namespace, name) = (self.namespace, format!("object-{}", self.serial));
        let replicas = self.rng.u32(1..5);
        match self.rng.u8(0..14) {
            0..=2 => with_spec("v1", "Pod", namespace, &name, self.pod_spec(true)),
            3..=6 => workload("Deployment", namespace, &name, replicas, &self.pod_spec(false)),
            7 => {
                let mut set = workload("StatefulSet", namespace, &name, replicas, &self.pod_spec(false));
                set["spec"]["podManagementPolicy"] = "Parallel".into();
                set
            }
            8 => {
                let mut template = json!({"metadata": {"labels": {"app": name}}, "spec": self.pod_spec(true)});
                template["spec"]["restartPolicy"] = "Never".into();
                with_spec("batch/v1", "Job", namespace, &name, json!({"parallelism": replicas, "template": template}))
            }
            9 | 10 => {
                let resources = json!({"requests": {"storage": self.pick(&STORAGE)}});
                let class = self.pick(&["fast", "slow"]);
                let spec = json!({"accessModes": ["ReadWriteOnce"], "resources": resources, "storageClassName": class});
                with_spec("v1", "PersistentVolumeClaim", namespace, &name, spec)
            }
            11 => {
                let ports: Vec<_> =
                    (0..self.rng.u8(1..3)).map(|n| json!({"name": format!("p{n}"), "port": 80 + n})).collect();
                let kind = self.pick(&["ClusterIP", "NodePort", "LoadBalancer"]);
                with_spec("v1", "Service", namespace, &name, json!({"type": kind, "ports": ports}))
            }
            _ => reference("v1", self.pick(&["ConfigMap", "Secret"]), namespace, &name),
        }
    }

    fn pod_spec(&mut self, may_have_deadline: bool) -> Value {
        let containers: Vec<_> =
            ["app", "proxy"][..self.pick(&[1, 1, 2])].iter().map(|name| self.container(name)).collect();
        let mut spec = json!({"containers": containers});
        if self.chance(25) {
            let mut init = self.container("setup");
            if self.chance(50) {
                init["restartPolicy"] = "Always".into();
            }
            spec["initContainers"] = json!([init]);
        }
        if self.chance(20) {
            spec["priorityClassName"] = PRIORITY_CLASS.into();
        }
        if may_have_deadline && self.chance(30) {
            spec["activeDeadlineSeconds"] = 86_400.into();
        }
        spec
    }

    fn container(&mut self, name: &str) -> Value {
        let mut resources = json!({});
        let carefulness = self.pick(&[0, 70, 100, 100, 100, 100, 100]);
        for (resource, ladder) in [("cpu", CPU), ("memory", MEMORY)] {
            let rung = self.rng.usize(0..4);
            for (side, rung) in [("requests", rung), ("limits", rung + self.rng.usize(0..3))] {
                if self.chance(carefulness) {
                    resources[side][resource] = ladder[rung].into();
                }
            }
        }
        json!({"name": name, "image": "app:1", "resources": resources})
    }

    fn limit_range(&mut self) -> Value {
        let rungs = |rung: usize| json!({"cpu": CPU[rung], "memory": MEMORY[rung]});
        let mut container = json!({"type": "Container", "default": rungs(self.rng.usize(2..4))});
        for (field, rung) in [("min", self.rng.usize(0..2)), ("defaultRequest", 2), ("max", self.rng.usize(3..6))] {
            if self.chance(50) {
                container[field] = rungs(rung);
            }
        }
        if self.chance(20) {
            container["maxLimitRequestRatio"] = map("cpu=3");
        }
        let mut limits = vec![container];
        limits.extend(self.chance(20).then(|| json!({"type": "Pod", "max": rungs(5)})));
        limits.extend(self.chance(30).then(|| json!({"type": "PersistentVolumeClaim", "max": {"storage": "2Gi"}})));
        with_spec("v1", "LimitRange", self.namespace, "limits", json!({"limits": limits}))
    }

    fn quota(&mut self, name: &str) -> Value {
        let mut hard = json!({"pods": self.rng.u8(2..14).to_string()});
        let few = ["0", "1", "2", "3"];
        for (key, values) in [
            ("requests.cpu", &CPU[4..]),
            ("limits.cpu", &CPU[5..]),
            ("requests.memory", &MEMORY[4..]),
            ("limits.memory", &MEMORY[5..]),
            ("requests.storage", &STORAGE[1..]),
            ("fast.storageclass.storage.k8s.io/requests.storage", &STORAGE),
            ("persistentvolumeclaims", &few),
            ("services.nodeports", &few),
            ("services.loadbalancers", &few),
            ("secrets", &few),
            ("configmaps", &few[1..]),
            ("count/deployments.apps", &few[1..]),
            ("count/jobs.batch", &few),
        ] {
            if self.chance(35) {
                hard[key] = self.pick(values).into();
            }
        }
        with_spec("v1", "ResourceQuota", self.namespace, name, json!({"hard": hard}))
    }

    fn scoped_quota(&mut self) -> Value {
        let mut spec = json!({"hard": {"pods": self.rng.u8(0..5).to_string()}});
        if self.chance(40) {
            let operator = self.pick(&["In", "NotIn"]);
            let requirement = json!({"scopeName": "PriorityClass", "operator": operator, "values": [PRIORITY_CLASS]});
            spec["scopeSelector"] = json!({"matchExpressions": [requirement]});
        } else {
            spec["scopes"] = json!([self.pick(&["BestEffort", "NotBestEffort", "Terminating", "NotTerminating"])]);
        }
        with_spec("v1", "ResourceQuota", self.namespace, "scoped", spec)
    }

    fn chance(&mut self, percent: u8) -> bool {
        self.rng.u8(0..100) < percent
    }

    fn pick<T: Copy>(&mut self, options: &[T]) -> T {
        options[self.rng.usize(..options.len())]
    }
}

//! The enforcer's Helm chart, so that tests run it with the rights that users give it.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};

use crate::objects::{self, from_yaml};
use crate::{Identity, Node, Plane, Run, Tool, kubernetes_version, wait_for, wait_until};

/// Where [`Node::helm_upgrade`] installs the chart.
pub const ENFORCER_NAMESPACE: &str = "quotum-system";

/// A path under the root of the repository.
pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).unwrap().join(path)
}

/// `helm template` without the hooks, with these values over the chart's own.
pub fn render_chart(namespace: &str, values: &Value) -> Vec<Value> {
    let mut helm = Tool::Helm.command();
    helm.args(["template", "quotum", "--namespace", namespace, "--kube-version", &kubernetes_version(), "--values=-"]);
    from_yaml(&helm.arg("--no-hooks").arg(repository("charts/quotum")).input(&values.to_string()).run())
}

/// A ClusterRole that the chart adds to the enforcer's rights.
pub fn right_to_count(group: &str, resource: &str, verbs: &[&str]) -> Value {
    let mut role = objects::reference("rbac.authorization.k8s.io/v1", "ClusterRole", "", "count-");
    role["metadata"]["labels"] = json!({"quotum.internal/aggregate-to-count": "true"});
    role["rules"] = json!([{"apiGroups": [group], "resources": [resource], "verbs": verbs}]);
    role
}

impl Plane {
    /// Applies the chart's namespace, RBAC and FlowSchema, but nothing that needs a kubelet, and gives its
    /// ServiceAccount. Run `quotum serve` as that, with `--owner-cluster-role quotum`.
    pub fn install_chart(&self, namespace: &str) -> Identity {
        self.install_chart_with(namespace, &json!({}))
    }

    /// The same with these values over the chart's own. It can be called again, as an upgrade.
    pub fn install_chart_with(&self, namespace: &str, values: &Value) -> Identity {
        self.api().apply(&objects::namespace(namespace, "")).ok();
        for object in render_chart(namespace, values) {
            if object["apiVersion"] == "rbac.authorization.k8s.io/v1" || object["kind"] == "FlowSchema" {
                self.api().apply(&object).ok();
            }
        }
        let account = self.service_account(namespace, "quotum");
        let lease = objects::reference("coordination.k8s.io/v1", "Lease", namespace, "quotum");
        wait_until("the chart's roles to take effect", || {
            account.api().get_path("/api/v1/namespaces/default").is_ok() && account.api().get(&lease).code != 403
        });
        account
    }
}

impl Node {
    /// Makes a build of quotum the image `quotum:TAG`, for the chart's value `image.tag`.
    pub fn load_quotum(&self, tag: &str, binary: impl AsRef<Path>) {
        self.load_program(&format!("docker.io/library/quotum:{tag}"), binary);
    }

    /// The command that installs or upgrades a chart as the release `quotum`, with these values and no earlier ones.
    pub fn helm_upgrade(&self, chart: &Path, values: &Value) -> Command {
        let mut helm = self.helm();
        helm.args(["upgrade", "--install", "quotum", "--create-namespace", "--namespace", ENFORCER_NAMESPACE]);
        helm.arg(chart).args(["--reset-values", "--values=-"]).input(&values.to_string());
        helm
    }

    /// The chart's replicas, but for those that are being deleted.
    pub fn enforcer_pods(&self) -> Vec<Value> {
        let mut pods = self.api().list("v1", "Pod", ENFORCER_NAMESPACE);
        pods.retain(|pod| pod["metadata"]["labels"]["app.kubernetes.io/component"] == "enforcer");
        pods.retain(|pod| pod["metadata"]["deletionTimestamp"].is_null());
        pods
    }

    /// Waits until one of the chart's replicas holds the Lease, and gives its pod.
    #[track_caller]
    pub fn leader_pod(&self) -> Value {
        let lease = objects::reference("coordination.k8s.io/v1", "Lease", ENFORCER_NAMESPACE, "quotum");
        wait_for("a leader", || {
            let lease = self.api().get(&lease).json();
            let (address, _port) =
                lease["metadata"]["annotations"]["quotum.internal/address"].as_str()?.split_once(':')?;
            self.enforcer_pods().into_iter().find(|pod| pod["status"]["podIP"] == address)
        })
    }

    /// What a pod has logged. Empty if it has not started.
    pub fn log(&self, pod: &Value) -> String {
        let reply = self.api().get_path(&format!("{}/log", self.api().path(pod)));
        if reply.is_ok() { reply.text() } else { String::new() }
    }
}

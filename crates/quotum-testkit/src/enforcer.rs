//! Replicas of `quotum serve`, run against a plane.

use std::path::{Path, PathBuf};
use std::process::Command;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};

use crate::objects::{reference, unique};
use crate::{Api, Http, Identity, Process, free_port, wait_until};

/// One replica on loopback. Dropping it kills it, and leaves its webhook registered.
pub struct Enforcer {
    /// The running `quotum serve`.
    pub process: Process,
    /// Of `--listen`.
    pub port: u16,
    /// The port of its metrics and health checks.
    pub metrics_port: u16,
    command: Command,
    log: PathBuf,
}

impl Enforcer {
    /// Runs `binary serve` with `flags` on free ports, and waits until it is ready.
    pub fn start(binary: impl AsRef<Path>, identity: &Identity, flags: &[&str]) -> Self {
        Self::spawn(binary, identity, free_port(), flags).ready()
    }

    /// Does not wait.
    pub fn spawn(binary: impl AsRef<Path>, identity: &Identity, port: u16, flags: &[&str]) -> Self {
        let metrics_port = free_port();
        let mut command = identity.command(binary.as_ref());
        command.env("RUST_LOG", "warn,quotum_server=trace,quotum_cluster=trace");
        command.arg("serve").arg(format!("--listen=127.0.0.1:{port}"));
        command.arg(format!("--metrics-listen=127.0.0.1:{metrics_port}")).args(flags);
        let log = identity.kubeconfig().with_file_name(format!("{}.log", unique("serve")));
        Self { process: Process::spawn(&command, &log), port, metrics_port, command, log }
    }

    /// Waits until it is ready, and returns it.
    pub fn ready(mut self) -> Self {
        self.wait_until_ready();
        self
    }

    /// Waits until its readiness check passes.
    pub fn wait_until_ready(&mut self) {
        wait_until("a replica to be ready", || {
            assert_eq!(self.process.exit_status(), None, "serve has ended");
            self.is_ready()
        });
    }

    /// Whether its readiness check passes now.
    pub fn is_ready(&self) -> bool {
        Http::plain(self.metrics_port).get("/readyz").is_ok()
    }

    /// Kills the replica if it runs, and starts another on the same ports. Does not wait.
    pub fn respawn(&mut self) {
        self.process.kill();
        self.process = Process::spawn(&self.command, &self.log);
    }

    /// Where the API server reaches it.
    pub fn url(&self) -> String {
        format!("https://127.0.0.1:{}", self.port)
    }

    /// What Prometheus would scrape now.
    pub fn metrics(&self) -> String {
        Http::plain(self.metrics_port).get("/metrics").text()
    }

    /// The value of one series, written as `/metrics` has it: `quotum_decisions_total{decision="denied"}`.
    pub fn metric(&self, series: &str) -> Option<f64> {
        self.metrics().lines().find_map(|line| line.strip_prefix(series)?.strip_prefix(' ')?.parse().ok())
    }

    /// Do not ask a paused replica.
    pub fn is_leader(&self) -> bool {
        self.metric("quotum_leader") == Some(1.0)
    }

    /// A client that trusts this replica as the API server does, and the secret path that reviews go to.
    /// Some quota must be in force.
    pub fn review_client(&self, admin: &Api) -> (Http, String) {
        let configuration = admin.get(&webhook_configuration()).ok();
        let hooks = configuration["webhooks"].as_array().unwrap();
        let client = &hooks.iter().find(|hook| hook["name"] == "create.quotum.internal").unwrap()["clientConfig"];
        let url: http::Uri = client["url"].as_str().unwrap().parse().unwrap();
        let authority = BASE64_STANDARD.decode(client["caBundle"].as_str().unwrap()).unwrap();
        (Http::tls(self.port, &authority), url.path().into())
    }
}

/// The condition of that type on a quota, or null.
pub fn condition(quota: &Value, kind: &str) -> Value {
    let mut conditions = quota["status"]["conditions"].as_array().into_iter().flatten();
    conditions.find(|condition| condition["type"] == kind).cloned().unwrap_or_default()
}

/// Someone else's webhook on a loopback port, for pods and services with the label `other-webhook=NAME`.
pub fn other_webhook(name: &str, port: u16, failure_policy: &str) -> Value {
    let mut configuration = reference("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", "", name);
    configuration["webhooks"] = json!([{
        "name": "other.example.com", "admissionReviewVersions": ["v1"], "sideEffects": "None",
        "clientConfig": {"url": format!("https://127.0.0.1:{port}")},
        "failurePolicy": failure_policy, "timeoutSeconds": 30,
        "objectSelector": {"matchLabels": {"other-webhook": name}},
        "rules": [{"apiGroups": [""], "apiVersions": ["v1"], "resources": ["pods", "services"], "operations": ["CREATE"]}],
    }]);
    configuration
}

/// Names the configuration that `serve` registers.
pub fn webhook_configuration() -> Value {
    reference("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", "", "quotum")
}

impl Api {
    /// Waits until the status of a cluster quota is of its current spec and lists these namespaces, and returns it.
    #[track_caller]
    pub fn wait_until_enforced(&self, quota: &Value, namespaces: &[impl AsRef<str>]) -> Value {
        self.wait_for(quota, |stored| {
            let listed = stored["status"]["namespaces"].as_array().map_or(&[][..], Vec::as_slice);
            let listed: std::collections::HashSet<_> = listed.iter().filter_map(|n| n["namespace"].as_str()).collect();
            stored["status"]["conditions"][0]["observedGeneration"] == stored["metadata"]["generation"]
                && namespaces.iter().all(|namespace| listed.contains(namespace.as_ref()))
        })
    }
}

//! etcd, kube-apiserver and kube-controller-manager, and the identities that talk to them.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{LazyLock, Mutex};
use std::time::Duration;

use http::HeaderMap;
use serde_json::{Value, json};

use crate::api::text;
use crate::isolation::{NODE_IP, Network};
use crate::objects::{reference, unique};
use crate::process::Scratch;
use crate::{Api, Http, Process, Tool, free_port, wait_until};

/// All but those that would act on the lack of kubelets and of storage.
const USUAL_CONTROLLERS: &[&str] = &[
    "*",
    "-node-lifecycle-controller",
    "-pod-garbage-collector-controller",
    "-persistentvolume-binder-controller",
    "-persistentvolume-expander-controller",
];

/// The API server's flags where pods do not run.
const WITHOUT_KUBELETS: &[&str] = &[
    "--bind-address=127.0.0.1",
    "--advertise-address=127.0.0.1",
    "--endpoint-reconciler-type=none",
    // So that a pod need not wait for its namespace's default account.
    "--disable-admission-plugins=ServiceAccount",
];

/// The settings of a control plane that has not started.
pub struct PlaneBuilder {
    controllers: Vec<String>,
    etcd_flags: Vec<String>,
    api_server_flags: Vec<String>,
    controller_flags: Vec<String>,
}

impl PlaneBuilder {
    /// The controllers to run, such as `replicaset` and `resourcequota`. With none, no controller manager starts.
    pub fn controllers(mut self, names: &[&str]) -> Self {
        self.controllers = names.iter().map(ToString::to_string).collect();
        self
    }

    /// A flag, as `--name=value`, that overrides any default. Likewise the next two.
    pub fn api_server_flag(mut self, flag: &str) -> Self {
        self.api_server_flags.push(flag.into());
        self
    }

    /// Adds a flag for the controller manager.
    pub fn controller_flag(mut self, flag: &str) -> Self {
        self.controller_flags.push(flag.into());
        self
    }

    /// Adds a flag for etcd.
    pub fn etcd_flag(mut self, flag: &str) -> Self {
        self.etcd_flags.push(flag.into());
        self
    }

    /// Returns once the API server is ready. Controllers follow within seconds.
    pub fn start(self) -> Plane {
        self.start_in(Scratch::new(), &Network::default(), WITHOUT_KUBELETS)
    }

    /// The API server listens on every address of `network`, so that pods reach it.
    pub(crate) fn start_with_kubelets(self, scratch: Scratch, network: &Network) -> Plane {
        let flags = ["--advertise-address", NODE_IP, "--kubelet-preferred-address-types=InternalIP"];
        self.start_in(scratch, network, &flags)
    }

    fn start_in(self, scratch: Scratch, network: &Network, api_server_flags: &[&str]) -> Plane {
        let folder = &scratch.path;
        let (etcd_port, port) = (free_port(), free_port());
        let token = format!("{:032x}", fastrand::u128(..));
        write_credentials(folder, &token);
        let admin = Identity::new(folder, network, port, &json!({"token": token}), "default");
        let etcd = Process::spawn(etcd(folder, network, etcd_port).args(&self.etcd_flags), folder.join("etcd.log"));
        let mut api_server_command = api_server(folder, network, port, etcd_port);
        api_server_command.args(api_server_flags).args(&self.api_server_flags);
        let api_server = Mutex::default();
        let mut plane = Plane {
            controllers: None,
            api_server,
            _etcd: etcd,
            api_server_command,
            admin,
            token,
            port,
            etcd_port,
            scratch,
        };
        wait_until("etcd", || plane.etcd().get("/health").is_ok());
        plane.start_api_server();
        if !self.controllers.is_empty() {
            let mut command = controller_manager(&plane);
            command.arg(format!("--controllers={}", self.controllers.join(","))).args(&self.controller_flags);
            plane.controllers = Some(Process::spawn(&command, plane.folder().join("controllers.log")));
        }
        plane
    }
}

/// A control plane. It dereferences to its administrator, so `plane.api()` and `plane.kubectl()` may do anything.
pub struct Plane {
    controllers: Option<Process>,
    api_server: Mutex<Option<Process>>,
    _etcd: Process,
    api_server_command: Command,
    admin: Identity,
    token: String,
    port: u16,
    etcd_port: u16,
    scratch: Scratch,
}

impl Plane {
    /// The default settings, to be changed and started.
    pub fn builder() -> PlaneBuilder {
        let (etcd_flags, api_server_flags, controller_flags) = Default::default();
        PlaneBuilder { controllers: Vec::new(), etcd_flags, api_server_flags, controller_flags }
            .controllers(USUAL_CONTROLLERS)
    }

    /// One plane with the usual controllers, for all the tests of this process.
    pub fn shared() -> &'static Self {
        static SHARED: LazyLock<Plane> = LazyLock::new(|| Plane::builder().start());
        &SHARED
    }

    /// Holds the logs, and goes with the plane. Tests may keep files of their own here.
    pub fn folder(&self) -> &Path {
        &self.scratch.path
    }

    /// The API server's port.
    pub fn port(&self) -> u16 {
        self.port
    }

    pub(crate) fn etcd(&self) -> Http {
        Http::plain(self.etcd_port).in_network(&self.network)
    }

    /// The processor time that the running API server has used so far.
    pub fn api_server_cpu_time(&self) -> Duration {
        self.api_server.lock().unwrap().as_ref().expect("a running API server").cpu_time()
    }

    /// Kills the API server.
    pub fn stop_api_server(&self) {
        self.api_server.lock().unwrap().take();
    }

    /// Starts a stopped API server on its old port, and waits until it is ready.
    pub fn start_api_server(&self) {
        let mut process = Process::spawn(&self.api_server_command, self.folder().join("apiserver.log"));
        wait_until("the API server", || {
            assert!(process.exit_status().is_none(), "the API server ended");
            self.api().get_path("/readyz").is_ok() && self.api().get_path("/api/v1/namespaces/default").is_ok()
        });
        *self.api_server.lock().unwrap() = Some(process);
    }

    /// Ends the API server and starts it again, with the same data and port.
    pub fn restart_api_server(&self) {
        self.stop_api_server();
        self.start_api_server();
    }

    /// Any user, by impersonation. It has only the rights that the test binds to it.
    pub fn user(&self, name: &str, groups: &[&str]) -> Identity {
        let user = json!({"token": self.token, "as": name, "as-groups": groups});
        Identity::new(self.folder(), &self.network, self.port, &user, "default")
    }

    /// A ServiceAccount, created if it is missing, with a token of its own. Its kubeconfig names its namespace.
    pub fn service_account(&self, namespace: &str, name: &str) -> Identity {
        let account = reference("v1", "ServiceAccount", namespace, name);
        let created = self.api().create(&account);
        assert!(created.is_ok() || created.code == 409, "{created:?}");
        let path = format!("{}/token", self.api().path(&account));
        let request = json!({"spec": {"expirationSeconds": 86_400}});
        let issued = self.api().call("POST", &path, "application/json", &request).ok();
        Identity::new(self.folder(), &self.network, self.port, &json!({"token": issued["status"]["token"]}), namespace)
    }
}

impl std::ops::Deref for Plane {
    type Target = Identity;

    fn deref(&self) -> &Identity {
        &self.admin
    }
}

/// Someone who talks to a plane.
#[derive(Clone)]
pub struct Identity {
    api: Api,
    kubeconfig: PathBuf,
    network: Network,
}

impl Identity {
    fn new(folder: &Path, network: &Network, port: u16, user: &Value, namespace: &str) -> Self {
        let (kubeconfig, authority) = (folder.join(unique("kubeconfig")), folder.join("tls.crt"));
        let cluster = json!({"server": format!("https://127.0.0.1:{port}"), "certificate-authority": authority});
        let config = json!({
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "test",
            "clusters": [{"name": "test", "cluster": cluster}],
            "users": [{"name": "test", "user": user}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test", "namespace": namespace}}],
        });
        fs::write(&kubeconfig, config.to_string()).unwrap();

        let mut headers = HeaderMap::new();
        headers.insert("authorization", format!("Bearer {}", text(&user["token"])).parse().unwrap());
        if let Some(name) = user["as"].as_str() {
            headers.insert("impersonate-user", name.parse().unwrap());
        }
        for group in user["as-groups"].as_array().into_iter().flatten() {
            headers.append("impersonate-group", text(group).parse().unwrap());
        }
        let http = Http::tls(port, &fs::read(authority).unwrap()).in_network(network);
        Self { api: Api::new(http, headers), kubeconfig, network: network.clone() }
    }

    /// A client with an administrator's rights.
    pub fn api(&self) -> &Api {
        &self.api
    }

    /// The administrator's kubeconfig.
    pub fn kubeconfig(&self) -> &Path {
        &self.kubeconfig
    }

    /// Any program, in the plane's network, with this identity's `KUBECONFIG` and a home folder that goes with the plane.
    pub fn command(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = self.network.command(program);
        command.env("KUBECONFIG", &self.kubeconfig).env("HOME", self.kubeconfig.with_file_name("home"));
        command
    }

    /// `kubectl`, pointed at this plane.
    pub fn kubectl(&self) -> Command {
        self.command(Tool::Kubectl.path())
    }

    /// `helm`, pointed at this plane.
    pub fn helm(&self) -> Command {
        self.command(Tool::Helm.path())
    }

    /// `oc`, pointed at this plane.
    pub fn oc(&self) -> Command {
        self.command(Tool::Oc.path())
    }
}

fn write_credentials(folder: &Path, admin_token: &str) {
    // The last is the address of the Service `kubernetes`, which pods use.
    let names = ["127.0.0.1", "localhost", "10.96.0.1"];
    let serving = rcgen::generate_simple_self_signed(names.map(String::from)).unwrap();
    let signing = rcgen::KeyPair::generate().unwrap();
    for (name, content) in [
        ("tls.crt", serving.cert.pem()),
        ("tls.key", serving.signing_key.serialize_pem()),
        ("accounts.key", signing.serialize_pem()),
        ("accounts.pub", signing.public_key_pem()),
        ("tokens.csv", format!("{admin_token},admin,admin,system:masters\n")),
    ] {
        fs::write(folder.join(name), content).unwrap();
    }
}

fn etcd(folder: &Path, network: &Network, port: u16) -> Command {
    let (clients, peers) = (format!("http://127.0.0.1:{port}"), format!("http://127.0.0.1:{}", free_port()));
    let mut command = network.command(Tool::Etcd.path());
    command.current_dir(folder).args([
        "--data-dir=etcd",
        "--unsafe-no-fsync",
        "--quota-backend-bytes=8589934592",
        &format!("--listen-client-urls={clients}"),
        &format!("--advertise-client-urls={clients}"),
        &format!("--listen-peer-urls={peers}"),
        &format!("--initial-advertise-peer-urls={peers}"),
        &format!("--initial-cluster=default={peers}"),
    ]);
    command
}

fn api_server(folder: &Path, network: &Network, port: u16, etcd_port: u16) -> Command {
    let mut command = network.command(Tool::ApiServer.path());
    command.current_dir(folder).args([
        &format!("--etcd-servers=http://127.0.0.1:{etcd_port}"),
        &format!("--secure-port={port}"),
        "--tls-cert-file=tls.crt",
        "--tls-private-key-file=tls.key",
        "--token-auth-file=tokens.csv",
        "--authorization-mode=RBAC",
        "--allow-privileged",
        "--service-account-issuer=https://127.0.0.1",
        "--service-account-key-file=accounts.pub",
        "--service-account-signing-key-file=accounts.key",
        "--service-cluster-ip-range=10.96.0.0/16",
    ]);
    command
}

fn controller_manager(plane: &Plane) -> Command {
    let mut command = plane.command(Tool::ControllerManager.path());
    command.current_dir(plane.folder()).arg("--kubeconfig").arg(plane.kubeconfig()).args([
        "--secure-port=0",
        "--leader-elect=false",
        "--kube-api-qps=1000",
        "--kube-api-burst=2000",
        "--root-ca-file=tls.crt",
        "--service-account-private-key-file=accounts.key",
    ]);
    command
}

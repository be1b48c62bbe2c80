//! The programs that tests need, installed from conda-forge when they are missing.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, thread, time::Duration};

use crate::Run;

const RATTLER: &str = "py-rattler==0.30.0";
const INSTALL_ATTEMPTS: u32 = 3;

/// The release that planes run: `QUOTUM_TEST_KUBERNETES`, or 1.34.3.
pub fn kubernetes_version() -> String {
    env::var("QUOTUM_TEST_KUBERNETES").unwrap_or_else(|_| "1.34.3".into())
}

/// A program from conda-forge. Each package has a folder of its own under `$XDG_CACHE_HOME/quotum-tests`.
#[derive(Clone, Copy, Debug)]
pub enum Tool {
    /// The API server's store.
    Etcd,
    /// `kube-apiserver`
    ApiServer,
    /// `kube-controller-manager`
    ControllerManager,
    /// `kube-scheduler`
    Scheduler,
    /// `kubelet`
    Kubelet,
    /// `kube-proxy`
    KubeProxy,
    /// `kubectl`
    Kubectl,
    /// `helm`
    Helm,
    /// `kustomize`
    Kustomize,
    /// OpenShift's client.
    Oc,
    /// `flux`
    Flux,
}

impl Tool {
    fn program_and_package(self) -> (&'static str, String) {
        match self {
            Self::Etcd => ("etcd", "etcd".into()),
            Self::ApiServer => ("kube-apiserver", format!("kubernetes-server={}", kubernetes_version())),
            Self::ControllerManager => ("kube-controller-manager", Self::ApiServer.program_and_package().1),
            Self::Scheduler => ("kube-scheduler", Self::ApiServer.program_and_package().1),
            Self::Kubelet => ("kubelet", format!("kubernetes-node={}", kubernetes_version())),
            Self::KubeProxy => ("kube-proxy", Self::Kubelet.program_and_package().1),
            Self::Kubectl => ("kubectl", format!("kubernetes-client={}", kubernetes_version())),
            Self::Helm => ("helm", "kubernetes-helm=4".into()),
            Self::Kustomize => ("kustomize", "kustomize=5".into()),
            Self::Flux => ("flux", "flux=2".into()),
            Self::Oc => ("oc", "openshift-cli=4".into()),
        }
    }

    /// Where the program is. The first caller on a machine installs it, and others wait.
    pub fn path(self) -> PathBuf {
        let (program, package) = self.program_and_package();
        let prefix = cache().join(package.replace('=', "-"));
        make_once(&prefix, || install(&prefix, &package));
        prefix.join("bin").join(program)
    }

    /// A command that runs it.
    pub fn command(self) -> Command {
        Command::new(self.path())
    }

    /// A `PATH` with these tools ahead of the caller's own.
    pub fn search_path(tools: &[Self]) -> std::ffi::OsString {
        let folders = tools.iter().map(|tool| tool.path().with_file_name(""));
        env::join_paths(folders.chain(env::split_paths(&env::var_os("PATH").unwrap_or_default()))).unwrap()
    }
}

/// Prometheus' rule tester.
pub fn promtool() -> Command {
    prometheus("promtool")
}

/// `prometheus` or `promtool`, from Debian's packages. They are unpacked, so that no service starts.
pub fn prometheus(program: &str) -> Command {
    let folder = cache().join("prometheus");
    make_once(&folder, || {
        fs::create_dir(&folder).unwrap();
        // Newer releases of Debian have split promtool from prometheus.
        let fetch = "apt-get download prometheus && (apt-get download promtool || true)";
        download(Command::new("sh").args(["-c", fetch]).current_dir(&folder));
        unpack_packages(&folder);
    });
    Command::new(folder.join("usr/bin").join(program))
}

fn unpack_packages(folder: &Path) {
    let unpack = r#"for package in *.deb; do dpkg-deb -x "$package" .; rm "$package"; done"#;
    Command::new("sh").args(["-ec", unpack]).current_dir(folder).run();
}

/// A folder with Debian's containerd, crun, network plugins and busybox. They are unpacked, so that no service starts.
pub(crate) fn container_runtime() -> PathBuf {
    let folder = cache().join("container-runtime");
    make_once(&folder, || {
        fs::create_dir(&folder).unwrap();
        let packages = ["containerd", "crun", "containernetworking-plugins", "busybox-static"];
        download(Command::new("apt-get").arg("download").args(packages).current_dir(&folder));
        unpack_packages(&folder);
    });
    folder
}

fn cache() -> PathBuf {
    let home = || env::home_dir().expect("a home folder").join(".cache");
    env::var_os("XDG_CACHE_HOME").map_or_else(home, PathBuf::from).join("quotum-tests")
}

/// Runs `make` unless an earlier call, in any process, ran it to its end.
fn make_once(folder: &Path, make: impl FnOnce()) {
    let done = folder.join(".complete");
    if done.exists() {
        return;
    }
    fs::create_dir_all(cache()).unwrap();
    let lock = File::create(folder.with_added_extension("lock")).unwrap();
    lock.lock().unwrap();
    if !done.exists() {
        if folder.exists() {
            fs::remove_dir_all(folder).unwrap();
        }
        make();
        File::create(done).unwrap();
    }
}

fn install(prefix: &Path, package: &str) {
    let venv = cache().join(RATTLER.replace("==", "-"));
    let python = venv.join("bin/python");
    make_once(&venv, || {
        Command::new("python3").args(["-m", "venv"]).arg(&venv).run();
        download(Command::new(&python).args(["-m", "pip", "install", "--quiet", RATTLER]));
    });
    let script = include_str!("install.py");
    download(Command::new(&python).args(["-c", script]).arg(prefix).arg(cache().join("downloads")).arg(package));
}

/// Runs a command that uses the network, where one failure says little.
fn download(command: &mut Command) {
    for _ in 1..INSTALL_ATTEMPTS {
        if command.finish().code == Some(0) {
            return;
        }
        thread::sleep(Duration::from_secs(2));
    }
    command.run();
}

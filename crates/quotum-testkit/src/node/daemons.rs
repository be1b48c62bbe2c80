//! The programs that make a plane a cluster, and their settings.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use serde_json::json;

use crate::isolation::{Isolation, NODE_IP};
use crate::tools::container_runtime;
use crate::{Plane, Process, Tool};

/// An image that is on every node. It waits until it is told to stop, and has a shell and the usual programs.
pub const BUSYBOX: &str = "docker.io/library/busybox:1";

const POD_ADDRESSES: &str = "10.200.0.0/16";

pub fn containerd(isolation: &Isolation, plane: &Plane) -> Process {
    let (folder, runtime) = (plane.folder(), container_runtime());
    let addresses = json!({"type": "host-local", "subnet": POD_ADDRESSES, "routes": [{"dst": "0.0.0.0/0"}]});
    let bridge = json!({"type": "bridge", "bridge": "pods", "isGateway": true, "hairpinMode": true, "ipam": addresses});
    let network = json!({"cniVersion": "1.0.0", "name": "pods", "plugins": [bridge]});
    fs::create_dir(folder.join("cni")).unwrap();
    fs::write(folder.join("cni/pods.conflist"), network.to_string()).unwrap();

    // containerd has no setting that passes this flag on.
    let crun = folder.join("crun");
    let script = format!("#!/bin/sh\nexec '{}/usr/bin/crun' --cgroup-manager=disabled \"$@\"\n", runtime.display());
    fs::write(&crun, script).unwrap();
    fs::set_permissions(&crun, fs::Permissions::from_mode(0o755)).unwrap();

    let settings = format!(
        r#"version = 2
[plugins."io.containerd.internal.v1.opt"]
path = "/run/containerd/opt"
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "{BUSYBOX}"
disable_apparmor = true
disable_cgroup = true
restrict_oom_score_adj = true
cni.bin_dir = "{runtime}/usr/lib/cni"
cni.conf_dir = "{folder}/cni"
containerd.runtimes.runc.runtime_type = "io.containerd.runc.v2"
containerd.runtimes.runc.options.BinaryName = "{folder}/crun"
"#,
        runtime = runtime.display(),
        folder = folder.display(),
    );
    fs::write(folder.join("containerd.toml"), settings).unwrap();
    let mut command = isolation.command(runtime.join("usr/bin/containerd"));
    command.env("PATH", format!("{}/usr/bin:/usr/sbin:/usr/bin:/sbin:/bin", runtime.display()));
    command.arg("--config").arg(folder.join("containerd.toml"));
    Process::spawn(&command, folder.join("containerd.log"))
}

pub fn scheduler(plane: &Plane) -> Process {
    let mut command = plane.command(Tool::Scheduler.path());
    command.args(["--secure-port=0", "--leader-elect=false"]);
    spawn_client(command, plane, "scheduler.log")
}

pub fn kubelet(isolation: &Isolation, plane: &Plane) -> Process {
    let settings = json!({
        "apiVersion": "kubelet.config.k8s.io/v1beta1",
        "kind": "KubeletConfiguration",
        "authentication": {"anonymous": {"enabled": true}, "webhook": {"enabled": false}},
        "authorization": {"mode": "AlwaysAllow"},
        "maxPods": 250,
        "resolvConf": "",
        // The rest keeps it from managing, or minding, a machine that is not its own.
        "featureGates": {"KubeletInUserNamespace": true},
        "cgroupsPerQOS": false,
        "enforceNodeAllocatable": [],
        "evictionHard": {"memory.available": "0%"},
        "failSwapOn": false,
        "imageGCHighThresholdPercent": 100,
        "oomScoreAdj": 0,
    });
    let file = plane.folder().join("kubelet.json");
    fs::write(&file, settings.to_string()).unwrap();
    let mut command = isolation.command(Tool::Kubelet.path());
    command.arg("--config").arg(file).args(["--node-ip", NODE_IP]);
    spawn_client(command, plane, "kubelet.log")
}

pub fn kube_proxy(isolation: &Isolation, plane: &Plane) -> Process {
    let mut command = isolation.command(Tool::KubeProxy.path());
    command.args(["--cluster-cidr", POD_ADDRESSES]);
    // Zero leaves each of these as the machine has it.
    for setting in [
        "oom-score-adj",
        "conntrack-max-per-core",
        "conntrack-tcp-timeout-established",
        "conntrack-tcp-timeout-close-wait",
    ] {
        command.arg(format!("--{setting}=0"));
    }
    spawn_client(command, plane, "kube-proxy.log")
}

fn spawn_client(mut command: Command, plane: &Plane, log: &str) -> Process {
    command.arg("--kubeconfig").arg(plane.kubeconfig());
    Process::spawn(&command, plane.folder().join(log))
}

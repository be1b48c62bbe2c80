//! Opens a shell whose kubectl and helm talk to a throwaway control plane, which ends with the shell.

use std::process::Command;
use std::{env, io};

use quotum_testkit::{Plane, Tool};

fn main() -> io::Result<()> {
    let plane = Plane::builder().start();
    eprintln!("Kubernetes is running on 127.0.0.1:{}, with no nodes. Leave this shell to remove it.", plane.port());
    let mut shell = Command::new(env::var_os("SHELL").unwrap_or_else(|| "sh".into()));
    shell.env("KUBECONFIG", plane.kubeconfig()).env("PATH", Tool::search_path(&[Tool::Kubectl, Tool::Helm]));
    shell.status().map(drop)
}

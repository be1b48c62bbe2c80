//! Network, mount and process namespaces with no link to the outside, in which a [`Node`](crate::Node) runs.

use std::ffi::OsStr;
use std::fs::File;
use std::io;
use std::net::{Ipv4Addr, TcpStream};
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::thread;

use rustix::thread::{LinkNameSpaceType, move_into_link_name_space};

use crate::{Process, wait_until};

/// The node's address, which pods reach too. The API server listens on it.
pub const NODE_IP: &str = "10.200.0.1";

/// The namespaces. Dropping this ends every process that was started with [`Isolation::command`].
pub(crate) struct Isolation {
    init: Process,
}

impl Isolation {
    pub fn start(folder: &Path) -> Self {
        assert!(rustix::process::geteuid().is_root(), "a node needs root");
        let mut unshare = Command::new("unshare");
        unshare.args(["--net", "--mount", "--uts", "--pid", "--kill-child"]).current_dir(folder);
        unshare.args(["bash", "-c", include_str!("isolation.sh"), "init", NODE_IP]);
        let mut init = Process::spawn(&unshare, folder.join("init.log"));
        wait_until("the node's namespaces", || {
            assert_eq!(init.exit_status(), None, "cannot make the node's namespaces");
            folder.join("isolated").exists()
        });
        Self { init }
    }

    pub fn network(&self) -> Network {
        Network(Some(format!("/proc/{}/ns/net", self.init.id()).into()))
    }

    /// A program that sees the node's mounts and processes as well as its network. It starts in the root folder.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let init = self.init.id();
        let mut command = nsenter();
        command.arg(format!("--target={init}")).args(["--net", "--mount", "--uts"]);
        command.arg(format!("--pid=/proc/{init}/ns/pid_for_children")).arg(program);
        command
    }
}

/// A network namespace. The default is that of this process.
#[derive(Clone, Default)]
pub(crate) struct Network(Option<PathBuf>);

impl Network {
    /// A program that runs in this network, and is otherwise like any other.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let Some(namespace) = &self.0 else { return Command::new(program) };
        let mut command = nsenter();
        command.arg(format!("--net={}", namespace.display())).arg(program);
        command
    }

    pub async fn connect(&self, address: (Ipv4Addr, u16)) -> io::Result<tokio::net::TcpStream> {
        let Some(namespace) = &self.0 else { return tokio::net::TcpStream::connect(address).await };
        let namespace = File::open(namespace)?;
        let (sender, receiver) = tokio::sync::oneshot::channel();
        // A socket stays in the namespace in which it was made, so only this short-lived thread has to move.
        thread::spawn(move || sender.send(connect_in(&namespace, address)));
        tokio::net::TcpStream::from_std(receiver.await.map_err(io::Error::other)??)
    }
}

fn connect_in(namespace: &File, address: (Ipv4Addr, u16)) -> io::Result<TcpStream> {
    move_into_link_name_space(namespace.as_fd(), Some(LinkNameSpaceType::Network))?;
    let stream = TcpStream::connect(address)?;
    stream.set_nonblocking(true)?;
    Ok(stream)
}

/// The machine's proxy cannot be reached from inside.
fn nsenter() -> Command {
    let mut command = Command::new("nsenter");
    for variable in ["HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"] {
        command.env_remove(variable);
    }
    command
}

//! A real Kubernetes control plane on loopback, for tests and benchmarks.
//!
//! [`Plane`] runs etcd, kube-apiserver and kube-controller-manager, installed on first use (see [`Tool`]). There is no
//! kubelet and no scheduler: pods stay Pending until [`Api::mark_ready`]. On a [`Node`], which needs root, they run.
//! Whatever goes wrong here panics with its cause, since every caller is a test.

#![warn(missing_docs)]

mod api;
mod balancer;
mod bench;
pub mod builders;
mod bulk;
pub mod cases;
mod chart;
mod command;
mod empty_webhook;
mod enforcer;
pub mod fixes;
mod http;
mod isolation;
mod node;
pub mod objects;
mod plane;
mod ports;
mod process;
mod tools;
pub mod transcript;
mod wait;

pub use api::Api;
pub use balancer::Balancer;
pub use bench::{Targets, chosen_scenarios};
pub use chart::{ENFORCER_NAMESPACE, render_chart, repository, right_to_count};
pub use command::{Finished, Run};
pub use empty_webhook::EmptyWebhook;
pub use enforcer::{Enforcer, condition, other_webhook, webhook_configuration};
pub use http::{Http, Reply, runtime};
pub use isolation::NODE_IP;
pub use node::{BUSYBOX, Node, is_ready};
pub use plane::{Identity, Plane, PlaneBuilder};
pub use ports::free_port;
pub use process::{Process, peak_memory};
pub use rustix::process::Signal;
pub use serde_json::{Value, json};
pub use tools::{Tool, kubernetes_version, prometheus, promtool};
pub use wait::{PATIENCE, SetOnDrop, poll, wait_for, wait_until, wait_within};

//! Enforces ClusterResourceQuota on any Kubernetes.
//!
//! Every [`serve`] is a `replica`, and follows the cluster into its `cache`, whose heart is the `ledger`. The one that
//! wins the `election` is the `leader`: it answers each `review` and keeps the `webhook` registered. The others pass
//! reviews on to it. The ledger and the election do no I/O, and `model` checks them.

mod cache;
mod clock;
mod context;
mod election;
mod error;
mod home;
mod install;
mod leader;
mod lease;
mod ledger;
mod metrics;
#[cfg(test)]
mod model;
mod net;
mod objects;
mod replica;
mod review;
mod reviewer;
mod serve;
mod settings;
mod status;
mod timing;
mod uninstall;
mod webhook;

pub use error::Error;
pub use home::DEFAULT_NAMESPACE;
pub use reviewer::Reviewer;
pub use serve::{Served, serve};
pub use settings::{CertificateFiles, Endpoint, Mode, Settings};
pub use uninstall::{Removal, correct_statuses, uninstall};

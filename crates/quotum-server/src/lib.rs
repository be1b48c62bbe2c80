//! Enforces ClusterResourceQuota on any Kubernetes.
//!
//! Every [`serve`] is a `replica`. The one that wins the `election` is the `leader`: it keeps the `ledger` and answers
//! each `review`. The others pass reviews on to it. The ledger and the election do no I/O, and `model` checks them.

mod cache;
mod clock;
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
mod webhook;

pub use error::Error;
pub use home::DEFAULT_NAMESPACE;
pub use install::{Removal, uninstall};
pub use reviewer::Reviewer;
pub use serve::{Served, serve};
pub use settings::{CertificateFiles, Endpoint, Mode, Settings};

//! Reads a live cluster into the objects of the quota engine, and makes the enforcer's writes.

#![warn(missing_docs)]

mod access;
mod backoff;
mod cadvisor;
mod client;
mod discovery;
mod error;
mod list;
mod objects;
mod plugin;
mod proxy;
mod resource;
mod tls;
mod transport;
mod watch;
mod write;

pub use access::Access;
pub use backoff::Backoff;
pub use cadvisor::Throttling;
pub use client::Cluster;
pub use discovery::Discovery;
pub use error::Error;
pub use objects::{ContainerReading, Reading};
pub use plugin::Stdin;
pub use resource::{Query, Resource};
pub use watch::Change;

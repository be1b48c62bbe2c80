//! Reads a live cluster into the objects of the quota engine.

mod access;
mod client;
mod discovery;
mod error;
mod list;
mod resource;
mod watch;
mod write;

pub use access::Access;
pub use client::{Cluster, Version};
pub use discovery::Discovery;
pub use error::Error;
pub use resource::{Query, Resource};
pub use watch::Change;

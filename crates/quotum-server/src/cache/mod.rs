//! What a replica knows of the cluster.

pub mod counting;
pub mod directory;
pub mod state;
pub mod watches;

//! How the API server is told to call the replicas.

pub mod configuration;
pub mod secret;

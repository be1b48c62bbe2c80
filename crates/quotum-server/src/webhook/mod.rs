//! How the API server is told to call the replicas, and how they find out whether it does.

mod conditions;
pub mod configuration;
pub mod probe;
pub mod registered;
mod rules;
pub mod secret;

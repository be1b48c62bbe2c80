//! The commands that read a cluster, against a real control plane, as its administrator and as a tenant.

mod credentials;
mod describe;
mod failures;
mod real_use;
mod support;
mod team;
mod top;

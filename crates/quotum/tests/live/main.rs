//! The commands that read a cluster, against a real control plane, as its administrator and as a tenant.

mod adoption;
mod check;
mod credentials;
mod describe;
mod differential;
mod dry_run;
mod dumps;
mod enforcement;
mod failures;
mod patches;
mod real_use;
mod support;
mod team;
mod top;
mod why;

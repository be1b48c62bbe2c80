//! `check` on whole repositories: Argo CD, Flux, overlays, remote charts, and changes against a base.

mod argo;
mod base;
mod charts;
mod clusters;
mod comments;
mod flux;
mod server;
mod support;

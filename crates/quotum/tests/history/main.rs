//! `size` and `report` on whole clusters, and with the history of a real Prometheus.

mod cluster;
mod connection;
mod dashboard;
mod peaks;
mod server;
mod teams;

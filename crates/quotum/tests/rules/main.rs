//! The rules of `check`, their pages, and quotum.toml.

mod config;
mod containers;
mod declared;
mod fields;
mod pages;
mod project;
mod quotas;
mod releases;
mod silencing;
mod snapshots;
mod streams;
mod text;

//! The rules of `check`, their pages, and quotum.toml.

mod config;
mod containers;
mod declared;
mod pages;
mod project;
mod quotas;
mod silencing;
mod text;

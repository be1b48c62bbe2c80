//! Admission reviews: their wire format, and one module for each webhook's answer.

pub mod advice;
pub mod enforcement;
mod hook;
pub mod requester;
pub mod validation;
mod wire;

pub use hook::Hook;
pub use wire::{Answer, CONTROLLERS, Refusal, Review};

//! Admission reviews: their wire format, and one module for each webhook's answer.

pub mod advice;
mod authorization;
pub mod enforcement;
mod hook;
pub mod membership;
pub mod pods;
pub mod requester;
pub mod validation;
mod wire;

pub use hook::Hook;
pub use wire::{Answer, CONTROLLERS, Refusal, Review, WouldRefuse};

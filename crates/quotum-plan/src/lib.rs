//! What controllers will ask of the quota engine, and what to do about a refusal.

pub mod survey;

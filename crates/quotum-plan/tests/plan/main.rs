//! The planner, called directly.

mod findings;
mod outcomes;
mod schedules;
mod support;

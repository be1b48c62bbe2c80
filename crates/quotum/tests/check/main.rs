//! `quotum check` and `quotum size`, from files to reports.

mod ahead;
mod controllers;
mod fixes;
mod generate;
mod hooks;
mod injection;
mod input;
mod report;
mod rollouts;
mod size;
mod state;
mod support;
mod uncounted;

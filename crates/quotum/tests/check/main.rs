//! `quotum check` and `quotum size`, from files to reports.

mod ahead;
mod controllers;
mod cron_jobs;
mod fixes;
mod generate;
mod history;
mod hooks;
mod injection;
mod input;
mod recorded_operators;
mod report;
mod rollouts;
mod size;
mod state;
mod status;
mod support;
mod teams;
mod tenants;
mod uncounted;
mod unseen;

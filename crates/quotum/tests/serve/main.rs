//! `quotum serve` against a real control plane, as the chart's ServiceAccount.

mod admission;
mod advice;
mod callers;
mod faults;
mod following;
mod lifecycle;
mod race;
mod requester;
mod rig;

//! `quotum serve` against a real control plane, as the chart's ServiceAccount.

mod admission;
mod advice;
mod callers;
mod certificates;
mod defaults;
mod devices;
mod faults;
mod following;
mod hand_over;
mod lifecycle;
mod load;
mod membership;
mod pools;
mod proxy;
mod race;
mod requester;
mod rig;
mod trial;

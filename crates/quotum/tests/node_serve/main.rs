//! The enforcer's chart on a node whose pods really run. It needs root.

mod add_ons;
mod held_room;
mod removal;
mod rig;
mod teams;
mod upgrades;
mod upkeep;

//! Writing and editing LimitRanges, for fixes and for sizing.

pub mod defaults;
pub mod edit;

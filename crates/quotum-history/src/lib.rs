//! What quotas and pods have used, as Prometheus recorded it.
//!
//! ```text
//! Flags ─► Prometheus ─► a query for each Metric, cut to the server's limits ─► Series ─► a KeyHistory for each key
//! ```
//!
//! A step of a query stands for all the samples in it, so that no peak is lost. A step without a sample is a gap, and
//! never a zero.

#![warn(missing_docs)]

mod client;
mod error;
mod flags;
mod promql;
mod read;
mod series;
mod splitting;
mod summary;
mod window;

pub use client::Prometheus;
pub use error::Error;
pub use flags::Flags;
pub use read::{History, Quota, Source};
pub use series::Series;
pub use summary::{KeyHistory, Peak, RealUse};
pub use window::{Seconds, Window};

/// Time at more than this share of `hard` is added up.
pub const HIGH_PERCENT: u32 = 85;

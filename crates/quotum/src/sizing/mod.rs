//! What `size` and `report` share: choosing a cluster's namespaces, and sizing them with their history.

mod advice;
mod history;
mod tenancy;

pub use advice::{Advice, KeyAdvice, QuotaAdvice};
pub use history::Histories;
pub use tenancy::{Choice, Tenancy, slug};

/// How much is added to the need.
#[derive(Clone, Copy, clap::Args)]
#[command(about = None, long_about = None)]
pub struct Headroom {
    /// How much to add to what is needed before rounding up; 0 gives the exact need, unrounded
    #[arg(long = "headroom", value_name = "PERCENT", default_value = "30", value_parser = percent)]
    pub percent: u32,
}

fn percent(text: &str) -> Result<u32, &'static str> {
    text.strip_suffix('%').unwrap_or(text).parse().map_err(|_| "expected a whole percentage, such as 30")
}

//! The whole-number arithmetic in which operators divide and scale amounts.

use crate::{Notation, Quantity, Requirements, ResourceList};

/// Reads a constant such as `50Mi`.
pub fn amount(text: &'static str) -> Quantity {
    text.parse().expect("constants are valid quantities")
}

/// Reads constants such as `cpu=10m memory=50Mi`.
pub fn requirements(requests: &'static str, limits: &'static str) -> Requirements {
    let list = |text: &'static str| -> ResourceList {
        let pairs = text.split_whitespace().filter_map(|pair| pair.split_once('='));
        pairs.map(|(resource, value)| (resource, amount(value))).collect()
    };
    Requirements { requests: list(requests), limits: list(limits) }
}

/// The smallest step in which operators compute a resource.
#[derive(Clone, Copy)]
pub enum Unit {
    /// As for CPU.
    Thousandth,
    /// As for bytes.
    Whole,
}

impl Unit {
    /// Bytes are whole, and anything else has thousandths.
    pub fn of(resource: &str) -> Unit {
        if matches!(resource, "memory" | "ephemeral-storage") { Unit::Whole } else { Unit::Thousandth }
    }

    fn size(self) -> Quantity {
        match self {
            Unit::Thousandth => Quantity::from_millis(1),
            Unit::Whole => Quantity::from(1),
        }
    }

    /// How many of this unit an amount is, rounded up.
    pub fn count(self, amount: &Quantity) -> u64 {
        amount.clone().rounded_up_to(&self.size()).holds(&self.size())
    }

    /// So many of this unit.
    pub fn times(self, count: u64, notation: Notation) -> Quantity {
        self.size().times(count).in_notation(notation)
    }

    /// `amount * numerator / denominator`, rounded down. Without a denominator the amount stays.
    pub fn scale(self, amount: &Quantity, numerator: u64, denominator: u64) -> Quantity {
        let product = u128::from(self.count(amount)) * u128::from(numerator);
        match product.checked_div(denominator.into()) {
            Some(count) => self.times(u64::try_from(count).unwrap_or(u64::MAX), amount.notation()),
            None => amount.clone(),
        }
    }

    /// `amount * factor` in floating point, cut off at the unit.
    #[allow(clippy::cast_possible_truncation, clippy::cast_precision_loss, clippy::cast_sign_loss)]
    pub fn scale_roughly(self, amount: &Quantity, factor: f64) -> Quantity {
        self.times((self.count(amount) as f64 * factor) as u64, amount.notation())
    }
}

//! Amounts as people write them in a quota.

use quotum_engine::{Notation, Quantity, names};

/// At least `amount`: bytes in whole binary units, all else exactly.
pub fn readable(key: &str, amount: &Quantity) -> Quantity {
    let mebibyte = Quantity::from(1 << 20);
    if names::is_bytes(key) && *amount >= mebibyte {
        amount.in_notation(Notation::Binary).rounded_up_to(&mebibyte)
    } else {
        amount.in_notation(Notation::Decimal)
    }
}

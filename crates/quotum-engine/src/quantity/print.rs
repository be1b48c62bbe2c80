//! The canonical text of a quantity.

use std::fmt;

use compact_str::format_compact;
use dashu_int::UBig;
use serde::{Serialize, Serializer};

use super::{BINARY_SUFFIXES, DECIMAL_SUFFIXES, Notation, ONE, Quantity};
use crate::Name;

/// Divides by `base` while that is exact, at most `most` times, and says how often it did.
fn reduce(mut number: UBig, base: u16, most: usize) -> (UBig, usize) {
    let mut power = 0;
    while power < most && &number % base == 0 {
        number /= base;
        power += 1;
    }
    (number, power)
}

impl fmt::Display for Quantity {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(self.spelling.as_deref().unwrap_or(&self.canonical()))
    }
}

impl Quantity {
    fn canonical(&self) -> Name {
        if self.is_zero() {
            return "0".into();
        }
        let sign = if self.is_negative() { "-" } else { "" };
        let magnitude = self.magnitude();
        if self.notation == Notation::Binary && self.is_whole() && magnitude >= UBig::from(1024 * ONE.unsigned_abs()) {
            let (number, power) = reduce(magnitude / ONE.unsigned_abs(), 1024, BINARY_SUFFIXES.len() - 1);
            return format_compact!("{sign}{number}{}", BINARY_SUFFIXES[power]);
        }
        let (number, power) = reduce(magnitude, 1000, usize::MAX);
        match DECIMAL_SUFFIXES.get(power) {
            Some(suffix) if self.notation != Notation::Exponent || suffix.is_empty() => {
                format_compact!("{sign}{number}{suffix}")
            }
            _ => format_compact!("{sign}{number}e{}", 3 * power.cast_signed() - 9),
        }
    }
}

impl Serialize for Quantity {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_str(self)
    }
}

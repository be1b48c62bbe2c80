//! The canonical text of a quantity.

use std::fmt;

use compact_str::format_compact;
use dashu_int::{IBig, UBig};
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
        f.pad(self.written_text.as_deref().unwrap_or(&self.canonical()))
    }
}

impl Quantity {
    /// The server's own struct, in Go's syntax. It holds its text if that was canonical, or once the server has
    /// printed it into the error's `detail`.
    pub(crate) fn in_go_syntax(&self, detail: &str) -> String {
        let unit = |scale: i8| IBig::from(10).pow(usize::try_from(i16::from(scale) + 9).unwrap_or(0));
        let scale =
            [self.written_scale, -3].into_iter().find(|scale| (&self.nanos % unit(*scale)).is_zero()).unwrap_or(-9);
        let value = &self.nanos / unit(scale);
        let was_printed = detail.contains(&self.to_string());
        let text = if was_printed || (scale % 3 == 0 && &value % 1000 != 0) { self.to_string() } else { String::new() };
        let format = match self.notation {
            Notation::Decimal => "DecimalSI",
            Notation::Binary => "BinarySI",
            Notation::Exponent => "DecimalExponent",
        };
        format!(
            "resource.Quantity{{i:resource.int64Amount{{value:{value}, scale:{scale}}}, \
             d:resource.infDecAmount{{Dec:(*inf.Dec)(nil)}}, s:{text:?}, Format:{format:?}}}"
        )
    }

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

//! Exact quantities, with Kubernetes' parsing, rounding and printing.

mod parse;
mod print;

use std::cmp::Ordering;
use std::hash::{Hash, Hasher};
use std::ops::{Add, AddAssign, Sub, SubAssign};
use std::sync::Arc;

use dashu_int::IBig;
use dashu_int::ops::{DivEuclid, UnsignedAbs};

pub use parse::QuantityError;

const MILLI: i64 = 1_000_000;
const ONE: i64 = 1_000_000_000;
const DECIMAL_SUFFIXES: [&str; 10] = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"];
const BINARY_SUFFIXES: [&str; 7] = ["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];

/// How a quantity prefers to be printed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Notation {
    /// `1500m`, `2G`
    #[default]
    Decimal,
    /// `2Gi`
    Binary,
    /// `2e9`
    Exponent,
}

/// An amount of a resource. Quantities compare by value, whatever their notation.
#[derive(Clone, Debug, Default)]
pub struct Quantity {
    nanos: IBig,
    notation: Notation,
    /// The server repeats some unusual texts, such as `+1`, until it computes with them.
    written_text: Option<Arc<str>>,
    /// The power of ten of the last digit as it was written, which older servers show in their errors.
    written_scale: i8,
}

impl Quantity {
    /// Nothing, in decimal notation.
    pub const ZERO: Quantity = Quantity::from_nanos(IBig::ZERO, Notation::Decimal);

    const fn from_nanos(nanos: IBig, notation: Notation) -> Quantity {
        Quantity { nanos, notation, written_text: None, written_scale: 0 }
    }

    /// This many thousandths.
    pub fn from_millis(millis: i64) -> Quantity {
        Quantity::from_nanos(IBig::from(millis) * MILLI, Notation::Decimal)
    }

    /// How it prefers to be printed.
    pub fn notation(&self) -> Notation {
        self.notation
    }

    /// The same amount, to be printed in another notation.
    pub fn in_notation(&self, notation: Notation) -> Quantity {
        Quantity::from_nanos(self.nanos.clone(), notation)
    }

    /// Whether it is zero.
    #[inline]
    pub fn is_zero(&self) -> bool {
        self.nanos.is_zero()
    }

    /// Whether it is more than zero.
    #[inline]
    pub fn is_positive(&self) -> bool {
        self.nanos > IBig::ZERO
    }

    /// Whether it is less than zero.
    #[inline]
    pub fn is_negative(&self) -> bool {
        self.nanos < IBig::ZERO
    }

    /// Whether it has no fraction.
    pub fn is_whole(&self) -> bool {
        &self.nanos % ONE == 0
    }

    /// Whether a positive `unit` fits into it with nothing left.
    pub fn is_multiple_of(&self, unit: &Quantity) -> bool {
        unit.is_positive() && (&self.nanos % &unit.nanos).is_zero()
    }

    /// This amount `count` times, in the same notation.
    pub fn times(&self, count: u64) -> Quantity {
        Quantity::from_nanos(&self.nanos * count, self.notation)
    }

    /// This amount times `numerator / denominator`, rounded up to a thousandth.
    pub fn scaled(&self, numerator: u64, denominator: u64) -> Quantity {
        let exact = -(-&self.nanos * numerator).div_euclid(IBig::from(denominator));
        Quantity::from_nanos(exact, self.notation).rounded_up_to_milli()
    }

    /// How many whole times `unit` fits into this amount. Zero fits without end.
    pub fn holds(&self, unit: &Quantity) -> u64 {
        if !unit.is_positive() {
            return u64::MAX;
        }
        if self.is_negative() { 0 } else { u64::try_from(&self.nanos / &unit.nanos).unwrap_or(u64::MAX) }
    }

    /// The share of `whole` in per cent, rounded down. Nothing has a share of zero.
    pub fn percent_of(&self, whole: &Quantity) -> Option<u64> {
        whole.is_positive().then(|| self.times(100).holds(whole))
    }

    /// The next multiple of `unit` away from zero.
    pub fn rounded_up_to(self, unit: &Quantity) -> Quantity {
        if !unit.is_positive() || self.is_multiple_of(unit) {
            return self;
        }
        Quantity::from_nanos((&self.nanos / &unit.nanos + self.nanos.signum()) * &unit.nanos, self.notation)
    }

    /// To thousandths, as the server stores every amount.
    pub fn rounded_up_to_milli(self) -> Quantity {
        self.rounded_up_to(&Quantity::from_nanos(MILLI.into(), Notation::Decimal))
    }

    /// To whole units, as a claim's size is charged.
    pub fn rounded_up_to_whole(self) -> Quantity {
        self.rounded_up_to(&Quantity::from(1))
    }

    /// For metrics and drawings, and for the two checks that the server itself makes in floating point.
    pub fn to_f64(&self) -> f64 {
        self.millis_f64() / 1000.0
    }

    pub(crate) fn millis_f64(&self) -> f64 {
        let (millis, rest) = (&self.nanos / MILLI, &self.nanos % MILLI);
        millis.to_f64().value() + IBig::from(rest).to_f64().value() / 1e6
    }

    /// Takes the notation that the quantity has after being stored as text and read again.
    pub fn store(&mut self) {
        let has_no_suffix = match self.notation {
            Notation::Decimal => false,
            Notation::Binary => &self.nanos % (1024 * ONE) != 0,
            Notation::Exponent => self.is_whole() && &self.nanos % (1000 * ONE) != 0,
        };
        if self.written_text.is_none() && (has_no_suffix || self.is_zero()) {
            self.notation = Notation::Decimal;
        }
    }

    /// Adds `amount` `count` times, storing the sum after each, as the server does with a quota's `used`.
    pub fn accumulate(&mut self, amount: &Quantity, count: u64) {
        let mut added = 0;
        // A notation that survives this many additions survives any number.
        let doubtful = |sum: &Quantity| match sum.notation {
            Notation::Decimal => 1,
            Notation::Binary => 2,
            Notation::Exponent => 1000,
        };
        while added < count.min(doubtful(self)) {
            *self += amount;
            self.store();
            added += 1;
        }
        if added < count {
            self.nanos += &amount.nanos * (count - added);
        }
    }

    /// Whether two equal quantities also print alike.
    pub(crate) fn is_written_like(&self, other: &Quantity) -> bool {
        self.notation == other.notation
            && self.written_text == other.written_text
            && self.written_scale == other.written_scale
    }

    fn magnitude(&self) -> dashu_int::UBig {
        (&self.nanos).unsigned_abs()
    }

    /// A sum takes the notation of its first term that is not zero.
    #[inline]
    fn prepare_to_combine(&mut self, other: &Quantity) {
        if self.is_zero() {
            self.notation = other.notation;
        }
        self.written_text = None;
    }
}

impl From<u64> for Quantity {
    fn from(whole: u64) -> Quantity {
        Quantity::from_nanos((i128::from(whole) * i128::from(ONE)).into(), Notation::Decimal)
    }
}

impl AddAssign<&Quantity> for Quantity {
    #[inline]
    fn add_assign(&mut self, other: &Quantity) {
        self.prepare_to_combine(other);
        self.nanos += &other.nanos;
    }
}

impl SubAssign<&Quantity> for Quantity {
    #[inline]
    fn sub_assign(&mut self, other: &Quantity) {
        self.prepare_to_combine(other);
        self.nanos -= &other.nanos;
    }
}

impl Add for &Quantity {
    type Output = Quantity;

    fn add(self, other: &Quantity) -> Quantity {
        let mut sum = self.clone();
        sum += other;
        sum
    }
}

impl Sub for &Quantity {
    type Output = Quantity;

    fn sub(self, other: &Quantity) -> Quantity {
        let mut difference = self.clone();
        difference -= other;
        difference
    }
}

impl PartialEq for Quantity {
    #[inline]
    fn eq(&self, other: &Quantity) -> bool {
        self.nanos == other.nanos
    }
}

impl Eq for Quantity {}

impl PartialOrd for Quantity {
    #[inline]
    fn partial_cmp(&self, other: &Quantity) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Quantity {
    #[inline]
    fn cmp(&self, other: &Quantity) -> Ordering {
        self.nanos.cmp(&other.nanos)
    }
}

impl Hash for Quantity {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.nanos.hash(state);
    }
}

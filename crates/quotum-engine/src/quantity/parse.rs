//! Text and JSON numbers to quantities.

use std::fmt;
use std::str::FromStr;

use dashu_int::{IBig, UBig};
use serde::de::{self, Deserialize, Deserializer, Visitor};

use super::{BINARY_SUFFIXES, DECIMAL_SUFFIXES, Notation, ONE, Quantity};

/// Bounds the cost of exact arithmetic. No cluster has 10^19 of anything.
const MAX_DIGITS: usize = 400;

/// Why a text is no quantity.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum QuantityError {
    /// It is not a number with a suffix. Holds the text.
    #[error("{0:?} is not a quantity: write a number with an optional suffix, such as 500m, 2 or 512Mi")]
    Malformed(String),
    /// The number is followed by unknown letters.
    #[error(
        "{text:?} is not a quantity: {suffix:?} is not one of the suffixes m, k, M, G, T, P, E, Ki, Mi, Gi, Ti, Pi, Ei"
    )]
    Suffix {
        /// All that was written.
        text: String,
        /// The letters.
        suffix: String,
    },
    /// The server would take it, but it is too large to compute with.
    #[error("a quantity may have at most {MAX_DIGITS} digits, counting its exponent")]
    TooLong,
}

/// A quantity as written: `whole.fraction` times ten to the `exponent` times 1024 to the `binary_power`.
struct Parts<'a> {
    negative: bool,
    whole: &'a str,
    fraction: &'a str,
    exponent: i64,
    binary_power: usize,
    notation: Notation,
}

fn split_digits(text: &str) -> (&str, &str) {
    text.split_at(text.bytes().take_while(u8::is_ascii_digit).count())
}

impl<'a> Parts<'a> {
    fn of(text: &'a str) -> Result<Parts<'a>, QuantityError> {
        let (whole, rest) = split_digits(text.strip_prefix(['+', '-']).unwrap_or(text));
        let (fraction, suffix) = rest.strip_prefix('.').map_or(("", rest), split_digits);
        let (exponent, binary_power, notation) =
            if let Some((power, _)) = (-3..).zip(DECIMAL_SUFFIXES).find(|(_, known)| *known == suffix) {
                (3 * power, 0, Notation::Decimal)
            } else if let Some(power) = BINARY_SUFFIXES.iter().position(|known| *known == suffix) {
                (0, power, Notation::Binary)
            } else if let Some(exponent) = suffix.strip_prefix(['e', 'E']).and_then(|e| e.parse::<i32>().ok()) {
                (exponent.into(), 0, Notation::Exponent)
            } else if !whole.is_empty() && suffix.bytes().all(|byte| byte.is_ascii_alphabetic()) {
                return Err(QuantityError::Suffix { text: text.into(), suffix: suffix.into() });
            } else {
                return Err(QuantityError::Malformed(text.into()));
            };
        let whole = whole.trim_start_matches('0');
        Ok(Parts { negative: text.starts_with('-'), whole, fraction, exponent, binary_power, notation })
    }

    /// The power of ten of the last digit.
    fn scale(&self) -> i64 {
        self.exponent - i64::try_from(self.fraction.len()).unwrap_or(i64::MAX)
    }

    fn digits(&self) -> impl DoubleEndedIterator<Item = u8> {
        self.whole.bytes().chain(self.fraction.bytes()).map(|digit| digit - b'0')
    }

    /// The magnitude in billionths, rounded up.
    fn nanos(&self) -> Result<UBig, QuantityError> {
        let shift = self.scale() + 9;
        let places = usize::try_from(shift.unsigned_abs()).unwrap_or(usize::MAX);
        let whole_digits = self.whole.len().saturating_add_signed(self.exponent.try_into().unwrap_or(isize::MAX));
        if whole_digits > MAX_DIGITS {
            return Err(QuantityError::TooLong);
        }
        let number = self.digits().fold(UBig::ZERO, |number, digit| number * 10u8 + digit) << (10 * self.binary_power);
        let power = UBig::from(10u8).pow(places.min(2 * MAX_DIGITS));
        let nanos = if shift >= 0 { number * power } else { (number + &power - 1u8) / power };
        Ok(match self.notation {
            Notation::Binary => nanos.min(UBig::from(i64::MAX.unsigned_abs()) * ONE.unsigned_abs()),
            _ => nanos,
        })
    }

    /// Whether the server takes the text for canonical, and so repeats it.
    fn passes_for_canonical(&self) -> bool {
        if self.notation == Notation::Binary {
            let low_digits = self.digits().fold(0, |low, digit| (low * 10 + u32::from(digit)) % 1000);
            return self.fraction.is_empty() && self.whole.len() + 3 * self.binary_power <= 14 && low_digits % 8 != 0;
        }
        !self.whole.is_empty()
            && self.whole.len() + self.fraction.len() <= 18
            && self.scale() >= -9
            && self.scale() % 3 == 0
            && self.digits().rev().take_while(|digit| *digit == 0).count() < 3
    }
}

impl FromStr for Quantity {
    type Err = QuantityError;

    fn from_str(text: &str) -> Result<Quantity, QuantityError> {
        // Room for the longest canonical text, which adds a sign, nine decimals and a suffix.
        if text.len() > MAX_DIGITS + 16 {
            return Err(QuantityError::TooLong);
        }
        if text.is_empty() {
            return Err(QuantityError::Malformed(String::new()));
        }
        let parts = Parts::of(text)?;
        let magnitude = IBig::from(parts.nanos()?);
        let below_one = !magnitude.is_zero() && magnitude < IBig::from(ONE);
        let notation = if parts.notation == Notation::Binary && below_one { Notation::Decimal } else { parts.notation };
        let unusual = notation == Notation::Exponent || text.contains('.') || text.starts_with(['+', '-', '0']);
        Ok(Quantity {
            nanos: if parts.negative { -magnitude } else { magnitude },
            notation,
            written_text: (unusual && parts.passes_for_canonical()).then(|| text.into()),
            written_scale: parts.scale().try_into().unwrap_or(0),
        })
    }
}

struct QuantityVisitor;

impl Visitor<'_> for QuantityVisitor {
    type Value = Quantity;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a quantity, such as 500m or 512Mi")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Quantity, E> {
        text.trim().parse().map_err(E::custom)
    }

    fn visit_u64<E: de::Error>(self, number: u64) -> Result<Quantity, E> {
        Ok(number.into())
    }

    fn visit_i64<E: de::Error>(self, number: i64) -> Result<Quantity, E> {
        Ok(Quantity::from_nanos(IBig::from(number) * ONE, Notation::Decimal))
    }

    /// kubectl sends a bare fraction the way that Go prints it in JSON.
    fn visit_f64<E: de::Error>(self, number: f64) -> Result<Quantity, E> {
        let plain = number == 0.0 || (1e-6..1e21).contains(&number.abs());
        self.visit_str(&if plain { format!("{number}") } else { format!("{number:e}") })
    }
}

impl<'de> Deserialize<'de> for Quantity {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Quantity, D::Error> {
        from.deserialize_any(QuantityVisitor)
    }
}

//! The amounts that `init` works with, and how flags give them.

use std::fmt;

use quotum_engine::{Quantity, names};

pub const GI: u64 = 1024;

/// CPU and memory.
#[derive(Clone, Copy)]
pub struct Compute {
    pub millicores: u64,
    pub mebibytes: u64,
}

/// One value of a quota or LimitRange. It prints as YAML.
#[derive(Clone, Copy)]
pub enum Amount {
    Millicores(u64),
    Mebibytes(u64),
    Count(u64),
}

/// A quota's `hard`, in the order in which it is printed.
#[derive(Clone)]
pub struct Hard(pub Vec<(String, Amount)>);

/// Limits over requests.
#[derive(Clone, Copy)]
pub struct Ratio {
    pub percent: u64,
}

/// A number of devices of one extended resource.
#[derive(Clone)]
pub struct Gpus {
    pub resource: String,
    pub count: u64,
}

impl Compute {
    pub fn map(self, change: impl Fn(u64) -> u64) -> Self {
        Self { millicores: change(self.millicores), mebibytes: change(self.mebibytes) }
    }

    pub fn at_most(self, other: Self) -> Self {
        Self { millicores: self.millicores.min(other.millicores), mebibytes: self.mebibytes.min(other.mebibytes) }
    }

    /// Under the keys `PREFIXcpu` and `PREFIXmemory`.
    pub fn entries(self, prefix: &str) -> [(String, Amount); 2] {
        [
            (format!("{prefix}cpu"), Amount::Millicores(self.millicores)),
            (format!("{prefix}memory"), Amount::Mebibytes(self.mebibytes)),
        ]
    }
}

impl Amount {
    pub fn number(self) -> u64 {
        let (Self::Millicores(number) | Self::Mebibytes(number) | Self::Count(number)) = self;
        number
    }

    fn with_number(self, number: u64) -> Self {
        match self {
            Self::Millicores(_) => Self::Millicores(number),
            Self::Mebibytes(_) => Self::Mebibytes(number),
            Self::Count(_) => Self::Count(number),
        }
    }
}

impl fmt::Display for Amount {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Self::Millicores(millicores) if millicores % 1000 == 0 => write!(f, "\"{}\"", millicores / 1000),
            Self::Millicores(millicores) => write!(f, "{millicores}m"),
            Self::Mebibytes(mebibytes) if mebibytes % GI == 0 => write!(f, "{}Gi", mebibytes / GI),
            Self::Mebibytes(mebibytes) => write!(f, "{mebibytes}Mi"),
            Self::Count(count) => write!(f, "\"{count}\""),
        }
    }
}

impl Hard {
    fn get(&self, key: &str) -> Option<u64> {
        self.0.iter().find(|(own, _)| own == key).map(|(_, amount)| amount.number())
    }

    pub fn requests(&self) -> Compute {
        let [millicores, mebibytes] = ["requests.cpu", "requests.memory"].map(|key| self.get(key).unwrap_or_default());
        Compute { millicores, mebibytes }
    }

    /// Rounded down.
    pub fn percent(&self, percent: u64) -> Self {
        self.changed(|_, number| number * percent / 100)
    }

    /// With no key beyond what the quota above allows.
    pub fn within(&self, above: &Self) -> Self {
        self.changed(|key, number| above.get(key).map_or(number, |most| number.min(most)))
    }

    fn changed(&self, change: impl Fn(&str, u64) -> u64) -> Self {
        Self(
            self.0
                .iter()
                .map(|(key, amount)| (key.clone(), amount.with_number(change(key, amount.number()))))
                .collect(),
        )
    }
}

impl Ratio {
    /// Reads `2`, `1.5` or `2:1`. Past 10, a default limit would be above its profile's container maximum.
    pub fn parse(text: &str) -> Result<Self, &'static str> {
        let number = text.strip_suffix(":1").unwrap_or(text);
        let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
        match format!("{whole}{fraction:0<2}").parse() {
            Ok(percent @ 100..=1000) if fraction.len() <= 2 => Ok(Self { percent }),
            _ => Err("expected a number from 1 to 10 with at most two decimals, such as 1.5"),
        }
    }

    pub fn limits_for(self, requests: Compute) -> Compute {
        requests.map(|amount| amount * self.percent / 100)
    }
}

impl Gpus {
    /// Reads `4` or `amd.com/gpu=4`.
    pub fn parse(text: &str) -> Result<Self, &'static str> {
        let (resource, count) = text.split_once('=').unwrap_or(("nvidia.com/gpu", text));
        match count.parse::<u32>() {
            Ok(count) if names::is_extended(resource) => Ok(Self { resource: resource.into(), count: count.into() }),
            _ => Err("expected a number, or an extended resource with a number, such as amd.com/gpu=4"),
        }
    }
}

fn in_units_of(text: &str, unit: &Quantity) -> Option<u64> {
    Some(text.parse::<Quantity>().ok()?.holds(unit))
}

/// In millicores.
pub fn parse_cpu(text: &str) -> Result<u64, &'static str> {
    match in_units_of(text, &Quantity::from_millis(1)) {
        Some(millicores @ 1000..=1_000_000_000) => Ok(millicores),
        _ => Err("expected a number of CPUs from 1 to a million, such as 64"),
    }
}

/// In mebibytes.
pub fn parse_memory(text: &str) -> Result<u64, &'static str> {
    match in_units_of(text, &Quantity::from(1 << 20)) {
        Some(mebibytes @ 2048..=4_294_967_296) => Ok(mebibytes),
        _ => Err("expected an amount of memory from 2Gi to 4Pi, such as 256Gi"),
    }
}

/// Reads `60` or `60%`.
pub fn parse_share(text: &str) -> Result<u64, &'static str> {
    match text.strip_suffix('%').unwrap_or(text).parse() {
        Ok(percent @ 1..=99) => Ok(percent),
        _ => Err("expected a whole percentage from 1 to 99, such as 60"),
    }
}

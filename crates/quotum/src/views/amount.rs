//! Amounts for the eye. Exact ones are in the JSON.

use std::fmt;

use quotum_engine::{Quantity, names};

/// Bytes in the largest binary unit that fits, CPU in cores or thousandths, to about three figures.
pub struct Rounded<'a>(pub &'a str, pub &'a Quantity);

impl fmt::Display for Rounded<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (mut value, mut unit) = (self.1.to_f64(), "");
        if names::is_bytes(self.0) {
            for larger in ["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"] {
                if value >= 1024.0 {
                    (value, unit) = (value / 1024.0, larger);
                }
            }
        } else if value > 0.0 && value < 1.0 {
            (value, unit) = (value * 1000.0, "m");
        }
        let steps = match value {
            ..10.0 => 100.0,
            10.0..100.0 => 10.0,
            _ => 1.0,
        };
        write!(f, "{}{unit}", (value * steps).round() / steps)
    }
}

/// As the server writes it, unless that is a long string of digits.
pub struct Legible<'a>(pub &'a str, pub &'a Quantity);

impl fmt::Display for Legible<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let exact = self.1.to_string();
        if exact.len() > 8 && names::is_bytes(self.0) {
            write!(f, "~{}", Rounded(self.0, self.1))
        } else {
            f.write_str(&exact)
        }
    }
}

pub struct Percent<T>(pub T);

impl<T: fmt::Display> fmt::Display for Percent<T> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}%", self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rounds_to_about_three_figures() {
        for (resource, exact, shown) in [
            ("cpu", "0", "0"),
            ("cpu", "250m", "250m"),
            ("cpu", "1500m", "1.5"),
            ("limits.cpu", "123456m", "123"),
            ("memory", "1536Mi", "1.5Gi"),
            ("requests.memory", "1G", "954Mi"),
            ("memory", "52436Ki", "51.2Mi"),
            ("pods", "2k", "2000"),
        ] {
            assert_eq!(Rounded(resource, &exact.parse().unwrap()).to_string(), shown);
        }
    }
}

//! A value for each step of a window, with gaps.

/// A value for each step, or none where nothing was recorded.
#[derive(Clone, Debug, Default)]
pub struct Series(
    /// A gap is NaN, which takes half the room of an `Option`. Steps past the end are gaps too.
    Vec<f64>,
);

impl Series {
    pub(crate) const EMPTY: &Series = &Series(Vec::new());

    /// The value of one step.
    pub fn get(&self, step: usize) -> Option<f64> {
        self.0.get(step).copied().filter(|value| !value.is_nan())
    }

    /// The steps that have a value, oldest first.
    pub fn iter(&self) -> impl Iterator<Item = (usize, f64)> {
        self.0.iter().copied().enumerate().filter(|(_, value)| !value.is_nan())
    }

    /// The largest value.
    pub fn max(&self) -> Option<f64> {
        self.iter().map(|(_, value)| value).reduce(f64::max)
    }

    pub(crate) fn set(&mut self, step: usize, value: f64) {
        if self.0.len() <= step {
            self.0.resize(step + 1, f64::NAN);
        }
        self.0[step] = value;
    }

    /// Adds step by step. A gap stays one only where both have it.
    pub(crate) fn add(&mut self, other: &Series) {
        for (step, value) in other.iter() {
            self.set(step, self.get(step).unwrap_or(0.0) + value);
        }
    }
}

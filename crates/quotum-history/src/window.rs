//! The time that is looked at, cut into steps.

use std::fmt;

use jiff::Timestamp;
use serde::Serialize;

/// A window takes the first of these that gives it no more than [`MOST_STEPS`].
const STEPS: [i64; 8] = [300, 900, 1800, 3600, 7200, 21_600, 43_200, 86_400];
/// Far below the 11,000 points that Prometheus allows, and enough to tell the hour of a peak in two weeks.
const MOST_STEPS: i64 = 400;
const UNITS: [(char, i64); 4] = [('w', 604_800), ('d', 86_400), ('h', 3600), ('m', 60)];

/// A length of time. It prints as `3d 4h` or `20m`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Seconds(pub i64);

impl Seconds {
    pub(crate) const HOUR: Seconds = Seconds(3600);
    pub(crate) const DAY: Seconds = Seconds(86_400);

    /// As Prometheus writes it, from minutes to weeks: `14d`, `1d12h`.
    pub(crate) fn parse(text: &str) -> Option<Seconds> {
        let mut seconds = 0_i64;
        for part in text.split_inclusive(|c: char| !c.is_ascii_digit()) {
            let (count, unit) = UNITS.iter().find_map(|(letter, unit)| Some((part.strip_suffix(*letter)?, unit)))?;
            seconds = seconds.checked_add(i64::from(count.parse::<u32>().ok()?) * unit)?;
        }
        Some(Seconds(seconds))
    }
}

impl fmt::Display for Seconds {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match (self.0 / 86_400, self.0 / 3600 % 24, self.0 / 60 % 60) {
            (0, 0, minutes) => write!(f, "{minutes}m"),
            (0, hours, 0) => write!(f, "{hours}h"),
            (0, hours, minutes) => write!(f, "{hours}h {minutes}m"),
            (days, 0, _) => write!(f, "{days}d"),
            (days, hours, _) => write!(f, "{days}d {hours}h"),
        }
    }
}

/// Steps of equal length, of which the last holds the present.
///
/// They start at multiples of their length, since the query frontends of Thanos and Mimir may move any other there.
#[derive(Clone, Copy, Debug)]
pub struct Window {
    /// As it was asked for. The first step may begin a little earlier.
    pub length: Seconds,
    /// Of each step.
    pub step: Seconds,
    /// How many there are.
    pub steps: usize,
    /// Of the first step, in Unix time.
    start: i64,
}

impl Window {
    /// The `length` of time before `now`.
    pub fn ending(now: Timestamp, length: Seconds) -> Window {
        let step = STEPS.into_iter().find(|step| length.0 / step <= MOST_STEPS).unwrap_or(Seconds::DAY.0);
        let (first, last) = ((now.as_second() - length.0) / step, now.as_second() / step);
        let steps = usize::try_from(last - first + 1).unwrap_or(1);
        Window { length, step: Seconds(step), steps, start: first * step }
    }

    /// When a step begins.
    pub fn time_of(&self, step: usize) -> Timestamp {
        Timestamp::from_second(self.start + self.length_of(step).0).unwrap_or(Timestamp::MAX)
    }

    /// How long this many steps take.
    pub(crate) fn length_of(&self, steps: usize) -> Seconds {
        Seconds(i64::try_from(steps).unwrap_or(MOST_STEPS) * self.step.0)
    }

    /// The step that holds a Unix time.
    pub(crate) fn step_at(&self, time: f64) -> Option<usize> {
        #[expect(clippy::cast_possible_truncation, reason = "a time out of range is in no step either way")]
        let since_start = (time as i64).checked_sub(self.start)?;
        usize::try_from(since_start.div_euclid(self.step.0)).ok().filter(|step| *step < self.steps)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_times_as_prometheus_writes_them() {
        for (text, shown) in [("14d", "14d"), ("2w", "14d"), ("36h", "1d 12h"), ("1d12h", "1d 12h"), ("90m", "1h 30m")]
        {
            assert_eq!(Seconds::parse(text).unwrap().to_string(), shown);
        }
        for text in ["14", "d", "-1d", "1.5d", "1 d", "99999999999d", "1é"] {
            assert_eq!(Seconds::parse(text), None, "{text}");
        }
    }

    #[test]
    fn the_steps_hold_all_of_the_time_asked_for() {
        let now = Timestamp::from_second(1_800_001_234).unwrap();
        for hours in 1..=366 * 24 {
            let window = Window::ending(now, Seconds(hours * 3600));
            assert!(window.time_of(0).as_second() <= now.as_second() - hours * 3600);
            assert!(window.time_of(window.steps - 1) <= now && now < window.time_of(window.steps));
            assert!(window.steps <= 402);
        }
    }
}

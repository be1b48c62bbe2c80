//! A key's history as SVG paths: the most that was used, under its limit and the value that it should have.

use std::fmt::Write;

use quotum_engine::Quantity;
use quotum_history::{KeyHistory, Series, Window};

/// A column shows the peak of its steps, so that a narrow chart loses none.
const MOST_COLUMNS: usize = 90;
/// The height of the view box, of which the highest value leaves a little free.
const HEIGHT: f64 = 40.0;
const TOP: f64 = 2.0;

pub struct Chart {
    pub columns: usize,
    pub used: String,
    pub hard: String,
    pub suggested: String,
    /// The columns for which nothing was recorded.
    pub gaps: String,
}

/// The largest value of each column.
fn columns(series: &Series, window: Window) -> Vec<Option<f64>> {
    let steps_in_each = window.steps.div_ceil(MOST_COLUMNS);
    let mut columns = vec![None; window.steps.div_ceil(steps_in_each)];
    for (step, value) in series.iter() {
        let column: &mut Option<f64> = &mut columns[step / steps_in_each];
        *column = Some(column.map_or(value, |most| most.max(value)));
    }
    columns
}

/// Each run of columns of one height, as its start, its end and that height.
fn runs(heights: &[Option<f64>]) -> impl Iterator<Item = (usize, usize, Option<f64>)> {
    heights.chunk_by(PartialEq::eq).scan(0, |end, run| {
        *end += run.len();
        Some((*end - run.len(), *end, run[0]))
    })
}

impl Chart {
    /// `None` when nothing was recorded.
    pub fn new(history: &KeyHistory, suggested: Option<&Quantity>, window: Window) -> Option<Chart> {
        let suggested = suggested.map(Quantity::to_f64);
        let highest = history.hard.max().into_iter().chain(suggested).fold(history.used.max()?, f64::max);
        let y_of = |value: f64| (HEIGHT - value / highest.max(f64::MIN_POSITIVE) * (HEIGHT - TOP)).floor();
        let [used, hard] = [&history.used, &history.hard]
            .map(|series| columns(series, window).into_iter().map(|value| value.map(y_of)).collect::<Vec<_>>());
        let mut chart = Chart {
            columns: used.len(),
            used: format!("M0 {HEIGHT}"),
            hard: String::new(),
            suggested: suggested.map(|value| format!("M0 {}H{}", y_of(value), used.len())).unwrap_or_default(),
            gaps: String::new(),
        };
        for (start, end, y) in runs(&used) {
            let _ = write!(chart.used, "V{}H{end}", y.unwrap_or(HEIGHT));
            if y.is_none() {
                let _ = write!(chart.gaps, "M{start} 0H{end}V{HEIGHT}H{start}Z");
            }
        }
        let _ = write!(chart.used, "V{HEIGHT}Z");
        for (start, end, y) in runs(&hard) {
            if let Some(y) = y {
                let _ = write!(chart.hard, "M{start} {y}H{end}");
            }
        }
        Some(chart)
    }
}

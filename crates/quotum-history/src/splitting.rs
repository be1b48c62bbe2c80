//! Cuts a query into as many parts as the server's limits take.

use std::ops::Range;

use crate::client::SeriesByLabels;
use crate::error::Excess;
use crate::promql::Query;
use crate::{Error, Prometheus};

/// Half of what Prometheus lets one query hold by default.
const POINT_BUDGET: usize = 25_000_000;
/// A server that refuses one query this often, though it is halved each time, will not answer it.
const MOST_REFUSALS: usize = 16;

impl Prometheus {
    /// Answers a query for the whole window.
    pub(crate) fn ask_in_parts(&mut self, query: Query) -> Result<SeriesByLabels, Error> {
        let mut found = SeriesByLabels::default();
        if query.names.is_empty() {
            return Ok(found);
        }
        let mut most_steps = (POINT_BUDGET / query.points_per_step(self.window.step)).max(1);
        let mut most_names = query.names.len();
        let mut refusals = 0;
        let mut parts: Vec<(&[&str], Range<usize>)> = vec![(query.names, 0..self.window.steps)];
        while let Some((names, steps)) = parts.pop() {
            if names.len() > most_names {
                parts.extend(names.chunks(most_names).map(|names| (names, steps.clone())));
                continue;
            }
            if steps.len() > most_steps {
                let middle = steps.start + most_steps;
                parts.extend([(names, middle..steps.end), (names, steps.start..middle)]);
                continue;
            }
            let Err(error) = self.ask(&Query { names, ..query }, &steps, &mut found) else { continue };
            refusals += 1;
            match error.excess() {
                _ if refusals == MOST_REFUSALS => return Err(error),
                Some(Excess::Series) if names.len() > 1 => most_names = names.len().div_ceil(2),
                Some(_) if steps.len() > 1 => most_steps = steps.len().div_ceil(2),
                Some(_) if names.len() > 1 => most_names = names.len().div_ceil(2),
                _ => return Err(error),
            }
            parts.push((names, steps));
        }
        Ok(found)
    }
}

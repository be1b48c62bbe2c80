//! Which of a StatefulSet's positions, counted from its first ordinal, have their pod and their claims.

use std::ops::Range;

use quotum_engine::Name;
use rangemap::RangeSet;

use crate::ObjectId;

/// Splits `data-db-2` into `data-db` and 2.
pub fn split_ordinal(name: &str) -> Option<(&str, u64)> {
    let (stem, ordinal) = name.rsplit_once('-')?;
    Some((stem, ordinal.parse::<u32>().ok()?.into()))
}

#[derive(Clone, Default)]
pub struct Ordinals {
    pub pods: Positions,
    /// By the name of the claim template.
    claims: Vec<(Name, Positions)>,
}

#[derive(Clone, Default)]
pub struct Positions(RangeSet<u64>);

impl Positions {
    /// A position beyond any set's size, for a pod whose name gives it none.
    pub fn stray(pod: ObjectId) -> u64 {
        (1 << 40) + pod.position() as u64
    }

    pub fn insert(&mut self, position: u64) {
        self.fill(position..position + 1);
    }

    pub fn fill(&mut self, range: Range<u64>) {
        if !range.is_empty() {
            self.0.insert(range);
        }
    }

    /// The first stretch within `range` that is missing.
    pub fn first_gap(&self, range: Range<u64>) -> Option<Range<u64>> {
        self.0.gaps(&range).next()
    }

    pub fn missing_below(&self, end: u64) -> u64 {
        self.0.gaps(&(0..end)).map(|gap| gap.end - gap.start).sum()
    }

    /// Where the stretch ends whose positions are all there or all missing, like this one.
    fn stretch_end(&self, position: u64) -> u64 {
        let next = self.0.overlapping(position..u64::MAX).next();
        next.map_or(u64::MAX, |next| if next.start <= position { next.end } else { next.start })
    }

    /// Removes the positions from `end` on, and says how many there were.
    pub fn truncate(&mut self, end: u64) -> u64 {
        let removed = self.0.overlapping(end..u64::MAX).map(|range| range.end - range.start.max(end)).sum();
        self.0.remove(end..u64::MAX);
        removed
    }

    /// Adds `by` to every position, and says how many fell below zero and were dropped.
    fn shift(&mut self, by: i64) -> u64 {
        let mut dropped = 0;
        for range in std::mem::take(&mut self.0) {
            let moved = range.start.saturating_add_signed(by)..range.end.saturating_add_signed(by);
            dropped += (range.end - range.start) - (moved.end - moved.start);
            self.fill(moved);
        }
        dropped
    }
}

impl Ordinals {
    pub fn claims_of(&mut self, template: &Name) -> &mut Positions {
        let index = self.claims.iter().position(|(name, _)| name == template).unwrap_or_else(|| {
            self.claims.push((template.clone(), Positions::default()));
            self.claims.len() - 1
        });
        &mut self.claims[index].1
    }

    pub(super) fn has_claim(&self, template: &Name, position: u64) -> bool {
        self.claims.iter().any(|(name, positions)| name == template && positions.0.contains(&position))
    }

    /// The first stretch of missing pods below `end` that all lack the same claims.
    pub(super) fn next_to_create(&self, end: u64) -> Option<Range<u64>> {
        let gap = self.pods.first_gap(0..end)?;
        Some(gap.start..self.claims.iter().map(|(_, made)| made.stretch_end(gap.start)).fold(gap.end, u64::min))
    }

    /// Counts from another first ordinal, and says how many pods are below it.
    pub(super) fn restart(&mut self, from: u32, to: u32) -> u64 {
        let by = i64::from(from) - i64::from(to);
        for (_, made) in &mut self.claims {
            made.shift(by);
        }
        self.pods.shift(by)
    }
}

//! StatefulSets, whose pods have ordinals and get their claims first.

use std::ops::Range;

use quotum_engine::Usage;
use quotum_engine::model::{PodSet, Strategy};

use super::{Blueprint, Controller, ObjectTemplate};
use crate::PolicyRefusal;
use crate::simulation::books::Books;

impl Controller<'_> {
    pub fn first_ordinal(&self) -> u32 {
        self.set.map_or(0, PodSet::first_ordinal)
    }

    pub(super) fn name_at(&self, position: u64) -> String {
        format!("{}-{}", self.name(), position + u64::from(self.first_ordinal()))
    }

    /// Pods that are made in parallel can leave a gap, which no later pod makes up for.
    pub fn lacks_ordinal_below(&self, end: u64) -> bool {
        self.has_ordinals() && self.ordinals.pods.missing_below(end) > 0
    }

    /// Condemns the pods below a first ordinal that was `before`.
    pub(super) fn follow_first_ordinal(&mut self, before: u32) {
        let mut below = self.ordinals.restart(before, self.first_ordinal());
        for lots in [&mut self.pods, &mut self.old_pods] {
            let kept = lots.split_off(below);
            below -= lots.count();
            self.condemned.append(&std::mem::replace(lots, kept));
        }
    }

    /// Brings the set to its size: missing pods come, then surplus ones go. Both come before any update of those that stay.
    pub(super) fn scale_in_order(&mut self, books: &mut Books) -> Result<(), PolicyRefusal> {
        let mut surplus = self.ordinals.pods.truncate(self.wanted);
        for lots in [&mut self.old_pods, &mut self.pods] {
            let removed = lots.split_off(lots.count().saturating_sub(surplus));
            surplus -= removed.count();
            self.condemned.append(&removed);
        }
        self.old_size = self.old_pods.count();
        if let (Some(stable), Strategy::OneByOne { partition, .. }) = (self.stable.clone(), self.strategy) {
            let current = std::mem::replace(&mut self.blueprint, stable);
            let made = self.create_below(books, partition.min(self.wanted));
            self.blueprint = current;
            made?;
        }
        self.create_below(books, self.wanted)?;
        books.release(self.namespace, &self.condemned.take_all());
        Ok(())
    }

    fn create_below(&mut self, books: &mut Books, end: u64) -> Result<(), PolicyRefusal> {
        let blueprint = self.blueprint.clone();
        while let Some(stretch) = self.ordinals.next_to_create(end) {
            let reached = self.create_replicas(books, &blueprint, &stretch);
            self.ordinals.pods.fill(stretch.start..reached);
            if reached < stretch.end {
                return self.stop_at(books, &blueprint, reached);
            }
        }
        Ok(())
    }

    /// Creates whole replicas, and returns the position after the last that fitted.
    fn create_replicas(&mut self, books: &mut Books, blueprint: &Blueprint, stretch: &Range<u64>) -> u64 {
        let claims: Vec<&ObjectTemplate> =
            blueprint.claims.iter().filter(|claim| !self.ordinals.has_claim(&claim.name, stretch.start)).collect();
        let parts = || claims.iter().copied().chain([&blueprint.pod]);
        if !parts().all(|part| part.is_acceptable(books, self.namespace)) {
            return stretch.start;
        }
        let replica: Vec<Usage> = parts().map(|part| part.request.usage.clone()).collect();
        let count = (stretch.end - stretch.start).min(books.room(self.namespace, &replica));
        for claim in claims {
            claim.create(books, self.namespace, &mut self.claims, count);
            self.ordinals.claims_of(&claim.name).fill(stretch.start..stretch.start + count);
        }
        stretch.start + self.create_pods(books, count)
    }

    /// The replica at `position` does not fit whole. Those of its claims that fit are made, and stay.
    fn stop_at(&mut self, books: &mut Books, blueprint: &Blueprint, position: u64) -> Result<(), PolicyRefusal> {
        // `Parallel` works in batches of 1, 2, 4 and so on, and finishes the one that fails.
        let parallel = self.set.and_then(|set| set.ordinals).is_some_and(|ordinals| ordinals.is_parallel);
        let batch_end = if parallel { ((position + 2).next_power_of_two() - 1).min(self.wanted) } else { position + 1 };
        for claim in &blueprint.claims {
            let made = self.ordinals.claims_of(&claim.name);
            while let Some(gap) = made.first_gap(position..batch_end) {
                let reached = gap.start + claim.create(books, self.namespace, &mut self.claims, gap.end - gap.start);
                made.fill(gap.start..reached);
                if reached < gap.end {
                    break;
                }
            }
        }
        for claim in blueprint.claims.iter().filter(|claim| !self.ordinals.has_claim(&claim.name, position)) {
            claim.judge(books, self.namespace, || format!("{}-{}", claim.name, self.name_at(position)))?;
        }
        blueprint.pod.judge(books, self.namespace, || self.name_at(position))
    }
}

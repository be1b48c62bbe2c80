//! Creating and deleting until a controller is at rest.

use quotum_engine::model::Strategy;

use super::{Blueprint, Controller};
use crate::simulation::books::Books;
use crate::{Pace, PolicyRefusal};

impl Controller<'_> {
    /// Creates and deletes until nothing more can be done. It may be called again when there is more room.
    pub fn settle(&mut self, books: &mut Books) {
        self.shortfall = self.advance_with_dependents(books).err();
        self.attach(books);
        if let Some(rollout) = &mut self.rollout {
            rollout.pace = match (&self.shortfall, &rollout.delay) {
                (Some(_), _) => Pace::Stuck,
                (None, Some(_)) => Pace::Slowed,
                (None, None) => Pace::Fits,
            };
        }
    }

    /// Creates the current template's ReplicaSet or other revision, once.
    pub(super) fn make_revision(&mut self, books: &mut Books) -> Result<(), PolicyRefusal> {
        if let Some(revision) = self.blueprint.revision
            && self.needs_revision
        {
            revision.judge(books, self.namespace, || self.made_up_name())?;
            revision.create(books, self.namespace, &mut self.revisions, 1);
            self.needs_revision = false;
        }
        Ok(())
    }

    pub(super) fn advance(&mut self, books: &mut Books) -> Result<(), PolicyRefusal> {
        if self.strategy == Strategy::Recreate {
            books.release(self.namespace, &self.old_pods.take_all());
        }
        self.make_revision(books)?;
        if self.has_ordinals() {
            self.scale_in_order(books)?;
        }
        books.release(self.namespace, &self.pods.split_off(self.wanted));
        if self.old_pods.count() > 0 {
            self.roll(books)?;
        }
        self.fill(books)?;
        let history = self.set.and_then(|set| set.revisions?.history_limit).unwrap_or(10);
        books.release(self.namespace, &self.revisions.split_off(u64::from(history) + 1));
        Ok(())
    }

    /// Creates the missing pods, whether or not their attachments fit.
    pub fn fill(&mut self, books: &mut Books) -> Result<(), PolicyRefusal> {
        let missing = self.wanted.saturating_sub(self.pods.count());
        if self.create_pods(books, missing) < missing {
            self.blueprint.pod.judge(books, self.namespace, || self.made_up_name())?;
        }
        Ok(())
    }

    /// Returns how many were admitted.
    pub(super) fn create_pods(&mut self, books: &mut Books, most: u64) -> u64 {
        let Blueprint { pod, bundle, attachments, .. } = &*self.blueprint;
        let whole = most.min(self.blueprint.room(books, self.namespace));
        books.charge(self.namespace, bundle, whole);
        self.pods.add(bundle, whole);
        if attachments.is_empty() {
            return whole;
        }
        let bare = pod.create(books, self.namespace, &mut self.pods, most - whole);
        self.lacking.iter_mut().for_each(|pods| *pods += bare);
        whole + bare
    }

    /// A pod's attachments are made in order, and the first that is refused holds up the rest.
    fn attach(&mut self, books: &mut Books) {
        self.unstarted = None;
        let (blueprint, mut held_up) = (self.blueprint.clone(), 0);
        for (index, part) in blueprint.attachments.iter().enumerate() {
            let most = self.lacking[index].min(self.pods.count()).saturating_sub(held_up);
            self.lacking[index] -= part.create(books, self.namespace, &mut self.claims, most);
            held_up = self.lacking[index].min(self.pods.count());
            if held_up > 0 {
                let refusal = self.unstarted.take().map(|(_, refusal)| refusal);
                let refusal = refusal.or_else(|| {
                    part.judge(books, self.namespace, || format!("{}-{}", self.made_up_name(), part.name)).err()
                });
                self.unstarted = refusal.map(|refusal| (held_up, refusal));
            }
        }
    }
}

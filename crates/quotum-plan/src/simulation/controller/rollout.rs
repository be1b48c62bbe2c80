//! Replacing old pods by new ones.
//!
//! Old pods vanish at once, and new ones become ready one at a time. The state of a rollout then follows from the number
//! of ready new pods. Between a few turning points each quota's use is linear in that number, so the first step that
//! does not fit is found by bisection, for any number of replicas.

use quotum_engine::model::{CanaryStage, CanarySteps, RevisionKind, Strategy};

use super::{Controller, LONG_GRACE_SECONDS};
use crate::PolicyRefusal;
use crate::simulation::books::Books;
use crate::simulation::lots::Lots;

#[derive(Clone, Copy)]
struct RollingUpdate<'r, 'a> {
    controller: &'r Controller<'a>,
    surge: u64,
    unavailable: u64,
}

impl<'r, 'a> RollingUpdate<'r, 'a> {
    fn of(controller: &'r Controller<'a>) -> RollingUpdate<'r, 'a> {
        let wanted = controller.wanted;
        let (surge, unavailable) = match controller.strategy {
            Strategy::Rolling { surge, unavailable } if controller.is_per_node() => {
                (surge.rounded_up(wanted), unavailable.rounded_up(wanted))
            }
            Strategy::Rolling { surge, unavailable } => (surge.rounded_up(wanted), unavailable.rounded_down(wanted)),
            Strategy::SideBySide => (wanted, 0),
            Strategy::OneByOne { unavailable, .. } => (0, unavailable.rounded_down(wanted)),
            Strategy::Recreate | Strategy::Never => (0, 1),
        };
        RollingUpdate {
            controller,
            surge: surge.min(wanted),
            unavailable: unavailable.max(u64::from(surge == 0)).min(wanted),
        }
    }

    fn canary(self) -> Option<&'a CanarySteps> {
        self.controller.set?.canary.as_deref()
    }

    fn stages(self) -> impl Iterator<Item = CanaryStage> {
        let (wanted, surge) = (self.controller.wanted, self.surge);
        self.canary().into_iter().flat_map(move |steps| steps.stages(wanted, surge))
    }

    /// The step of a canary that is under way while this many new pods are ready.
    fn stage(self, ready: u64) -> CanaryStage {
        self.stages()
            .find(|stage| stage.canary > ready)
            .unwrap_or(CanaryStage { canary: self.controller.wanted, stable: 0 })
    }

    /// How many old pods have to stay while this many new ones are ready.
    fn old_needed(self, ready: u64) -> u64 {
        if self.controller.strategy == Strategy::SideBySide {
            self.controller.wanted
        } else {
            (self.controller.wanted - self.unavailable).saturating_sub(ready).max(self.stage(ready).stable)
        }
    }

    /// How many new pods the controller asks for.
    fn asked(self, ready: u64) -> u64 {
        let old = self.controller.old_size.min(self.old_needed(ready));
        (self.controller.wanted + self.surge - old).min(self.stage(ready).canary)
    }

    /// Moves the books to the moment when `ready` new pods are ready, and returns how many new pods there are then.
    fn reach(self, books: &mut Books, ready: u64) -> u64 {
        self.retire(books, &mut self.controller.old_pods.clone(), ready);
        self.create(books, ready)
    }

    fn retire(self, books: &mut Books, old_pods: &mut Lots, ready: u64) {
        books.release(self.controller.namespace, &old_pods.split_off(self.old_needed(ready)));
    }

    fn create(self, books: &mut Books, ready: u64) -> u64 {
        let Controller { namespace, blueprint, pods, .. } = self.controller;
        let added = blueprint.room(books, *namespace).min(self.asked(ready).saturating_sub(pods.count()));
        books.charge(*namespace, &blueprint.bundle, added);
        pods.count() + added
    }

    fn turning_points(self) -> Vec<u64> {
        let (first, last) = (self.controller.pods.count(), self.controller.wanted.saturating_sub(1));
        let lot_ends = self.controller.old_pods.iter().scan(0, |end, lot| {
            *end += lot.count;
            Some(*end)
        });
        let old_counts = lot_ends.chain([self.controller.old_size, self.surge, 0]);
        let mut points: Vec<u64> =
            old_counts.map(|old| (self.controller.wanted - self.unavailable).saturating_sub(old)).collect();
        points.extend([first, last]);
        points.extend(self.stages().flat_map(|stage| [stage.canary.saturating_sub(1), stage.canary]));
        points.retain(|ready| (first..=last).contains(ready) && self.controller.wanted > 0);
        points.sort_unstable();
        points.dedup();
        points
    }

    /// The first number of ready pods at which there are fewer new pods than `enough` says.
    fn first_lack(self, books: &mut Books, enough: impl Fn(u64) -> u64) -> Option<u64> {
        let (namespace, points) = (self.controller.namespace, self.turning_points());
        let position = books.trial(namespace, |books| {
            let mut old_pods = self.controller.old_pods.clone();
            points.iter().position(|&ready| {
                self.retire(books, &mut old_pods, ready);
                books.trial(namespace, |books| self.create(books, ready)) < enough(ready)
            })
        })?;
        let mut lacks = |ready| books.trial(namespace, |books| self.reach(books, ready)) < enough(ready);
        let (mut fine, mut lacking) = (points[position.saturating_sub(1)], points[position]);
        while fine + 1 < lacking {
            let middle = fine.midpoint(lacking);
            *(if lacks(middle) { &mut lacking } else { &mut fine }) = middle;
        }
        Some(lacking)
    }

    fn first_refusal(self, books: &mut Books) -> Option<u64> {
        self.first_lack(books, |ready| self.asked(ready))
    }

    fn dead_end(self, books: &mut Books) -> Option<u64> {
        self.first_lack(books, |ready| ready + 1)
    }

    /// The refusal that new pods meet while old ones take long to terminate, which they all may be doing at once.
    fn refusal_beside_terminating_pods(self, books: &mut Books) -> Option<PolicyRefusal> {
        let controller = self.controller;
        // The other controllers make a pod only when the one that it replaces has gone.
        let has_replica_sets =
            controller.set?.revisions.is_some_and(|revisions| revisions.kind == RevisionKind::ReplicaSet);
        let replaces_at_once =
            matches!(controller.strategy, Strategy::Rolling { .. }) && (self.surge > 0 || has_replica_sets);
        if !replaces_at_once || controller.rollout.as_ref()?.grace_seconds < LONG_GRACE_SECONDS {
            return None;
        }
        books.trial(controller.namespace, |books| {
            let missing = controller.wanted.saturating_sub(controller.pods.count());
            let added = controller.blueprint.room(books, controller.namespace).min(missing);
            books.charge(controller.namespace, &controller.blueprint.bundle, added);
            if added < missing { controller.judge_next(books, controller.pods.count() + added).err() } else { None }
        })
    }

    /// The bounds nearest to the given ones with which nothing is refused.
    fn gentler(self, books: &mut Books) -> Option<(u64, u64)> {
        let Strategy::Rolling { .. } = self.controller.strategy else { return None };
        if self.canary().is_some_and(|steps| steps.is_routed) {
            return None;
        }
        let room = self.controller.blueprint.room(books, self.controller.namespace);
        // A DaemonSet may surge or let pods be unavailable, but not both.
        let surges =
            [room.min(self.surge), 0].into_iter().filter(|surge| *surge == 0 || !self.controller.is_per_node());
        let mut courses = surges.map(|surge| RollingUpdate {
            surge,
            unavailable: self.unavailable.max(u64::from(surge == 0)),
            ..self
        });
        // The room that is left at the end is what the rollout after this one has.
        let room_at_end = books.trial(self.controller.namespace, |books| {
            books.release(self.controller.namespace, &self.controller.old_pods);
            (self
                .controller
                .pods
                .count()
                .saturating_add(self.controller.blueprint.room(books, self.controller.namespace)))
            .checked_sub(self.controller.wanted)
        })?;
        courses
            .find(|update| update.surge <= room_at_end && update.first_refusal(books).is_none())
            .map(|update| (update.surge, update.unavailable))
    }
}

impl Controller<'_> {
    pub(super) fn roll(&mut self, books: &mut Books) -> Result<(), PolicyRefusal> {
        let update = RollingUpdate::of(self);
        let (mut old_left, mut new_pods) = (0, self.wanted);
        let mut trouble = None;
        let beside_terminating = update.refusal_beside_terminating_pods(books);
        if let Some(ready) = update.first_refusal(books) {
            let delay = books.trial(self.namespace, |books| {
                let created = update.reach(books, ready);
                self.judge_next(books, created).err()
            });
            trouble = Some((delay, update.gentler(books)));
            if let Some(ready) = update.dead_end(books) {
                (old_left, new_pods) = (update.old_needed(ready), ready);
            }
        }
        books.release(self.namespace, &self.old_pods.split_off(old_left));
        self.old_size = self.old_size.min(old_left);
        let added = new_pods - self.pods.count();
        books.charge(self.namespace, &self.blueprint.bundle, added);
        self.pods.add(&self.blueprint.bundle, added);
        if let Some(trouble) = trouble {
            let rollout = self.rollout.get_or_insert_default();
            (rollout.delay, rollout.gentler) = trouble;
        } else if let (Some(rollout), Some(delay)) = (&mut self.rollout, beside_terminating) {
            (rollout.delay, rollout.waits_for_termination) = (Some(delay), true);
        }
        if new_pods < self.wanted { self.judge_next(books, new_pods) } else { Ok(()) }
    }

    /// What the server says to the pod after `created` new ones, or to one of its attachments.
    fn judge_next(&self, books: &Books, created: u64) -> Result<(), PolicyRefusal> {
        let name = || match self.strategy {
            Strategy::OneByOne { partition, .. } => {
                self.name_at((self.wanted + partition.min(created)).saturating_sub(created + 1))
            }
            _ => self.made_up_name(),
        };
        self.blueprint.pod.judge(books, self.namespace, name)?;
        self.blueprint
            .attachments
            .iter()
            .try_for_each(|part| part.judge(books, self.namespace, || format!("{}-{}", name(), part.name)))
    }
}

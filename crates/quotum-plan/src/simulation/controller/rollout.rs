//! Replacing old pods by new ones.
//!
//! Old pods vanish at once, and new ones become ready one at a time. The state of a rollout then follows from the number
//! of ready new pods. Between a few turning points each quota's use is linear in that number, so the first step that
//! does not fit is found by bisection, for any number of replicas.

use quotum_engine::model::{CanaryStage, CanarySteps, RevisionKind, Strategy};

use super::{LONG_GRACE_SECONDS, Run};
use crate::Denial;
use crate::simulation::books::Books;
use crate::simulation::lots::Lots;

#[derive(Clone, Copy)]
struct Course<'r, 'a> {
    run: &'r Run<'a>,
    surge: u64,
    unavailable: u64,
}

impl<'r, 'a> Course<'r, 'a> {
    fn of(run: &'r Run<'a>) -> Course<'r, 'a> {
        let wanted = run.wanted;
        let (surge, unavailable) = match run.strategy {
            Strategy::Rolling { surge, unavailable } if run.is_per_node() => {
                (surge.rounded_up(wanted), unavailable.rounded_up(wanted))
            }
            Strategy::Rolling { surge, unavailable } => (surge.rounded_up(wanted), unavailable.rounded_down(wanted)),
            Strategy::SideBySide => (wanted, 0),
            Strategy::OneByOne { unavailable, .. } => (0, unavailable.rounded_down(wanted)),
            Strategy::Recreate | Strategy::Never => (0, 1),
        };
        Course { run, surge: surge.min(wanted), unavailable: unavailable.max(u64::from(surge == 0)).min(wanted) }
    }

    fn canary(self) -> Option<&'a CanarySteps> {
        self.run.set?.canary.as_deref()
    }

    fn stages(self) -> impl Iterator<Item = CanaryStage> {
        let (wanted, surge) = (self.run.wanted, self.surge);
        self.canary().into_iter().flat_map(move |steps| steps.stages(wanted, surge))
    }

    /// The step of a canary that is under way while this many new pods are ready.
    fn stage(self, ready: u64) -> CanaryStage {
        self.stages().find(|stage| stage.canary > ready).unwrap_or(CanaryStage { canary: self.run.wanted, stable: 0 })
    }

    /// How many old pods have to stay while this many new ones are ready.
    fn old_needed(self, ready: u64) -> u64 {
        if self.run.strategy == Strategy::SideBySide {
            self.run.wanted
        } else {
            (self.run.wanted - self.unavailable).saturating_sub(ready).max(self.stage(ready).stable)
        }
    }

    /// How many new pods the controller asks for.
    fn asked(self, ready: u64) -> u64 {
        let old = self.run.old_size.min(self.old_needed(ready));
        (self.run.wanted + self.surge - old).min(self.stage(ready).canary)
    }

    /// Moves the books to the moment when `ready` new pods are ready, and returns how many new pods there are then.
    fn reach(self, books: &mut Books, ready: u64) -> u64 {
        self.retire(books, &mut self.run.old_pods.clone(), ready);
        self.create(books, ready)
    }

    fn retire(self, books: &mut Books, old_pods: &mut Lots, ready: u64) {
        books.release(self.run.namespace, &old_pods.split_off(self.old_needed(ready)));
    }

    fn create(self, books: &mut Books, ready: u64) -> u64 {
        let Run { namespace, blueprint, pods, .. } = self.run;
        let added = blueprint.room(books, *namespace).min(self.asked(ready).saturating_sub(pods.count()));
        books.charge(*namespace, &blueprint.bundle, added);
        pods.count() + added
    }

    fn turning_points(self) -> Vec<u64> {
        let (first, last) = (self.run.pods.count(), self.run.wanted.saturating_sub(1));
        let lot_ends = self.run.old_pods.iter().scan(0, |end, lot| {
            *end += lot.count;
            Some(*end)
        });
        let old_counts = lot_ends.chain([self.run.old_size, self.surge, 0]);
        let mut points: Vec<u64> =
            old_counts.map(|old| (self.run.wanted - self.unavailable).saturating_sub(old)).collect();
        points.extend([first, last]);
        points.extend(self.stages().flat_map(|stage| [stage.canary.saturating_sub(1), stage.canary]));
        points.retain(|ready| (first..=last).contains(ready) && self.run.wanted > 0);
        points.sort_unstable();
        points.dedup();
        points
    }

    /// The first number of ready pods at which there are fewer new pods than `enough` says.
    fn first_lack(self, books: &mut Books, enough: impl Fn(u64) -> u64) -> Option<u64> {
        let (namespace, points) = (self.run.namespace, self.turning_points());
        let position = books.trial(namespace, |books| {
            let mut old_pods = self.run.old_pods.clone();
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
    fn refusal_beside_terminating_pods(self, books: &mut Books) -> Option<Denial> {
        let run = self.run;
        // The other controllers make a pod only when the one that it replaces has gone.
        let has_replica_sets = run.set?.revisions.is_some_and(|revisions| revisions.kind == RevisionKind::ReplicaSet);
        let replaces_at_once = matches!(run.strategy, Strategy::Rolling { .. }) && (self.surge > 0 || has_replica_sets);
        if !replaces_at_once || run.rollout.as_ref()?.grace_seconds < LONG_GRACE_SECONDS {
            return None;
        }
        books.trial(run.namespace, |books| {
            let missing = run.wanted.saturating_sub(run.pods.count());
            let added = run.blueprint.room(books, run.namespace).min(missing);
            books.charge(run.namespace, &run.blueprint.bundle, added);
            if added < missing { run.judge_next(books, run.pods.count() + added).err() } else { None }
        })
    }

    /// The bounds nearest to the given ones with which nothing is refused.
    fn gentler(self, books: &mut Books) -> Option<(u64, u64)> {
        let Strategy::Rolling { .. } = self.run.strategy else { return None };
        if self.canary().is_some_and(|steps| steps.is_routed) {
            return None;
        }
        let room = self.run.blueprint.room(books, self.run.namespace);
        // A DaemonSet may surge or let pods be unavailable, but not both.
        let surges = [room.min(self.surge), 0].into_iter().filter(|surge| *surge == 0 || !self.run.is_per_node());
        let mut courses =
            surges.map(|surge| Course { surge, unavailable: self.unavailable.max(u64::from(surge == 0)), ..self });
        // The room that is left at the end is what the rollout after this one has.
        let room_at_end = books.trial(self.run.namespace, |books| {
            books.release(self.run.namespace, &self.run.old_pods);
            (self.run.pods.count().saturating_add(self.run.blueprint.room(books, self.run.namespace)))
                .checked_sub(self.run.wanted)
        })?;
        courses
            .find(|course| course.surge <= room_at_end && course.first_refusal(books).is_none())
            .map(|course| (course.surge, course.unavailable))
    }
}

impl Run<'_> {
    pub(super) fn roll(&mut self, books: &mut Books) -> Result<(), Denial> {
        let course = Course::of(self);
        let (mut old_left, mut new_pods) = (0, self.wanted);
        let mut trouble = None;
        let beside_terminating = course.refusal_beside_terminating_pods(books);
        if let Some(ready) = course.first_refusal(books) {
            let delay = books.trial(self.namespace, |books| {
                let created = course.reach(books, ready);
                self.judge_next(books, created).err()
            });
            trouble = Some((delay, course.gentler(books)));
            if let Some(ready) = course.dead_end(books) {
                (old_left, new_pods) = (course.old_needed(ready), ready);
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
    fn judge_next(&self, books: &Books, created: u64) -> Result<(), Denial> {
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

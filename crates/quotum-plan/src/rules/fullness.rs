//! Quotas that are nearly full or beyond, for the two rules that report them.

use std::cmp::Reverse;

use quotum_engine::{Name, Quantity, ResourceList, names};

use super::context::{Context, Quota};
use crate::simulation::lots;
use crate::{Finding, Fix, Measure, Rule, list_of, units};

/// A quota of which more than the threshold is used.
pub struct FullQuota<'a> {
    pub quota: Quota<'a>,
    /// In per cent.
    pub threshold: u64,
    /// The keys above the threshold, fullest first. There is at least one.
    pub keys: Vec<&'a Name>,
}

impl<'a> FullQuota<'a> {
    /// Those that the input changes or adds to, without the keys that a refusal speaks of already.
    pub fn all(context: &Context<'a>) -> impl Iterator<Item = FullQuota<'a>> {
        context.quotas().filter_map(|quota| FullQuota::of(context, quota))
    }

    fn of(context: &Context, quota: Quota<'a>) -> Option<FullQuota<'a>> {
        // Beyond all of it a quota is overdrawn, whatever counts as nearly full.
        let threshold = context.resting.options().settings.thresholds.nearly_full.min(100);
        let (used, hard) = (&quota.account.used, &quota.spec.hard);
        let mut keys: Vec<&Name> =
            hard.names().filter(|key| used.amount(key).times(100) > hard.amount(key).times(threshold)).collect();
        if keys.is_empty() {
            return None;
        }
        // `configmaps: 0` is a ban, though every namespace has one.
        let namespaces = quota.account.members.len() as u64;
        let ambient = lots::charged(quota.spec, context.resting.ambient().iter()).times(namespaces);
        keys.retain(|key| used.amount(key) > ambient.amount(key) && !context.has_refused(quota.id, key));
        // Whoever checks the manifest of a quota on trial wants to know how the trial goes.
        let is_asked_about = quota.account.is_on_trial && context.is_input(quota.id);
        if !is_asked_about && !context.changes(quota.id) {
            let added = charged_for_input(context, quota);
            keys.retain(|key| added.contains(key));
        }
        if keys.is_empty() {
            return None;
        }
        keys.sort_by_key(|key| Reverse(used.amount(key).percent_of(hard.amount(key)).unwrap_or(u64::MAX)));
        Some(FullQuota { quota, threshold, keys })
    }

    fn used(&self, key: &str) -> &Quantity {
        self.quota.account.used.amount(key)
    }

    pub fn is_beyond_hard(&self, key: &str) -> bool {
        self.used(key) > self.quota.spec.hard.amount(key)
    }

    pub fn is_overdrawn(&self) -> bool {
        self.is_beyond_hard(self.keys[0])
    }

    /// `pods (9 of 10) and cpu (7 of 8)`
    pub fn describe(&self, keys: impl Iterator<Item = &'a Name>) -> String {
        list_of(keys.map(|key| format!("{key} ({} of {})", self.used(key), self.quota.spec.hard.amount(key))), 3)
    }

    /// With the fix that brings every key below the threshold.
    pub fn finding(&self, rule: Rule, message: String) -> Finding {
        let (quota, fullest) = (self.quota, self.keys[0]);
        let mut finding = Finding::new(rule, quota.place(fullest, format!("{} used", self.used(fullest))), message);
        let (mut phrases, mut edits) = (Vec::new(), Vec::new());
        for &key in &self.keys {
            let amount = self.used(key) - quota.spec.hard.amount(key);
            finding.measures.push(Measure { object: quota.id, key: Some(key.clone()), amount });
            let step = Quantity::from_millis(if names::split_key(key).1 == "cpu" { 100 } else { 1000 });
            let raised = units::readable(key, &self.used(key).scaled(100, self.threshold).rounded_up_to(&step));
            phrases.push(format!("`{key}` to {raised}"));
            edits.push(quota.set(key, &raised));
        }
        finding.fixes.push(Fix { summary: format!("raise {}", list_of(phrases, 6)), edits });
        finding
    }
}

/// What the quota charges for the objects that the input brings or sets to work.
fn charged_for_input(context: &Context, quota: Quota) -> ResourceList {
    let resting = context.resting;
    let objects = resting.objects_under(quota.account).filter(|id| resting.concerns(*id));
    lots::charged(quota.spec, objects.flat_map(|id| resting.record(id).lots()))
}

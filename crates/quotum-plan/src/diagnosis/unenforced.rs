//! Quotas that refuse nothing at present, and so cannot be why a pod is missing.

use std::collections::BTreeSet;

use quotum_engine::{Body, Name, Object, Quantity};

use crate::survey::{Notice, Survey};
use crate::title;

/// A quota that is not enforced, with what it would count.
#[derive(Debug)]
pub struct Unenforced {
    /// Such as `ClusterResourceQuota team`.
    pub title: String,
    /// Why it refuses nothing.
    pub notice: Notice,
    /// Each key whose use is known, with that use and its limit.
    pub usage: Vec<(Name, Quantity, Quantity)>,
    namespaces: Vec<Name>,
}

impl Unenforced {
    /// All that a survey has.
    pub fn in_survey(survey: &Survey) -> Vec<Unenforced> {
        let mut found = Vec::new();
        for quota in survey.all_quotas() {
            let Some(notice) = Notice::of_unenforced(quota) else { continue };
            let gauges = survey.quota(quota).resources.into_iter();
            found.push(Unenforced {
                title: title(quota),
                notice,
                usage: gauges.filter_map(|it| Some((it.resource.into(), it.used?, it.hard.clone()))).collect(),
                namespaces: survey.members(quota).into_iter().map(Name::from).collect(),
            });
        }
        found
    }

    /// Leaves of each such quota only an object to count, since a plan takes every quota to bind.
    pub fn take_from(objects: &mut [Object]) {
        for object in objects.iter_mut().filter(|object| Notice::of_unenforced(object).is_some()) {
            object.body = Body::Other;
        }
    }

    pub(super) fn governs_any_of(&self, namespaces: &BTreeSet<&str>) -> bool {
        self.namespaces.iter().any(|name| namespaces.contains(name.as_str()))
    }
}

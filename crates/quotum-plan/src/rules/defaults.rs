//! What a namespace's LimitRanges give to a container without values, for the rules about defaults.

use indexmap::IndexSet;
use quotum_engine::model::PodSpec;
use quotum_engine::{Cause, Requirements, Side};

use crate::cluster::NamespaceId;
use crate::limit_ranges::edit::{Item, RangeEdit, bare_pod, default_field};
use crate::simulation::RestingState;
use crate::simulation::repair;
use crate::{Fix, list_of, title};

/// The defaults of one namespace.
pub struct Defaults<'a> {
    resting: &'a RestingState<'a>,
    pub namespace: NamespaceId,
    /// Whether the input brings one of its LimitRanges.
    pub has_input_range: bool,
    /// The items for containers, oldest first.
    pub items: Vec<Item<'a>>,
    /// A pod without values, after defaults.
    pub bare_pod: PodSpec,
    /// Why the LimitRanges refuse that pod.
    pub refusal: Option<Cause>,
}

impl<'a> Defaults<'a> {
    pub fn of(resting: &'a RestingState<'a>, namespace: NamespaceId) -> Defaults<'a> {
        let (bare_pod, verdict) = bare_pod(resting.admission(namespace));
        let items = Item::for_containers(resting, namespace);
        Defaults { resting, namespace, has_input_range: false, items, bare_pod, refusal: verdict.err() }
    }

    /// Sets the defaults of these resources in every item that has one, or else in the oldest.
    pub fn set(&self, values: &Requirements, resources: &[&str]) -> Option<Fix> {
        let mut edit = RangeEdit::new(self.resting, self.namespace);
        let (mut phrases, mut edited) = (Vec::new(), IndexSet::new());
        for resource in resources {
            let mut items: Vec<&Item> =
                self.items.iter().filter(|item| item.limit.default_request.contains(resource)).collect();
            if items.is_empty() {
                items.extend(self.items.first());
            }
            for side in Side::BOTH {
                let Some(value) = values.side(side).get(resource) else { continue };
                phrases.push(format!("`{}.{resource}: {value}`", default_field(side)));
                for item in &items {
                    edit.set_default(**item, side, resource, value);
                }
            }
            edited.extend(items.iter().map(|item| item.id));
        }
        let ranges = list_of(edited.into_iter().map(|id| title(&self.resting.scenario()[id])), 3);
        edit.into_fix(format!("set {} in {ranges}", list_of(phrases, 6)))
    }

    /// Sets the defaults to those of the oldest LimitRange, moved within all bounds.
    pub fn move_within_bounds(&self, resources: &[&str]) -> Option<Fix> {
        let mended = repair::within_bounds(&self.bare_pod, self.resting.admission(self.namespace))?;
        self.set(&mended.containers[0].resources, resources)
    }
}

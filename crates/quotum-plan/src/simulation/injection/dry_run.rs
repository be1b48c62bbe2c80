//! What the cluster answered when a workload's pod was sent to it as a dry run.

use quotum_engine::model::{AddedContainer, ContainerList, PodSpec, Role, Template};
use quotum_engine::{Admission, Meta, Name, Object, Quantity, Requirements, ResourceList, names};
use rustc_hash::FxHashMap;

use super::learned::{DryRunFacts, Learned};
use crate::ObjectId;

/// The answers for the input's pods, by object and by the position of the pod set in it.
pub type DryRuns = FxHashMap<(ObjectId, usize), DryRun>;

/// One pod's dry run.
pub type DryRun = std::sync::Arc<Answer>;

/// What came of a dry run.
#[derive(Debug)]
pub enum Answer {
    /// The pod as it would be stored.
    Admitted(Box<Object>),
    /// The server's message.
    Refused(String),
    /// Why the cluster was not asked, or did not answer.
    Missing(String),
}

impl Answer {
    /// `admission` and `namespace` are the cluster's, from before the input is applied.
    pub(crate) fn learn(&self, template: &Template, admission: Admission, namespace: Option<&Meta>) -> Option<Learned> {
        let mut facts = DryRunFacts { namespace: namespace.cloned(), ..DryRunFacts::default() };
        let mut learned = match self {
            Answer::Admitted(object) => {
                let (pod, mut expected) = (&object.pod()?.spec, template.spec.clone());
                // Only the defaults matter here, and a refused pod gets those too.
                let _ = admission.admit_pod(&mut expected);
                facts.is_admitted = true;
                if pod.priority_class_name != expected.priority_class_name {
                    facts.priority_class.clone_from(&pod.priority_class_name);
                }
                facts.runtime_class.clone_from(&pod.runtime_class_name);
                Learned::from_difference(&object.meta, pod, template, &expected).without_defaults_of(admission)
            }
            Answer::Refused(message) => named_containers(message, &template.spec)?,
            Answer::Missing(_) => return None,
        };
        learned.dry_run = Some(facts);
        Some(learned)
    }

    /// What a full quota says that the pod asks of the keys that ran out.
    pub(crate) fn requested(&self) -> ResourceList {
        let Answer::Refused(message) = self else { return ResourceList::new() };
        let rest = message.split_once("exceeded quota: ").and_then(|(_, rest)| rest.split_once(", requested: "));
        let list = rest.and_then(|(_, rest)| rest.split_once(", used: ")).map_or("", |(list, _)| list);
        let pairs = list.split(',').filter_map(|pair| pair.split_once('='));
        pairs.filter_map(|(key, amount)| Some((key, amount.parse::<Quantity>().ok()?))).collect()
    }
}

/// The containers that lack values by `must specify limits.cpu for: agent,app; limits.memory for: agent`.
fn named_containers(message: &str, template: &PodSpec) -> Option<Learned> {
    let mut learned = Learned::default();
    let (_, complaints) = message.split_once(": must specify ")?;
    let names = complaints.split("; ").filter_map(|complaint| complaint.split_once(" for: "));
    for name in names.flat_map(|(_, names)| names.split(',')).filter(|name| !template.has_container(name)) {
        if learned.containers.iter().all(|added| added.container.name != name) {
            let container = Role::Container.container(name, Requirements::default()).container;
            learned.containers.push(AddedContainer { container, list: ContainerList::Containers });
        }
    }
    (!learned.containers.is_empty()).then_some(learned)
}

impl Learned {
    /// Makes up for what a refusal says that the pod asks for beyond `known`, its usage as far as it is known.
    pub(crate) fn with_surplus(mut self, requested: &ResourceList, known: &ResourceList) -> Option<Learned> {
        let mut surplus = ResourceList::new();
        for (key, amount) in requested.iter().filter(|(key, amount)| *amount > known.amount(key)) {
            let is_same = |other: &&Name| names::split_key(other) == names::split_key(key);
            for alias in known.names().filter(is_same).chain([key]) {
                surplus.insert(alias, amount - known.amount(key));
            }
        }
        if surplus.is_empty() {
            return None;
        }
        self.dry_run.get_or_insert_default().surplus = surplus;
        Some(self)
    }
}

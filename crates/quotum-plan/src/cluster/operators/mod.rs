//! Turning the resources of well-known operators into workloads, once all of a scenario's objects are known.

mod stored;
mod unmodelled;

use quotum_engine::model::Workload;
use quotum_engine::operators::{Context, Installed, Operation, Resources, Unknown, operate};
use quotum_engine::{Body, Object};
use quotum_manifest::{Input, Item, ReadError, Sources};
use rustc_hash::FxHashMap;
use serde::Deserialize;
use serde_json::Value;

pub use self::unmodelled::makes_pods;
use crate::simulation::injection::Webhooks;
use crate::{ObjectId, Scenario};

/// What is known of the operators and webhooks in a scenario.
#[derive(Default)]
pub struct Operated {
    pub webhooks: Webhooks,
    /// Only for resources of which something is not counted.
    pub gaps: FxHashMap<ObjectId, Gaps>,
}

/// What an operator makes for a resource beyond what is counted.
#[derive(Default)]
pub struct Gaps {
    /// Why there are more pods.
    pub unknown: Vec<Unknown>,
    /// Resources of which it makes an unknown number.
    pub uncounted: &'static [&'static str],
}

impl Scenario {
    /// The same scenario in a cluster whose operators and injectors were installed with these settings.
    pub fn assuming(mut self, installed: &Installed) -> Scenario {
        if !installed.0.is_empty() {
            self.operate(installed);
        }
        self
    }

    /// What [`Scenario::assuming`] was given.
    pub fn installed(&self) -> &Installed {
        &self.operated.webhooks.installed
    }

    /// Gives each operator's resource its pod sets, and the pods and StatefulSets that exist to their resource.
    pub(crate) fn operate(&mut self, installed: &Installed) {
        let mut operated = Operated { webhooks: Webhooks::new(installed.clone()), gaps: FxHashMap::default() };
        let resources: Vec<ObjectId> = self.all().filter(|id| self[*id].meta.document.is_some()).collect();
        for id in resources.iter().filter(|id| self.is_latest(**id)) {
            operated.webhooks.learn(&self.back_from(Some(*id)).map(|version| &self[version]).collect::<Vec<_>>());
        }
        let mut made: Vec<(ObjectId, Operation, Workload)> = Vec::new();
        let mut bodies = Vec::new();
        for (id, result) in operations(self, &resources, installed) {
            match result {
                Ok(operation) => {
                    if !operation.unknown.is_empty() || !operation.uncounted.is_empty() {
                        operated
                            .gaps
                            .insert(id, Gaps { unknown: operation.unknown.clone(), uncounted: operation.uncounted });
                    }
                    match operation.workload() {
                        Some(workload) => made.push((id, operation, workload)),
                        None => bodies.push((id, Body::Other)),
                    }
                }
                Err(unknown) => {
                    operated.gaps.insert(id, Gaps { unknown: vec![unknown], ..Gaps::default() });
                    bodies.push((id, Body::Other));
                }
            }
        }
        let owners = stored::reconcile(self, &mut made);
        bodies.extend(made.into_iter().map(|(id, _, workload)| (id, Body::Workload(Box::new(workload)))));
        for (id, body) in bodies {
            self.object_mut(id).body = body;
        }
        for (id, owner) in owners {
            self.object_mut(id).meta.owner_references = vec![owner];
        }
        self.operated = operated;
    }
}

/// The last version of a resource sees the last version of all else, and one that is replaced sees what was stored.
fn operations(
    scenario: &Scenario,
    resources: &[ObjectId],
    installed: &Installed,
) -> Vec<(ObjectId, Result<Operation, Unknown>)> {
    if resources.is_empty() {
        return Vec::new();
    }
    let has_rollouts = resources.iter().any(|id| scenario[*id].kind == "Rollout");
    let is_referable = |object: &&Object| match object.body {
        Body::LimitRange(_) | Body::Quota(_) => true,
        Body::Workload(_) if has_rollouts => true,
        _ => object.meta.document.is_some(),
    };
    let stored: Resources = scenario.existing().map(|id| &scenario[id]).filter(is_referable).collect();
    let applied: Resources = scenario.all().map(|id| &scenario[id]).filter(is_referable).collect();
    let mut operations = Vec::new();
    for &id in resources {
        let object = &scenario[id];
        let first = if scenario.exists(id) { Some(object) } else { scenario.stored(id) };
        let context = Context {
            object,
            stored: first.filter(|stored| !stored.meta.uid.is_empty()),
            namespace: scenario.namespace_of(id).and_then(|namespace| scenario.namespace_meta(namespace)),
            resources: if scenario.exists(id) && !scenario.is_latest(id) { &stored } else { &applied },
            installed,
            read_yaml,
        };
        operations.extend(operate(&context).map(|result| (id, result)));
    }
    operations
}

/// The reader takes only manifests, so the text is read as the spec of one.
fn read_yaml(text: &str) -> Option<Value> {
    let text = format!("apiVersion: v1\nkind: Text\nmetadata: {{name: text}}\nspec:\n  {}", text.replace('\n', "\n  "));
    let read = |item: Item| -> Result<Value, ReadError> { Value::deserialize(item.node) };
    let mut loaded = Sources::default().load(vec![Input::Text { name: String::new(), text }], read).ok()?;
    Some(loaded.items.pop()?.get_mut("spec")?.take())
}

//! What the cluster's webhooks go by besides a pod and its namespace.

use quotum_engine::operators::Installed;
use quotum_engine::operators::vertical_autoscaler::VerticalAutoscaler;
use quotum_engine::{Name, Object};
use rustc_hash::FxHashMap;

/// The resources that configure well-known webhooks, each in its last version.
#[derive(Default)]
pub struct Webhooks {
    pub installed: Installed,
    pub(super) collectors: Vec<Object>,
    pub(super) instrumentations: Vec<Object>,
    /// By the namespace, kind and name of the workload that each sizes.
    autoscalers: FxHashMap<[Name; 3], VerticalAutoscaler>,
}

impl Webhooks {
    pub fn new(installed: Installed) -> Webhooks {
        Webhooks { installed, ..Webhooks::default() }
    }

    /// Takes note of a resource, whose `versions` come newest first. Other kinds are ignored.
    pub fn learn(&mut self, versions: &[&Object]) {
        let newest = versions[0];
        match newest.kind.as_str() {
            "OpenTelemetryCollector" => self.collectors.push(newest.clone()),
            "Instrumentation" => self.instrumentations.push(newest.clone()),
            "VerticalPodAutoscaler" => {
                if let Some(autoscaler) = VerticalAutoscaler::read(versions) {
                    let target = &autoscaler.target_ref;
                    let key = [&newest.meta.namespace, &target.kind, &target.name].map(Name::clone);
                    self.autoscalers.entry(key).or_insert(autoscaler);
                }
            }
            _ => {}
        }
    }

    pub fn autoscaler_of(&self, workload: &Object) -> Option<&VerticalAutoscaler> {
        if self.autoscalers.is_empty() {
            return None;
        }
        self.autoscalers.get(&[&workload.meta.namespace, &workload.kind, &workload.meta.name].map(Name::clone))
    }
}

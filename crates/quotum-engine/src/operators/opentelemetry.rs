//! The OpenTelemetry operator's resources, which say what its webhook adds to pods.

use std::collections::BTreeMap;

use serde_json::Value;

use super::amounts::requirements;
use super::context::spec_of;
use super::{Context, Operation, Software, Unknown};
use crate::model::Container;
use crate::wire::Present;
use crate::{Name, Object, Requirements};

/// The operator, whose webhook is followed by the planner.
pub const SOFTWARE: Software =
    Software { id: "opentelemetry", name: "the OpenTelemetry operator", release: "0.158.0", defaults: &[] };

/// A language for which a default installation adds an agent.
pub struct Language {
    /// How the annotation that asks for it ends.
    pub annotation: &'static str,
    /// Its field in an Instrumentation.
    pub field: &'static str,
    containers: &'static [&'static str],
    default_requests: &'static str,
}

/// Go and nginx are left out, since the operator needs a flag for each.
pub const LANGUAGES: [Language; 5] = [
    language("java", "java", &["opentelemetry-auto-instrumentation-java"], "cpu=50m memory=64Mi"),
    language("nodejs", "nodejs", &["opentelemetry-auto-instrumentation-nodejs"], "cpu=50m memory=128Mi"),
    language("python", "python", &["opentelemetry-auto-instrumentation-python"], "cpu=50m memory=64Mi"),
    language("dotnet", "dotnet", &["opentelemetry-auto-instrumentation-dotnet"], "cpu=50m memory=128Mi"),
    language(
        "apache-httpd",
        "apacheHttpd",
        &["otel-agent-source-container-clone", "otel-agent-attach-apache"],
        "cpu=1m memory=128Mi",
    ),
];

const fn language(
    annotation: &'static str,
    field: &'static str,
    containers: &'static [&'static str],
    default_requests: &'static str,
) -> Language {
    Language { annotation, field, containers, default_requests }
}

wire_struct! {
    /// The spec of an OpenTelemetryCollector.
    pub struct Collector {
        mode: Name,
        /// Of the collector's own container.
        pub resources: Requirements,
        /// They are added to the pod as they are.
        pub init_containers: Vec<Container>,
    }

    struct Agent {
        #[serde(alias = "resourceRequirements")]
        resources: Requirements,
        extensions: Vec<Present>,
    }
}

impl Collector {
    /// `None` for a collector that runs in pods of its own.
    pub fn sidecar(object: &Object) -> Option<Collector> {
        spec_of::<Collector>(object).ok().filter(|collector| collector.mode == "sidecar")
    }
}

impl Language {
    /// The init containers that an Instrumentation adds. Without one they have the defaults.
    pub fn init_containers(&self, instrumentation: Option<&Object>) -> Vec<Container> {
        let spec: BTreeMap<Name, Value> = instrumentation.and_then(|object| spec_of(object).ok()).unwrap_or_default();
        let agent: Agent =
            spec.get(self.field).and_then(|agent| crate::wire::or_default(agent).ok()).unwrap_or_default();
        let mut resources = requirements(self.default_requests, "cpu=500m memory=256Mi");
        for side in crate::Side::BOTH {
            if !agent.resources.side(side).is_empty() {
                *resources.side_mut(side) = agent.resources.side(side).clone();
            }
        }
        let extensions =
            (0..agent.extensions.len()).map(|index| format!("opentelemetry-auto-instrumentation-extension-{index}"));
        let names = self.containers.iter().map(|name| Name::from(*name)).chain(extensions.map(Name::from));
        names.map(|name| Container { name, resources: resources.clone(), ..Container::default() }).collect()
    }
}

pub(super) fn collector(context: &Context) -> Result<Operation, Unknown> {
    match Collector::sidecar(context.object) {
        Some(_) => Ok(Operation::default()),
        None => Err(Unknown("only a collector with `mode: sidecar` is known".into())),
    }
}

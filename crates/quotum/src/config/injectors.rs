//! `[[injectors]]`: containers that a webhook adds to pods.

use quotum_engine::model::Role;
use quotum_engine::{Labels, Name, Requirements};
use quotum_plan::Injector;
use serde::Deserialize;

use super::containers::Values;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case", expecting = "a table")]
pub struct InjectorTable {
    container: Name,
    #[serde(default)]
    runs_as: Role,
    #[serde(default)]
    requests: Values,
    #[serde(default)]
    limits: Values,
    #[serde(default, deserialize_with = "super::marks")]
    namespace_labels: Labels,
    #[serde(default, deserialize_with = "super::marks")]
    pod_labels: Labels,
    #[serde(default, deserialize_with = "super::marks")]
    pod_annotations: Labels,
}

impl From<&InjectorTable> for Injector {
    fn from(table: &InjectorTable) -> Injector {
        let resources = Requirements { requests: table.requests.0.clone(), limits: table.limits.0.clone() };
        Injector {
            namespace_labels: table.namespace_labels.clone(),
            pod_labels: table.pod_labels.clone(),
            pod_annotations: table.pod_annotations.clone(),
            added: table.runs_as.container(&table.container, resources),
        }
    }
}

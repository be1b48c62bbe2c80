//! `[[injectors]]`: containers that a webhook adds to pods.

use quotum_engine::model::Container;
use quotum_engine::{Labels, Name, Requirements, ResourceList};
use quotum_plan::Injector;
use serde::Deserialize;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case", expecting = "a table")]
pub struct InjectorTable {
    container: Name,
    #[serde(default)]
    runs_as: Role,
    #[serde(default, deserialize_with = "super::values")]
    requests: ResourceList,
    #[serde(default, deserialize_with = "super::values")]
    limits: ResourceList,
    #[serde(default, deserialize_with = "super::marks")]
    namespace_labels: Labels,
    #[serde(default, deserialize_with = "super::marks")]
    pod_labels: Labels,
    #[serde(default, deserialize_with = "super::marks")]
    pod_annotations: Labels,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    #[default]
    Container,
    Init,
    /// An init container that keeps running.
    Sidecar,
}

impl Role {
    pub fn restart_policy(self) -> &'static str {
        if self == Role::Sidecar { "Always" } else { "" }
    }
}

impl From<&InjectorTable> for Injector {
    fn from(table: &InjectorTable) -> Injector {
        Injector {
            namespace_labels: table.namespace_labels.clone(),
            pod_labels: table.pod_labels.clone(),
            pod_annotations: table.pod_annotations.clone(),
            container: Container {
                name: table.container.clone(),
                resources: Requirements { requests: table.requests.clone(), limits: table.limits.clone() },
                restart_policy: table.runs_as.restart_policy().into(),
            },
            is_init: table.runs_as != Role::Container,
        }
    }
}

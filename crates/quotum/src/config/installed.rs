//! `[installed]`: how a cluster's operators and injectors differ from their default installations.

use std::collections::BTreeMap;

use quotum_engine::model::Role;
use quotum_engine::operators::{Installed, OPERATORS, Override, Software};
use quotum_engine::{Name, Requirements};
use quotum_plan::{known_injectors, list_of};
use serde::Deserialize;

use super::containers::Values;

/// By operator or injector, and then by container.
#[derive(Default, Deserialize)]
#[serde(try_from = "BTreeMap<Name, BTreeMap<Name, ContainerTable>>")]
pub struct InstalledTables(pub Installed);

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case", expecting = "a table")]
pub struct ContainerTable {
    requests: Option<Values>,
    limits: Option<Values>,
    runs_as: Option<Role>,
}

/// The containers that an installation can make a sidecar or a plain container.
const PROXIES: [&str; 3] = ["istio-proxy", "linkerd-proxy", "daprd"];

fn configurable() -> impl Iterator<Item = &'static Software> {
    OPERATORS.into_iter().chain(known_injectors()).filter(|software| !software.defaults.is_empty())
}

fn one_of(names: impl Iterator<Item = &'static str>) -> String {
    list_of(names.map(|name| format!("`{name}`")), usize::MAX)
}

impl TryFrom<BTreeMap<Name, BTreeMap<Name, ContainerTable>>> for InstalledTables {
    type Error = String;

    fn try_from(tables: BTreeMap<Name, BTreeMap<Name, ContainerTable>>) -> Result<InstalledTables, String> {
        let mut overrides = Vec::new();
        for (id, containers) in tables {
            let Some(software) = configurable().find(|software| software.id == id) else {
                return Err(format!(
                    "`{id}` has no defaults to replace; these do: {}",
                    one_of(configurable().map(|it| it.id))
                ));
            };
            for (container, ContainerTable { requests, limits, runs_as }) in containers {
                let known = || software.defaults.iter().map(|default| default.container);
                if known().all(|name| name != container) {
                    return Err(format!("`{id}` has no default for `{container}`, only for {}", one_of(known())));
                }
                if runs_as.is_some_and(|role| role == Role::Init || !PROXIES.contains(&container.as_str())) {
                    return Err(format!(
                        "`runs-as` is `sidecar` or `container`, and only for {}",
                        one_of(PROXIES.into_iter())
                    ));
                }
                let has_values = requests.is_some() || limits.is_some();
                let values =
                    Requirements { requests: requests.unwrap_or_default().0, limits: limits.unwrap_or_default().0 };
                let resources = has_values.then_some(values);
                overrides.push(Override { software: software.id, container, resources, role: runs_as });
            }
        }
        Ok(InstalledTables(Installed(overrides)))
    }
}

//! How a cluster's operators and injectors were installed.

use super::amounts::requirements;
use crate::model::{Role, Software};
use crate::{Name, Requirements};

/// How a cluster's installations differ from the default ones.
#[derive(Clone, Debug, Default)]
pub struct Installed(pub Vec<Override>);

/// Takes the place of one [`ContainerDefault`].
#[derive(Clone, Debug)]
pub struct Override {
    /// The [`Software::id`].
    pub software: &'static str,
    /// The container's name.
    pub container: Name,
    /// All of its values. `None` keeps the default ones.
    pub resources: Option<Requirements>,
    /// For a proxy that can run as a sidecar or as a plain container.
    pub role: Option<Role>,
}

impl Installed {
    fn find(&self, software: &Software, container: &str) -> Option<&Override> {
        self.0.iter().find(|it| it.software == software.id && it.container == container)
    }

    /// The values that a container has where nothing else sets them.
    pub fn values(&self, software: &Software, container: &str) -> Requirements {
        if let Some(resources) = self.find(software, container).and_then(|it| it.resources.as_ref()) {
            return resources.clone();
        }
        let default = software.defaults.iter().find(|default| default.container == container);
        default.map(|default| requirements(default.requests, default.limits)).unwrap_or_default()
    }

    /// How a proxy runs, if the installation says.
    pub fn role(&self, software: &Software, container: &str) -> Option<Role> {
        self.find(software, container)?.role
    }
}

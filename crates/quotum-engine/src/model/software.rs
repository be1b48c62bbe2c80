//! Who adds a container, with which defaults, and where its values can be set.

use crate::{FieldPath, Name, Side};

/// An operator or an injector, in the release whose behaviour is followed.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Software {
    /// Its key under `[installed]` in `quotum.toml`.
    pub id: &'static str,
    /// As its makers write it.
    pub name: &'static str,
    /// Its version.
    pub release: &'static str,
    /// The containers whose values depend on how it was installed.
    pub defaults: &'static [ContainerDefault],
}

/// What a default installation gives one container.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct ContainerDefault {
    /// Its name.
    pub container: &'static str,
    /// Such as `cpu=10m memory=50Mi`.
    pub requests: &'static str,
    /// In the same form.
    pub limits: &'static str,
}

impl ContainerDefault {
    /// For a table of constants.
    pub const fn new(container: &'static str, requests: &'static str, limits: &'static str) -> ContainerDefault {
        ContainerDefault { container, requests, limits }
    }
}

impl std::fmt::Display for Software {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{} {}", self.name, self.release)
    }
}

/// Where a container comes from that is not simply written in a pod template.
#[derive(Clone, Debug, PartialEq)]
pub struct ContainerSource {
    /// Its name in the pod.
    pub container: Name,
    /// `None` for a container that the user asked for by name.
    pub added_by: Option<&'static Software>,
    /// Where its values can be changed.
    pub setting: Setting,
}

/// An annotation's key, and the side and resource of the value that it sets.
pub type ValueAnnotation = (&'static str, Side, &'static str);

/// Where the values of a container are set.
#[derive(Clone, Debug, PartialEq)]
pub enum Setting {
    /// In the mapping with `requests` and `limits` at this path, which takes the place of all defaults.
    Field(FieldPath),
    /// In an item with the container's name and `resources`, which has yet to be added to this list of `length` items.
    NewItem {
        /// The path to the list.
        list: FieldPath,
        /// How many items it has.
        length: usize,
    },
    /// By these annotations of the pod template.
    Annotations(&'static [ValueAnnotation]),
    /// Outside this object, in the place that the words name.
    Elsewhere(String),
}

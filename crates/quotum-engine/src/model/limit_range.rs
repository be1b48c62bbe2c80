//! LimitRanges, as the server stores them.

use crate::{Name, ResourceList, names};

wire_struct! {
    /// A LimitRange's spec, filled in as the server stores it.
    pub struct LimitRange {
        /// One item for each type of object.
        pub limits: Vec<Limit>,
    }

    /// One item of a LimitRange.
    pub struct Limit {
        /// What it bounds: [`Limit::CONTAINER`], [`Limit::POD`] or [`Limit::CLAIM`].
        pub r#type: Name,
        /// The least that a request or limit may be.
        pub min: ResourceList,
        /// The most that a request or limit may be.
        pub max: ResourceList,
        /// The limits of a container that states none.
        pub default: ResourceList,
        /// The requests of a container that states none.
        pub default_request: ResourceList,
        /// The most that a limit may be, as a multiple of its request.
        pub max_limit_request_ratio: ResourceList,
    }
}

/// A kind of bound in a LimitRange.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Bound {
    /// `min`
    Min,
    /// `max`
    Max,
    /// `maxLimitRequestRatio`
    Ratio,
}

impl Bound {
    /// Its field in an item of `spec.limits`.
    pub fn field(self) -> &'static str {
        match self {
            Bound::Min => "min",
            Bound::Max => "max",
            Bound::Ratio => "maxLimitRequestRatio",
        }
    }
}

impl Limit {
    /// The type that bounds each container.
    pub const CONTAINER: &str = "Container";
    /// The type that bounds the total of a pod.
    pub const POD: &str = "Pod";
    /// The type that bounds a claim's size.
    pub const CLAIM: &str = "PersistentVolumeClaim";

    /// The amounts of one kind of bound.
    pub fn bounds(&self, bound: Bound) -> &ResourceList {
        match bound {
            Bound::Min => &self.min,
            Bound::Max => &self.max,
            Bound::Ratio => &self.max_limit_request_ratio,
        }
    }

    /// The same, to be changed.
    pub fn bounds_mut(&mut self, bound: Bound) -> &mut ResourceList {
        match bound {
            Bound::Min => &mut self.min,
            Bound::Max => &mut self.max,
            Bound::Ratio => &mut self.max_limit_request_ratio,
        }
    }
}

impl LimitRange {
    /// `max` gives `default`, which gives `defaultRequest`; failing that, `min` does.
    pub fn filled_in(mut self) -> LimitRange {
        for limit in self.limits.iter_mut().filter(|limit| limit.r#type == Limit::CONTAINER) {
            limit.default.fill_from(&limit.max);
            limit.default_request.fill_from(&limit.default);
            limit.default_request.fill_from(&limit.min);
            for defaults in [&mut limit.default, &mut limit.default_request] {
                defaults.store();
                // Older releases show the stored form of a fraction of a device when they refuse a pod that got it.
                for (name, amount) in defaults.clone().iter() {
                    if !amount.is_whole() && names::is_extended(name) {
                        defaults.insert(name, amount.in_notation(amount.notation()));
                    }
                }
            }
        }
        self
    }

    /// The item of type `Container`, which alone has defaults.
    pub fn for_containers(&self) -> Option<&Limit> {
        self.container_item().map(|item| &self.limits[item])
    }

    /// The position of the item for containers.
    pub fn container_item(&self) -> Option<usize> {
        self.limits.iter().position(|limit| limit.r#type == Limit::CONTAINER)
    }
}

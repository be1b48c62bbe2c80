//! LimitRanges, as the server stores them.

use crate::{Name, ResourceList, names};

wire_struct! {
    /// A LimitRange's spec, filled in as the server stores it.
    pub struct LimitRange {
        pub limits: Vec<Limit>,
    }

    pub struct Limit {
        pub r#type: Name,
        pub min: ResourceList,
        pub max: ResourceList,
        pub default: ResourceList,
        pub default_request: ResourceList,
        pub max_limit_request_ratio: ResourceList,
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Bound {
    Min,
    Max,
    Ratio,
}

impl Bound {
    pub fn field(self) -> &'static str {
        match self {
            Bound::Min => "min",
            Bound::Max => "max",
            Bound::Ratio => "maxLimitRequestRatio",
        }
    }
}

impl Limit {
    pub const CONTAINER: &str = "Container";
    pub const POD: &str = "Pod";
    pub const CLAIM: &str = "PersistentVolumeClaim";

    pub fn bounds(&self, bound: Bound) -> &ResourceList {
        match bound {
            Bound::Min => &self.min,
            Bound::Max => &self.max,
            Bound::Ratio => &self.max_limit_request_ratio,
        }
    }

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

    pub fn for_containers(&self) -> Option<&Limit> {
        self.container_item().map(|item| &self.limits[item])
    }

    /// The position of the item for containers.
    pub fn container_item(&self) -> Option<usize> {
        self.limits.iter().position(|limit| limit.r#type == Limit::CONTAINER)
    }
}

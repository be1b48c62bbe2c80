//! Signs that a custom resource's operator makes pods.

use std::fmt;

use serde::de::{DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};

use crate::Name;
use crate::wire::Present;
use crate::wire::spec;

wire_struct! {
    /// The fields by which operators are commonly told about pods.
    struct Hints {
        replicas: Option<Present>,
        instances: Option<Present>,
        image: Option<Present>,
        containers: Option<Present>,
        pod_template: Option<Present>,
    }

    /// The fields by which a set of machines is told what to make, whatever its API group.
    struct MachineSet {
        template: MachineTemplate,
    }

    struct MachineTemplate {
        spec: Machine,
    }

    struct Machine {
        provider_spec: Option<Present>,
        infrastructure_ref: Option<Present>,
    }
}

pub(crate) fn are_in<'de, D: Deserializer<'de> + Copy>(document: D) -> bool {
    let makes_machines = || spec::<MachineSet, D>(document).is_ok_and(|set| set != MachineSet::default());
    (spec::<Hints, D>(document).is_ok_and(|hints| hints != Hints::default()) && !makes_machines())
        || Search { in_containers: false }.deserialize(document).unwrap_or(false)
}

/// Looks at any depth for `containers` of which one has an `image`.
#[derive(Clone, Copy)]
struct Search {
    in_containers: bool,
}

impl<'de> DeserializeSeed<'de> for Search {
    type Value = bool;

    fn deserialize<D: Deserializer<'de>>(self, from: D) -> Result<bool, D::Error> {
        from.deserialize_any(self)
    }
}

macro_rules! not_found_in {
    ($($visit:ident($($type:ty)?)),*) => {$(
        fn $visit<E>(self $(, _: $type)?) -> Result<bool, E> {
            Ok(false)
        }
    )*};
}

impl<'de> Visitor<'de> for Search {
    type Value = bool;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("any value")
    }

    not_found_in!(visit_unit(), visit_bool(bool), visit_i64(i64), visit_u64(u64), visit_f64(f64), visit_str(&str));

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<bool, A::Error> {
        let mut found = false;
        while let Some(inside) = items.next_element_seed(self)? {
            found |= inside;
        }
        Ok(found)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<bool, A::Error> {
        let mut found = false;
        while let Some(key) = fields.next_key::<Name>()? {
            found |= fields.next_value_seed(Search { in_containers: key == "containers" })?;
            found |= self.in_containers && key == "image";
        }
        Ok(found)
    }
}

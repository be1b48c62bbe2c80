//! Reading Kubernetes' wire format, in which any field may be absent or `null`.

use std::fmt;
use std::marker::PhantomData;

use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};

use crate::Name;

/// Declares structs whose camelCase fields take their default when absent or `null`, as in Go.
macro_rules! wire_struct {
    ($($(#[$doc:meta])* $vis:vis struct $name:ident {
        $($(#[$attribute:meta])* $field_vis:vis $field:ident: $type:ty,)*
    })*) => {$(
        #[derive(Clone, Debug, Default, PartialEq, serde::Deserialize)]
        #[serde(default, rename_all = "camelCase", expecting = "a mapping")]
        #[allow(clippy::struct_field_names, reason = "the fields are named as in the API")]
        $(#[$doc])*
        $vis struct $name {
            $($(#[$attribute])* #[serde(deserialize_with = "crate::wire::or_default")] $field_vis $field: $type,)*
        }
    )*};
}

pub fn or_default<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(from: D) -> Result<T, D::Error> {
    Ok(Option::deserialize(from)?.unwrap_or_default())
}

#[derive(serde::Deserialize)]
#[serde(bound = "T: Deserialize<'de> + Default")]
struct Spec<T> {
    #[serde(default, deserialize_with = "or_default")]
    spec: T,
}

/// Reads the `spec` of a whole object.
pub fn spec<'de, T: Deserialize<'de> + Default, D: Deserializer<'de>>(document: D) -> Result<T, D::Error> {
    Spec::deserialize(document).map(|found| found.spec)
}

/// Reads a mapping into entries sorted by key. Of a repeated key the last stays.
pub fn sorted_entries<'de, D, V>(from: D, keep: fn(&str) -> bool) -> Result<Vec<(Name, V)>, D::Error>
where
    D: Deserializer<'de>,
    V: Deserialize<'de> + Default,
{
    struct Entries<V>(fn(&str) -> bool, PhantomData<V>);

    impl<'de, V: Deserialize<'de> + Default> Visitor<'de> for Entries<V> {
        type Value = Vec<(Name, V)>;

        fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
            f.write_str("a mapping")
        }

        fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
            let mut entries = Vec::with_capacity(map.size_hint().unwrap_or(2).min(64));
            while let Some(key) = map.next_key::<Name>()? {
                if self.0(&key) {
                    entries.push((key, map.next_value::<Option<V>>()?.unwrap_or_default()));
                } else {
                    map.next_value::<serde::de::IgnoredAny>()?;
                }
            }
            if !entries.is_sorted_by(|a, b| a.0 < b.0) {
                entries.reverse();
                entries.sort_by(|a, b| a.0.cmp(&b.0));
                entries.dedup_by(|a, b| a.0 == b.0);
            }
            Ok(entries)
        }
    }

    from.deserialize_map(Entries(keep, PhantomData))
}

/// A field of which only the presence matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Present;

impl<'de> Deserialize<'de> for Present {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        serde::de::IgnoredAny::deserialize(from).map(|_| Present)
    }
}

//! Reading the fields of a manifest that may lack any of them.

use serde_json::Value;

pub(crate) trait Fields {
    /// The string, unless it is empty or something else.
    fn text(&self) -> Option<&str>;
    /// The items of a list. Anything else has none.
    fn items(&self) -> &[Value];
    /// The strings of a list.
    fn texts(&self) -> impl Iterator<Item = &str>;
    /// The entries of a mapping. Anything else has none.
    fn entries(&self) -> impl Iterator<Item = (&String, &Value)>;
    /// A string as it is, null as nothing, and anything else as JSON.
    fn printed(&self) -> String;
}

impl Fields for Value {
    fn text(&self) -> Option<&str> {
        self.as_str().filter(|text| !text.is_empty())
    }

    fn items(&self) -> &[Value] {
        self.as_array().map_or(&[], Vec::as_slice)
    }

    fn texts(&self) -> impl Iterator<Item = &str> {
        self.items().iter().filter_map(Fields::text)
    }

    fn entries(&self) -> impl Iterator<Item = (&String, &Value)> {
        self.as_object().into_iter().flatten()
    }

    fn printed(&self) -> String {
        match self {
            Value::String(text) => text.clone(),
            Value::Null => String::new(),
            other => other.to_string(),
        }
    }
}

/// Lays `upper` over `lower`. Mappings are merged, and anything else replaces what was there.
pub(crate) fn merge(lower: &mut Value, upper: &Value) {
    match (lower.as_object_mut(), upper.as_object()) {
        (Some(entries), Some(further)) => {
            for (key, value) in further {
                merge(entries.entry(key).or_insert(Value::Null), value);
            }
        }
        _ => *lower = upper.clone(),
    }
}

/// Calls `visit` with each string under `value`, and the key that it or its list stands under.
pub(crate) fn for_each_text<'a>(value: &'a Value, key: &'a str, visit: &mut impl FnMut(&'a str, &'a str)) {
    match value {
        Value::String(text) => visit(key, text),
        Value::Array(items) => {
            for item in items {
                for_each_text(item, key, visit);
            }
        }
        Value::Object(entries) => {
            for (key, value) in entries {
                for_each_text(value, key, visit);
            }
        }
        _ => {}
    }
}

/// The first document of a YAML text, or null if it has none.
pub(crate) fn parse(name: &str, text: &str) -> Result<Value, quotum_manifest::Error> {
    Ok(quotum_manifest::values(name, text)?.into_iter().next().unwrap_or_default())
}

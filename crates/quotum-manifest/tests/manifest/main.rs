//! The loader, through its public interface. Expected values are what kubectl 1.34 reads from the same bytes.

mod dumps;
mod errors;
mod excerpts;
mod folders;
mod lists;
mod properties;
mod quirks;

use quotum_manifest::{Error, Input, Loaded, Origin, Sources};
use serde_json::Value;

/// Three lines that make an object of whatever follows them.
const HEAD: &str = "apiVersion: v1\nkind: Thing\nmetadata: {name: a}\n";
const JSON: &str = r#"{"apiVersion":"v1","kind":"Thing","metadata":{"name":"a"}}"#;

fn input(text: &str) -> Vec<Input> {
    vec![Input::Text { name: "in.yaml".into(), text: text.into() }]
}

fn try_load(inputs: Vec<Input>) -> Result<(Sources, Loaded<Origin>), Error> {
    let mut sources = Sources::default();
    let loaded = sources.load(inputs, |item| Ok(item.origin))?;
    Ok((sources, loaded))
}

fn load(text: &str) -> (Sources, Loaded<Origin>) {
    try_load(input(text)).unwrap_or_else(|error| panic!("{error}"))
}

fn values(text: &str) -> Vec<Value> {
    let (sources, loaded) = load(text);
    loaded.items.into_iter().map(|origin| sources.value(origin)).collect()
}

fn error(text: &str) -> String {
    try_load(input(text)).err().unwrap_or_else(|| panic!("read without an error: {text:.200}")).to_string()
}

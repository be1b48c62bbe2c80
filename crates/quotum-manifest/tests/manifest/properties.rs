use std::fmt::Write;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use crate::{HEAD, JSON, input, try_load, values};

fn config() -> ProptestConfig {
    ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() }
}

fn any_value() -> impl Strategy<Value = Value> {
    let scalar = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        any::<i64>().prop_map(Value::from),
        "[ -~é😀\n\t]{0,12}".prop_map(Value::from),
    ];
    scalar.prop_recursive(4, 24, 4, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
            prop::collection::vec(("[ -~]{0,6}", inner), 0..4).prop_map(Value::from_iter),
        ]
    })
}

/// Block style, with every scalar and empty collection written as JSON.
fn block(value: &Value, indent: usize) -> String {
    let children: Vec<_> = match value {
        Value::Array(elements) => elements.iter().map(|element| ("-".to_owned(), element)).collect(),
        Value::Object(entries) => entries.iter().map(|(key, value)| (format!("{}:", json!(key)), value)).collect(),
        _ => Vec::new(),
    };
    let mut text = if children.is_empty() { format!(" {value}\n") } else { "\n".to_owned() };
    for (lead, child) in children {
        write!(text, "{:indent$}{lead}{}", "", block(child, indent + 2)).unwrap();
    }
    text
}

const FRAGMENTS: &[&str] = &[
    "\n", "\n  ", "\n- ", "\n---\n", "\n...\n", "\r", "\t", " ", ": ", ":", ",", "[", "]", "{", "}", "\"", "'", "\\",
    "#", "&a ", "*a", "<<: ", "!t", "!!int ", "|", ">", "? ", "%", "a", "é", "1", "~", "\u{feff}", "\u{2028}", "items",
    HEAD, JSON,
];

proptest! {
    #![proptest_config(config())]

    #[test]
    fn every_notation_gives_the_same_objects(payloads in prop::collection::vec(any_value(), 1..4), is_long: bool) {
        let padding = "x".repeat(if is_long { 17_000 } else { 1 });
        let objects: Vec<_> = payloads.iter().map(|v| json!({"apiVersion": "v1", "kind": "Thing", "v": v})).collect();
        let list = json!({"apiVersion": "v1", "kind": "List", "items": objects, "padding": padding});
        for text in [
            objects.iter().map(Value::to_string).collect::<String>(),
            objects.iter().flat_map(|object| ["---".to_owned(), block(object, 0)]).collect(),
            format!("{list:#}"),
            format!("---\n{list}"),
            format!("apiVersion: v1\nitems:{}kind: List\npadding: {padding}", block(&list["items"], 0)),
        ] {
            prop_assert_eq!(&values(&text), &objects);
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 5000, ..config() })]

    #[test]
    fn any_text_gives_objects_or_an_error_on_one_of_its_lines(
        start in prop::sample::select(&["", "{", "apiVersion: v1\nkind: Thing\na: "][..]),
        fragments in prop::collection::vec(prop::sample::select(FRAGMENTS), 0..10),
    ) {
        let text = format!("{start}{}", fragments.concat());
        let lines = 1..=u32::try_from(text.lines().count().max(1)).unwrap();
        match try_load(input(&text)) {
            Err(error) => prop_assert!(lines.contains(&error.line.unwrap()), "{}", error),
            Ok((sources, loaded)) => {
                for origin in loaded.items.into_iter().chain(loaded.oddities.iter().map(|oddity| oddity.origin)) {
                    let excerpt = sources.locate(origin, &["a", "0", "a"]);
                    prop_assert!(lines.contains(&excerpt.line) && excerpt.text.get(excerpt.span).is_some());
                }
            }
        }
    }
}

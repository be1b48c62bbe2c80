//! A long file is read a window at a time. The answers are those of the same text in memory.

use std::fs;

use quotum_manifest::Input;
use serde_json::{Value, json};
use tempfile::NamedTempFile;

use crate::{input, try_load};

const ITEMS: usize = 1100;

/// Over 8 MiB together. One is longer than a window, and all have characters of several bytes for a window to end in.
fn items() -> impl Iterator<Item = Value> {
    (0..ITEMS).map(|number| {
        let text = "é€".repeat(if number == 300 { 250_000 } else { 1400 + number % 7 });
        json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": format!("p{number}")}, "text": text})
    })
}

fn yaml() -> String {
    let item = |item: Value| {
        format!("- apiVersion: v1\n  kind: Pod\n  metadata: {}\n  text: {}\n", item["metadata"], item["text"])
    };
    format!("apiVersion: v1\nitems:\n{}kind: List\nmetadata: {{}}\n", items().map(item).collect::<String>())
}

fn documents() -> String {
    let document = |item: Value| {
        format!("---\n# a comment\napiVersion: v1\nkind: Pod\nmetadata: {}\ntext: {}\n", item["metadata"], item["text"])
    };
    items().map(document).collect()
}

fn json() -> String {
    format!("{:#}\n", json!({"apiVersion": "v1", "items": items().collect::<Vec<_>>(), "kind": "List"}))
}

fn file(text: &str) -> (NamedTempFile, Vec<Input>) {
    let file = NamedTempFile::new().unwrap();
    fs::write(&file, text).unwrap();
    let inputs = vec![Input::Path(file.path().into())];
    (file, inputs)
}

/// Every origin and oddity with some of the objects and their lines, or else the error.
fn read(inputs: Vec<Input>) -> Result<String, (Option<u32>, String)> {
    let (sources, loaded) = try_load(inputs).map_err(|error| (error.line, error.cause))?;
    let sample = loaded.items.iter().step_by(97).chain(loaded.items.last());
    let sample: Vec<_> =
        sample.map(|it| (sources.locate(*it, &["metadata", "name"]).line, sources.value(*it))).collect();
    Ok(format!("{:?} {:?} {sample:?}", loaded.items, loaded.oddities))
}

/// Whether the text is read in windows shows in that it is no longer there once the file has changed.
fn is_windowed(text: &str) -> bool {
    let (file, inputs) = file(text);
    let (sources, loaded) = try_load(inputs).unwrap();
    fs::write(&file, text.replace("p1099", "other")).unwrap();
    let last = loaded.items[ITEMS - 1];
    assert_eq!(sources.locate(last, &[]).line, last.line);
    sources.value(last).is_null()
}

#[test]
fn what_kubectl_and_the_server_print_is_read_in_windows() {
    let typed = items().map(|item| json!({"metadata": item["metadata"], "text": item["text"]}));
    let typed = format!(r#"{{"kind":"PodList","apiVersion":"v1","items":{}}}"#, typed.collect::<Value>());
    for text in [yaml(), json(), typed, yaml().replace('\n', "\r\n").replace("  text: \"", "  a: 1\r\n  a: \"")] {
        assert!(is_windowed(&text), "{text:.80}");
        assert!(read(file(&text).1) == read(input(&text)), "{text:.80}");
    }
}

#[test]
fn a_file_of_many_documents_is_read_in_windows() {
    let documents = documents();
    let with_a_list = documents.replacen("kind: Pod", "kind: List\nitems:\n- {apiVersion: v1, kind: Pod}", 1);
    for text in [&documents, &documents["---\n".len()..], &documents.replace('\n', "\r\n"), &with_a_list] {
        assert!(is_windowed(text), "{text:.80}");
        assert!(read(file(text).1) == read(input(text)), "{text:.80}");
    }
    for text in [documents.trim_end(), &format!("{documents}---"), &documents.replace("\ntext: ", "\na: 1\na: ")] {
        assert!(read(file(text).1) == read(input(text)), "{text:.80}");
    }
}

#[test]
fn anything_unusual_is_read_the_ordinary_way() {
    let (yaml, json, documents) = (yaml(), json(), documents());
    for text in [
        format!("\u{feff}{documents}"),
        format!(
            "{{\"apiVersion\": \"v1\", \"kind\": \"Pod\"}}{{\"apiVersion\": \"v1\", \"kind\": \"Pod\"}}\n{documents}"
        ),
        format!("{documents}---\nno: manifest\n"),
        format!("{documents}--- text\n"),
        format!("{documents}---\n{yaml}"),
        documents.replace("\"p900\"}", "\"p900\""),
        format!("{yaml}---\napiVersion: v1\nkind: Pod\n"),
        format!("{yaml}items: []\n"),
        yaml.replacen("v1\n  kind", "&v v1\n  kind", 1).replace("\"p900\"", "*v"),
        yaml.replace("\"p900\"}", "\"p900\""),
        format!("{json}{{\"apiVersion\": \"v1\", \"kind\": \"Pod\"}}"),
        json.replace("\"p900\"", "p900"),
        json[..json.rfind("\"p1099\"").unwrap()].to_owned(),
    ] {
        assert!(read(file(&text).1) == read(input(&text)), "{:?}", read(input(&text)).err());
    }
}

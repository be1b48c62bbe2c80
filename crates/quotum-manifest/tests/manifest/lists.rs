use std::fmt::Write;

use quotum_manifest::OddityKind;
use serde_json::json;

use crate::{JSON, error, load, values};

/// Long enough to be cut into items and read on several threads.
const MANY: usize = 2000;

/// Four lines an item, from line 3, with the kind last as kubectl prints it.
fn long_list(indent: &str) -> String {
    let mut text = "apiVersion: v1\nitems:\n".to_owned();
    for number in 0..MANY {
        for line in ["- apiVersion: v1", "  kind: Pod", "  metadata:", &format!("    name: p{number}")] {
            writeln!(text, "{indent}{line}").unwrap();
        }
    }
    text + "kind: List\n"
}

#[test]
fn lists_are_flattened_in_order() {
    let other = JSON.replace("Thing", "Other");
    for list in [
        format!("kind: List\nitems:\n- {JSON}\n- {other}"),
        format!(r#"{{"apiVersion":"v1","items":[{JSON},{other}],"kind":"List"}}"#),
    ] {
        assert_eq!(values(&list), values(&format!("{JSON}{other}")));
    }
    assert!(values("apiVersion: v1\nkind: List\nitems:\n---\napiVersion: v1\nkind: PodList\nitems: []").is_empty());
}

#[test]
fn items_take_the_type_of_a_typed_list() {
    let pod = json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "a"}});
    let list = r#"{"apiVersion":"v1","kind":"PodList","items":[{"metadata":{"name":"a"}}]}"#;
    assert_eq!(values(list), std::slice::from_ref(&pod));
    assert_eq!(values(&format!("---\n{list}")), [pod]);
    assert!(error(&list.replace("PodList", "List")).contains("no apiVersion and no kind"));
}

#[test]
fn a_list_in_a_list_is_refused() {
    let text = format!("kind: List\nitems:\n- {{apiVersion: v1, kind: List, items: [{JSON}]}}");
    assert_eq!(error(&text), "in.yaml:3: kubectl does not read a list inside a list");
}

#[test]
fn every_item_of_a_long_list_knows_its_lines() {
    for text in [long_list(""), long_list("  "), long_list("").replace('\n', "\r\n")] {
        let (sources, loaded) = load(&text);
        assert_eq!(loaded.items.len(), MANY);
        assert!(loaded.items.iter().zip(1..).all(|(origin, count)| origin.line == count * 4));
        let name = sources.locate(loaded.items[1500], &["metadata", "name"]);
        assert_eq!((name.line, &name.text[name.span]), (6006, "name: p1500"));
    }
}

#[test]
fn items_of_a_long_list_may_share_anchors() {
    let text = long_list("").replace("name: p0\n", "name: &first p0\n").replace("name: p1999\n", "name: *first\n");
    assert_eq!(values(&text)[1999]["metadata"]["name"], "p0");
}

#[test]
fn a_dash_inside_quotes_begins_no_item() {
    let read = values(&long_list("").replace("name: p7\n", "name: 'p7\n- apiVersion: v1'\n"));
    assert_eq!((read.len(), &read[7]["metadata"]["name"]), (MANY, &json!("p7 - apiVersion: v1")));
}

#[test]
fn a_later_items_key_overrides_a_long_list() {
    assert!(values(&format!("{}items: []\n", long_list(""))).is_empty());
}

#[test]
fn faults_and_oddities_in_a_long_list_have_their_lines() {
    assert!(error(&long_list("").replace("name: p1000\n", "name: a: b\n")).starts_with("in.yaml:4006: "));
    let (_, loaded) = load(&long_list("").replace("name: p1000\n", "name: a\n    name: b\n"));
    let [oddity] = loaded.oddities.as_slice() else { panic!("{:?}", loaded.oddities) };
    assert_eq!((oddity.origin, oddity.line), (loaded.items[1000], 4007));
    assert_eq!(oddity.kind, OddityKind::DuplicateKey("name".into()));
}

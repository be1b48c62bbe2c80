use std::collections::BTreeMap;
use std::fmt::Write;

use quotum_manifest::{Input, Sources, limits};
use serde::Deserialize;

use crate::{HEAD, JSON, error, input, load, try_load};

#[test]
fn comments_above_a_document_hide_no_fault_and_move_no_line() {
    let header = "# A licence.\r\n\n#\n";
    for (text, line) in [
        (format!("{header}# \u{1}\n{HEAD}"), 4),
        (format!("{header}# x\r]\n{HEAD}"), 4),
        (format!("{header}{HEAD}a: ]\n"), 7),
    ] {
        assert!(error(&text).starts_with(&format!("in.yaml:{line}: ")), "{text:?}");
    }
}

#[test]
fn broken_yaml_names_its_line_and_cause() {
    for (body, line, cause) in [
        ("a:\n\tb: 1", 5, "found a tab"),
        ("a:\n-\tb", 5, "found a tab"),
        ("a: 'x'\n\t\nb: 1", 5, "found a tab"),
        ("a: 'x\nb: 1\nc: 2", 4, "unexpected end of stream"),
        ("a\nb: 1", 4, "could not find expected ':'"),
        ("a: 1\n b: 2", 5, "mapping values are not allowed"),
        ("a: 1\nb: \u{1}", 5, "control characters"),
        ("a:\u{a0}1\nb: 2", 4, "no-break space"),
        ("a:\n\u{a0}\u{a0}b: 2", 5, "no-break space"),
        ("```", 4, "Markdown fence"),
        ("// note\nb: 2", 4, "// comments"),
        ("a: .inf", 4, "infinity"),
        ("~: 1", 4, "a key is null"),
        ("? [a]\n: 1", 4, "a key is a list or a mapping"),
        ("a: &a [*a]", 4, "inside its own anchor"),
        ("a: &a 1\n---\nb: *a", 6, "names no anchor"),
        ("<<: 1", 4, "must be a mapping"),
        ("a: !!int x", 4, "its tag names"),
        ("a: !!binary '*'", 4, "not base64"),
        (r#"a: "\/""#, 4, "escape"),
        (r#"a: "\q""#, 4, "unknown escape"),
        ("a: [b?c]", 4, "holds '?'"),
        ("--- a", 4, "only a comment may follow ---"),
        ("items: 1", 4, "expected a list"),
        ("---\nkind: Pod\nmetadata: {}", 5, "no apiVersion"),
        ("---\napiVersion: v1\nmetadata: {}", 5, "no kind"),
        ("---\nreplicas: 1", 5, "not a Kubernetes manifest"),
    ] {
        let message = error(&format!("{HEAD}{body}"));
        assert!(message.starts_with(&format!("in.yaml:{line}: ")) && message.contains(cause), "{body}: {message}");
    }
    assert!(error(&format!("%YAML 1.1\n---\n{HEAD}")).starts_with("in.yaml:1: invalid YAML"));
    assert!(error(&HEAD.replace("", "\0")).contains("UTF-16 needs a byte order mark"));
}

#[test]
fn broken_json_names_its_line_and_cause() {
    assert_eq!(error("{\n\"kind\": \"Pod\"\n\"a\": 1}"), "in.yaml:3: invalid JSON: expected `,` or `}`");
    assert_eq!(error(&format!("{JSON}\n{JSON}\n{HEAD}")), "in.yaml:3: invalid JSON: expected value");
    assert!(error(&format!("[{JSON}]")).contains("kind: List"));
}

#[test]
fn the_first_error_of_a_long_text_is_reported() {
    let sound = format!("{HEAD}---\n").repeat(3000);
    assert!(error(&format!("{sound}a: 'x\n---\n{sound}b: 'x\n")).starts_with("in.yaml:12001: "));
}

#[test]
fn a_missing_file_is_named_with_its_control_characters_escaped() {
    let error = try_load(vec![Input::Path("no\u{1b}such.yaml".into())]).err().unwrap();
    assert!(error.to_string().starts_with(r"no\u{1b}such.yaml: "), "{error}");
}

#[derive(Debug, Default, Deserialize, PartialEq)]
#[serde(default)]
struct Shape {
    ports: Vec<Port>,
    data: BTreeMap<String, u32>,
    labels: BTreeMap<String, String>,
    replicas: Option<i32>,
}

#[derive(Debug, Deserialize, PartialEq)]
struct Port {
    port: i32,
}

fn shape(text: &str) -> Result<Shape, String> {
    let loaded = Sources::default().load(input(text), |item| Shape::deserialize(item.node));
    loaded.map(|mut loaded| loaded.items.remove(0)).map_err(|error| error.to_string())
}

#[test]
fn a_type_error_names_the_line_and_the_field() {
    for (body, message) in [
        (
            "ports:\n- port: 1\n- port: '2'",
            r#"6: Thing a: ports[1].port: expected a whole number, found the string "2""#,
        ),
        ("ports:\n- name: x", "5: Thing a: ports[0]: missing field `port`"),
        ("ports:\n- [1]", "5: Thing a: ports[0]: expected a mapping, found a list"),
        ("ports: {port: 1}", "4: Thing a: ports: expected a list, found a mapping"),
        ("labels: {tier: no}", "4: Thing a: labels.tier: expected a string, found the boolean `false`"),
    ] {
        assert_eq!(shape(&format!("{HEAD}{body}")).unwrap_err(), format!("in.yaml:{message}"));
    }
    let json = JSON.replace("}}", "},\n\"replicas\": 1.5}");
    assert!(shape(&json).unwrap_err().starts_with("in.yaml:2: Thing a: replicas: "));
}

#[test]
fn null_is_missing_or_empty() {
    let expected = Shape { labels: [("a".into(), String::new())].into(), ..Shape::default() };
    assert_eq!(shape(&format!("{HEAD}ports:\nreplicas: ~\nlabels: {{a: }}")), Ok(expected));
}

#[test]
fn no_error_shows_a_private_value() {
    for kind in ["Secret", "ConfigMap"] {
        for data in ["{a: hunter2}", "hunter2", "{a: *hunter2}", "{a: 'hunter2}", "{a: !!int hunter2}", "\n---hunter2"]
        {
            let message = shape(&format!("{}data: {data}", HEAD.replace("Thing", kind))).unwrap_err();
            assert!(!message.contains("hunter2"), "{message}");
        }
    }
}

#[test]
fn nesting_is_limited() {
    let nested = |levels: usize| format!("{}{}", "[".repeat(levels), "]".repeat(levels));
    let styles: [fn(String) -> String; 2] =
        [|value| format!("{HEAD}v: {value}"), |value| JSON.replace("}}", &format!("}},\"v\":{value}}}"))];
    for object in styles {
        assert_eq!(load(&object(nested(limits::DEPTH - 1))).1.items.len(), 1);
        for levels in [limits::DEPTH, 100_000] {
            assert!(error(&object(nested(levels))).contains("nested deeper than the limit"));
        }
    }
    let through_alias = format!("{HEAD}a: &a {}\nb: {}", nested(100), nested(100).replace("[]", "[*a]"));
    assert!(error(&through_alias).contains("nested deeper than the limit"));
}

#[test]
fn alias_expansion_is_limited() {
    let mut laughs = format!("{HEAD}a0: &a0 [x]\n");
    for level in 1..30 {
        writeln!(laughs, "a{level}: &a{level} [{}]", format!("*a{},", level - 1).repeat(9)).unwrap();
    }
    assert!(error(&laughs).contains("aliases expand this document past the limit"));
    let long_text = format!("{HEAD}a: &a {}\nb: [{}]", "x".repeat(1 << 16), "*a,".repeat(1100));
    assert!(error(&long_text).contains("aliases expand this document past the limit"));
    let ordinary = format!("{HEAD}a: &a {{cpu: 1, memory: 1Gi}}\nb: [{}]", "*a,".repeat(2000));
    assert_eq!(load(&ordinary).1.items.len(), 1);
}

#[test]
fn size_is_limited() {
    let sparse = tempfile::NamedTempFile::new().unwrap();
    sparse.as_file().set_len(limits::INPUT_BYTES as u64 + 1).unwrap();
    let refusal = try_load(vec![Input::Path(sparse.path().into())]).err().unwrap();
    assert_eq!(refusal.cause, "larger than the limit of 3 GiB");

    let object = format!("{HEAD}v:\n  {}", "x".repeat(limits::OBJECT_BYTES));
    assert_eq!(error(&object), "in.yaml:1: one object is larger than the limit of 128 MiB");
}

use quotum_manifest::{Input, OddityKind};
use serde_json::{Value, json};

use crate::{HEAD, JSON, load, try_load, values};

/// The value of `v` in an object that ends with `body`.
fn v(body: &str) -> Value {
    values(&format!("{HEAD}{body}"))[0]["v"].clone()
}

fn oddities(text: &str) -> Vec<(u32, OddityKind)> {
    load(text).1.oddities.into_iter().map(|oddity| (oddity.line, oddity.kind)).collect()
}

#[test]
fn booleans_and_null_are_those_of_yaml_1_1() {
    assert_eq!(
        v("v: [y, Yes, ON, true, n, No, OFF, False]"),
        json!([true, true, true, true, false, false, false, false])
    );
    assert_eq!(v("v: [yEs, 'yes', ~, null, NULL, nULL]"), json!(["yEs", "yes", null, null, null, "nULL"]));
    assert_eq!(v("v: {on: a, 0x10: b, 1.5: c}"), json!({"true": "a", "16": "b", "1.5": "c"}));
}

#[test]
fn numbers_are_read_as_go_reads_them() {
    assert_eq!(v("v: [010, 0o10, 08, 0x10, -0x10, 0b11, +1]"), json!([8, 8, 8, 16, -16, 3, 1]));
    assert_eq!(v("v: [1_000, 1e3, 2.0, 1., .5, .5_0, -0.0]"), json!([1000, 1000, 2, 1, 0.5, 0.5, 0]));
    assert_eq!(v("v: [9007199254740993, 9223372036854775808]"), json!([9_007_199_254_740_993_i64, 2_f64.powi(63)]));
    let strings = ["1:30", "2001-01-01", "1e400", "0x", "0b2", "+inf", "1e", "_1", "500m", "1.2.3", "0x+1"];
    assert_eq!(v(&format!("v: [{}]", strings.join(", "))), json!(strings));
}

#[test]
fn tags_are_obeyed_or_make_a_string() {
    assert_eq!(
        v(r#"v: [!!str 1, !!int "1", !!float 1, !foo 1, ! 1, !!binary aGk=]"#),
        json!(["1", 1, 1, "1", "1", "hi"])
    );
}

#[test]
fn a_merge_acts_where_it_stands_and_its_first_mapping_wins() {
    let anchors = "a: &a {x: 1, z: 2}\nb: &b {x: 3, w: 4}\n";
    assert_eq!(v(&format!("{anchors}v: {{x: 0, <<: [*a, *b], z: 9}}")), json!({"x": 1, "z": 9, "w": 4}));
    assert_eq!(v("v: {'<<': {x: 1}, z: <<}"), json!({"<<": {"x": 1}, "z": "<<"}));
    assert_eq!(v("a: {<<: &m {x: &n [1]}}\nv: [*m, *n]"), json!([{"x": [1]}, [1]]));
}

#[test]
fn an_alias_takes_the_latest_anchor_and_may_be_a_key() {
    assert_eq!(v("a: &x [&x 1]\nb: &k key\nv: {*k : *x}"), json!({"key": 1}));
}

#[test]
fn the_last_duplicate_key_wins_and_is_reported() {
    let text = format!("{HEAD}v: {{x: 1}}\nv: {{z: 2}}\n");
    assert_eq!(values(&text)[0]["v"], json!({"z": 2}));
    assert_eq!(oddities(&text), [(5, OddityKind::DuplicateKey("v".into()))]);

    let json = JSON.replace("}}", "},\n\"v\":1,\n\"v\":2}");
    assert_eq!(values(&json)[0]["v"], 2);
    assert_eq!(oddities(&json), [(3, OddityKind::DuplicateKey("v".into()))]);

    let many: Vec<_> = (0..100).chain([7]).map(|key| format!("k{key}: 1\n")).collect();
    assert_eq!(oddities(&format!("{HEAD}{}", many.concat())), [(104, OddityKind::DuplicateKey("k7".into()))]);
}

#[test]
fn overriding_a_merged_key_is_no_oddity() {
    assert_eq!(oddities(&format!("{HEAD}a: &a {{x: 1}}\nv: {{<<: *a, x: 2}}\n")), []);
}

#[test]
fn text_after_the_end_of_a_document_is_dropped_and_reported() {
    let text = format!("{HEAD}...\n# note\n{HEAD}---\n{HEAD}...\n# note\n");
    assert_eq!(values(&text).len(), 2);
    assert_eq!(oddities(&text), [(6, OddityKind::DroppedText)]);
    assert_eq!(oddities(&format!("# note\n{JSON}\n{JSON}\n")), [(3, OddityKind::DroppedText)]);
}

#[test]
fn empty_documents_are_skipped() {
    let (_, loaded) = load(&format!("---\n---\n# note\n--- # note\nnull\n---\n{HEAD}---\n~\n---"));
    assert_eq!(loaded.items.iter().map(|origin| origin.line).collect::<Vec<_>>(), [8]);
}

#[test]
fn every_way_to_save_a_file_gives_the_same_objects() {
    let text = format!("{HEAD}v: |\n  é\n---\n{HEAD}");
    let utf16 = |bytes: fn(u16) -> [u8; 2]| format!("\u{feff}{text}").encode_utf16().flat_map(bytes).collect();
    let saved: [Vec<u8>; 6] = [
        text.replace('\n', "\r\n").into(),
        format!("\u{feff}{text}").into(),
        text.replace("---\n", "---\n\u{feff}").into(),
        text.trim_end().into(),
        utf16(u16::to_le_bytes),
        utf16(u16::to_be_bytes),
    ];
    for bytes in saved {
        assert_eq!(values_of_file(&bytes), values(&text));
    }
}

#[test]
fn invalid_utf8_is_replaced() {
    assert_eq!(values_of_file(&[HEAD.as_bytes(), b"v: a\xffb"].concat())[0]["v"], "a\u{fffd}b");
}

fn values_of_file(bytes: &[u8]) -> Vec<Value> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    let (sources, loaded) = try_load(vec![Input::Path(file.path().into())]).unwrap();
    loaded.items.into_iter().map(|origin| sources.value(origin)).collect()
}

#[test]
fn tabs_are_fine_outside_indentation() {
    assert_eq!(v("v:\t1\t\n"), 1);
    assert_eq!(v("v: |\n  a\tb\n"), "a\tb\n");
}

#[test]
fn json_values_may_be_concatenated_and_one_may_be_followed_by_yaml() {
    assert_eq!(values(&format!("{JSON}{JSON}\n {JSON}")).len(), 3);
    assert_eq!(values(&format!("{JSON}\n{HEAD}")).len(), 2);
    assert_eq!(values(&format!("{JSON}\n---\n{JSON}\n---\n{HEAD}")).len(), 3);
    assert_eq!(values(&JSON.replace("}}", "},}")), values(JSON));
    assert_eq!(values(&JSON.replace("}}", r#"},"v":[1.0,"\/\ud83d\ude00"]}"#))[0]["v"], json!([1, "/😀"]));
}

#[test]
fn what_only_kubectls_copy_of_libyaml_reads_is_read() {
    assert_eq!(v("v: |\n  no final line break"), "no final line break\n");
    assert_eq!(v(r#"v: [a !b, "c !d, e", !foo, f]"#), json!(["a !b", "c !d, e", "f"]));
    assert_eq!(v(r#"v: ["a\'b\\'c", 'd\', e\'f]"#), json!([r"a'b\'c", r"d\", r"e\'f"]));
    assert_eq!(v(r#"v: [http:, "a:]", 1:]"#), json!(["http:", "a:]", "1:"]));
}

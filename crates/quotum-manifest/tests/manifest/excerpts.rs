use crate::{HEAD, JSON, input, load};

/// The line of the last object's field, with the span in `«»`.
fn quoted(text: &str, path: &str) -> String {
    let (sources, loaded) = load(text);
    let path: Vec<_> = path.split_terminator('.').collect();
    let mut excerpt = sources.locate(*loaded.items.last().unwrap(), &path);
    excerpt.text.insert(excerpt.span.end, '»');
    excerpt.text.insert(excerpt.span.start, '«');
    format!("{}:{} {}", excerpt.line, excerpt.column, excerpt.text)
}

#[test]
fn a_field_is_shown_on_its_line() {
    let text = format!("{HEAD}spec:\n  containers:\n  - name: a # first\n    limits: {{é: 1, cpu: '2'}}\n");
    assert_eq!(quoted(&text, ""), "2:1 «kind: Thing»");
    assert_eq!(quoted(&text, "spec.containers"), "5:3   «containers»:");
    assert_eq!(quoted(&text, "spec.containers.0"), "6:5   - «name: a» # first");
    assert_eq!(quoted(&text, "spec.containers.0.limits.cpu"), "7:20     limits: {é: 1, «cpu: '2'»}");
}

#[test]
fn a_missing_field_is_shown_by_its_deepest_ancestor() {
    let text = format!("{HEAD}spec:\n  containers: []\n");
    assert_eq!(quoted(&text, "spec.containers.3.name"), "5:3   «containers: []»");
    assert_eq!(quoted(&text, "status"), "2:1 «kind: Thing»");
}

#[test]
fn json_fields_are_shown_too() {
    let text = JSON.replace("}}", "},\n  \"spec\": {\n    \"replicas\" : 30,\n    \"a\": \"\\n\"\n  }\n}");
    assert_eq!(quoted(&text, "spec.replicas"), r#"3:5     «"replicas" : 30»,"#);
    assert_eq!(quoted(&text, "spec.a"), r#"4:5     «"a": "\n"»"#);
}

#[test]
fn a_long_line_is_cut_to_a_window() {
    let filler = "é".repeat(500);
    let shown = quoted(&JSON.replace("}}", &format!(r#"}},"a":"{filler}","replicas":3,"z":"{filler}"}}"#)), "replicas");
    assert!(shown.starts_with("1:566 …é") && shown.contains(r#"«"replicas":3»"#) && shown.ends_with("é…"), "{shown}");
    assert!(shown.len() < 200);
}

#[test]
fn private_values_are_never_shown() {
    let body = r#""data":{"a":"hunter2"},"metadata":{"name":"s","annotations":{"copy":"hunter2"}}"#;
    let secret = format!(r#"{{"apiVersion":"v1","kind":"Secret",{body}}}"#);
    let list = format!(r#"{{"apiVersion":"v1","kind":"List","items":[{secret},{JSON},{secret}]}}"#);
    let typed = format!(r#"{{"apiVersion":"v1","kind":"SecretList","items":[{{{body}}}]}}"#);
    let nested = JSON.replace("}}", &format!(r#"}},"objects":[{secret}]}}"#));
    let block = "apiVersion: v1\nkind: ConfigMap # hunter2\ndata:\n  a: hunter2\n".to_owned();
    let paths = ["", "data", "data.a", "metadata", "metadata.name", "metadata.annotations.copy", "objects.0", "x"];
    for json in [&secret, &list, &typed, &nested, &block, &format!("{secret}{JSON}{secret}")] {
        // After `---` the same text is flow-style YAML.
        for text in [json.clone(), format!("---\n{json}")] {
            let (sources, loaded) = load(&text);
            for (&origin, path) in loaded.items.iter().flat_map(|origin| paths.map(|path| (origin, path))) {
                let excerpt = sources.locate(origin, &path.split_terminator('.').collect::<Vec<_>>());
                assert!(!excerpt.span.is_empty() && !excerpt.text.contains("hunt"), "{path} of {text}: {excerpt:?}");
            }
        }
    }
    assert_eq!(quoted(&secret, "metadata.name"), r#"1:71 …«"name":"s"»…"#);
}

#[test]
fn helms_comment_names_the_template() {
    let (sources, loaded) = load(&format!("---\n# Source: app/templates/a.yaml\n{HEAD}---\n{HEAD}# Source: late\n"));
    let templates: Vec<_> = loaded.items.iter().map(|&origin| sources.template(origin)).collect();
    assert_eq!(templates, [Some("app/templates/a.yaml"), None]);
}

#[test]
fn origins_outlive_a_later_load() {
    let (mut sources, first) = load(HEAD);
    let second = sources.load(input(&HEAD.replace("Thing", "Other")), |item| Ok(item.origin)).unwrap();
    assert_eq!(sources.value(first.items[0])["kind"], "Thing");
    assert_eq!(sources.value(second.items[0])["kind"], "Other");
    assert_eq!(sources.name(second.items[0]), "in.yaml");
}

//! Each rule's page: that it is there, that its example is true, and that the docs have it.

use std::fs;

use quotum_plan::Rule;
use quotum_testkit::{Run, repository};

use crate::project::Project;

fn explain(args: &str) -> String {
    Project::empty().quotum(".", &format!("explain {args}")).run()
}

/// The page's `diff` blocks, without the lines that begin with `dropped`.
pub fn example(page: &str, dropped: char) -> Project {
    page.split("```diff\n").skip(1).fold(Project::empty(), |project, rest| {
        let lines = rest.lines().take_while(|line| *line != "```").filter(|line| !line.starts_with(dropped));
        let text = lines.map(|line| &line[1..]).collect::<Vec<_>>().join("\n");
        match text.lines().next().and_then(|line| line.strip_prefix("# ")) {
            Some(name @ ("state.yaml" | "quotum.toml")) => project.with(name, &text),
            name => project.with(&format!("app/{}", name.unwrap_or("manifests.yaml")), &text),
        }
    })
}

/// A rule's part of the reference.
pub fn page<'a>(reference: &'a str, id: &str) -> &'a str {
    reference.split("\n### ").find(|page| page.lines().next() == Some(id)).unwrap_or_else(|| panic!("{id} has no page"))
}

#[test]
fn every_rule_fires_on_its_bad_example_and_not_on_its_good_one() {
    let reference = explain("--reference rules");
    for rule in Rule::ALL {
        let id = rule.id();
        let page = page(&reference, id);
        assert!(page.contains("**To mend it,**"), "{id}");
        // These need a cluster, and the tests of --live have their cases.
        if matches!(rule, Rule::Unread | Rule::DryRunRefused | Rule::NoDryRun) {
            continue;
        }
        assert_eq!(example(page, '+').fires(id).severity, rule.severity().as_str(), "{id}");
        let left = example(page, '-').findings();
        assert!(!left.iter().any(|it| it["rule"] == id || it["severity"] != "note"), "{id}: {left:#?}");
    }
}

#[test]
fn the_references_in_the_docs_are_current() {
    for name in ["rules", "cli"] {
        let stored = fs::read_to_string(repository(&format!("docs/{name}.md"))).unwrap();
        assert!(
            stored == explain(&format!("--reference {name}")),
            "docs/{name}.md is out of date. Run: cargo run -p quotum -- explain --reference {name} > docs/{name}.md"
        );
    }
}

#[test]
fn explain_lists_the_rules_and_prints_one() {
    let list = explain("");
    for rule in Rule::ALL {
        assert_eq!(list.lines().filter(|line| line.split_whitespace().next() == Some(rule.id())).count(), 1);
    }
    let page = explain("wrong-unit");
    assert!(page.starts_with("wrong-unit (warning): Memory is in `m`"), "{page}");
    assert!(page.contains("    +      resources: {limits: {memory: 400Mi}}\n") && !page.contains("```"), "{page}");
}

#[test]
fn an_unknown_rule_names_the_nearest() {
    for (written, meant) in
        [("mixed_units", "mixed-units"), ("overdrawn", "quota-overdrawn"), ("QOS-POLICY", "qos-policy")]
    {
        let ended = Project::empty().quotum(".", &format!("explain {written}")).finish();
        assert_eq!(ended.code, Some(2));
        assert!(ended.stderr.contains(&format!("the nearest is `{meant}`")), "{}", ended.stderr);
    }
}

//! The whole output of `check`, for the example of every rule and for whole applications.

use quotum_plan::Rule;
use quotum_testkit::{Run, repository};

use crate::pages::{example, page};
use crate::project::Project;

fn assert_output(name: &str, project: &Project, format: &str) {
    let ended = project.checked(format);
    insta::assert_snapshot!(name, format!("exit {}\n{}{}", ended.code.unwrap(), ended.stdout, ended.stderr));
}

#[test]
fn the_report_on_each_rules_example() {
    let reference = Project::empty().quotum(".", "explain --reference rules").run();
    for rule in Rule::ALL {
        let page = page(&reference, rule.id());
        if page.contains("```diff") {
            assert_output(rule.id(), &example(page, '+'), "text");
        }
    }
}

#[test]
fn each_format_of_a_report_with_many_findings() {
    let inputs = ["job-history", "init-container-default", "own-containers", "terminating-pod", "two-ranges"];
    let mut project = Project::empty();
    for name in inputs {
        let text = std::fs::read(repository(&format!("crates/quotum/tests/check/inputs/{name}.yaml"))).unwrap();
        project = project.with(&format!("app/{name}.yaml"), text);
    }
    for format in ["text", "json", "markdown", "github"] {
        assert_output(format, &project, format);
    }
}

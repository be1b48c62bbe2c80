//! How refusals and rules become findings.

use quotum_plan::Edit as FixEdit;
use serde_json::json;

use crate::support::*;

#[test]
fn workloads_with_one_cause_share_a_finding() {
    planned(&[], &[quota("pods=0"), deployment("a", 1, ""), deployment("b", 2, "")], |outcome| {
        assert_eq!(rules(outcome), ["quota-exceeded"]);
        let finding = &outcome.findings[0];
        assert_eq!(finding.affected, [named(outcome, "a"), named(outcome, "b")]);
        let [FixEdit::Set { object, value, .. }] = &finding.fixes[0].edits[..] else { panic!("{finding:?}") };
        assert_eq!((*object, value), (named(outcome, "quota"), &json!("3")));
    });
}

#[test]
fn an_object_that_silences_a_rule_hides_no_other() {
    let silent = deployment("a", 1, "").annotated("quotum/ignore=quota-exceeded");
    planned(&[], &[quota("pods=0"), silent, deployment("b", 1, "")], |outcome| {
        assert_eq!(outcome.findings[0].affected, [named(outcome, "b")]);
        assert_eq!(outcome.silenced[0].affected, [named(outcome, "a")]);
    });
}

#[test]
fn a_rule_does_not_repeat_what_a_refusal_says() {
    let rules_for = |replicas| planned(&[], &[quota("pods=10"), job("work", replicas, "")], rules);
    assert_eq!([rules_for(10), rules_for(11)], [["quota-nearly-full"], ["quota-exceeded"]]);
}

#[test]
fn an_existing_workload_is_reported_only_when_a_changed_policy_breaks_it() {
    let existing = [quota("pods=3"), deployment("web", 3, "")];
    assert_eq!(planned(&existing, &[quota("pods=3")], rules), [""; 0]);
    assert_eq!(planned(&existing, &[quota("pods=3,services=1")], rules), ["next-rollout-stuck"]);
}

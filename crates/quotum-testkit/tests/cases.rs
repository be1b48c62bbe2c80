//! The comparison with recordings accepts what it should, and can fail.

use quotum_testkit::cases::{Case, recorded};
use quotum_testkit::{Value, json};

fn accepts(expected: &Value, found: &Value) -> bool {
    let report = |object| json!({"objects": [object], "quotas": [], "exit": 1});
    let (name, server, state, apply) = Default::default();
    Case { name, server, state, apply, expect: report(expected) }.differences(&report(found), 1).is_empty()
}

#[test]
fn most_cases_have_an_equivalent_with_a_cluster_quota() {
    let cases: Vec<_> = recorded().into_iter().filter(|case| case.server == "v1.34.3").collect();
    assert_eq!((cases.len(), cases.iter().filter_map(Case::as_cluster_quota).count()), (937, 604));
}

#[test]
fn amounts_compare_by_value_and_need_the_same_names() {
    let expected = json!({"limits": {"cpu": "500m"}, "requests": {}});
    assert!(accepts(&expected, &json!({"limits": {"cpu": "0.5"}, "more": 1})));
    assert!(!accepts(&expected, &json!({"limits": {"cpu": "501m"}})));
    assert!(!accepts(&expected, &json!({"limits": {"cpu": "500m", "memory": "0"}})));
}

#[test]
fn messages_differ_only_in_generated_names_and_the_order_of_errors() {
    let message = |name, errors| json!({"message": format!(r#"Pod "{name}" is invalid: [{errors}]"#)});
    let expected = message("*", "spec.a: x, y, spec.b: z");
    assert!(accepts(&expected, &message("web-1", "spec.b: z, spec.a: x, y")));
    assert!(!accepts(&expected, &message("web-1", "spec.a: y, x, spec.b: z")));
    assert!(!accepts(&expected, &json!({})));
    assert!(!accepts(&message("a", "spec.a: x"), &message("b", "spec.a: x")));
}

#[test]
fn a_choice_accepts_its_answers_alone() {
    let expected = json!({"rollout": {"anyOf": ["fits", "slowed"]}});
    assert!(accepts(&expected, &json!({"rollout": "slowed"})));
    assert!(!accepts(&expected, &json!({"rollout": "stuck"})));
}

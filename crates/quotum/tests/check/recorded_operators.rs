//! `check` gives the answers that real operators gave. Each case has what was applied, the quota's `used`, and the refusal.

use quotum_engine::Quantity;
use serde_json::Value;

use crate::support::*;

fn cases() -> Vec<Value> {
    let mut cases = Vec::new();
    for operator in ["knative", "kubevirt", "prometheus", "tekton", "vpa"] {
        let path = quotum_testkit::repository(&format!("crates/quotum/tests/check/inputs/operators/{operator}.jsonl"));
        let text = std::fs::read_to_string(path).unwrap();
        cases.extend(text.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()));
    }
    assert_eq!(cases.len(), 70);
    cases
}

/// The server makes up a part of most names.
fn without_name(message: &Value) -> Option<String> {
    let (resource, rest) = message.as_str()?.split_once('"')?;
    Some(format!("{resource}{}", rest.split_once('"')?.1))
}

fn errors(report: &Report) -> Vec<&Value> {
    items(&report.json["findings"]).iter().filter(|finding| finding["severity"] == "error").collect()
}

#[test]
fn use_and_refusals_are_as_recorded() {
    for case in cases() {
        let (name, report) = (&case["name"], check(items(&case["apply"])));
        for (key, amount) in case["used"].as_object().unwrap() {
            let amount: Quantity = amount.as_str().unwrap().parse().unwrap();
            assert_eq!(report.used(key).parse::<Quantity>().unwrap(), amount, "{name}: {key}");
        }
        let messages: Vec<_> = errors(&report).iter().map(|error| without_name(&error["serverMessage"])).collect();
        match without_name(&case["refusal"]) {
            None => assert!(messages.is_empty(), "{name}: {messages:?}"),
            refusal => assert!(messages.contains(&refusal), "{name}: {messages:?}"),
        }
        assert_eq!(items(&report.json["leftOut"]).len(), 0, "{name}");
    }
}

#[test]
fn a_machine_is_sized_with_the_limits_that_the_quota_will_bring_about() {
    let case = cases().into_iter().find(|case| case["name"] == "kubevirt/quota-has-limits").unwrap();
    let machine = &items(&case["apply"])[1..];
    assert_eq!(exact_size(&[], machine, "team", "limits.cpu"), case["used"]["limits.cpu"].as_str().unwrap());
}

#[test]
fn each_refusal_has_a_fix_and_every_fix_works() {
    for case in cases().iter().filter(|case| !case["refusal"].is_null()) {
        let (name, input) = (&case["name"], items(&case["apply"]));
        let report = check(input);
        let fixes = items(&errors(&report)[0]["fixes"]);
        assert!(!fixes.is_empty(), "{name}");
        for fix in fixes {
            let after = check(&fixed(&[], input, fix));
            assert_eq!(errors(&after).len(), 0, "{name}: {fix:#}: {:#}", after.json["findings"]);
        }
    }
}

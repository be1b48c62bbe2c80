//! Any body gets a well-formed answer, and a refusal says why.

#![no_main]

use quotum_server::Reviewer;
use serde_json::Value;

const NAMESPACE: &str = r#"{"metadata": {"name": "a", "uid": "1", "labels": {"team": "a"}}}"#;
const QUOTA: &str = r#"{
    "metadata": {"name": "team", "uid": "2"},
    "spec": {
        "selector": {"labels": {"matchLabels": {"team": "a"}}},
        "quota": {"hard": {"pods": "2", "requests.cpu": "1", "requests.storage": "1Gi", "services.nodeports": "1"}}
    }
}"#;

// One review a line, so that each meets what those before it reserved.
libfuzzer_sys::fuzz_target!(|bodies: &[u8]| {
    let mut reviewer = Reviewer::new(NAMESPACE, QUOTA).unwrap();
    for body in bodies.split(|&byte| byte == b'\n') {
        let answer: Value = serde_json::from_slice(&reviewer.review(body)).unwrap();
        let response = &answer["response"];
        assert!(response["allowed"] == true || response["status"]["message"].is_string(), "{answer}");
    }
});

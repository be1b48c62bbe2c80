use quotum_engine::Object;
use quotum_plan::{ObjectId, Options, Outcome, Scenario};
pub use quotum_testkit::builders::*;
use serde_json::Value;

pub fn read(manifest: &Value) -> Object {
    Object::read(manifest["apiVersion"].as_str().unwrap(), manifest["kind"].as_str().unwrap(), manifest).unwrap()
}

pub fn scenario(existing: &[Value], input: &[Value]) -> Scenario {
    Scenario::new(existing.iter().map(read).collect(), input.iter().map(read).collect(), NS)
}

/// Plans with the default options, and runs the rules.
pub fn planned<T>(existing: &[Value], input: &[Value], inspect: impl FnOnce(&Outcome) -> T) -> T {
    let (scenario, options) = (scenario(existing, input), Options::default());
    let mut outcome = quotum_plan::plan(&scenario, &options);
    outcome.add_findings(quotum_plan::lint(&outcome));
    inspect(&outcome)
}

/// The last object of this name.
pub fn named(outcome: &Outcome, name: &str) -> ObjectId {
    outcome.scenario.all().filter(|id| outcome.scenario[*id].meta.name == name).last().unwrap()
}

/// Admitted and wanted.
pub fn replicas(outcome: &Outcome, name: &str) -> (u64, u64) {
    let replicas = outcome.verdict(named(outcome, name)).replicas.unwrap();
    (replicas.admitted, replicas.wanted)
}

/// Of the first quota.
pub fn used(outcome: &Outcome, key: &str) -> String {
    outcome.quotas().next().unwrap().used().amount(key).to_string()
}

/// The ids of the rules that are reported, in order.
pub fn rules(outcome: &Outcome) -> Vec<&'static str> {
    outcome.findings.iter().map(|finding| finding.rule.id()).collect()
}

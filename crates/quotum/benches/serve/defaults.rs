//! Puts every namespace under NamespaceDefaults, and times how soon a new one gets its objects meanwhile.

use std::time::{Duration, Instant};

use quotum_testkit::objects::{namespace, namespace_defaults, reference, unique};
use quotum_testkit::{Api, Targets, condition, json, wait_within};

const PATIENCE: Duration = Duration::from_mins(5);

/// The quota counts no pods, or Kubernetes' own quota admission would set the pace of every arm.
pub fn apply_to_every_team(api: &Api, namespaces: usize, targets: &mut Targets) {
    let mut defaults = namespace_defaults("teams", "", "cpu=100m,memory=128Mi", "services=20,secrets=50");
    defaults["spec"]["selector"] = json!({"labels": {"matchExpressions": [{"key": "team", "operator": "Exists"}]}});
    let started = Instant::now();
    api.create(&defaults).ok();
    let mut slowest = Duration::ZERO;
    for _ in 0..10 {
        slowest = slowest.max(time_a_new_namespace(api));
    }
    wait_within(PATIENCE, "every namespace to have its defaults", || {
        let applied = condition(&api.get(&defaults).ok(), "Applied");
        if applied["status"] == "True" { Ok(()) } else { Err(applied) }
    });
    println!("{namespaces} namespaces have their defaults after {:.1?}", started.elapsed());
    println!("  of ten new namespaces meanwhile, the slowest after {slowest:.0?}");
    targets.judge("a new namespace's defaults within 2 s", slowest < Duration::from_secs(2));
}

fn time_a_new_namespace(api: &Api) -> Duration {
    let (name, started) = (unique("new"), Instant::now());
    api.create(&namespace(&name, "team=new")).ok();
    for kind in ["LimitRange", "ResourceQuota"] {
        api.wait_for(&reference("v1", kind, &name, "namespace-defaults"), |_| true);
    }
    started.elapsed()
}

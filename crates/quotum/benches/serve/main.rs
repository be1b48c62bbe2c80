//! `quotum serve` behind a real API server. docs/benchmarks/serve.md has the method.
//!
//! `cargo bench --bench serve [-- SCENARIO...]`, where a scenario is `1`, `100`, `1000`, `follower` or `large`. It fails
//! if a target is missed.

mod defaults;
mod large;
mod throughput;

use std::process::ExitCode;

use quotum_testkit::objects::namespace;
use quotum_testkit::{Api, Enforcer, Plane, Targets, chosen_scenarios, free_port, json};

const SCENARIOS: [&str; 5] = ["1", "100", "1000", "follower", "large"];

fn main() -> ExitCode {
    let mut targets = Targets::default();
    for scenario in chosen_scenarios(&SCENARIOS) {
        match scenario.as_str() {
            "large" => large::run(&mut targets),
            "follower" => throughput::run(1000, Route::Follower, &mut targets),
            namespaces => throughput::run(namespaces.parse().expect("a scenario"), Route::Leader, &mut targets),
        }
    }
    targets.exit_code()
}

/// Which replica the API server calls.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Route {
    Leader,
    Follower,
}

/// No controllers, whose watches would add the same cost to every arm and so narrow the differences. etcd syncs its
/// writes, as in a real cluster.
fn plane() -> Plane {
    Plane::builder().controllers(&[]).etcd_flag("--unsafe-no-fsync=false").start()
}

/// Creates `TEAM-0000` and onward, labelled `team=TEAM`.
fn create_namespaces(api: &Api, team: &str, count: usize) -> Vec<String> {
    let names: Vec<_> = (0..count).map(|number| format!("{team}-{number:04}")).collect();
    in_parallel(&names, |name| drop(api.create(&namespace(name, &format!("team={team}"))).ok()));
    names
}

fn in_parallel(names: &[String], work: impl Fn(&str) + Sync) {
    std::thread::scope(|scope| {
        for share in names.chunks(names.len().div_ceil(8)) {
            scope.spawn(|| share.iter().for_each(|name| work(name)));
        }
    });
}

/// The leader, then the follower if the route needs one. The API server calls the last.
fn start_replicas(plane: &Plane, route: Route) -> Vec<Enforcer> {
    let account = plane.install_chart_with("quotum-system", &json!({"namespaceDefaults": {"enabled": true}}));
    let ports: Vec<_> = (0..=u8::from(route == Route::Follower)).map(|_| free_port()).collect();
    let url = format!("--url=https://127.0.0.1:{}", ports.last().unwrap());
    let flags = [url.as_str(), "--owner-cluster-role=quotum"];
    ports
        .into_iter()
        .map(|port| Enforcer::spawn(env!("CARGO_BIN_EXE_quotum"), &account, port, &flags).ready())
        .collect()
}

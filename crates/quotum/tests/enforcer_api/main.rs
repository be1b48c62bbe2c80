//! The API that `quotum serve` offers, as administrators, tenants and OpenShift's own client use it.

mod openshift_client;
mod recorded;
mod removal;
mod tenants;
mod validation;

use std::sync::LazyLock;

use quotum_testkit::objects::{cluster_quota, namespace, pod};
use quotum_testkit::{Enforcer, Plane, Value, wait_until};

const QUOTUM: &str = env!("CARGO_BIN_EXE_quotum");

/// One replica, with the rights that the chart gives it.
fn enforce(plane: &Plane) -> Enforcer {
    Enforcer::start(QUOTUM, &plane.install_chart("quotum-system"), &["--owner-cluster-role=quotum"])
}

/// A plane with a running enforcer, for tests that keep to names of their own.
fn shared() -> &'static Plane {
    static SHARED: LazyLock<(Enforcer, Plane)> = LazyLock::new(|| {
        let plane = Plane::builder().controllers(&["clusterrole-aggregation"]).start();
        (enforce(&plane), plane)
    });
    &SHARED.1
}

/// Creates TEAM-dev and TEAM-live, labelled `team=TEAM`.
fn namespaces_of(plane: &Plane, team: &str) -> [String; 2] {
    let names = ["dev", "live"].map(|stage| format!("{team}-{stage}"));
    for name in &names {
        plane.api().create(&namespace(name, &format!("team={team}"))).ok();
    }
    names
}

/// Runs one pod of 1 CPU in the first namespace and two in the second, and waits until the quota shows them.
fn run_three_pods(plane: &Plane, quota: &Value, namespaces: &[String; 2]) {
    let api = plane.api();
    api.wait_until_enforced(quota, namespaces);
    for index in [0, 1, 1] {
        wait_until("a pod to be admitted", || api.create(&pod(&namespaces[index], "web-", "cpu=1", "")).is_ok());
    }
    api.wait_for(quota, |quota| quota["status"]["total"]["used"]["pods"] == "3");
}

/// A team's namespaces, under a quota of three pods that is full.
fn full_team(plane: &Plane, team: &str) -> (Value, [String; 2]) {
    let namespaces = namespaces_of(plane, team);
    let quota = plane.api().create(&cluster_quota(team, &format!("team={team}"), "pods=3")).ok();
    run_three_pods(plane, &quota, &namespaces);
    (quota, namespaces)
}

/// Each line's words, with single spaces between them.
fn squeezed(table: &str) -> Vec<String> {
    table.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect()
}

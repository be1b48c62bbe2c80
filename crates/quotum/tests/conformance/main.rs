//! `check` gives the answers that real API servers gave.

use clap::Parser;
use quotum_testkit::cases::{self, Case, as_list, recorded_in};
use rayon::prelude::*;

fn differences(case: &Case) -> Vec<String> {
    let folder = tempfile::tempdir().unwrap();
    let file = |name, objects| {
        let path = folder.path().join(name);
        std::fs::write(&path, as_list(objects)).unwrap();
        path.display().to_string()
    };
    let mut arguments = ["quotum", "check", "-o", "json", "--kube-version", &case.server].map(String::from).to_vec();
    arguments.push(file("apply.json", &case.apply));
    if !case.state.is_empty() {
        arguments.extend(["--state".into(), file("state.json", &case.state)]);
    }
    let mut report = Vec::new();
    match quotum::Cli::try_parse_from(arguments).unwrap().run(&mut report) {
        Ok(exit) => case.differences(&serde_json::from_slice(&report).unwrap(), exit as i32),
        Err(error) => vec![error.to_string()],
    }
}

fn assert_all_pass(cases: &[Case], count: usize) {
    assert_eq!(cases.len(), count);
    let named =
        |case: &Case| differences(case).into_iter().map(|found| format!("{}: {found}", case.name)).collect::<Vec<_>>();
    let failures: Vec<String> = cases.par_iter().flat_map(named).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn recorded_cases() {
    assert_all_pass(&cases::recorded(), 937);
}

#[test]
fn recorded_cases_as_cluster_quotas() {
    assert_all_pass(&cases::recorded().iter().filter_map(Case::as_cluster_quota).collect::<Vec<_>>(), 604);
}

#[test]
fn the_cases_in_which_an_older_release_differs() {
    for (release, count) in [("1.31.4", 61), ("1.32.3", 157), ("1.33.4", 150)] {
        assert_all_pass(&recorded_in(release), count);
    }
}

#[test]
fn corners_of_validation_and_scaling() {
    assert_all_pass(&recorded_in("corners"), 154);
}

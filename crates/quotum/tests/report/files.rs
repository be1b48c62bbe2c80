//! Where the page is written, and what a team's own file holds.

use std::fs;

use quotum_testkit::objects::{cluster_quota, map, namespace, reference};
use quotum_testkit::{Run, Value, json};

use crate::support::{pod_of, quota, report};

fn two_teams() -> Vec<Value> {
    let mut shared = cluster_quota("prod", "", "requests.cpu=10");
    let by_name =
        json!({"key": "kubernetes.io/metadata.name", "operator": "In", "values": ["shop-prod", "rival-prod"]});
    shared["spec"]["selector"] = json!({"labels": {"matchExpressions": [by_name]}});
    let mut node = reference("v1", "Node", "", "node");
    node["status"]["allocatable"] = map("cpu=64");
    let mut objects = vec![shared, node];
    for team in ["shop", "rival"] {
        let name = format!("{team}-prod");
        objects.push(cluster_quota(&format!("team-{team}"), &format!("team={team}"), "requests.cpu=8"));
        objects.extend([
            namespace(&name, &format!("team={team},kubernetes.io/metadata.name={name}")),
            pod_of(team, &name, "cpu=4"),
        ]);
        objects.push(quota(&name, "requests.cpu=5", "requests.cpu=4"));
    }
    objects
}

#[test]
fn a_teams_file_is_named_and_dated_and_has_nothing_of_other_teams() {
    let (mut command, folder) = report(&two_teams(), "--team shop");
    let said = command.run();
    let name = regex::Regex::new(r"^Wrote (quota-review-shop-(\d{4}-\d\d-\d\d)\.html): 1 team, 1 namespace").unwrap();
    let name = name.captures(&said).unwrap_or_else(|| panic!("{said}"));
    let page = fs::read_to_string(folder.path().join(&name[1])).unwrap();
    assert!(page.contains(&format!("<title>Quota review: team-shop, {}</title>", &name[2])));
    assert!(page.contains("deployment/shop") && page.contains("8 of 10"), "the shared quota binds it, and is shown");
    let figures = report(&two_teams(), "--team team-shop -o json").0.current_dir(folder.path()).run();
    for text in [page, figures] {
        assert!(!text.contains("rival") && !text.contains("Overcommit") && !text.contains("clusterresourcequota/prod"));
    }
}

#[test]
fn nothing_to_report_and_an_input_as_the_output_are_errors() {
    for (flags, cause) in [
        ("-l team=nobody -o page.html", "no namespace has the labels team=nobody"),
        ("--team nobody", "there is no team \"nobody\"; there are team-rival and team-shop"),
        ("-o <b>dump.json", "would be overwritten"),
        ("-o ./link.html", "would be overwritten"),
    ] {
        let (mut command, folder) = report(&two_teams(), flags);
        let dump = folder.path().join("<b>dump.json");
        fs::hard_link(&dump, folder.path().join("link.html")).unwrap();
        let (before, finished) = (fs::read(&dump).unwrap(), command.finish());
        assert!(finished.code == Some(2) && finished.stderr.contains(cause), "{flags}: {finished:?}");
        assert_eq!((fs::read(&dump).unwrap(), fs::read_dir(folder.path()).unwrap().count()), (before, 2), "{flags}");
    }
}

//! The Action's scripts, against stand-ins for GitHub and GitLab.

use std::path::Path;
use std::sync::{Arc, Mutex};

use quotum_testkit::{Run, Value, json, repository as project_file};

use crate::server::serve;
use crate::support::*;

/// A forge whose request has 100 comments already. A stranger's begins with quotum's marker.
fn forge(list: &'static str, update: (&'static str, &'static str), author: Value) -> (String, Arc<Mutex<Vec<Value>>>) {
    let stranger = json!({"id": 1, "type": "User"});
    let comment = |id: usize| json!({"id": id, "body": "<!-- quotum  -->", "user": stranger, "author": stranger});
    let comments = Arc::new(Mutex::new((0..100).map(comment).collect::<Vec<_>>()));
    let stored = comments.clone();
    let url = serve(move |request| {
        let mut comments = stored.lock().unwrap();
        let body = serde_json::from_str::<Value>(&request.body).unwrap_or_default()["body"].clone();
        let page = request
            .target
            .strip_prefix(list)
            .and_then(|rest| rest.strip_prefix("?per_page=100&page=")?.parse::<usize>().ok());
        let id = request.target.strip_prefix(update.1).and_then(|id| id.parse::<usize>().ok());
        let answer = match (request.method.as_str(), page, id) {
            _ if request.authorization != "Bearer t0ken" => return (401, Vec::new()),
            ("GET", None, _) if request.target == "/user" && author["type"] != "Bot" => author.clone(),
            ("GET", Some(page), _) => comments.iter().skip((page - 1) * 100).take(100).cloned().collect(),
            ("POST", ..) if request.target == list => {
                let id = comments.len();
                comments.push(json!({"id": id, "body": body, "user": author}));
                json!({})
            }
            (method, _, Some(id)) if method == update.0 => {
                comments[id]["body"] = body;
                json!({})
            }
            _ => return (403, Vec::new()),
        };
        (200, answer.to_string().into_bytes())
    });
    (url, comments)
}

#[test]
fn one_comment_is_kept_and_updated_in_place() {
    let github = forge(
        "/repos/team/platform/issues/7/comments",
        ("PATCH", "/repos/team/platform/issues/comments/"),
        json!({"id": 2, "type": "Bot"}),
    );
    let gitlab =
        forge("/projects/3/merge_requests/7/notes", ("PUT", "/projects/3/merge_requests/7/notes/"), json!({"id": 2}));
    for (name, (url, comments)) in [("github", github), ("gitlab", gitlab)] {
        let repository = Repository::new();
        for (key, report) in [("", "first"), ("", "\"second\" $(true)"), ("other", "third")] {
            let mut script = repository.text("report.md", report).command(project_file("packaging/action/comment.sh"));
            script.envs([("GITHUB_API_URL", &*url), ("GITHUB_REPOSITORY", "team/platform"), ("PULL_REQUEST", "7")]);
            script.envs([
                ("CI_API_V4_URL", &*url),
                ("CI_MERGE_REQUEST_PROJECT_ID", "3"),
                ("CI_MERGE_REQUEST_IID", "7"),
            ]);
            script.envs([("QUOTUM_TOKEN", "t0ken"), ("QUOTUM_COMMENT_KEY", key)]).args([name, "report.md"]).run();
        }
        let bodies: Vec<Value> = comments.lock().unwrap().iter().map(|comment| comment["body"].clone()).collect();
        assert_eq!(bodies[0], "<!-- quotum  -->");
        assert_eq!(bodies[100..], ["<!-- quotum  -->\n\"second\" $(true)", "<!-- quotum other -->\nthird"], "{name}");
    }
}

#[test]
fn the_action_fetches_the_base_of_a_shallow_checkout_and_writes_the_report() {
    let origin = Repository::new();
    origin.objects("all.yaml", &[quota("default", "pods=5"), web("web", 9)]).commit();
    let base = origin.git("rev-parse HEAD");
    origin.objects("all.yaml", &[quota("default", "pods=6"), web("web", 9)]).commit();
    let checkout = Repository::new();
    checkout.git(&format!("clone -q --depth=1 file://{} .", origin.path("").display()));

    let own = Path::new(env!("CARGO_BIN_EXE_quotum")).with_file_name("");
    let mut script = checkout.command(project_file("packaging/action/check.sh"));
    script.env("PATH", format!("{}:{}", own.display(), std::env::var("PATH").unwrap()));
    script.envs([
        ("INPUT_PATHS", "."),
        ("INPUT_OUTPUT", "github"),
        ("PULL_REQUEST_BASE", base.trim()),
        ("REPORT", "../report.md"),
    ]);
    assert!(script.run().contains("::notice title=quotum::no worse than before"));
    let report = std::fs::read_to_string(checkout.path("../report.md")).unwrap();
    assert!(report.contains("| default | q | pods | 5 of 5 (100%) | 6 of 6 (100%) |"), "{report}");
    assert_eq!(script.env("INPUT_BASE", "none").finish().code, Some(1));
}

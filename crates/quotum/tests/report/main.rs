//! The HTML report in a real browser, for 1,000 namespaces and some hostile names.

mod browser;

use std::path::Path;
use std::process::Command;

use quotum_testkit::objects::{cluster_quota, map, namespace, pod, reference, resource_quota, with_spec};
use quotum_testkit::{Run, Value, json};

use crate::browser::Browser;

const NAMESPACES: usize = 1000;
const HOSTILE: [&str; 4] = [
    r#"<img src=x onerror="document.title='taken'">"#,
    r#""><script>document.title='taken'</script>"#,
    "</style></details><!-- x",
    "' onmouseover='x' &amp; `x`",
];

/// Every tenth namespace has no quota, every fourth no LimitRange, and a quota is as full as its number's last digits.
fn cluster() -> Vec<Value> {
    let mut objects: Vec<_> =
        (0..20).map(|n| cluster_quota(&format!("team-{n}"), &format!("team=t{n}"), "requests.cpu=60")).collect();
    let mut node = reference("v1", "Node", "", "node");
    node["status"]["allocatable"] = map("cpu=1000,memory=4000Gi");
    objects.push(node);
    for number in 0..NAMESPACES {
        let name = format!("space-{number}");
        let has_quota = number % 10 != 0;
        objects.push(namespace(&name, &if has_quota { format!("team=t{}", number % 20) } else { String::new() }));
        if has_quota {
            let mut quota = resource_quota(&name, "compute", "requests.cpu=1");
            quota["status"] =
                json!({"hard": map("requests.cpu=1"), "used": {"requests.cpu": format!("{}0m", number % 100)}});
            objects.push(quota);
        }
        if number % 4 != 0 {
            objects.push(with_spec("v1", "LimitRange", &name, "limits", json!({})));
        }
        objects.push(pod(&name, &format!("app-{number}-of"), &format!("cpu={number}m,memory=1Gi"), "cpu=2,memory=2Gi"));
    }
    for name in HOSTILE {
        let (mut home, mut quota) = (namespace(name, ""), resource_quota(name, name, ""));
        home["metadata"]["labels"]["team"] = name.into();
        (quota["spec"]["hard"][name], quota["spec"]["scopes"]) = ("1".into(), json!([name]));
        quota["status"]["used"][name] = "1".into();
        objects.extend([home, quota, pod(name, &format!("{name}."), "", "")]);
    }
    objects
}

fn open(folder: &Path) -> Browser {
    let (dump, page) = (folder.join("<b>dump.json"), folder.join("report.html"));
    std::fs::write(&dump, json!({"apiVersion": "v1", "kind": "List", "items": cluster()}).to_string()).unwrap();
    Command::new(env!("CARGO_BIN_EXE_quotum")).args(["report", "--state"]).arg(dump).arg("-o").arg(&page).run();
    Browser::open(&page)
}

/// The names in the rows that a reader sees.
fn shown(browser: &mut Browser, list: &str) -> Vec<String> {
    let rows = format!("[...document.querySelectorAll('#{list} .row')].filter(row => row.offsetParent)");
    serde_json::from_value(
        browser.eval(&format!("{rows}.map(row => row.querySelector('.name').firstChild.data.trimEnd())")),
    )
    .unwrap()
}

fn click(browser: &mut Browser, selector: &str) {
    browser.eval(&format!("document.querySelector('{selector}').click()"));
}

#[test]
fn the_page_works_in_a_browser() {
    let folder = tempfile::tempdir().unwrap();
    let browser = &mut open(folder.path());
    names_stay_text(browser);
    tiles_count_and_filter(browser);
    columns_sort(browser);
    typing_filters(browser);
    colours_follow_the_system(browser);
    assert_eq!(browser.events("Network.requestWillBeSent").len(), 1, "the page is all that is fetched");
    for complaint in ["Runtime.exceptionThrown", "Log.entryAdded"] {
        assert_eq!(browser.events(complaint), [&Value::Null; 0]);
    }
}

fn names_stay_text(browser: &mut Browser) {
    let (namespaces, teams) = (shown(browser, "namespaces"), shown(browser, "teams"));
    assert_eq!((namespaces.len(), teams.len()), (NAMESPACES + HOSTILE.len(), 20 + HOSTILE.len()));
    for name in HOSTILE.map(String::from) {
        assert!(namespaces.contains(&name) && teams.contains(&name), "{name}");
    }
    assert_eq!(browser.eval("document.querySelectorAll('img, script, style, [onmouseover], p b').length"), 2);
}

fn tiles_count_and_filter(browser: &mut Browser) {
    // Of each hundred, 81 to 99 but for 90 are nearly full, and 1 to 24 but for 10 and 20 are mostly unused.
    // So are the two teams that have no namespace.
    for (flag, count) in
        [("full", 180 + HOSTILE.len()), ("unused", 220 + 2), ("no-quota", 100), ("no-range", 250 + HOSTILE.len())]
    {
        let tile = format!(".tile[data-flag={flag}]");
        click(browser, &tile);
        assert_eq!(shown(browser, "lists").len(), count, "{flag}");
        assert_eq!(browser.eval(&format!("Number(document.querySelector('{tile} b').textContent)")), count, "{flag}");
        click(browser, &tile);
    }
    let overcommit =
        browser.eval("[...document.querySelectorAll('.panel:nth-child(3) .percent')].map(cell => cell.textContent)");
    assert_eq!(overcommit, json!(["100%", "49%", "200%", "108%", "100%", "25%", "50%", "0%"]));
}

fn columns_sort(browser: &mut Browser) {
    click(browser, "#namespaces [data-sort=cpu]");
    assert_eq!(shown(browser, "namespaces")[..2], ["space-999", "space-998"]);
    click(browser, "#namespaces [data-sort=name]");
    click(browser, "#namespaces [data-sort=name]");
    assert_eq!(shown(browser, "namespaces")[899..902], ["space-100", "space-99", "space-98"]);
}

fn typing_filters(browser: &mut Browser) {
    browser.eval("document.getElementById('search').focus()");
    browser.call("Input.insertText", &json!({"text": "APP-123-of team-3"}));
    assert_eq!(shown(browser, "namespaces"), ["space-123"]);
    assert_eq!(browser.eval("document.querySelector('#namespaces output').textContent"), "1 of 1004");
    click(browser, "#namespaces .row:not([hidden]) summary");
    let detail = browser.eval("document.querySelector('.row[open] .detail').textContent").to_string();
    assert!(detail.contains("230m of 1") && detail.contains("pod/app-123-of"), "{detail}");
}

fn colours_follow_the_system(browser: &mut Browser) {
    for (scheme, is_bright) in [("light", true), ("dark", false)] {
        browser.call(
            "Emulation.setEmulatedMedia",
            &json!({"features": [{"name": "prefers-color-scheme", "value": scheme}]}),
        );
        let mut bright =
            |property| browser.eval(&format!("getComputedStyle(document.body).{property}.match(/\\d+/)[0] > 128"));
        assert_eq!([bright("backgroundColor"), bright("color")], [is_bright, !is_bright], "{scheme}");
    }
}

//! The HTML report in a real browser, for 1,000 namespaces and some hostile names.

mod browser;
mod figures;
mod files;
mod layout;
mod support;

use quotum_testkit::objects::{cluster_quota, map, namespace, pod, reference, resource_quota, with_spec};
use quotum_testkit::{Value, json};

use crate::browser::Browser;
use crate::support::Page;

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
        let mut app =
            pod(&name, &format!("app-{number}-of"), &format!("cpu={}m,memory=1Gi", number % 100), "cpu=2,memory=2Gi");
        app["spec"]["nodeName"] = "node".into();
        objects.push(app);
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

#[test]
fn the_page_works_in_a_browser() {
    let page = Page::of(&cluster(), "");
    let browser = &mut page.open();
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
    let (namespaces, teams) = (browser.rows("namespaces"), browser.rows("teams"));
    assert_eq!((namespaces.len(), teams.len()), (NAMESPACES + HOSTILE.len(), 20 + HOSTILE.len()));
    for name in HOSTILE.map(String::from) {
        assert!(namespaces.contains(&name) && teams.contains(&name), "{name}");
    }
    assert_eq!(browser.eval("document.querySelectorAll('img, script, style, [onmouseover], p b').length"), 2);
}

fn tiles_count_and_filter(browser: &mut Browser) {
    // Of each hundred, 81 to 99 but for 90 are nearly full, and 1 to 24 but for 10 and 20 are mostly unused.
    // So are the teams' quotas. A team's row is nearly full when one of its namespaces is.
    let hostile = HOSTILE.len();
    for (flag, count, namespaces, teams) in [
        ("full", 180 + hostile, 180 + hostile, 18 + hostile),
        ("unused", 220 + 20, 220, 20),
        ("no-quota", 100, 100, 0),
        ("no-range", 250 + hostile, 250 + hostile, 0),
    ] {
        let tile = format!(".tile[data-flag={flag}]");
        browser.click(&tile);
        assert_eq!([browser.rows("namespaces").len(), browser.rows("teams").len()], [namespaces, teams], "{flag}");
        assert_eq!(browser.texts(&format!("{tile} b")), [count.to_string()], "{flag}");
        browser.click(&tile);
    }
    assert_eq!(browser.texts("#overcommit .percent"), ["100%", "4%", "200%", "108%", "100%", "25%", "50%", "0%"]);
}

fn columns_sort(browser: &mut Browser) {
    browser.click("#namespaces [data-sort=cpu]");
    assert!(browser.rows("namespaces")[..10].iter().all(|name| name.ends_with("99")));
    browser.click("#namespaces [data-sort=name]");
    browser.click("#namespaces [data-sort=name]");
    assert_eq!(browser.rows("namespaces")[899..902], ["space-100", "space-99", "space-98"]);
}

fn typing_filters(browser: &mut Browser) {
    browser.eval("document.getElementById('search').focus()");
    browser.call("Input.insertText", &json!({"text": "APP-123-of team-3"}));
    assert_eq!(browser.rows("namespaces"), ["space-123"]);
    assert_eq!(browser.eval("document.querySelector('#namespaces output').textContent"), "1 of 1004");
    browser.click("#namespaces .row:not([hidden]) summary");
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

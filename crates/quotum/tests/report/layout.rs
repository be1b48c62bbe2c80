//! The page on a phone and on paper, and under the keyboard and the Back button.

use quotum_testkit::objects::{cluster_quota, namespace};
use quotum_testkit::{Value, json};

use crate::browser::Browser;
use crate::support::{Page, pod_of, quota};

const LONG: &str = "payments-reconciliation-and-settlement-europe-west-production";
/// The width of A4 inside the page's margins, in CSS pixels.
const A4_WIDTH: u32 = 718;

fn cluster() -> Vec<Value> {
    let mut objects = Vec::new();
    for number in 1..=19 {
        let (team, name) = (format!("team-{number}"), format!("{LONG}{number}"));
        objects.extend([
            cluster_quota(&team, &format!("team={team}"), "requests.cpu=60"),
            namespace(&name, &format!("team={team}")),
        ]);
        let used = format!("requests.cpu={}", if number < 4 { 9 } else { 5 });
        objects.extend([quota(&name, "requests.cpu=10", &used), pod_of(LONG, &name, "cpu=1250m,memory=1500Mi")]);
    }
    objects
}

#[test]
fn the_page_can_be_read_and_steered() {
    let page = Page::of(&cluster(), "");
    let browser = &mut page.open();
    every_name_and_figure_is_readable(browser);
    browser.go_to(&page.path, "");
    a_filter_finds_one_team(browser);
    browser.go_to(&page.path, "");
    the_focus_stays_in_sight(browser);
    back_restores_controls_and_rows_together(browser, &page);
    a_team_has_its_own_address(browser, &page);
}

/// The texts and bars that are cut, squeezed, outside the window or on top of a neighbour.
const UNREADABLE: &str = "[...document.querySelectorAll('.name, .number, .bar, .advice, pre, .head button, .tile, select')]
    .filter(it => it.checkVisibility() && (it.innerText || it.matches('.bar'))).filter(it => {
        const box = it.getBoundingClientRect();
        const isSqueezed = box.width < (it.matches('.bar') ? 24 : it.matches('.name') && it.innerText.length > 30 ? 100 : 1);
        return it.scrollWidth > it.clientWidth + 1 && it.clientWidth > 0 || box.left < 0 || box.right > innerWidth || isSqueezed;
    }).map(it => it.outerHTML).slice(0, 3)";

fn every_name_and_figure_is_readable(browser: &mut Browser) {
    browser.eval("document.querySelectorAll('details').forEach(it => it.open = true)");
    for (media, width) in [("screen", 390), ("screen", 700), ("screen", 1280), ("print", A4_WIDTH)] {
        browser.call("Emulation.setEmulatedMedia", &json!({"media": media}));
        browser.resize(width);
        assert_eq!(browser.eval(UNREADABLE), json!([]), "{media} at {width}");
        assert_eq!(browser.eval("document.documentElement.scrollWidth <= innerWidth"), true, "{media} at {width}");
        assert_eq!(browser.texts("#namespaces summary :is(.cpu, .memory, .pods, .percent)").len(), 19 * 4);
        assert_eq!(browser.texts("#full .name"), [1, 2, 3].map(|n| format!("{LONG}{n} / compute · requests.cpu")));
    }
    assert_eq!(browser.eval("getComputedStyle(document.querySelector('.bar i')).printColorAdjust"), "exact");
    browser.call("Emulation.setEmulatedMedia", &json!({"media": ""}));
    browser.resize(1280);
}

fn type_in_filter(browser: &mut Browser, text: &str) {
    browser.eval("document.getElementById('search').focus(); document.getElementById('search').select()");
    browser.call("Input.insertText", &json!({"text": text}));
}

fn a_filter_finds_one_team(browser: &mut Browser) {
    type_in_filter(browser, "team-1");
    assert_eq!(browser.rows("lists"), ["team-1".to_owned(), format!("{LONG}1")]);
    type_in_filter(browser, "eam-1");
    assert_eq!(browser.rows("teams").len(), 11, "a part of a word still finds all that have it");
}

fn the_focus_stays_in_sight(browser: &mut Browser) {
    browser.eval("[...document.querySelectorAll('.row > summary')].at(-1).focus()");
    for press in 0..45 {
        for kind in ["rawKeyDown", "keyUp"] {
            let shift_tab =
                json!({"type": kind, "key": "Tab", "code": "Tab", "windowsVirtualKeyCode": 9, "modifiers": 8});
            browser.call("Input.dispatchKeyEvent", &shift_tab);
        }
        let is_in_sight = "{ const it = document.activeElement, box = it.getBoundingClientRect();
            it.closest('.list') != null && getComputedStyle(it).outlineStyle == 'solid' && box.bottom <= innerHeight
                && box.top >= document.querySelector('.tools').getBoundingClientRect().bottom }";
        assert_eq!(browser.eval(is_in_sight), true, "after {press} presses");
    }
}

fn back_restores_controls_and_rows_together(browser: &mut Browser, page: &Page) {
    browser.go_to(&page.path, "");
    type_in_filter(browser, "team-7");
    browser.click(".tile[data-flag=full]");
    assert_eq!(browser.rows("teams"), [""; 0]);
    browser.eval("history.back()");
    browser.wait_until("document.getElementById('show').value == ''");
    assert_eq!(browser.rows("teams"), ["team-7"]);

    browser.eval("location.href = 'about:blank'");
    browser.wait_until("location.protocol == 'about:'");
    browser.eval("history.back()");
    browser.wait_until("location.protocol == 'file:' && document.readyState == 'complete'");
    assert_eq!(browser.eval("document.getElementById('search').value"), "team-7");
    assert_eq!(browser.rows("teams"), ["team-7"]);
}

fn a_team_has_its_own_address(browser: &mut Browser, page: &Page) {
    browser.go_to(&page.path, "");
    browser.click(".row[data-name=team-2] a");
    browser.wait_until("location.hash == '#team=team%2D2' && document.title.startsWith('Quota review: team-2, 2')");
    browser.go_to(&page.path, "#team=team-2");
    assert_eq!(browser.rows("lists"), ["team-2".to_owned(), format!("{LONG}2")]);
    assert_eq!(browser.texts(".tile[data-flag=full] b"), ["1"]);
    let seen = browser.texts("h1, p, .panels, .list").join(" ");
    assert!(
        seen.contains("Quota review: team-2") && !seen.contains("team-3") && !seen.contains("production3"),
        "{seen}"
    );
}

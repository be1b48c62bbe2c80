use quotum_testkit::{Value, json, render_chart, repository};

use crate::cluster::{PAST, SERVER};
use crate::server::DAY;

fn dashboard() -> Value {
    serde_json::from_slice(&std::fs::read(repository("charts/quotum/files/dashboard.json")).unwrap()).unwrap()
}

/// As Grafana fills them in for two weeks, with every namespace chosen.
fn filled_in(query: &Value) -> String {
    let variables = [
        ("$__rate_interval", "1h"),
        ("$__range", "14d"),
        ("$cluster_quota", "shop"),
        ("$cluster", "prod"),
        ("$namespace", ".+"),
        ("$resource", "requests.cpu"),
    ];
    variables.iter().fold(query.as_str().unwrap().to_owned(), |query, (name, value)| query.replace(name, value))
}

fn ask(endpoint: &str, fields: &[(&str, String)]) -> Value {
    serde_json::from_slice::<Value>(&SERVER.ask(endpoint, fields, "identity")).unwrap()["data"].take()
}

/// The highest value of each of a panel's queries.
fn peaks(panel: &Value) -> Vec<f64> {
    let peak = |target: &Value| {
        let (query, end) = (("query", filled_in(&target["expr"])), PAST.now.to_string());
        let data = if target["instant"] == true {
            ask("query", &[query, ("time", end)])
        } else {
            ask(
                "query_range",
                &[query, ("start", (PAST.now - 14 * DAY).to_string()), ("end", end), ("step", "1h".into())],
            )
        };
        let points = data["result"].as_array().unwrap().iter().flat_map(|series| match series["values"].as_array() {
            Some(values) => values.clone(),
            None => vec![series["value"].clone()],
        });
        let values = points.map(|point| point[1].as_str().unwrap().parse::<f64>().unwrap());
        (values.reduce(f64::max).unwrap_or_else(|| panic!("no data for {target}")) * 100.0).round() / 100.0
    };
    panel["targets"].as_array().unwrap().iter().map(peak).collect()
}

#[test]
fn every_panel_shows_what_was_recorded() {
    let dashboard = dashboard();
    let panels = dashboard["panels"].as_array().unwrap().iter();
    let shown: Value = panels.map(|panel| (panel["title"].as_str().unwrap(), json!(peaks(panel)))).collect();
    let expected = json!({
        "Peak share of each limit": [1.0],
        "Time above 85%": [10800.0],
        "ResourceQuotas: $resource": [6.0, 20.0],
        "Cluster quotas: $resource": [7.0, 100.0],
        "Cluster quotas by namespace: $resource": [7.0],
        "CPU requests of namespaces with no quota": [6.0],
        "CPU, requested and really used": [6.0, 0.25],
        "Memory, requested and really used": [536_870_912.0, 268_435_456.0],
    });
    assert_eq!(shown, expected);
}

#[test]
fn every_variable_has_values() {
    for variable in dashboard()["templating"]["list"].as_array().unwrap().iter().filter(|it| it["type"] == "query") {
        let query = filled_in(&variable["query"]);
        let (selector, label) =
            query.strip_prefix("label_values(").unwrap().strip_suffix(')').unwrap().rsplit_once(", ").unwrap();
        assert!(ask("series", &[("match[]", selector.into())])[0][label].is_string(), "{query}");
    }
}

#[test]
fn the_chart_ships_it_when_asked() {
    let config_maps =
        |values| render_chart("quotum-system", &values).into_iter().filter(|it| it["data"]["quotum.json"].is_string());
    assert_eq!(config_maps(json!({})).count(), 0);
    let shipped = config_maps(json!({"grafanaDashboard": {"enabled": true}})).next().unwrap();
    assert_eq!(shipped["metadata"]["labels"]["grafana_dashboard"], "1");
    assert_eq!(serde_json::from_str::<Value>(shipped["data"]["quotum.json"].as_str().unwrap()).unwrap(), dashboard());
}

//! CPU throttling, from the cAdvisor counters that a kubelet serves through the API server.

use std::collections::BTreeMap;
use std::time::Duration;

use crate::{Cluster, Error, Resource};

/// A dead node is no reason to hold up the other nodes' figures for long.
const NODE_TIMEOUT: Duration = Duration::from_secs(10);

/// How often one cgroup has been held back by its CPU limit since it started.
#[derive(Clone, Debug, PartialEq)]
pub struct Throttling {
    /// The pod's namespace.
    pub namespace: String,
    /// The pod's name.
    pub pod: String,
    /// Empty for the pod's own cgroup.
    pub container: String,
    /// Of the scheduler periods in which it ran, the share in which it was throttled, from 0 to 1.
    pub share: f64,
}

impl Cluster {
    /// Reads one node's counters. It takes the permission to get `nodes/proxy`.
    pub async fn throttling(&self, node: &str) -> Result<Vec<Throttling>, Error> {
        let path = Resource::cluster_wide("v1", "Node", "nodes").path(None, Some(node))? + "/proxy/metrics/cadvisor";
        let text = self.within(NODE_TIMEOUT, self.get_bytes(&path, "text/plain;version=0.0.4,*/*")).await?;
        Ok(parse(&String::from_utf8_lossy(&text)))
    }
}

fn parse(exposition: &str) -> Vec<Throttling> {
    let mut counters: BTreeMap<[&str; 3], [f64; 2]> = BTreeMap::new();
    for line in exposition.lines().filter_map(|line| line.strip_prefix("container_cpu_cfs_")) {
        let (counter, rest) = match line.split_once('{') {
            Some(("throttled_periods_total", rest)) => (0, rest),
            Some(("periods_total", rest)) => (1, rest),
            _ => continue,
        };
        if let Some((cgroup, value)) = sample(rest) {
            // A container that has just restarted has two series.
            counters.entry(cgroup).or_default()[counter] += value;
        }
    }
    let measured = counters.into_iter().filter(|([_, pod, _], [_, periods])| !pod.is_empty() && *periods > 0.0);
    measured
        .map(|([namespace, pod, container], [throttled, periods])| Throttling {
            namespace: namespace.into(),
            pod: pod.into(),
            container: container.into(),
            share: throttled / periods,
        })
        .collect()
}

/// Reads `key="value",...} number [timestamp]`. The three names that are kept never need escapes.
fn sample(mut rest: &str) -> Option<([&str; 3], f64)> {
    let mut cgroup = [""; 3];
    while !rest.starts_with('}') {
        let (key, quoted) = rest.split_once("=\"")?;
        let (value, after) = split_at_closing_quote(quoted)?;
        if let Some(index) = ["namespace", "pod", "container"].iter().position(|name| *name == key) {
            cgroup[index] = value;
        }
        rest = after.trim_start_matches(',');
    }
    Some((cgroup, rest[1..].split_whitespace().next()?.parse().ok()?))
}

/// The text before the first quote that no backslash escapes, and the text after it.
fn split_at_closing_quote(text: &str) -> Option<(&str, &str)> {
    let mut is_escaped = false;
    for (at, character) in text.char_indices() {
        if character == '"' && !is_escaped {
            return Some((&text[..at], &text[at + 1..]));
        }
        is_escaped = character == '\\' && !is_escaped;
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_share_is_throttled_periods_over_periods() {
        let text = r#"# TYPE container_cpu_cfs_periods_total counter
container_cpu_cfs_periods_total{container="",id="/kubepods",image="",name="",namespace="",pod=""} 9 1700000000000
container_cpu_cfs_periods_total{container="app",image="x\",pod=\"y}\\",namespace="shop",pod="web"} 2e+06 1700000000000
container_cpu_cfs_periods_total{container="new",namespace="shop",pod="web"} 0
container_cpu_cfs_throttled_periods_total{container="app",namespace="shop",pod="web",} 500000
container_cpu_cfs_throttled_seconds_total{container="app",namespace="shop",pod="web"} 77.5
container_cpu_cfs_periods_total{container="cut off"#;
        let web = Throttling { namespace: "shop".into(), pod: "web".into(), container: "app".into(), share: 0.25 };
        assert_eq!(parse(text), [web]);
    }
}

//! Single requests to Prometheus' HTTP API.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ops::Range;
use std::time::Duration;

use http::{Request, StatusCode, header};
use jiff::Timestamp;
use kube::client::Body;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use quotum_cluster::Access;
use quotum_engine::Name;
use rustc_hash::FxHashMap;
use serde::Deserialize;
use tokio::runtime::Runtime;

use crate::flags::Address;
use crate::promql::{self, Matcher, Query};
use crate::{Error, Flags, Series, Window};

/// More than the two minutes that Prometheus gives a query, so that its own message comes first.
const TIMEOUT: Duration = Duration::from_mins(3);
/// How often a request that met a rate limit is sent again, a second later each time.
const RETRIES: u32 = 5;
/// How much of an error page is quoted.
const MOST_QUOTED: usize = 300;

/// A Prometheus, and the time that it is asked about. It is asked one thing at a time, to spare its memory.
pub struct Prometheus {
    pub(crate) window: Window,
    /// What the server said beside its answers, such as that a store did not respond.
    pub(crate) warnings: Vec<String>,
    address: Address,
    cluster: Vec<Matcher>,
    client: kube::Client,
    runtime: Runtime,
}

/// The labels that the queries leave on a series. One that a query does not keep is empty.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(default)]
pub(crate) struct Labels {
    pub namespace: Name,
    /// Of a quota.
    #[serde(alias = "resourcequota")]
    pub name: Name,
    pub resource: Name,
}

pub(crate) type SeriesByLabels = FxHashMap<Labels, Series>;

#[derive(Deserialize)]
struct Answer<T> {
    data: Data<T>,
    #[serde(default)]
    warnings: Vec<String>,
}

#[derive(Deserialize)]
struct Data<T> {
    result: Vec<T>,
}

#[derive(Deserialize)]
struct RangeResult<'a> {
    metric: Labels,
    #[serde(borrow)]
    values: Vec<(f64, &'a str)>,
}

#[derive(Deserialize)]
struct InstantResult {
    metric: BTreeMap<String, String>,
}

impl Prometheus {
    /// `None` when the flags name no Prometheus. The server is first contacted by [`Prometheus::read`].
    pub fn connect(flags: &Flags) -> Result<Option<Prometheus>, Error> {
        let Some(url) = &flags.prometheus else { return Ok(None) };
        let address = Address::parse(url)?;
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        let runtime = runtime.map_err(|error| Error::Config(error.to_string()))?;
        let client = Access::http_client(&address.origin, flags.prometheus_ca.clone(), flags.headers(&address)?);
        let client = runtime.block_on(client).map_err(|error| Error::Config(error.to_string()))?;
        let (window, cluster) = (Window::ending(Timestamp::now(), flags.since()), flags.prometheus_label.clone());
        Ok(Some(Prometheus { window, warnings: Vec::new(), address, cluster, client, runtime }))
    }

    /// Its address, without a password or parameters.
    pub fn server(&self) -> String {
        format!("{}{}", self.address.origin, self.address.prefix)
    }

    /// An error if namespaces of these names are recorded for more than one cluster.
    pub(crate) fn confirm_one_cluster(&mut self, namespaces: &[&str]) -> Result<(), Error> {
        let body = self.post("query", &[("query", &promql::clusters(namespaces, &self.cluster))])?;
        let clusters: Vec<InstantResult> = self.decode(&body)?;
        for label in clusters.iter().flat_map(|cluster| cluster.metric.keys()) {
            let values = clusters.iter().filter_map(|cluster| cluster.metric.get(label));
            let mut choices: Vec<String> = values.map(|value| format!("{label}={value}")).collect();
            choices.sort();
            choices.dedup();
            if choices.len() > 1 {
                return Err(Error::SeveralClusters(choices));
            }
        }
        Ok(())
    }

    /// Asks for some of the window's steps, and adds the answer to `found`.
    pub(crate) fn ask(&mut self, query: &Query, steps: &Range<usize>, found: &mut SeriesByLabels) -> Result<(), Error> {
        let window = self.window;
        let [start, end] = [steps.start, steps.end - 1].map(|step| window.time_of(step).as_second().to_string());
        let (text, step) = (query.text(window.step, &self.cluster), window.step.0.to_string());
        let body = self.post("query_range", &[("query", &text), ("start", &start), ("end", &end), ("step", &step)])?;
        for RangeResult { metric, values } in self.decode(&body)? {
            let series = found.entry(metric).or_default();
            for (time, value) in values {
                if let (Some(step), Ok(value @ 0.0..=f64::MAX)) = (window.step_at(time), value.parse::<f64>()) {
                    series.set(step, value);
                }
            }
        }
        Ok(())
    }

    fn decode<'a, T: Deserialize<'a>>(&mut self, body: &'a [u8]) -> Result<Vec<T>, Error> {
        let answer: Answer<T> = serde_json::from_slice(body)
            .map_err(|error| Error::Decode { server: self.server(), cause: error.to_string() })?;
        for warning in answer.warnings {
            if !self.warnings.contains(&warning) {
                self.warnings.push(warning);
            }
        }
        Ok(answer.data.result)
    }

    /// A form has room for thousands of names, which a URL has not.
    fn post(&self, endpoint: &str, fields: &[(&str, &str)]) -> Result<Vec<u8>, Error> {
        // Thanos would otherwise answer without the stores that are down.
        let fields = fields.iter().chain(&[("partial_response", "false")]);
        let fields = fields.map(|(name, value)| format!("{name}={}", utf8_percent_encode(value, NON_ALPHANUMERIC)));
        let form = fields.collect::<Vec<_>>().join("&");
        let query = self.address.query.as_ref().map(|query| format!("?{query}")).unwrap_or_default();
        let path = format!("{}/api/v1/{endpoint}{query}", self.address.prefix);
        let mut retries = 0..RETRIES;
        loop {
            let exchange = async { tokio::time::timeout(TIMEOUT, self.exchange(&path, &form)).await };
            let (status, body) = match self.runtime.block_on(exchange) {
                Ok(answer) => answer?,
                Err(_) => {
                    return Err(Error::Unreachable {
                        server: self.server(),
                        cause: format!("no answer in {TIMEOUT:?}"),
                    });
                }
            };
            if status.is_success() {
                return Ok(body);
            }
            if status != StatusCode::TOO_MANY_REQUESTS || retries.next().is_none() {
                return Err(Error::Refused { server: self.server(), status, message: message_of(status, &body) });
            }
            std::thread::sleep(Duration::from_secs(1));
        }
    }

    async fn exchange(&self, path: &str, form: &str) -> Result<(StatusCode, Vec<u8>), Error> {
        let request = Request::post(path)
            .header(header::CONTENT_TYPE, "application/x-www-form-urlencoded")
            .header(header::USER_AGENT, concat!("quotum/", env!("CARGO_PKG_VERSION")))
            .body(Body::from(form.as_bytes().to_vec()))
            .map_err(|error| Error::Config(error.to_string()))?;
        let unreachable = |error: kube::Error| Error::Unreachable {
            server: self.server(),
            cause: quotum_cluster::Error::root_cause(&error),
        };
        let response = self.client.send(request).await.map_err(unreachable)?;
        let status = response.status();
        Ok((status, response.into_body().collect_bytes().await.map_err(unreachable)?.into()))
    }
}

/// The server's own words for a refusal, and what to try.
fn message_of(status: StatusCode, body: &[u8]) -> String {
    #[derive(Deserialize)]
    struct Refusal<'a> {
        error: Cow<'a, str>,
    }
    let text = serde_json::from_slice(body).map_or_else(|_| String::from_utf8_lossy(body), |it: Refusal| it.error);
    let words: Vec<&str> = text.split_whitespace().collect();
    let message: String = words.join(" ").chars().take(MOST_QUOTED).collect();
    match status {
        StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => {
            format!("{message} (see --prometheus-token and --prometheus-tenant)")
        }
        StatusCode::NOT_FOUND => format!("{message} (the URL ends where /api/v1 begins; for Mimir, in /prometheus)"),
        _ => message,
    }
}

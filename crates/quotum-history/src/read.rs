//! Which queries a set of quotas takes. Their number does not depend on how many quotas there are.

use std::collections::{BTreeMap, BTreeSet};

use quotum_engine::{Name, Side};
use rustc_hash::FxHashMap;

use crate::client::{Labels, SeriesByLabels};
use crate::promql::{Layer, Metric, Query};
use crate::summary::{Summarizer, is_high};
use crate::{Error, KeyHistory, Prometheus, Series, Window};

/// Time above 85% is sampled at the first of these intervals that takes no more than [`MOST_HIGH_SAMPLES`].
const HIGH_INTERVALS: [i64; 3] = [60, 300, 900];
const MOST_HIGH_SAMPLES: usize = 2_000_000;
/// A namespace that is quiet now is still taken to have had this many pods.
const FEWEST_PODS: usize = 5;

/// Where a quota's history is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source<'a> {
    /// In the series of the ResourceQuota of this name.
    ResourceQuota(&'a str),
    /// In those of the cluster quota of this name.
    ClusterQuota(&'a str),
    /// It has yet to be written, so in the pods of its namespaces, or in their own quotas.
    Pods,
}

/// A quota to read the history of.
#[derive(Clone, Debug)]
pub struct Quota<'a> {
    /// Which series to read.
    pub source: Source<'a>,
    /// Those that it governs. A ResourceQuota has exactly one.
    pub namespaces: Vec<&'a str>,
    /// Such as `requests.cpu`.
    pub keys: Vec<&'a str>,
    /// Whether it counts only some pods, so that its namespaces' real use is not its own.
    pub is_scoped: bool,
}

/// What was recorded of some quotas.
pub struct History {
    /// The time that was looked at.
    pub window: Window,
    /// For each quota that was asked about, in that order, each of its keys.
    pub quotas: Vec<BTreeMap<Name, KeyHistory>>,
    /// What the server said beside its answers. Any of them makes every history short.
    pub warnings: Vec<String>,
}

/// The answers to all queries.
#[derive(Default)]
pub(crate) struct Recorded {
    by_metric: FxHashMap<Metric, SeriesByLabels>,
    /// The interval that [`Metric::SecondsHigh`] was asked with.
    high_intervals: FxHashMap<Layer, i64>,
}

impl Recorded {
    pub fn get(&self, metric: Metric, namespace: &str, name: &str, resource: &str) -> &Series {
        let labels = Labels { namespace: namespace.into(), name: name.into(), resource: resource.into() };
        self.by_metric.get(&metric).and_then(|series| series.get(&labels)).unwrap_or(Series::EMPTY)
    }

    pub fn seconds_high(&self, layer: Layer) -> Metric {
        Metric::SecondsHigh(layer, self.high_intervals.get(&layer).copied().unwrap_or_default())
    }
}

impl<'a> Quota<'a> {
    /// The layer, and the `namespace` and name on its series.
    pub(crate) fn labels(&self) -> Option<(Layer, &'a str, &'a str)> {
        match self.source {
            Source::ResourceQuota(name) => Some((Layer::Namespaced, *self.namespaces.first()?, name)),
            Source::ClusterQuota(name) => Some((Layer::ClusterWide, "", name)),
            Source::Pods => None,
        }
    }
}

fn distinct<'a>(names: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
    names.collect::<BTreeSet<_>>().into_iter().collect()
}

impl Prometheus {
    /// Reads the history of these quotas. `pods_in` tells how many pods a namespace has now, which sizes the queries.
    pub fn read(&mut self, quotas: &[Quota], pods_in: &dyn Fn(&str) -> usize) -> Result<History, Error> {
        let namespaces = distinct(quotas.iter().flat_map(|quota| quota.namespaces.iter().copied()));
        self.confirm_one_cluster(&namespaces)?;
        let mut recorded = Recorded::default();
        for layer in [Layer::Namespaced, Layer::ClusterWide] {
            self.read_layer(layer, quotas, &mut recorded)?;
        }
        let without_quota = quotas.iter().filter(|quota| quota.source == Source::Pods && quota.namespaces.len() == 1);
        let without_quota = distinct(without_quota.map(|quota| quota.namespaces[0]));
        let of_pods =
            [Metric::PodCount, Metric::PodPeak(Side::Requests), Metric::PodPeak(Side::Limits), Metric::PodMean];
        for (metrics, names) in
            [(&of_pods[..], &without_quota), (&[Metric::RealCpu, Metric::RealMemory][..], &namespaces)]
        {
            let count = names.iter().map(|namespace| pods_in(namespace).max(FEWEST_PODS)).sum();
            for &metric in metrics {
                recorded.by_metric.insert(metric, self.ask_in_parts(Query { metric, names, keys: &[], count })?);
            }
        }
        let warnings = std::mem::take(&mut self.warnings);
        let mut histories = Summarizer::new(&recorded, self.window, quotas).all();
        for history in histories.iter_mut().flat_map(BTreeMap::values_mut) {
            history.is_short |= !warnings.is_empty();
        }
        Ok(History { window: self.window, quotas: histories, warnings })
    }

    fn read_layer(&mut self, layer: Layer, quotas: &[Quota], recorded: &mut Recorded) -> Result<(), Error> {
        let (mut names, mut count) = (BTreeSet::new(), 0);
        for quota in quotas {
            if let Some((own_layer, namespace, name)) = quota.labels()
                && own_layer == layer
            {
                names.insert(if layer == Layer::Namespaced { namespace } else { name });
                count += quota.keys.len();
            }
        }
        let names = Vec::from_iter(names);
        for metric in [Metric::Used(layer), Metric::Hard(layer), Metric::MeanUsed(layer)] {
            recorded.by_metric.insert(metric, self.ask_in_parts(Query { metric, names: &names, keys: &[], count })?);
        }

        // Only a key whose peak was high can have spent time there, and few are.
        let (mut names, mut keys) = (BTreeSet::new(), BTreeSet::new());
        for (Labels { namespace, name, resource }, used) in &recorded.by_metric[&Metric::Used(layer)] {
            if is_high(used, recorded.get(Metric::Hard(layer), namespace, name, resource)) {
                names.insert(if layer == Layer::Namespaced { namespace.as_str() } else { name.as_str() });
                keys.insert(resource.as_str());
            }
        }
        let (names, keys) = (Vec::from_iter(names), Vec::from_iter(keys));
        let count = names.len() * keys.len();
        let Window { length, step, .. } = self.window;
        let is_affordable =
            |interval: &i64| usize::try_from(length.0 / interval).is_ok_and(|each| each * count <= MOST_HIGH_SAMPLES);
        let interval = HIGH_INTERVALS.into_iter().find(is_affordable).unwrap_or(step.0).min(step.0);
        let metric = Metric::SecondsHigh(layer, interval);
        let answer = self.ask_in_parts(Query { metric, names: &names, keys: &keys, count })?;
        recorded.by_metric.insert(metric, answer);
        recorded.high_intervals.insert(layer, interval);
        Ok(())
    }
}

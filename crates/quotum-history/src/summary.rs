//! From series to what they say of each key: its peak, how much of the time is known, and what was really used.

use std::collections::BTreeMap;

use jiff::Timestamp;
use quotum_engine::{Name, Quantity, Side, counted_by, names};
use rustc_hash::FxHashMap;
use serde::Serialize;

use crate::promql::Metric;
use crate::read::Recorded;
use crate::{HIGH_PERCENT, Quota, Seconds, Series, Source, Window};

/// Pods come whole, so a quota refuses the next one a little before its use reaches `hard`.
const FULL_SHARE: f64 = 0.95;
/// A history with less of the window than this is short. A restart of Prometheus should not make it so.
const ENOUGH_PERCENT: i64 = 90;

/// What was recorded of one key of a quota.
#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct KeyHistory {
    /// `None` when nothing was recorded.
    pub peak: Option<Peak>,
    /// How much of the window has samples.
    #[serde(rename = "recordedSeconds")]
    pub recorded: Seconds,
    /// So much is missing that a higher peak may well lie there.
    #[serde(rename = "short")]
    pub is_short: bool,
    /// The time above [`HIGH_PERCENT`] of `hard`. `None` if it was never there, and zero if too briefly to be timed.
    #[serde(rename = "highSeconds")]
    pub high: Option<Seconds>,
    /// For the requests of CPU and memory, where the containers' own figures were recorded.
    pub real_use: Option<RealUse>,
    /// The most that was used in each step.
    #[serde(skip)]
    pub used: Series,
    /// The limit in each step.
    #[serde(skip)]
    pub hard: Series,
}

/// The most that was used.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Peak {
    /// To the nearest thousandth, as quotas count.
    pub amount: Quantity,
    /// The start of the step that holds it. Of equal peaks, the latest counts.
    pub from: Timestamp,
    /// The end of that step.
    pub until: Timestamp,
    /// A quota was full at the time, so more may have been refused.
    pub touched_hard: bool,
}

/// Averages over the steps in which both were recorded.
#[derive(Clone, Debug, Serialize)]
pub struct RealUse {
    /// What pods requested.
    pub requested: Quantity,
    /// What their containers used.
    pub used: Quantity,
}

/// Whether any step is above [`HIGH_PERCENT`].
pub(crate) fn is_high(used: &Series, hard: &Series) -> bool {
    used.iter().any(|(step, used)| hard.get(step).is_some_and(|hard| used / hard > f64::from(HIGH_PERCENT) / 100.0))
}

/// A limit of zero is a ban, which says nothing of demand.
fn is_full(used: &Series, hard: &Series, step: usize) -> bool {
    used.get(step).zip(hard.get(step)).is_some_and(|(used, hard)| hard > 0.0 && used >= hard * FULL_SHARE)
}

fn quantity(value: f64) -> Option<Quantity> {
    format!("{value:.3}").parse().ok()
}

/// Whether every pod takes some of this key, so that no pod is admitted while it is full.
fn stops_every_pod(key: &str) -> bool {
    names::COMPULSORY.contains(&key) || matches!(key, "pods" | "count/pods")
}

pub(crate) struct Summarizer<'a> {
    recorded: &'a Recorded,
    window: Window,
    quotas: &'a [Quota<'a>],
    /// The quotas in place that count every pod, by namespace.
    unscoped: FxHashMap<&'a str, Vec<&'a Quota<'a>>>,
}

impl<'a> Summarizer<'a> {
    pub fn new(recorded: &'a Recorded, window: Window, quotas: &'a [Quota<'a>]) -> Self {
        let mut unscoped: FxHashMap<&str, Vec<&Quota>> = FxHashMap::default();
        for quota in quotas.iter().filter(|quota| !quota.is_scoped && quota.source != Source::Pods) {
            for namespace in &quota.namespaces {
                unscoped.entry(namespace).or_default().push(quota);
            }
        }
        Summarizer { recorded, window, quotas, unscoped }
    }

    pub fn all(&self) -> Vec<BTreeMap<Name, KeyHistory>> {
        let of_quota = |quota: &Quota| {
            let refused_pods = self.steps_that_refused_pods(quota);
            quota.keys.iter().map(|key| (Name::from(*key), self.key(quota, key, &refused_pods))).collect()
        };
        self.quotas.iter().map(of_quota).collect()
    }

    /// For each step, whether this quota or another over its one namespace had no room for a pod.
    fn steps_that_refused_pods(&self, quota: &Quota) -> Vec<bool> {
        let others = match quota.namespaces.as_slice() {
            [namespace] => self.unscoped.get(namespace).map_or(&[][..], Vec::as_slice),
            _ => &[],
        };
        let mut refused = vec![false; self.window.steps];
        for quota in others.iter().copied().chain([quota]) {
            let Some((layer, namespace, name)) = quota.labels() else { continue };
            for key in quota.keys.iter().filter(|key| stops_every_pod(key)) {
                let [used, hard] = [Metric::Used(layer), Metric::Hard(layer)]
                    .map(|metric| self.recorded.get(metric, namespace, name, key));
                for (step, was_refused) in refused.iter_mut().enumerate() {
                    *was_refused |= is_full(used, hard, step);
                }
            }
        }
        refused
    }

    fn key(&self, quota: &Quota, key: &str, refused_pods: &[bool]) -> KeyHistory {
        let mut history = KeyHistory::default();
        let mut requested = Series::default();
        if let Some((layer, namespace, name)) = quota.labels() {
            let series = |metric| self.recorded.get(metric, namespace, name, key);
            (history.used, history.hard) = (series(Metric::Used(layer)).clone(), series(Metric::Hard(layer)).clone());
            history.recorded = self.recorded_time(&history.used);
            if is_high(&history.used, &history.hard) {
                let seconds: f64 = series(self.recorded.seconds_high(layer)).iter().map(|(_, seconds)| seconds).sum();
                #[expect(clippy::cast_possible_truncation, reason = "they are whole seconds")]
                let seconds = Seconds(seconds as i64);
                history.high = Some(seconds.min(history.recorded));
            }
            requested.add(series(Metric::MeanUsed(layer)));
        } else {
            // The namespaces may have peaked at different moments of a step, so their sum errs on the high side.
            history.recorded = self.window.length;
            for namespace in &quota.namespaces {
                let (used, mean) = self.of_namespace(namespace, key);
                history.recorded = history.recorded.min(self.recorded_time(&used));
                history.used.add(&used);
                requested.add(mean);
            }
        }
        history.is_short = history.recorded.0 * 100 < self.window.length.0 * ENOUGH_PERCENT;
        history.peak = self.peak(&history, if counted_by(key) == Some("pods") { refused_pods } else { &[] });
        if !quota.is_scoped {
            history.real_use = self.real_use(&quota.namespaces, key, &requested);
        }
        history
    }

    /// The peaks and the averages of a key in a whole namespace: from a quota that counts it, or else from the pods.
    fn of_namespace(&self, namespace: &str, key: &str) -> (Series, &Series) {
        for quota in self.unscoped.get(namespace).into_iter().flatten() {
            if let (Source::ResourceQuota(name), Some((layer, ..))) = (quota.source, quota.labels())
                && let Some(own) = quota.keys.iter().find(|own| names::split_key(own) == names::split_key(key))
            {
                let series = |metric| self.recorded.get(metric, namespace, name, own);
                return (series(Metric::Used(layer)).clone(), series(Metric::MeanUsed(layer)));
            }
        }
        let pods = self.recorded.get(Metric::PodCount, namespace, "", "");
        if key == "pods" {
            return (pods.clone(), Series::EMPTY);
        }
        let (side, resource) = names::split_key(key);
        // kube-state-metrics writes `nvidia.com/gpu` as `nvidia_com_gpu`.
        let resource = resource.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        let mut used = self.recorded.get(Metric::PodPeak(side), namespace, "", &resource).clone();
        // Where the pods were recorded and none has this series, none asked. That holds only if the series is kept at all.
        if used.max().is_some() {
            for (step, _) in pods.iter() {
                used.set(step, used.get(step).unwrap_or(0.0));
            }
        }
        (used, self.recorded.get(Metric::PodMean, namespace, "", &resource))
    }

    /// The first step begins before the window and the last has only begun, so neither is missed.
    fn recorded_time(&self, series: &Series) -> Seconds {
        let steps_with_samples = series.iter().count();
        let gaps = (1..self.window.steps - 1).filter(|step| series.get(*step).is_none()).count();
        if gaps == 0 {
            return self.window.length;
        }
        Seconds(self.window.length.0 - self.window.length_of(gaps).0).min(self.window.length_of(steps_with_samples))
    }

    fn peak(&self, history: &KeyHistory, refused: &[bool]) -> Option<Peak> {
        let most = history.used.max()?;
        let at_peak = history.used.iter().filter(|(_, used)| *used >= most);
        let touched_hard = |step| is_full(&history.used, &history.hard, step) || refused.get(step) == Some(&true);
        let (touched_hard, step) = at_peak.map(|(step, _)| (touched_hard(step), step)).max()?;
        let (from, until) = (self.window.time_of(step), self.window.time_of(step + 1));
        Some(Peak { amount: quantity(most)?, from, until, touched_hard })
    }

    fn real_use(&self, namespaces: &[&str], key: &str, requested: &Series) -> Option<RealUse> {
        let metric = match names::split_key(key) {
            (Side::Requests, "cpu") => Metric::RealCpu,
            (Side::Requests, "memory") => Metric::RealMemory,
            _ => return None,
        };
        let mut used = Series::default();
        for namespace in namespaces {
            used.add(self.recorded.get(metric, namespace, "", ""));
        }
        let (mut steps, mut all_requested, mut all_used) = (0.0, 0.0, 0.0);
        // The last step is not over, and an average over all of it would be too low.
        for step in 0..self.window.steps - 1 {
            if let (Some(requested), Some(used)) = (requested.get(step), used.get(step)) {
                (steps, all_requested, all_used) = (steps + 1.0, all_requested + requested, all_used + used);
            }
        }
        if steps == 0.0 {
            return None;
        }
        Some(RealUse { requested: quantity(all_requested / steps)?, used: quantity(all_used / steps)? })
    }
}

//! Asks Prometheus about the quotas that are being sized, and hands the planner their peaks.

use std::collections::BTreeMap;

use quotum_engine::{Body, Name, Object};
use quotum_history::{KeyHistory, Prometheus, Quota, Source, Window};
use quotum_plan::Scenario;
use quotum_plan::size::{Observed, SizedQuota};
use rustc_hash::FxHashMap;

/// Tells quotas apart, also those that have no name yet.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Identity {
    /// A cluster quota has an empty namespace.
    InPlace {
        namespace: Name,
        name: Name,
    },
    New {
        members: Vec<Name>,
    },
}

impl Identity {
    fn of_object(quota: &Object) -> Identity {
        let is_namespaced = matches!(quota.body, Body::Quota(_));
        let namespace = if is_namespaced { quota.meta.namespace.clone() } else { Name::default() };
        Identity::InPlace { namespace, name: quota.meta.name.clone() }
    }

    fn of_sized(quota: &SizedQuota, scenario: &Scenario) -> Identity {
        match quota.in_place {
            Some(id) => Identity::of_object(&scenario[id]),
            None => Identity::New { members: quota.members.clone() },
        }
    }
}

/// The history of each key of some quotas.
pub struct Histories {
    pub window: Window,
    /// The address of Prometheus.
    pub server: String,
    /// What it said beside its answers, as sentences.
    pub warnings: Vec<String>,
    by_quota: FxHashMap<Identity, BTreeMap<Name, KeyHistory>>,
}

fn in_place<'a>(object: &'a Object, namespaces: Vec<&'a str>) -> Option<Quota<'a>> {
    let (spec, name) = (&object.quota()?.spec, object.meta.name.as_str());
    let source =
        if matches!(object.body, Body::Quota(_)) { Source::ResourceQuota(name) } else { Source::ClusterQuota(name) };
    let keys = spec.hard.names().map(Name::as_str).collect();
    Some(Quota { source, namespaces, keys, is_scoped: spec.scope_terms().next().is_some() })
}

impl Histories {
    /// Reads the history of the `sized` quotas, whose lines get their peaks, and of `others` with their namespaces.
    pub fn observe(
        prometheus: &mut Prometheus,
        scenario: &Scenario,
        sized: &mut [SizedQuota],
        others: &[(&Object, Vec<&str>)],
    ) -> Result<Histories, quotum_history::Error> {
        let mut wanted: FxHashMap<Identity, Quota> = FxHashMap::default();
        for (object, namespaces) in others {
            wanted.extend(in_place(object, namespaces.clone()).map(|quota| (Identity::of_object(object), quota)));
        }
        for quota in &*sized {
            let namespaces = quota.members.iter().map(Name::as_str).collect();
            let keys = quota.lines.iter().map(|line| line.key.as_str()).collect();
            let asked = match quota.in_place {
                Some(id) => in_place(&scenario[id], namespaces),
                None => Some(Quota { source: Source::Pods, namespaces, keys, is_scoped: false }),
            };
            wanted.extend(asked.map(|asked| (Identity::of_sized(quota, scenario), asked)));
        }
        let mut pods: FxHashMap<&str, usize> = FxHashMap::default();
        for pod in scenario.objects().iter().filter(|object| object.pod().is_some()) {
            *pods.entry(&pod.meta.namespace).or_default() += 1;
        }
        let (identities, wanted): (Vec<Identity>, Vec<Quota>) = wanted.into_iter().unzip();
        let history = prometheus.read(&wanted, &|namespace| pods.get(namespace).copied().unwrap_or(0))?;
        let warning = |text: &String| format!("Prometheus warns that its answer may be incomplete: {text}");
        let histories = Histories {
            window: history.window,
            server: prometheus.server(),
            warnings: history.warnings.iter().map(warning).collect(),
            by_quota: identities.into_iter().zip(history.quotas).collect(),
        };
        for quota in sized {
            let Some(keys) = histories.of_sized(quota, scenario) else { continue };
            for line in &mut quota.lines {
                line.observed = keys.get(&line.key).map(|history| Observed {
                    peak: history.peak.as_ref().map(|peak| peak.amount.clone()),
                    is_lower_bound: history.is_short || history.peak.as_ref().is_none_or(|peak| peak.touched_hard),
                });
            }
        }
        Ok(histories)
    }

    /// The keys of a quota that is in place.
    pub fn of_object(&self, quota: &Object) -> Option<&BTreeMap<Name, KeyHistory>> {
        self.by_quota.get(&Identity::of_object(quota))
    }

    /// The keys of a quota that was sized, be it in place or new.
    pub fn of_sized(&self, quota: &SizedQuota, scenario: &Scenario) -> Option<&BTreeMap<Name, KeyHistory>> {
        self.by_quota.get(&Identity::of_sized(quota, scenario))
    }
}

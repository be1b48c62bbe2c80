//! The three layers over one namespace, and which of them binds first.

use std::collections::BTreeMap;

use quotum_engine::{Body, Object, Quantity, names};
use serde::Serialize;

use super::{FromDefaults, Notice, QuotaView, Survey};
use crate::Gauge;

/// All the policies over one namespace.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Layers<'a> {
    /// The namespace.
    pub name: &'a str,
    /// Its LimitRanges.
    pub limit_ranges: Vec<RangeView<'a>>,
    /// Its ResourceQuotas.
    pub quotas: Vec<QuotaView<'a>>,
    /// Those that select it, each with this namespace's share.
    pub cluster_quotas: Vec<QuotaView<'a>>,
    /// For each resource the quota with the least left, in the order in which a growing namespace meets them.
    pub bottlenecks: Vec<Bottleneck<'a>>,
    /// The kinds of the layers that could not be read.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unknown: Vec<&'static str>,
}

/// A LimitRange as a table.
#[derive(Debug, Serialize)]
pub struct RangeView<'a> {
    /// Where it is.
    pub namespace: &'a str,
    /// Its name.
    pub name: &'a str,
    /// Set if it was made from a template.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub defaults: Option<FromDefaults<'a>>,
    /// One line for each type and resource.
    pub limits: Vec<RangeLine<'a>>,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct RangeLine<'a> {
    pub r#type: &'a str,
    pub resource: &'a str,
    pub min: Option<&'a Quantity>,
    pub max: Option<&'a Quantity>,
    pub default_request: Option<&'a Quantity>,
    pub default: Option<&'a Quantity>,
    pub max_limit_request_ratio: Option<&'a Quantity>,
}

/// The quota that has the least left of one resource.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Bottleneck<'a> {
    /// That quota's key.
    pub resource: &'a str,
    /// Its scopes, in words.
    pub scopes: Vec<String>,
    /// Its kind.
    pub kind: &'static str,
    /// Its name.
    pub quota: &'a str,
    /// What it still has room for.
    pub left: Quantity,
    /// By how many per cent the namespace's own use can grow. Using none, it has no such figure.
    pub growth_percent: Option<u64>,
    /// The most that a LimitRange lets one container, pod or claim have.
    pub largest: Option<Largest<'a>>,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Largest<'a> {
    pub limit_range: &'a str,
    pub per: &'a str,
    pub max: &'a Quantity,
}

impl<'a> RangeView<'a> {
    /// `None` for an object of another kind.
    pub fn of(object: &'a Object) -> Option<Self> {
        let Body::LimitRange(range) = &object.body else { return None };
        let mut limits = Vec::new();
        for limit in &range.limits {
            let lists =
                [&limit.min, &limit.max, &limit.default_request, &limit.default, &limit.max_limit_request_ratio];
            let mut resources: Vec<_> = lists.iter().flat_map(|list| list.names()).collect();
            resources.sort();
            resources.dedup();
            limits.extend(resources.into_iter().map(|resource| {
                let [min, max, default_request, default, max_limit_request_ratio] =
                    lists.map(|list| list.get(resource));
                RangeLine {
                    r#type: &limit.r#type,
                    resource,
                    min,
                    max,
                    default_request,
                    default,
                    max_limit_request_ratio,
                }
            }));
        }
        Some(RangeView {
            namespace: &object.meta.namespace,
            name: &object.meta.name,
            defaults: FromDefaults::of(object),
            limits,
        })
    }
}

impl<'a> Survey<'a> {
    /// For each of these namespaces.
    pub fn layers(&self, namespaces: &[&'a str]) -> Vec<Layers<'a>> {
        let mut views = BTreeMap::new();
        let mut seen_from = |name: &str, quota: &'a Object| {
            let (view, shares) = views.entry(&quota.meta.name).or_insert_with(|| {
                let mut view = self.quota(quota);
                let mut shares = BTreeMap::new();
                for share in std::mem::take(&mut view.namespaces) {
                    view.elsewhere.add(&share.used);
                    shares.insert(share.namespace, share);
                }
                (view, shares)
            });
            // The neighbours are for the quota's own description. Here they would be repeated for every namespace.
            let mut view = view.clone();
            view.namespaces.extend(shares.get(name).cloned());
            view.namespaces.iter().for_each(|own| view.elsewhere.subtract(&own.used));
            view.elsewhere.retain(|_, rest| rest.is_positive());
            view
        };
        let layers = |name: &&'a str| {
            self.layers_of(name, self.cluster_quotas_over(name).map(|quota| seen_from(name, quota)).collect())
        };
        namespaces.iter().map(layers).collect()
    }

    fn layers_of(&self, name: &'a str, cluster_quotas: Vec<QuotaView<'a>>) -> Layers<'a> {
        let limit_ranges: Vec<_> = self.objects_in(name).filter_map(RangeView::of).collect();
        let quotas: Vec<_> = self.quotas_in(name).map(|quota| self.quota_with_consumers(quota)).collect();
        let mut tightest: BTreeMap<_, Bottleneck<'a>> = BTreeMap::new();
        let binds = |quota: &&QuotaView| !quota.notices.iter().any(|notice| matches!(notice, Notice::OnTrial(_)));
        for quota in quotas.iter().chain(&cluster_quotas).filter(binds) {
            for found in quota.resources.iter().filter_map(|gauge| bottleneck(quota, gauge, &limit_ranges)) {
                // `cpu` and `requests.cpu` are one thing.
                let key = (&quota.scopes, names::split_key(found.resource));
                if tightest.get(&key).is_none_or(|known| found.left < known.left) {
                    tightest.insert(key, found);
                }
            }
        }
        let mut bottlenecks: Vec<_> = tightest.into_values().collect();
        bottlenecks.sort_by_key(|bottleneck| bottleneck.growth_percent.unwrap_or(u64::MAX));
        Layers { name, limit_ranges, quotas, cluster_quotas, bottlenecks, unknown: self.unknown_layers(name) }
    }
}

fn bottleneck<'a>(quota: &QuotaView<'a>, gauge: &Gauge<'a>, ranges: &[RangeView<'a>]) -> Option<Bottleneck<'a>> {
    let left = gauge.left()?;
    let own = quota.namespaces.first().map_or(gauge.used.as_ref(), |share| share.used.get(gauge.resource));
    let resource = names::split_key(gauge.resource).1;
    let maxima = ranges.iter().flat_map(|range| {
        let lines = range.limits.iter().filter(|line| line.resource == resource);
        lines.filter_map(|line| Some(Largest { limit_range: range.name, per: line.r#type, max: line.max? }))
    });
    Some(Bottleneck {
        resource: gauge.resource,
        scopes: quota.scopes.clone(),
        kind: quota.kind,
        quota: quota.name,
        growth_percent: own.and_then(|own| left.percent_of(own)),
        left,
        largest: maxima.min_by_key(|largest| largest.max),
    })
}

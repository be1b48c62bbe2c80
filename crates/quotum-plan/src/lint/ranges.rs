//! The defaults that a namespace's LimitRanges hand out: missing, in conflict, or refused.

use indexmap::{IndexMap, IndexSet};
use quotum_engine::model::PodSpec;
use quotum_engine::{Cause, Limit, LimitRange, Name, Quantity, Requirements, Side, Standing, Violation, names};

use super::{Context, located};
use crate::range_edit::widened;
use crate::range_edit::{Item, RangeEdit, bare_pod, default_field};
use crate::scenario::NamespaceId;
use crate::{Finding, Fix, Rule, defaults, list_of, repair, title};

struct Ranges<'c, 'a> {
    context: &'c Context<'a>,
    namespace: NamespaceId,
    items: Vec<Item<'a>>,
    /// A pod without values, after defaults.
    bare: PodSpec,
}

pub(super) fn findings(context: &Context) -> Vec<Finding> {
    let mut findings = Vec::new();
    for namespace in context.namespaces() {
        let brings_range =
            context.simulation.ranges[namespace].objects.iter().flatten().any(|id| context.is_input(*id));
        if !brings_range && !context.governing(namespace).any(|quota| context.is_input(quota.id)) {
            continue;
        }
        let (bare, verdict) = bare_pod(context.simulation.admission(namespace));
        let ranges = Ranges { context, namespace, items: Item::for_containers(context.simulation, namespace), bare };
        if brings_range {
            let conflict = super::bounds::finding(context, namespace).or_else(|| ranges.conflict());
            findings.extend(conflict.or_else(|| ranges.refused(&verdict.err()?)));
            findings.extend(ranges.items.iter().flat_map(|item| ranges.devices(*item)));
        }
        findings.extend(ranges.missing());
    }
    findings
}

impl<'a> Ranges<'_, 'a> {
    fn name(&self) -> &Name {
        self.context.scenario.namespace_name(self.namespace)
    }

    fn title(&self, item: Item) -> String {
        title(&self.context.scenario[item.id])
    }

    /// Makes every range that has a default for one of these resources, or else the oldest, hand out `values`.
    fn hand_out(&self, values: &Requirements, resources: &[&str]) -> Option<Fix> {
        let mut edit = RangeEdit::new(self.context.simulation, self.namespace);
        let (mut phrases, mut edited) = (Vec::new(), IndexMap::new());
        for resource in resources {
            let mut items: Vec<&Item> =
                self.items.iter().filter(|item| item.limit.default_request.contains(resource)).collect();
            items.extend(self.items.first().filter(|_| items.is_empty()));
            for (side, value) in
                Side::BOTH.into_iter().filter_map(|side| Some((side, values.side(side).get(resource)?)))
            {
                phrases.push(format!("`{}.{resource}: {value}`", default_field(side)));
                for item in &items {
                    edit.set_default(**item, side, resource, value);
                }
            }
            edited.extend(items.into_iter().map(|item| (item.id, *item)));
        }
        let ranges = list_of(edited.into_values().map(|item| self.title(item)), 3);
        edit.into_fix(format!("set {} in {ranges}", list_of(phrases, 6)))
    }

    /// The defaults that the oldest range gives, moved within all bounds.
    fn hand_out_acceptable(&self, resources: &[&str]) -> Option<Fix> {
        let mended = repair::within_bounds(&self.bare, self.context.simulation.admission(self.namespace))?;
        self.hand_out(&mended.containers[0].resources, resources)
    }

    fn conflict(&self) -> Option<Finding> {
        let mut first: IndexMap<(Side, &str), Item> = IndexMap::new();
        let mut clashes: IndexMap<&str, (Side, Item, Item)> = IndexMap::new();
        for (item, side) in self.items.iter().flat_map(|item| [(*item, Side::Limits), (*item, Side::Requests)]) {
            for (resource, value) in item.defaults(side).iter() {
                let older = *first.entry((side, resource)).or_insert(item);
                let is_brought = self.context.is_input(item.id) || self.context.is_input(older.id);
                if older.defaults(side).amount(resource) != value && is_brought {
                    clashes.entry(resource).or_insert((side, older, item));
                }
            }
        }
        let (resource, &(side, older, newer)) = clashes.first()?;
        let resources: Vec<&str> = clashes.keys().copied().collect();
        let message = format!(
            "{} and {} in {} give different defaults for {}",
            self.title(older),
            self.title(newer),
            self.name(),
            list_of(&resources, 3)
        );
        let mut finding = Finding::new(Rule::ConflictingDefaults, newer.place_of_default(side, resource), message);
        finding.places.push(older.place_of_default(side, resource));
        finding.fixes.extend(self.hand_out_acceptable(&resources));
        Some(finding.with_note("which one a pod gets varies from request to request; this check goes by the oldest"))
    }

    /// A bound that a pod breaks by having no value at all asks for one, and says nothing about the defaults.
    fn refused(&self, cause: &Cause) -> Option<Finding> {
        let Cause::OutOfBounds { range, violations } = cause else { return None };
        let ranges = &self.context.simulation.ranges[self.namespace];
        let position = ranges.named.iter().position(|(name, _)| name == range)?;
        let (id, limits) = (ranges.objects[position]?, &ranges.named[position].1.limits);
        let bounding =
            |violation: &Violation| Item { id, position, index: violation.item, limit: &limits[violation.item] };
        let broken: Vec<_> = violations.iter().filter(|violation| violation.found().is_some()).collect();
        let first = *broken.first().filter(|_| !broken.iter().any(|it| self.context.is_blamed(id, &it.resource)))?;
        let giver = *self.items.iter().find(|item| item.defaults(first.side).contains(&first.resource))?;
        let owner = if giver.id == id { "its own".into() } else { format!("{}'s", self.title(bounding(first))) };
        let message = format!(
            "the defaults of {} break {owner} `{}`, so a container that relies on them is refused",
            located(&self.context.scenario[giver.id]),
            first.bound.field()
        );
        let mut finding =
            Finding::new(Rule::DefaultsRefused, giver.place_of_default(first.side, &first.resource), message);
        finding.places.push(bounding(first).place(first.bound.field(), &first.resource, "refuses it"));
        finding.notes.extend(broken.iter().map(ToString::to_string));
        let resources: IndexSet<&str> = broken.iter().map(|it| it.resource.as_str()).collect();
        finding.fixes.extend(self.hand_out_acceptable(&Vec::from_iter(resources)));
        let (mut edit, mut phrases) = (RangeEdit::new(self.context.simulation, self.namespace), Vec::new());
        for (violation, wider) in broken.iter().filter_map(|violation| Some((violation, widened(violation)?))) {
            edit.set_bound(bounding(violation), violation.bound, &violation.resource, &wider);
            phrases.push(format!("`{}.{}: {wider}`", violation.bound.field(), violation.resource));
        }
        finding.fixes.extend(edit.into_fix(format!("set {} in {}", list_of(phrases, 6), self.title(bounding(first)))));
        Some(finding)
    }

    fn devices(&self, item: Item<'a>) -> impl Iterator<Item = Finding> {
        let is_handed_out = move |(resource, max): &(&Name, &Quantity)| {
            !names::may_overcommit(resource) && max.is_positive() && item.limit.default.get(resource) == Some(max)
        };
        let is_brought = self.context.is_input(item.id);
        item.limit.max.iter().filter(move |_| is_brought).filter(is_handed_out).map(move |(resource, max)| {
            let range = located(&self.context.scenario[item.id]);
            let message = format!("{range} hands {max} {resource} to every container that asks for none");
            let place = item.place("max", resource, "is the default as well");
            let mut edit = RangeEdit::new(self.context.simulation, self.namespace);
            for side in Side::BOTH {
                edit.set_default(item, side, resource, &Quantity::ZERO);
            }
            let fix = edit.into_fix(format!("set `{resource}: 0` under `default` and `defaultRequest`"));
            Finding { fixes: fix.into_iter().collect(), ..Finding::new(Rule::DefaultDevices, place, message) }
        })
    }

    fn missing(&self) -> Option<Finding> {
        let (context, request) = (self.context, self.context.simulation.evaluator.pod_request(&self.bare));
        if request.unspecified.is_empty() || context.lacking_values.contains(&self.namespace) {
            return None;
        }
        // Of a namespace that only a cluster quota's selector brings in, the LimitRanges may not have been given.
        let is_known = !context.scenario.namespaces[self.namespace].objects.is_empty();
        let (mut demanding, mut keys) = (Vec::new(), Vec::new());
        for quota in context.governing(self.namespace).filter(|_| is_known) {
            let standing = Standing { name: quota.account.name, spec: quota.spec, used: &quota.account.used };
            if let Err(Cause::MustSpecify { missing, .. }) = standing.check_specified(&request) {
                demanding.push((quota, missing[0].0.to_string()));
                keys.extend(missing.into_iter().map(|(key, _)| key.to_string()));
            }
        }
        keys.sort();
        keys.dedup();
        let (quota, key) = demanding.first()?;
        let message = format!(
            "{} needs every container in {} to set {}, and no LimitRange gives defaults",
            title(quota.object),
            self.name(),
            list_of(&keys, 6)
        );
        let mut finding = Finding::new(Rule::NoDefaults, quota.place(key, "makes this value compulsory"), message);
        finding.fixes.extend(self.add_defaults(&keys));
        Some(
            finding.with_note("a pod from `kubectl run`, an operator or a chart's hook is refused unless it sets them"),
        )
    }

    /// Not offered where a pod outside the quota's scopes does without these values, since it would get them too.
    fn add_defaults(&self, keys: &[String]) -> Option<Fix> {
        let brought =
            self.context.simulation.runs_in(self.namespace).filter(|(id, _)| !self.context.scenario.exists(*id));
        let mut lacking = brought.flat_map(|(_, run)| run.blueprint.pod.request.unspecified.iter());
        if lacking.any(|(lacked, _)| keys.iter().any(|key| key == lacked)) {
            return None;
        }
        let mut values = self.bare.containers[0].resources.clone();
        let mut resources = Vec::new();
        for (side, resource) in keys.iter().map(|key| names::split_key(key)) {
            if !values.requests.contains(resource) {
                values.requests.insert(resource, defaults::starter(resource, Side::Requests)?);
            }
            if side == Side::Limits {
                values
                    .limits
                    .insert(resource, defaults::starter(resource, side)?.max(values.requests.amount(resource).clone()));
            }
            if !resources.contains(&resource) {
                resources.push(resource);
            }
        }
        if !self.items.is_empty() {
            return self.hand_out(&values, &resources);
        }
        if self.context.simulation.books.room(self.namespace, &[defaults::usage()]) == 0 {
            return None;
        }
        let Requirements { requests: default_request, limits: default } = values;
        let limit = Limit { r#type: Limit::CONTAINER.into(), default, default_request, ..Limit::default() };
        defaults::fix(self.context.scenario, self.namespace, &LimitRange { limits: vec![limit] })
    }
}

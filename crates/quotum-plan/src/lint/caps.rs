//! Caps that do not go together: in one quota, or in a quota and a LimitRange.

use quotum_engine::{Body, Bound, Quantity, Side, Usage};

use super::{Context, Quota, located};
use crate::range_edit::{Item, RangeEdit};
use crate::scenario::NamespaceId;
use crate::{Finding, Fix, Rule, list_of, title, units};

const BALANCERS: &str = "services.loadbalancers";
const NODE_PORTS: &str = "services.nodeports";
const COMPUTE: [&str; 2] = ["cpu", "memory"];

pub(super) fn findings(context: &Context) -> Vec<Finding> {
    let mut findings = Vec::new();
    for quota in context.input_quotas().filter(|quota| quota.account.is_cluster_wide) {
        findings.extend(node_ports(context, &[quota]));
        findings.extend(uncapped_limits(context, quota, &[quota]));
    }
    for namespace in context.namespaces() {
        let governing: Vec<Quota> = context.governing(namespace).collect();
        let own = &governing[..governing.partition_point(|quota| !quota.account.is_cluster_wide)];
        findings.extend(node_ports(context, own));
        let mut brought = own.iter().filter(|quota| context.is_input(quota.id));
        let capping =
            brought.find(|quota| COMPUTE.iter().any(|resource| quota.cap(Side::Requests, resource).is_some()));
        findings.extend(capping.and_then(|quota| uncapped_limits(context, *quota, &governing)));
        findings.extend(large_container(context, namespace, &governing));
    }
    findings
}

fn node_ports(context: &Context, quotas: &[Quota]) -> Option<Finding> {
    let tightest =
        |key| quotas.iter().filter_map(|quota| Some((*quota, quota.spec.hard.get(key)?))).min_by_key(|it| it.1);
    let ((allowing, balancers), (capping, ports)) = (tightest(BALANCERS)?, tightest(NODE_PORTS)?);
    if ports >= balancers
        || !(context.is_input(allowing.id) || context.is_input(capping.id))
        || context.is_blamed(capping.id, NODE_PORTS)
    {
        return None;
    }
    let scenario = context.scenario;
    let mut objects = capping.account.members.iter().flat_map(|namespace| &scenario.namespaces[*namespace].objects);
    let needs_no_port =
        |body: &Body| matches!(body, Body::Service(it) if it.allocate_load_balancer_node_ports == Some(false));
    if objects.any(|id| needs_no_port(&scenario[*id].body)) {
        return None;
    }
    let message = format!("{} allows {balancers} load balancers, but node ports for {ports} at most", capping.title());
    let place = capping.place(NODE_PORTS, "a load balancer takes one for each of its ports");
    let mut finding = Finding::new(Rule::LoadBalancerPorts, place, message);
    finding.places.push(allowing.place(BALANCERS, "cannot be reached"));
    let wanted = balancers.times(2);
    let short = quotas.iter().filter(|quota| quota.spec.hard.get(NODE_PORTS).is_some_and(|ports| *ports < wanted));
    finding.fixes.push(Fix {
        summary: format!("raise `{NODE_PORTS}` to {wanted}, for two ports each"),
        edits: short.map(|quota| quota.set(NODE_PORTS, &wanted)).collect(),
    });
    Some(finding.with_note("only a Service with `allocateLoadBalancerNodePorts: false` needs none"))
}

/// Leaving CPU without limits while memory has them is a common choice, and so is not remarked on.
fn uncapped_limits(context: &Context, quota: Quota, beside: &[Quota]) -> Option<Finding> {
    let is_capped = |resource| beside.iter().any(|other| other.cap(Side::Limits, resource).is_some());
    if is_capped("memory") {
        return None;
    }
    let capped = COMPUTE.into_iter().filter_map(|resource| Some((resource, quota.cap(Side::Requests, resource)?)));
    let open: Vec<_> = capped.filter(|(resource, (_, hard))| hard.is_positive() && !is_capped(resource)).collect();
    let (_, (key, _)) = open.last()?;
    let resources = list_of(open.iter().map(|(resource, _)| resource), 2);
    let message = format!("{} caps the requests for {resources}, but not the limits", quota.title());
    let finding = Finding::new(Rule::UncappedLimits, quota.place(key, "has no `limits.` beside it"), message);
    let cap = |(resource, (_, hard)): &(&str, (&str, &Quantity))| {
        let key = format!("limits.{resource}");
        Some((units::readable(&key, &hard.times(widest_ratio(context, quota, resource)?)), key))
    };
    let fix = open.iter().map(cap).collect::<Option<Vec<_>>>().map(|caps| Fix {
        summary: format!("add {}", list_of(caps.iter().map(|(hard, key)| format!("`{key}: {hard}`")), 2)),
        edits: caps.iter().map(|(hard, key)| quota.set(key, hard)).collect(),
    });
    let finding = Finding { fixes: fix.into_iter().collect(), ..finding };
    Some(finding.with_note("pods with small requests and large limits can use far more than the quota says"))
}

/// Limits over requests, so wide that whatever fits the cap on requests fits the one on limits. `None` when a pod has no
/// limit, or when the quota counts pods that are unknown.
fn widest_ratio(context: &Context, quota: Quota, resource: &str) -> Option<u64> {
    let [requests, limits] = Side::BOTH.map(|side| format!("{}.{resource}", side.as_str()));
    let ratio = |usage: &Usage| {
        let (request, limit) = (usage.amounts.amount(&requests), usage.amounts.amount(&limits));
        limit.is_positive().then(|| limit.clone().rounded_up_to(request).holds(request))
    };
    let mut widest = 2;
    for namespace in &quota.account.members {
        for (_, run) in context.simulation.runs_in(*namespace) {
            let request = &run.blueprint.pod.request;
            if request.unspecified.iter().any(|(key, _)| *key == limits) {
                return None;
            }
            widest = widest.max(ratio(&request.usage)?);
        }
        let present = context.simulation.lots_in(*namespace).flat_map(|lot| lot.bundle.iter());
        widest = present.filter_map(ratio).fold(widest, u64::max);
    }
    let is_explained =
        quota.account.unexplained.iter().all(|(_, used)| used.iter().all(|(_, amount)| amount.is_zero()));
    (widest < u64::MAX && is_explained).then_some(widest)
}

fn large_container(context: &Context, namespace: NamespaceId, governing: &[Quota]) -> Option<Finding> {
    let items = Item::for_containers(context.simulation, namespace);
    let share = context.simulation.options.settings.thresholds.container_share;
    let too_large = |resource: &'static str| {
        let (item, max) =
            items.iter().filter_map(|item| Some((*item, item.limit.max.get(resource)?))).min_by_key(|it| it.1)?;
        let caps = governing.iter().flat_map(|quota| Side::BOTH.map(|side| Some((*quota, quota.cap(side, resource)?))));
        let (quota, (key, hard)) = caps.flatten().min_by_key(|(_, (_, hard))| *hard)?;
        let is_brought = context.is_input(item.id) || context.is_input(quota.id);
        (is_brought && max.percent_of(hard)? >= share).then_some((resource, item, max, quota, key, hard))
    };
    let found: Vec<_> = COMPUTE.into_iter().filter_map(too_large).collect();
    let &(resource, item, max, quota, key, hard) = found.first()?;
    let message = format!(
        "{} lets one container take {} of the {} in {}",
        located(&context.scenario[item.id]),
        if max >= hard { "all".into() } else { format!("{}%", max.percent_of(hard)?) },
        list_of(found.iter().map(|(resource, ..)| resource), 2),
        title(quota.object)
    );
    let mut finding =
        Finding::new(Rule::ContainerTakesQuota, item.place("max", resource, "for one container"), message);
    finding.places.push(quota.place(key, "for all of them"));
    let (mut edit, mut phrases) = (RangeEdit::new(context.simulation, namespace), Vec::new());
    for (resource, item, _, _, _, hard) in found {
        let lower = units::readable(resource, &hard.scaled(share, 200));
        edit.set_bound(item, Bound::Max, resource, &lower);
        phrases.push(format!("`max.{resource}` to {lower}"));
    }
    finding.fixes.extend(edit.into_fix(format!("lower {}", list_of(phrases, 2))));
    Some(finding)
}

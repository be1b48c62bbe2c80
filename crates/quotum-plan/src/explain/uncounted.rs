//! What could not be counted or had to be assumed, so that no verdict says more than it knows.

use quotum_engine::{Body, FieldPath, NamespaceSelector, Object};

use super::wording::title_beside;
use crate::cluster::NamespaceId;
use crate::rules::silencing::Groups;
use crate::simulation::RestingState;
use crate::simulation::books::Account;
use crate::simulation::controller::Controller;
use crate::simulation::injection::Source;
use crate::{Finding, ObjectId, Place, Rule, Scenario, count_of, list_of};

/// One reason for which objects are not fully counted.
#[derive(PartialEq, Eq, Hash)]
enum Gap<'a> {
    Nodes,
    Class { kind: &'static str, name: &'a str },
    Labels,
    Target,
    Ungoverned,
    Injected(Source),
}

impl Gap<'_> {
    fn rule(&self) -> Rule {
        match self {
            Gap::Nodes => Rule::UnknownNodes,
            Gap::Class { .. } => Rule::UnknownClass,
            Gap::Labels => Rule::UnknownNamespace,
            Gap::Target => Rule::UnknownScaleTarget,
            Gap::Ungoverned => Rule::Ungoverned,
            Gap::Injected(_) => Rule::InjectedSidecar,
        }
    }
}

pub fn findings<'a>(resting: &RestingState<'a>) -> Vec<Finding> {
    let scenario = resting.scenario();
    let mut gaps: Groups<Gap, ObjectId> = Groups::new(scenario);
    let defaults = selectors_of_defaults(scenario);
    let mut is_labels_told = vec![false; scenario.namespace_count()];
    for id in scenario.input().filter(|id| resting.record(*id).is_live || !resting.record(*id).controllers.is_empty()) {
        let (object, Some(namespace)) = (&scenario[id], scenario.namespace_of(id)) else { continue };
        let mut note = |gap: Gap<'a>| {
            let objects = gaps.of(gap.rule(), gap, id);
            if objects.last() != Some(&id) {
                objects.push(id);
            }
        };
        if !std::mem::replace(&mut is_labels_told[namespace], true) && has_unknown_labels(resting, namespace, &defaults)
        {
            note(Gap::Labels);
        }
        if matches!(object.body, Body::Autoscaler(_)) && scenario.scale_targets(id).is_empty() {
            note(Gap::Target);
        }
        for controller in resting.record(id).controllers.iter().filter(|controller| controller.has_containers()) {
            gaps_of_pods(resting, id, controller).into_iter().for_each(&mut note);
        }
    }
    gaps.into_groups().map(|(gap, objects)| finding(resting, &gap, objects)).collect()
}

fn has_unknown_labels(resting: &RestingState, namespace: NamespaceId, defaults: &[&NamespaceSelector]) -> bool {
    let scenario = resting.scenario();
    // Cluster quotas are opened first.
    let mut cluster_quotas = resting.books().accounts.iter().take_while(|account| account.is_cluster_wide);
    let name = scenario.namespace_name(namespace);
    let depends_on_labels = |selector: &NamespaceSelector| selector.selects_by_name(name).is_none();
    let may_select = |account: &Account| {
        account.object.and_then(|id| scenario[id].quota()?.selector.as_ref()).is_some_and(depends_on_labels)
            && account.members.binary_search(&namespace).is_err()
    };
    scenario.namespace_meta(namespace).is_none()
        && (cluster_quotas.any(may_select) || defaults.iter().copied().any(depends_on_labels))
}

fn selectors_of_defaults(scenario: &Scenario) -> Vec<&NamespaceSelector> {
    scenario.all().filter_map(|id| Some(&scenario[id].namespace_defaults()?.selector)).collect()
}

fn gaps_of_pods<'a>(resting: &RestingState<'a>, id: ObjectId, controller: &Controller<'a>) -> Vec<Gap<'a>> {
    let (scenario, classes) = (resting.scenario(), resting.classes());
    let mut gaps: Vec<Gap> = controller.blueprint.injected.sources.iter().copied().map(Gap::Injected).collect();
    let stored = scenario.before(id).map(|before| &scenario[before]);
    if controller.is_per_node() && controller.set.is_some_and(|set| resting.suitable_nodes(set, stored).is_none()) {
        gaps.push(Gap::Nodes);
    }
    if let Some(spec) = controller.template()
        && !classes.complete
    {
        let (priority, runtime) = (spec.priority_class_name.as_str(), spec.runtime_class_name.as_str());
        if !priority.is_empty() && !classes.has_priority_class(priority) {
            gaps.push(Gap::Class { kind: "PriorityClass", name: priority });
        }
        if !runtime.is_empty() && !classes.has_runtime_class(runtime) {
            gaps.push(Gap::Class { kind: "RuntimeClass", name: runtime });
        }
    }
    for claim in controller.template().iter().flat_map(|spec| &spec.resource_claims) {
        let name = claim.resource_claim_template_name.as_str();
        if !name.is_empty() && resting.device_template(controller.namespace, name).is_none() {
            gaps.push(Gap::Class { kind: "ResourceClaimTemplate", name });
        }
    }
    if resting.books().governing(controller.namespace).next().is_none()
        && resting.limit_ranges(controller.namespace).named.is_empty()
    {
        gaps.push(Gap::Ungoverned);
    }
    gaps
}

fn finding(resting: &RestingState, gap: &Gap, affected: Vec<ObjectId>) -> Finding {
    let objects = || affected.iter().map(|id| &resting.scenario()[*id]);
    let names = list_of(objects().map(|object| title_beside(object, &resting.scenario()[affected[0]])), 3);
    let namespaces =
        || list_of(objects().map(|object: &Object| &object.meta.namespace).collect::<indexmap::IndexSet<_>>(), 3);
    let (label, message, advice, left_out) = match gap {
        Gap::Nodes => (
            "runs on an unknown number of nodes",
            format!("the pods of {names} are not counted, since there are no nodes to go by"),
            "pass `--nodes N`, or the Node objects".into(),
            Some(format!("the pods of {}", count_of(affected.len(), "DaemonSet"))),
        ),
        Gap::Class { kind, name } => (
            if *kind == "ResourceClaimTemplate" { "names an unknown template" } else { "names an unknown class" },
            format!("{kind} {name} is unknown, and is named by {names}"),
            format!(
                "pass it with `--state`: without it pods {}",
                match *kind {
                    "RuntimeClass" => "are refused, and its overhead counts",
                    "ResourceClaimTemplate" => "cannot start, and its devices count",
                    _ => "are refused",
                }
            ),
            Some(format!("{kind} {name}")),
        ),
        Gap::Labels if !selectors_of_defaults(resting.scenario()).is_empty() => (
            "is in a namespace whose labels are unknown",
            format!("NamespaceDefaults or a cluster quota may select {}, whose labels are unknown", namespaces()),
            "add the Namespace to the input, or pass it with `--state`".into(),
            Some(format!("defaults and cluster quotas on {}", namespaces())),
        ),
        Gap::Labels => (
            "is in a namespace whose labels are unknown",
            format!("a cluster quota may select {}, whose labels are unknown", namespaces()),
            "add the Namespace to the input, or pass it with `--state`".into(),
            Some(format!("cluster quotas on {}", namespaces())),
        ),
        Gap::Target => (
            "scales an unknown workload",
            format!("the workload that is scaled by {names} is unknown, so its maximum is not checked"),
            "add the workload to the input, or pass it with `--state`".into(),
            Some(format!("the target of {}", count_of(affected.len(), "autoscaler"))),
        ),
        Gap::Ungoverned => (
            "is checked against nothing",
            format!("no quota or LimitRange governs {names}, in {}", namespaces()),
            "if the cluster has some, pass them with the input, `--state` or `--live`; check `-n` too".into(),
            Some(format!("{} under no policy", count_of(affected.len(), "workload"))),
        ),
        Gap::Injected(Source::Known(software)) => {
            let sources = affected
                .iter()
                .flat_map(|id| &resting.record(*id).controllers)
                .flat_map(|controller| &controller.blueprint.injected.containers);
            let own = sources.filter(|source| source.added_by == Some(*software));
            let containers: indexmap::IndexSet<_> = own.map(|source| &source.container).collect();
            (
                "gets more than its template says",
                format!("what {software} does to {} is counted in the pods of {names}", list_of(containers, 3)),
                "a default installation is assumed; `[installed]` in quotum.toml says otherwise, and `--live` asks the cluster".into(),
                None,
            )
        }
        Gap::Injected(Source::DryRun) => (
            "gets more than its template says",
            format!("what webhooks added to a dry run is counted in the pods of {names}"),
            "that is the injected containers, and values that differ from the template's".into(),
            None,
        ),
        Gap::Injected(Source::Declared(index)) => (
            "gets a container from an injector",
            format!("{} is counted in the pods of {names}", resting.options().injectors[*index].added.container.name),
            "it is declared in quotum.toml".into(),
            None,
        ),
        Gap::Injected(Source::ExistingPods) => (
            "gets more than its template says",
            format!("what webhooks added to the existing pods of {names} is counted in the new ones"),
            "that is their injected containers, and values that differ from the template's".into(),
            None,
        ),
    };
    let place = Place::new(affected[0], FieldPath::ROOT, label);
    Finding { affected, left_out, ..Finding::new(gap.rule(), place, message).with_note(advice) }
}

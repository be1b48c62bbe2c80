//! The QoS class that a project asks of the pods in some namespaces.

use indexmap::IndexMap;
use quotum_engine::model::PodSpec;
use quotum_engine::{Labels, Meta, Qos, ResourceList, Side};

use super::Context;
use crate::controller::Run;
use crate::scenario::NamespaceId;
use crate::settings::silences;
use crate::{Edit, Finding, Fix, ObjectId, Place, Rule, list_of, title};

const DECIDING: [&str; 2] = ["cpu", "memory"];

pub(super) fn findings(context: &Context) -> Vec<Finding> {
    let (simulation, scenario) = (context.simulation, context.scenario);
    let policies = &simulation.options.settings.qos;
    let mut groups: IndexMap<_, Vec<_>> = IndexMap::new();
    for namespace in context.namespaces().filter(|_| !policies.is_empty()) {
        let by_name: Labels = [(Meta::NAME_LABEL, scenario.namespace_name(namespace).as_str())].into_iter().collect();
        let labels = scenario.namespace_meta(namespace).map_or(&by_name, |meta| &meta.labels);
        let applying = policies.iter().filter(|policy| labels.includes(&policy.namespace_labels));
        let Some(class) = applying.map(|policy| policy.class).max() else { continue };
        for (id, run) in context
            .simulation
            .runs_in(namespace)
            .filter(|(id, run)| context.is_input(*id) && run.blueprint.spec.qos() < class)
        {
            groups.entry((namespace, class, silences(run.object, Rule::QosPolicy))).or_default().push((id, run));
        }
    }
    groups.iter().map(|((namespace, class, _), runs)| finding(context, *namespace, *class, runs)).collect()
}

fn finding(context: &Context, namespace: NamespaceId, class: Qos, runs: &[(ObjectId, &Run)]) -> Finding {
    let (id, first) = runs[0];
    let pod = &first.blueprint.spec;
    let message = format!(
        "pods in {} have to be {class}, but those of {} are not",
        context.scenario.namespace_name(namespace),
        list_of(runs.iter().map(|(_, run)| title(run.object)), 3)
    );
    let uneven = pod.all_containers().filter(|_| pod.resources.is_none()).find(|container| {
        let mut alone = PodSpec::default();
        alone.containers.push((*container).clone());
        alone.qos() < class
    });
    let path = uneven.and_then(|container| first.resources_path(&container.name)).unwrap_or_default();
    let label = uneven
        .map_or_else(|| format!("is {}", pod.qos()), |it| format!("container {} makes it {}", it.name, pod.qos()));
    let place = Place::new(id, path, label);
    let note = match class {
        Qos::Guaranteed => {
            "every container, init containers too, needs requests equal to its limits for cpu and memory"
        }
        _ => "some container needs a request or a limit for cpu or memory",
    };
    Finding {
        affected: runs.iter().map(|(id, _)| *id).collect(),
        fixes: raise_requests(context, namespace, runs).filter(|_| class == Qos::Guaranteed).into_iter().collect(),
        ..Finding::new(Rule::QosPolicy, place, message).with_note(note)
    }
}

/// Offered only when the LimitRanges accept it, and the quotas have room for the difference.
fn raise_requests(context: &Context, namespace: NamespaceId, runs: &[(ObjectId, &Run)]) -> Option<Fix> {
    let (mut edits, mut growth) = (Vec::new(), ResourceList::new());
    for (id, run) in runs {
        let mut pod = run.blueprint.spec.clone();
        for container in pod.all_containers_mut() {
            let values = &mut container.resources;
            for resource in DECIDING {
                let larger = values.requests.amount(resource).max(values.limits.amount(resource)).clone();
                if values.requests.get(resource) == values.limits.get(resource) {
                    continue;
                }
                let path = run.resources_path(&container.name)?;
                for side in Side::BOTH {
                    edits.push(Edit::set(*id, path.key(side.as_str()).key(resource), &larger));
                    values.side_mut(side).insert(resource, larger.clone());
                }
            }
        }
        context.simulation.admission(namespace).admit_pod(&mut pod).ok().filter(|()| pod.qos() == Qos::Guaranteed)?;
        growth.add(&context.simulation.evaluator.pod_usage(&pod).amounts.times(run.wanted));
        growth.subtract(&run.blueprint.pod.request.usage.amounts.times(run.wanted));
    }
    let mut quotas = context.governing(namespace);
    let fits = quotas
        .all(|it| it.spec.hard.iter().all(|(key, hard)| &(it.account.used.amount(key) + growth.amount(key)) <= hard));
    fits.then(|| Fix { summary: "set each container's requests and limits to the larger of the two".into(), edits })
}

//! The rule `qos-policy`.

use quotum_engine::model::{Container, PodSpec};
use quotum_engine::{FieldPath, Labels, Meta, Qos, ResourceList, Side};

use crate::cluster::NamespaceId;
use crate::rules::context::Context;
use crate::rules::silencing::Groups;
use crate::rules::{Check, Definition, Rule};
use crate::simulation::controller::Controller;
use crate::{Edit, Finding, Fix, ObjectId, Place, Severity, list_of, title};

pub const DEFINITION: Definition = Definition {
    id: "qos-policy",
    severity: Severity::Warning,
    summary: "Pods have a lower QoS class than quotum.toml asks for",
    page: PAGE,
    check: Check::Lint(findings),
};

const PAGE: &str = r#"
A node that runs short of memory evicts the pods that use more than they requested first. Guaranteed
pods never do. This rule is off until quotum.toml names a class for the namespaces with some labels.
It goes by the pod after defaults and injection.

```diff
 # quotum.toml
 [[qos]]
 namespace-labels = { environment = "production" }
 class = "Guaranteed"
```

```diff
 apiVersion: v1
 kind: Namespace
 metadata: {name: default, labels: {environment: production}}
 ---
 apiVersion: v1
 kind: ResourceQuota
 metadata: {name: team}
 spec:
   hard: {pods: "10"}
 ---
 apiVersion: v1
 kind: Pod
 metadata: {name: web}
 spec:
   containers:
     - name: app
       image: app
       resources:
-        requests: {cpu: 100m, memory: 256Mi}
+        requests: {cpu: 500m, memory: 256Mi}
         limits: {cpu: 500m, memory: 256Mi}
```

**To mend it,** give every container, init containers too, equal requests and limits for both cpu
and memory.
"#;

/// The resources that decide a pod's class.
const DECIDING: [&str; 2] = ["cpu", "memory"];

fn findings(context: &Context) -> Vec<Finding> {
    if context.resting.options().settings.qos.is_empty() {
        return Vec::new();
    }
    let mut too_low = Groups::new(context.scenario);
    for namespace in context.namespaces() {
        let Some(class) = required_class(context, namespace) else { continue };
        for (id, controller) in
            context.resting.controllers_in(namespace).filter(|(_, controller)| controller.has_containers())
        {
            if context.is_input(id) && controller.blueprint.spec.qos() < class {
                too_low.of(Rule::QosPolicy, (namespace, class), id).push((id, controller));
            }
        }
    }
    too_low
        .into_groups()
        .map(|((namespace, class), controllers)| finding(context, namespace, class, &controllers))
        .collect()
}

fn required_class(context: &Context, namespace: NamespaceId) -> Option<Qos> {
    let scenario = context.scenario;
    let by_name: Labels = [(Meta::NAME_LABEL, scenario.namespace_name(namespace).as_str())].into_iter().collect();
    let labels = scenario.namespace_meta(namespace).map_or(&by_name, |meta| &meta.labels);
    let policies = &context.resting.options().settings.qos;
    policies.iter().filter(|policy| labels.includes(&policy.namespace_labels)).map(|policy| policy.class).max()
}

/// The first container that keeps the pod below a class. `None` if the pod has `spec.resources`, which decide alone.
fn lowering_container(pod: &PodSpec, class: Qos) -> Option<&Container> {
    if pod.resources.is_some() {
        return None;
    }
    pod.all_containers().find(|container| {
        let mut alone = PodSpec::default();
        alone.containers.push((*container).clone());
        alone.qos() < class
    })
}

fn finding(context: &Context, namespace: NamespaceId, class: Qos, controllers: &[(ObjectId, &Controller)]) -> Finding {
    let (id, first) = controllers[0];
    let pod = &first.blueprint.spec;
    let message = format!(
        "pods in {} have to be {class}, but those of {} are not",
        context.scenario.namespace_name(namespace),
        list_of(controllers.iter().map(|(_, controller)| title(controller.object)), 3)
    );
    let place = match lowering_container(pod, class) {
        Some(container) => {
            let path = first.resources_path(&container.name).unwrap_or_default();
            Place::new(id, path, format!("container {} makes it {}", container.name, pod.qos()))
        }
        None => Place::new(id, FieldPath::ROOT, format!("is {}", pod.qos())),
    };
    let mut finding = Finding::new(Rule::QosPolicy, place, message);
    finding.affected = controllers.iter().map(|(id, _)| *id).collect();
    if class < Qos::Guaranteed {
        return finding.with_note("some container needs a request or a limit for cpu or memory");
    }
    finding.fixes.extend(raise_requests(context, namespace, controllers));
    finding.with_note("every container, init containers too, needs requests equal to its limits for cpu and memory")
}

/// Offered only when the LimitRanges accept it, and the quotas have room for the difference.
fn raise_requests(context: &Context, namespace: NamespaceId, controllers: &[(ObjectId, &Controller)]) -> Option<Fix> {
    let (mut edits, mut growth) = (Vec::new(), ResourceList::new());
    for (id, controller) in controllers {
        let mut pod = controller.blueprint.spec.clone();
        for container in pod.all_containers_mut() {
            let values = &mut container.resources;
            for resource in DECIDING {
                let larger = values.requests.amount(resource).max(values.limits.amount(resource)).clone();
                if values.requests.get(resource) == values.limits.get(resource) {
                    continue;
                }
                let path = controller.resources_path(&container.name)?;
                for side in Side::BOTH {
                    edits.push(Edit::set(*id, path.key(side.as_str()).key(resource), &larger));
                    values.side_mut(side).insert(resource, larger.clone());
                }
            }
        }
        if context.resting.admission(namespace).admit_pod(&mut pod).is_err() || pod.qos() != Qos::Guaranteed {
            return None;
        }
        growth.add(&context.resting.evaluator().pod_usage(&pod).amounts.times(controller.wanted));
        growth.subtract(&controller.blueprint.pod.request.usage.amounts.times(controller.wanted));
    }
    for quota in context.governing(namespace) {
        if quota.spec.hard.iter().any(|(key, hard)| quota.account.used.amount(key) + growth.amount(key) > *hard) {
            return None;
        }
    }
    Some(Fix { summary: "set each container's requests and limits to the larger of the two".into(), edits })
}

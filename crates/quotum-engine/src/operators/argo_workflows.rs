//! Argo Workflows: a pod for each step, with the executor's `init` and `wait` beside `main`.

use serde_json::Value;

use super::graph::{Finished, Graph};
use super::pod_builder::PodBuilder;
use super::{ContainerDefault, Context, Dependent, LaterPods, Operation, Setting, Software, Unknown};
use crate::model::{Claim, Container, Count, PodDeviceClaim, PodSet, PodSpec, Role, Scheduling};
use crate::wire::Present;
use crate::{FieldPath, Meta, Name, Requirements};

pub const SOFTWARE: Software = Software {
    id: "argo-workflows",
    name: "Argo Workflows",
    release: "4.1.2",
    defaults: &[ContainerDefault::new("executor", "", ""), ContainerDefault::new("main", "", "")],
};

/// A template may call itself, and stop by a condition that is known only when it runs.
const MOST_LEVELS: usize = 16;

wire_struct! {
    struct CronWorkflow {
        workflow_spec: Workflow,
        suspend: bool,
    }

    struct Workflow {
        entrypoint: Name,
        on_exit: Name,
        templates: Vec<Template>,
        template_defaults: Template,
        workflow_template_ref: Option<Reference>,
        volume_claim_templates: Vec<Claim>,
        parallelism: Option<u32>,
        active_deadline_seconds: Option<i64>,
        pod_priority_class_name: Name,
        pod_spec_patch: Box<str>,
        pod_resources: Option<Requirements>,
        resource_claims: Vec<PodDeviceClaim>,
        pod_metadata: Meta,
        #[serde(flatten)]
        scheduling: Scheduling,
        suspend: bool,
    }

    struct Reference {
        name: Name,
        template: Name,
        cluster_scope: bool,
    }

    struct Template {
        name: Name,
        metadata: Meta,
        #[serde(alias = "script")]
        container: Option<Container>,
        container_set: Option<ContainerSet>,
        resource: Option<Present>,
        init_containers: Vec<Container>,
        sidecars: Vec<Container>,
        steps: Vec<Vec<Call>>,
        dag: Dag,
        parallelism: Option<u32>,
        active_deadline_seconds: Option<Present>,
        priority_class_name: Name,
        pod_spec_patch: Box<str>,
        pod_resources: Option<Requirements>,
        resource_claims: Vec<PodDeviceClaim>,
        #[serde(flatten)]
        scheduling: Scheduling,
    }

    struct ContainerSet {
        containers: Vec<Container>,
    }

    struct Dag {
        tasks: Vec<Call>,
    }

    /// A step, or a task of a DAG.
    struct Call {
        name: Name,
        template: Name,
        template_ref: Option<Reference>,
        inline: Option<Box<Template>>,
        dependencies: Vec<Name>,
        depends: Box<str>,
        with_items: Vec<Present>,
        with_param: Box<str>,
        with_sequence: Option<Sequence>,
    }

    struct Sequence {
        count: Value,
        start: Value,
        end: Value,
    }
}

pub fn workflow(context: &Context) -> Result<Operation, Unknown> {
    // One that has started is counted by its pods.
    if !context.status("startedAt").is_null() {
        return Ok(Operation::of(&SOFTWARE));
    }
    run(context, context.spec()?, &FieldPath::of("spec"))
}

pub fn cron_workflow(context: &Context) -> Result<Operation, Unknown> {
    let CronWorkflow { workflow_spec, suspend } = context.spec()?;
    if suspend {
        return Ok(Operation::of(&SOFTWARE));
    }
    let mut operation = run(context, workflow_spec, &FieldPath::of("spec.workflowSpec"))?;
    let (pod_sets, dependents) = (std::mem::take(&mut operation.pod_sets), std::mem::take(&mut operation.dependents));
    operation.later.insert(0, LaterPods { occasion: "when it fires".into(), pod_sets, dependents });
    Ok(operation)
}

impl Reference {
    fn resolve(&self, context: &Context) -> Result<Workflow, Unknown> {
        let kind = if self.cluster_scope { "ClusterWorkflowTemplate" } else { "WorkflowTemplate" };
        context.referred("argoproj.io", kind, &self.name)
    }
}

/// The values of `own`, and those of `base` that it leaves out.
fn overlaid(base: Option<&Requirements>, own: Option<&Requirements>) -> Option<Requirements> {
    let Some(own) = own else { return base.cloned() };
    let mut merged = base.cloned().unwrap_or_default();
    merged.overlay(own);
    Some(merged)
}

/// What a workflow states goes before what its template does.
fn joined(own: Workflow, mut base: Workflow) -> Workflow {
    let or = |own: Name, base: Name| if own.is_empty() { base } else { own };
    base.volume_claim_templates.extend(own.volume_claim_templates);
    Workflow {
        pod_resources: overlaid(base.pod_resources.as_ref(), own.pod_resources.as_ref()),
        resource_claims: if own.resource_claims.is_empty() { base.resource_claims } else { own.resource_claims },
        entrypoint: or(own.entrypoint, base.entrypoint),
        on_exit: or(own.on_exit, base.on_exit),
        parallelism: own.parallelism.or(base.parallelism),
        active_deadline_seconds: own.active_deadline_seconds.or(base.active_deadline_seconds),
        pod_priority_class_name: or(own.pod_priority_class_name, base.pod_priority_class_name),
        pod_spec_patch: if own.pod_spec_patch.is_empty() { base.pod_spec_patch } else { own.pod_spec_patch },
        pod_metadata: own.pod_metadata.applied_over(&base.pod_metadata),
        scheduling: own.scheduling.or(&base.scheduling),
        suspend: own.suspend,
        ..base
    }
}

fn run(context: &Context, own: Workflow, path: &FieldPath) -> Result<Operation, Unknown> {
    let (workflow, path) = match own.workflow_template_ref.clone() {
        Some(reference) => (joined(own, reference.resolve(context)?), None),
        None => (own, Some(path)),
    };
    let mut operation = Operation::of(&SOFTWARE);
    if workflow.suspend {
        return Ok(operation);
    }
    let mut walk = Walk { context, workflow: &workflow, unknown: Vec::new() };
    let scope = Scope { templates: &workflow.templates, path, copies: 1, parallelism: workflow.parallelism, level: 0 };
    let (mut graph, mut finished) = (Graph::default(), Finished::new());
    for name in [&workflow.entrypoint, &workflow.on_exit].into_iter().filter(|name| !name.is_empty()) {
        let call = Call { name: name.clone(), template: name.clone(), ..Call::default() };
        finished = walk.call(&mut graph, &call, scope, &finished)?;
    }
    (operation.pod_sets, operation.later, operation.unknown) = (graph.first(), graph.later(), walk.unknown);
    if let Some(most) = workflow.parallelism {
        keep_within(&mut operation.pod_sets, most);
        operation.later.iter_mut().for_each(|later| keep_within(&mut later.pod_sets, most));
    }
    for claim in &workflow.volume_claim_templates {
        operation.dependents.push(Dependent::claim(&format!("{}-{}", context.name(), claim.name()), claim.clone()));
    }
    Ok(operation)
}

/// Keeps the first `most` pods.
fn keep_within(sets: &mut Vec<PodSet>, most: u32) {
    let mut left = i32::try_from(most).unwrap_or(i32::MAX);
    for job in sets.iter_mut().filter_map(PodSet::job_mut) {
        let count = job.parallelism.unwrap_or(1).min(left);
        job.parallelism = Some(count);
        left -= count;
    }
    sets.retain(|set| set.count != Count::Parallelism || set.job().is_some_and(|job| job.parallelism != Some(0)));
}

/// What a call takes from the templates that led to it.
#[derive(Clone, Copy)]
struct Scope<'a> {
    templates: &'a [Template],
    /// Of the spec that has those templates, if that is in the resource itself.
    path: Option<&'a FieldPath>,
    /// How many times loops run it side by side.
    copies: u32,
    parallelism: Option<u32>,
    level: usize,
}

struct Walk<'a> {
    context: &'a Context<'a>,
    workflow: &'a Workflow,
    unknown: Vec<Unknown>,
}

impl Walk<'_> {
    fn call(&mut self, graph: &mut Graph, call: &Call, scope: Scope, after: &Finished) -> Result<Finished, Unknown> {
        if scope.level == MOST_LEVELS {
            return Err(Unknown("its templates call themselves".into()));
        }
        let copies = call.copies().unwrap_or_else(|| {
            self.unknown.push(Unknown(format!("its loop {} has a length that is known only when it runs", call.name)));
            1
        });
        let copies = scope.copies.saturating_mul(copies.min(scope.parallelism.unwrap_or(u32::MAX)));
        let scope = Scope { copies, level: scope.level + 1, ..scope };
        if let Some(template) = &call.inline {
            return self.template(graph, &call.name, (template, None), scope, after);
        }
        let referred = call.template_ref.as_ref().map(|reference| reference.resolve(self.context)).transpose()?;
        let (name, scope) = match call.template_ref.as_ref().zip(referred.as_ref()) {
            Some((reference, other)) => {
                (&reference.template, Scope { templates: &other.templates, path: None, ..scope })
            }
            None => (&call.template, scope),
        };
        let position = scope.templates.iter().position(|template| template.name == *name);
        let position = position.ok_or_else(|| Unknown::missing("template", name))?;
        let path = scope.path.map(|path| path.key("templates").index(position));
        self.template(graph, &call.name, (&scope.templates[position], path), scope, after)
    }

    fn template(
        &mut self,
        graph: &mut Graph,
        step: &str,
        (template, path): (&Template, Option<FieldPath>),
        scope: Scope,
        after: &Finished,
    ) -> Result<Finished, Unknown> {
        if template.container.is_some() || template.container_set.is_some() || template.resource.is_some() {
            let name = format!("{}-{step}", self.context.name());
            return graph.add(step, self.pod(template, path.as_ref()).passing(&name, scope.copies), after);
        }
        if template.steps.is_empty() && template.dag.tasks.is_empty() {
            return graph.add_without_pods(after);
        }
        let scope = Scope { parallelism: template.parallelism.or(scope.parallelism), ..scope };
        let mut finished = after.clone();
        for calls in template.steps.iter().chain([&template.dag.tasks]) {
            let mut awaited: Vec<_> = calls.iter().map(|call| (call.name.as_str(), call.awaited())).collect();
            // With a limit of one, calls that could run together take turns.
            if scope.parallelism == Some(1) && awaited.iter().all(|(_, names)| names.is_empty()) {
                for index in 1..calls.len() {
                    awaited[index].1.push(&calls[index - 1].name);
                }
            }
            finished = graph.add_in_order(&awaited, &finished, |graph, index, after| {
                self.call(graph, &calls[index], scope, after)
            })?;
        }
        Ok(finished)
    }

    fn pod(&mut self, template: &Template, path: Option<&FieldPath>) -> PodBuilder {
        let (workflow, installed) = (self.workflow, self.context.installed);
        let metadata = template.metadata.applied_over(&workflow.pod_metadata);
        let mut pod = PodBuilder::new(&SOFTWARE).with_metadata(&metadata, path.map(|path| path.key("metadata")));
        let spec = &mut pod.template.spec;
        spec.restart_policy = "Never".into();
        spec.schedule_by(&template.scheduling.clone().or(&workflow.scheduling));
        spec.active_deadline_seconds = workflow.active_deadline_seconds.or(template.active_deadline_seconds.map(|_| 1));
        let classes = [&template.priority_class_name, &workflow.pod_priority_class_name];
        spec.priority_class_name = classes.into_iter().find(|name| !name.is_empty()).cloned().unwrap_or_default();
        // A template's values replace the workflow's, and are not merged with them.
        let defaults = &workflow.template_defaults;
        let own_resources = overlaid(defaults.pod_resources.as_ref(), template.pod_resources.as_ref());
        spec.resources = own_resources.or(workflow.pod_resources.clone());
        let claims = [&template.resource_claims, &defaults.resource_claims, &workflow.resource_claims];
        spec.resource_claims = claims.into_iter().find(|claims| !claims.is_empty()).cloned().unwrap_or_default();

        let add_executor = |pod: &mut PodBuilder, role, name| {
            let setting = "`podSpecPatch`, or `executor.resources` in the workflow controller's ConfigMap".into();
            pod.add(role, name, installed.values(&SOFTWARE, "executor"), Setting::Elsewhere(setting));
        };
        add_executor(&mut pod, Role::Init, "init");
        add_executor(&mut pod, Role::Container, if template.resource.is_some() { "main" } else { "wait" });
        let in_template = || Setting::Elsewhere(format!("template {}", template.name));
        if let Some(written) = &template.container {
            let mut resources = installed.values(&SOFTWARE, "main");
            for container in workflow.template_defaults.container.iter().chain([written]) {
                resources.overlay(&container.resources);
            }
            let main = Container { name: "main".into(), resources, ..Container::default() };
            pod.add_written(Role::Container, main, in_template());
        }
        for container in &template.init_containers {
            pod.add_written(Role::Init, container.clone(), in_template());
        }
        for container in template.container_set.iter().flat_map(|set| &set.containers).chain(&template.sidecars) {
            pod.add_written(Role::Container, container.clone(), in_template());
        }
        for text in [&workflow.pod_spec_patch, &template.pod_spec_patch].into_iter().filter(|it| !it.is_empty()) {
            match (self.context.read_yaml)(text).and_then(|value| serde_json::from_value::<PodSpec>(value).ok()) {
                Some(spec) => pod.patch(&spec, "its `podSpecPatch`"),
                None => self.unknown.push(Unknown("a `podSpecPatch` is known only when it runs".into())),
            }
        }
        pod
    }
}

impl Call {
    fn awaited(&self) -> Vec<&str> {
        let words = self.depends.split(|c: char| !c.is_alphanumeric() && !matches!(c, '-' | '_' | '.'));
        words
            .filter_map(|word| word.split('.').next())
            .chain(self.dependencies.iter().map(Name::as_str))
            .filter(|name| !name.is_empty())
            .collect()
    }

    /// `None` for a loop over something that a parameter or an earlier step gives.
    fn copies(&self) -> Option<u32> {
        let number = |value: &Value| value.as_i64().or_else(|| value.as_str()?.parse().ok());
        let count = match &self.with_sequence {
            Some(Sequence { count, .. }) if !count.is_null() => u64::try_from(number(count)?).ok()?,
            Some(Sequence { start, end, .. }) => {
                let start = if start.is_null() { 0 } else { number(start)? };
                number(end)?.abs_diff(start).saturating_add(1)
            }
            None if self.with_param.is_empty() => self.with_items.len().max(1) as u64,
            None => serde_json::from_str::<Vec<Present>>(&self.with_param).ok()?.len() as u64,
        };
        u32::try_from(count).ok()
    }
}

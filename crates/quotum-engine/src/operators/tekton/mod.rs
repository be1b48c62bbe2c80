//! Tekton Pipelines: a pod for each TaskRun, and an affinity assistant for each of a PipelineRun's claims.

mod pod;

use serde_json::Value;

use self::pod::{Overrides, PodTemplate, StepOverride, Task, TaskPod};
use super::graph::{Finished, Graph};
use super::pod_builder::PodBuilder;
use super::{ContainerDefault, Context, Dependent, Operation, Setting, Software, Unknown};
use crate::model::{Claim, PodSet, Role};
use crate::wire::Present;
use crate::{FieldPath, Name, Requirements};

pub const SOFTWARE: Software = Software {
    id: "tekton",
    name: "Tekton",
    release: "1.13.1",
    defaults: &[
        ContainerDefault::new("prepare", "", ""),
        ContainerDefault::new("place-scripts", "", ""),
        ContainerDefault::new("working-dir-initializer", "", ""),
        ContainerDefault::new(ASSISTANT, "cpu=50m memory=100Mi", "cpu=50m memory=100Mi"),
    ],
};

const GROUP: &str = "tekton.dev";
const ASSISTANT: &str = "affinity-assistant";

wire_struct! {
    struct TaskRun {
        task_spec: Option<Task>,
        task_ref: Reference,
        workspaces: Vec<Workspace>,
        status: Name,
    }

    struct Reference {
        name: Name,
        api_version: Name,
        resolver: Name,
    }

    struct Workspace {
        name: Name,
        volume_claim_template: Option<Claim>,
        persistent_volume_claim: Option<Present>,
    }

    struct PipelineRun {
        pipeline_spec: Option<Pipeline>,
        pipeline_ref: Reference,
        task_run_specs: Vec<TaskRunSpec>,
        task_run_template: TaskRunTemplate,
        workspaces: Vec<Workspace>,
        status: Name,
    }

    struct TaskRunTemplate {
        pod_template: Option<PodTemplate>,
    }

    struct TaskRunSpec {
        pipeline_task_name: Name,
        compute_resources: Option<Requirements>,
        #[serde(alias = "stepOverrides")]
        step_specs: Vec<StepOverride>,
        #[serde(alias = "sidecarOverrides")]
        sidecar_specs: Vec<StepOverride>,
        #[serde(alias = "taskPodTemplate")]
        pod_template: Option<PodTemplate>,
    }

    struct Pipeline {
        tasks: Vec<PipelineTask>,
        finally: Vec<PipelineTask>,
    }

    struct PipelineTask {
        name: Name,
        task_spec: Option<Task>,
        task_ref: Reference,
        run_after: Vec<Name>,
        matrix: Matrix,
        params: Value,
        when: Value,
    }

    struct Matrix {
        params: Vec<Parameter>,
        include: Vec<Combination>,
    }

    struct Combination {
        params: Vec<Parameter>,
    }

    struct Parameter {
        name: Name,
        value: Value,
    }
}

impl Reference {
    fn resolve<T: serde::de::DeserializeOwned + Default>(&self, context: &Context, kind: &str) -> Result<T, Unknown> {
        if !self.resolver.is_empty() {
            return Err(Unknown(format!("a {kind} comes from the resolver `{}`", self.resolver)));
        }
        context.referred(GROUP, kind, &self.name)
    }
}

pub fn task_run(context: &Context) -> Result<Operation, Unknown> {
    let (run, mut operation) = (context.spec::<TaskRun>()?, Operation::of(&SOFTWARE));
    // A pod that was made is counted as it is, and is never made again.
    let has_started = !context.status("podName").is_null() && context.status("podName") != "";
    if has_started || !context.status("completionTime").is_null() || !run.status.is_empty() {
        return Ok(operation);
    }
    let (task, path) = match run.task_spec {
        Some(task) => (task, Some(FieldPath::of("spec.taskSpec"))),
        None => (run.task_ref.resolve(context, "Task")?, None),
    };
    let overrides = context.spec::<Overrides>()?;
    let pod =
        TaskPod { context, task: &task, path, overrides: &overrides, overrides_path: Some(FieldPath::of("spec")) };
    operation.dependents = claims(&run.workspaces);
    operation.pod_sets.push(pod.build()?.passing(&format!("{}-pod", context.name()), 1));
    Ok(operation)
}

fn claims(workspaces: &[Workspace]) -> Vec<Dependent> {
    let claim = |workspace: &Workspace| {
        Some(Dependent::claim(&format!("pvc-{}-*", workspace.name), workspace.volume_claim_template.clone()?))
    };
    workspaces.iter().filter_map(claim).collect()
}

pub fn pipeline_run(context: &Context) -> Result<Operation, Unknown> {
    let (run, mut operation) = (context.spec::<PipelineRun>()?, Operation::of(&SOFTWARE));
    // One that has started is counted by its TaskRuns.
    if !context.status("startTime").is_null() || !run.status.is_empty() {
        return Ok(operation);
    }
    let (pipeline, path) = match &run.pipeline_spec {
        Some(pipeline) => (pipeline.clone(), Some(FieldPath::of("spec.pipelineSpec"))),
        None => (run.pipeline_ref.resolve::<Pipeline>(context, "Pipeline")?, None),
    };
    operation.dependents = claims(&run.workspaces);
    for workspace in &run.workspaces {
        if workspace.volume_claim_template.is_some() || workspace.persistent_volume_claim.is_some() {
            let mut pod = PodBuilder::new(&SOFTWARE);
            let setting = Setting::Elsewhere("Tekton's feature flag `coschedule`, which can turn it off".into());
            pod.add(Role::Container, ASSISTANT, context.installed.values(&SOFTWARE, ASSISTANT), setting);
            operation.add_controlled(pod.stateful_set(&format!("{ASSISTANT}-{}", workspace.name), 1, Vec::new()));
        }
    }

    let (mut graph, mut finished) = (Graph::default(), Finished::new());
    for (list, tasks) in [("tasks", &pipeline.tasks), ("finally", &pipeline.finally)] {
        let awaited: Vec<_> = tasks.iter().map(|task| (task.name.as_str(), task.awaited())).collect();
        finished = graph.add_in_order(&awaited, &finished, |graph, index, after| {
            let (task, path) = (&tasks[index], path.as_ref().map(|path| path.key(list).index(index).key("taskSpec")));
            match task_pods(context, &run, task, path) {
                Ok(pods) => graph.add(&task.name, pods, after),
                Err(unknown) => {
                    operation.unknown.push(unknown);
                    graph.add_without_pods(after)
                }
            }
        })?;
    }
    let first = graph.first();
    let task_runs = first.iter().filter_map(|set| u64::try_from(set.job()?.parallelism?).ok()).sum();
    let task_run = Dependent::counted("TaskRun", "taskruns.tekton.dev", &format!("{}-*", context.name()));
    operation.dependents.push(task_run.times(task_runs).beside_pods());
    operation.pod_sets.extend(first);
    operation.later = graph.later();
    Ok(operation)
}

fn task_pods(
    context: &Context,
    run: &PipelineRun,
    task: &PipelineTask,
    path: Option<FieldPath>,
) -> Result<PodSet, Unknown> {
    if !task.task_ref.api_version.is_empty() && !task.task_ref.api_version.starts_with(GROUP) {
        return Err(Unknown(format!("its task {} is a custom task", task.name)));
    }
    let (spec, path) = match &task.task_spec {
        Some(spec) => (spec.clone(), path),
        None => (task.task_ref.resolve(context, "Task")?, None),
    };
    let position = run.task_run_specs.iter().position(|spec| spec.pipeline_task_name == task.name);
    let own = position.map(|position| run.task_run_specs[position].clone()).unwrap_or_default();
    let overrides = Overrides {
        compute_resources: own.compute_resources,
        step_specs: own.step_specs,
        sidecar_specs: own.sidecar_specs,
        pod_template: own.pod_template.or(run.task_run_template.pod_template.clone()).unwrap_or_default(),
        ..Overrides::default()
    };
    let overrides_path = position.map(|position| FieldPath::of("spec.taskRunSpecs").index(position));
    let pod = TaskPod { context, task: &spec, path, overrides: &overrides, overrides_path }.build()?;
    let count =
        task.matrix.combinations().ok_or_else(|| Unknown(format!("the matrix of {} is a variable", task.name)))?;
    Ok(pod.passing(&format!("{}-{}-pod", context.name(), task.name), count))
}

impl PipelineTask {
    /// The tasks that it runs after, and those whose results it uses.
    fn awaited(&self) -> Vec<&str> {
        let mut names: Vec<&str> = self.run_after.iter().map(Name::as_str).collect();
        let mut values = vec![&self.params, &self.when];
        values.extend(self.matrix.params.iter().map(|parameter| &parameter.value));
        while let Some(value) = values.pop() {
            match value {
                Value::String(text) => {
                    names.extend(text.split("$(tasks.").skip(1).filter_map(|rest| rest.split('.').next()));
                }
                Value::Array(items) => values.extend(items),
                Value::Object(fields) => values.extend(fields.values()),
                _ => {}
            }
        }
        names
    }
}

impl Matrix {
    /// How many TaskRuns it makes. `None` if a list is known only when the pipeline runs.
    fn combinations(&self) -> Option<u32> {
        if self.params.is_empty() {
            return u32::try_from(self.include.len().max(1)).ok();
        }
        let mut count: usize = 1;
        for parameter in &self.params {
            count = count.checked_mul(parameter.value.as_array()?.len())?;
        }
        // An included combination is a new one if it has a value that the matrix lacks.
        let is_new = |included: &Parameter| {
            let listed = self.params.iter().find(|parameter| parameter.name == included.name);
            listed.and_then(|listed| listed.value.as_array()).is_some_and(|values| !values.contains(&included.value))
        };
        let added = self.include.iter().filter(|combination| combination.params.iter().any(is_new)).count();
        u32::try_from(count.checked_add(added)?).ok()
    }
}

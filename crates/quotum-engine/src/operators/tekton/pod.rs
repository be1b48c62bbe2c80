//! The pod of one TaskRun.

use super::{Reference, SOFTWARE};
use crate::model::{Container, PodSpec, Role, Scheduling, Volume};
use crate::operators::amounts::Unit;
use crate::operators::pod_builder::PodBuilder;
use crate::operators::{Context, Setting, Unknown};
use crate::{FieldPath, Limit, Name, Requirements, ResourceList};

/// One and a half times the default timeout. Quotas only care that there is a deadline.
const DEADLINE_SECONDS: i64 = 5400;

wire_struct! {
    pub(super) struct Task {
        steps: Vec<Step>,
        sidecars: Vec<Step>,
        step_template: Step,
        volumes: Vec<Volume>,
    }

    /// A step or a sidecar.
    struct Step {
        name: Name,
        #[serde(alias = "resources")]
        compute_resources: Requirements,
        script: Box<str>,
        working_dir: Box<str>,
        r#ref: Option<Reference>,
    }

    /// What a run says of one task's pod.
    pub(super) struct Overrides {
        pub compute_resources: Option<Requirements>,
        #[serde(alias = "stepOverrides")]
        pub step_specs: Vec<StepOverride>,
        #[serde(alias = "sidecarOverrides")]
        pub sidecar_specs: Vec<StepOverride>,
        pub pod_template: PodTemplate,
        pub debug: Option<crate::wire::Present>,
    }

    pub(super) struct StepOverride {
        name: Name,
        #[serde(alias = "resources")]
        compute_resources: Requirements,
    }

    pub(super) struct PodTemplate {
        priority_class_name: Name,
        runtime_class_name: Name,
        host_network: bool,
        #[serde(flatten)]
        scheduling: Scheduling,
        volumes: Vec<Volume>,
    }
}

pub(super) struct TaskPod<'a> {
    pub context: &'a Context<'a>,
    pub task: &'a Task,
    /// Where the task is written, if that is in the run itself.
    pub path: Option<FieldPath>,
    pub overrides: &'a Overrides,
    pub overrides_path: Option<FieldPath>,
}

impl TaskPod<'_> {
    pub fn build(&self) -> Result<PodBuilder, Unknown> {
        let Self { context, task, overrides, .. } = self;
        if task.steps.is_empty() {
            return Err(Unknown("a task has no steps".into()));
        }
        let template = overrides.pod_template.clone();
        let written = PodSpec {
            active_deadline_seconds: Some(DEADLINE_SECONDS),
            restart_policy: "Never".into(),
            priority_class_name: template.priority_class_name,
            runtime_class_name: template.runtime_class_name,
            host_network: template.host_network,
            volumes: [task.volumes.clone(), template.volumes].concat(),
            ..PodSpec::default()
        };
        let metadata = Some(FieldPath::of("metadata"));
        let mut pod = PodBuilder::like(&SOFTWARE, &written).with_metadata(&context.object.meta, metadata);
        pod.template.spec.schedule_by(&template.scheduling);
        self.add_init_containers(&mut pod)?;

        let default_requests = divided(&default_requests(&context.container_limits()), task.steps.len(), context);
        for index in 0..task.steps.len() {
            let (mut container, setting) = self.step(index);
            for (resource, share) in default_requests.iter() {
                if container.resources.requests.amount(resource).is_zero() {
                    container.resources.requests.insert(resource, share.clone());
                }
            }
            pod.add_written(Role::Container, container, setting);
        }
        for (index, sidecar) in task.sidecars.iter().enumerate() {
            let mut container = named("sidecar", sidecar, index, sidecar.compute_resources.clone());
            let setting = self.apply_override(&mut container, sidecar, "sidecarSpecs", &overrides.sidecar_specs);
            pod.add_written(Role::Container, container, setting.unwrap_or_else(|| self.setting_in("sidecars", index)));
        }
        Ok(pod)
    }

    fn add_init_containers(&self, pod: &mut PodBuilder) -> Result<(), Unknown> {
        let mut has_scripts =
            self.overrides.debug.is_some() || self.task.sidecars.iter().any(|it| !it.script.is_empty());
        let mut has_working_dirs = false;
        for step in &self.task.steps {
            let action: Step = match &step.r#ref {
                Some(reference) => reference.resolve(self.context, "StepAction")?,
                None => Step::default(),
            };
            has_scripts |= !step.script.is_empty() || !action.script.is_empty();
            let candidates = [&action, step, &self.task.step_template].map(|step| &*step.working_dir);
            has_working_dirs |= candidates.into_iter().find(|path| !path.is_empty()).is_some_and(needs_making);
        }
        let wanted = [("prepare", true), ("place-scripts", has_scripts), ("working-dir-initializer", has_working_dirs)];
        for (name, _) in wanted.into_iter().filter(|(_, is_wanted)| *is_wanted) {
            let setting = "`default-container-resource-requirements` in Tekton's ConfigMap config-defaults".into();
            pod.add(Role::Init, name, self.context.installed.values(&SOFTWARE, name), Setting::Elsewhere(setting));
        }
        Ok(())
    }

    fn step(&self, index: usize) -> (Container, Setting) {
        let step = &self.task.steps[index];
        let mut resources = self.task.step_template.compute_resources.clone();
        resources.overlay(&step.compute_resources);
        let mut container = named("step", step, index, resources);
        let setting = self.apply_override(&mut container, step, "stepSpecs", &self.overrides.step_specs);
        let Some(whole) = self.overrides.compute_resources.as_ref().filter(|whole| !whole.is_empty()) else {
            return (container, setting.unwrap_or_else(|| self.setting_in("steps", index)));
        };
        // The task's requests are shared out, and each step gets all of its limits.
        let has_no_requests = whole.requests.is_empty() && container.resources.requests.is_empty();
        let shared = if has_no_requests { &whole.limits } else { &whole.requests };
        container.resources =
            Requirements { requests: shares(shared, self.task.steps.len()), limits: whole.limits.clone() };
        (container, Setting::Elsewhere("the run's `computeResources`, which all steps share".into()))
    }

    fn apply_override(
        &self,
        container: &mut Container,
        step: &Step,
        list: &str,
        overrides: &[StepOverride],
    ) -> Option<Setting> {
        let index = overrides.iter().position(|own| own.name == step.name)?;
        container.resources.overlay(&overrides[index].compute_resources);
        Some(self.setting_at(self.overrides_path.as_ref(), list, index))
    }

    fn setting_in(&self, list: &str, index: usize) -> Setting {
        self.setting_at(self.path.as_ref(), list, index)
    }

    fn setting_at(&self, path: Option<&FieldPath>, list: &str, index: usize) -> Setting {
        match path {
            Some(path) if self.context.object.api_version == "tekton.dev/v1" => {
                Setting::Field(path.key(list).index(index).key("computeResources"))
            }
            _ => Setting::Elsewhere(format!("the `{list}` of its task")),
        }
    }
}

fn named(prefix: &str, step: &Step, index: usize, resources: Requirements) -> Container {
    let name =
        if step.name.is_empty() { format!("{prefix}-unnamed-{index}") } else { format!("{prefix}-{}", step.name) };
    Container { name: name.into(), resources, ..Container::default() }
}

/// Tekton makes the working directories under `/workspace`, where workspaces are mounted by default.
fn needs_making(path: &str) -> bool {
    !path.starts_with('/') || path.trim_end_matches('/').starts_with("/workspace/")
}

/// Each amount divided by the number of steps, and rounded down.
fn shares(whole: &ResourceList, steps: usize) -> ResourceList {
    whole
        .iter()
        .map(|(resource, amount)| (resource.clone(), Unit::of(resource).scale(amount, 1, steps as u64)))
        .collect()
}

/// Of several LimitRanges Tekton takes the smallest default, but one without a default clears those before it.
fn default_requests(limits: &[&Limit]) -> ResourceList {
    let mut defaults = ResourceList::new();
    for resource in ["cpu", "memory", "ephemeral-storage"] {
        for limit in limits {
            let (so_far, own) = (defaults.entry(resource), limit.default_request.amount(resource));
            if so_far.is_zero() || *so_far > *own {
                *so_far = own.clone();
            }
        }
    }
    defaults
}

/// What a step without a request gets: its share of the default, but no less than any minimum.
fn divided(defaults: &ResourceList, steps: usize, context: &Context) -> ResourceList {
    let mut requests = shares(defaults, steps);
    for limit in context.container_limits() {
        let mut minimums = limit.min.clone();
        minimums.retain(|resource, _| defaults.contains(resource));
        requests.raise_to(&minimums);
    }
    requests.retain(|_, amount| !amount.is_zero());
    requests
}

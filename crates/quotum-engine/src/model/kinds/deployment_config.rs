//! OpenShift's DeploymentConfigs, each of whose rollouts is carried out by a deployer pod.

use serde::{Deserialize, Deserializer};

use super::{Document, Kind};
use crate::model::pod_builder::{PodBuilder, field};
use crate::model::{
    Count, LaterPods, PodSet, Portion, RevisionKind, Revisions, Role, Software, Source, Strategy, Template, Workload,
};
use crate::validate::Errors;
use crate::{FieldPath, Labels, Meta, Name, Requirements};

const SOFTWARE: Software = Software { id: "openshift", name: "OpenShift", release: "4", defaults: &[] };

/// Six hours, unless the strategy says otherwise. Quotas only care that there is a deadline.
const DEADLINE_SECONDS: i64 = 21_600;

wire_struct! {
    struct Spec {
        replicas: Option<i32>,
        template: Template,
        strategy: StrategySpec,
        revision_history_limit: Option<u32>,
        paused: bool,
    }

    struct StrategySpec {
        r#type: Name,
        rolling_params: Parameters,
        recreate_params: Parameters,
        resources: Requirements,
        labels: Labels,
        annotations: Labels,
    }

    struct Parameters {
        max_surge: Option<Portion>,
        max_unavailable: Option<Portion>,
        pre: Hook,
        mid: Hook,
        post: Hook,
    }

    struct Hook {
        exec_new_pod: Option<HookPod>,
    }

    struct HookPod {
        container_name: Name,
    }
}

/// A bound that is left out is a quarter only if the other is left out too, or zero.
fn rolling(Parameters { max_surge, max_unavailable, .. }: &Parameters) -> Strategy {
    let beside =
        |other: &Option<Portion>| if other.is_none_or(Portion::is_zero) { Portion::QUARTER } else { Portion::Pods(0) };
    Strategy::Rolling {
        surge: max_surge.unwrap_or(beside(max_unavailable)),
        unavailable: max_unavailable.unwrap_or(beside(max_surge)),
    }
}

/// A pod with one container, which the strategy gives its labels and annotations.
fn strategy_pod(strategy: &StrategySpec, container: &str, resources: Requirements) -> PodSet {
    let metadata =
        Meta { labels: strategy.labels.clone(), annotations: strategy.annotations.clone(), ..Meta::default() };
    let mut pod = PodBuilder::new(&SOFTWARE).with_metadata(&metadata, Some(FieldPath::of("spec.strategy")));
    pod.template.spec.active_deadline_seconds = Some(DEADLINE_SECONDS);
    pod.add(Role::Container, container, resources, field("spec.strategy.resources"));
    pod.passing("", 1)
}

/// A hook's pod has the values of the container that it names, and runs beside the deployer.
fn hook_pods(spec: &Spec, deployer: &PodSet) -> Option<LaterPods> {
    let strategy = &spec.strategy;
    let parameters = if strategy.r#type == "Recreate" { &strategy.recreate_params } else { &strategy.rolling_params };
    let hook =
        [&parameters.post, &parameters.pre, &parameters.mid].into_iter().find_map(|it| it.exec_new_pod.as_ref())?;
    let model = spec.template.spec.containers.iter().find(|container| container.name == hook.container_name)?;
    let mut pod = strategy_pod(strategy, "lifecycle", model.resources.clone());
    pod.source = Source::default();
    let occasion = "when its lifecycle hook runs".into();
    Some(LaterPods { occasion, pod_sets: vec![deployer.clone(), pod], dependents: Vec::new() })
}

pub struct DeploymentConfig;

impl Kind for DeploymentConfig {
    const GROUP: &str = "apps.openshift.io";
    const KIND: &str = "DeploymentConfig";

    fn read<'de, D: Deserializer<'de> + Copy>(document: D) -> Result<Workload, D::Error> {
        let Document::<Spec> { spec, status } = Document::deserialize(document)?;
        let strategy = &spec.strategy;
        let mut resources = strategy.resources.clone();
        resources.store();
        let deployer = strategy_pod(strategy, "deployment", resources);
        let hooks = hook_pods(&spec, &deployer);
        let history_limit = spec.revision_history_limit;
        let mut sets = vec![PodSet {
            strategy: if strategy.r#type == "Recreate" {
                Strategy::Recreate
            } else {
                rolling(&strategy.rolling_params)
            },
            revisions: Some(Revisions { kind: RevisionKind::ReplicationController, history_limit, mark: None }),
            deployer: Some(Box::new(deployer)),
            source: Source {
                rolling_update: Some(FieldPath::of("spec.strategy.rollingParams")),
                history_limits: Some(FieldPath::of("spec")),
                ..Source::USUAL
            },
            ..PodSet::new(Count::Replicas(spec.replicas), spec.template)
        }];
        if let Some(hooks) = hooks {
            hooks.append_to(&mut sets);
        }
        Ok(Workload { paused: spec.paused, status, ..Workload::new(sets) })
    }

    fn validate(workload: &Workload, _before: Option<&Workload>, errors: &mut Errors) {
        let set = &workload.pod_sets[0];
        errors.check_count("spec.replicas", set.replicas());
        errors.check_pod_spec("spec.template.spec", &set.template.spec);
    }
}

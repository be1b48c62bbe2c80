//! Why existing workloads lack pods: what the plan says that a policy refuses, and else what statuses say.

mod patch;
mod refusal;
mod symptoms;

use std::collections::BTreeMap;

use quotum_engine::{Body, Object};
use serde::Serialize;

pub use patch::{Change, Remedy};
pub use refusal::{Layer, Shortage};

use crate::survey::{Coverage, Holder, Survey};
use crate::{ObjectId, Options, Outcome, Scenario, count_of};

/// One cause, with all the workloads that it touches.
#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Problem<'a> {
    /// Something is held up now. Otherwise it lies ahead, or has passed.
    pub blocked: bool,
    pub summary: String,
    pub workloads: Vec<Headcount<'a>>,
    /// The quota or LimitRange that refuses, if one does.
    pub layer: Option<Layer<'a>>,
    /// What the API server says, word for word.
    pub message: Option<String>,
    /// What the next refused object lacks.
    pub shortages: Vec<Shortage>,
    pub notes: Vec<String>,
    /// Alternatives, each enough on its own.
    #[serde(skip)]
    pub remedies: Vec<Remedy<'a>>,
    /// Controllers that have been refused, and wait longer after each refusal.
    #[serde(skip)]
    pub backing_off: Vec<&'a Object>,
}

/// A workload or a bare pod, and how many pods of its current template it has.
#[derive(Clone, Debug, Serialize)]
pub struct Headcount<'a> {
    pub namespace: &'a str,
    #[serde(flatten)]
    pub holder: Holder<'a>,
    pub pods: Option<u64>,
    pub wanted: Option<u64>,
}

/// Which of the existing objects to explain.
pub enum Question<'q> {
    /// A workload, or a pod, revision or autoscaler of one.
    About(ObjectId),
    /// Only the workloads that have a problem are named.
    Among(&'q dyn Fn(&Object) -> bool),
}

#[derive(Debug)]
pub struct Diagnosis<'a> {
    /// Those that block come first.
    pub problems: Vec<Problem<'a>>,
    pub examined: Vec<Headcount<'a>>,
}

/// A workload or a bare pod, with its pods.
struct Subject {
    id: ObjectId,
    pods: Vec<ObjectId>,
}

pub fn diagnose<'a>(scenario: &'a Scenario, options: &Options, question: &Question) -> Diagnosis<'a> {
    let subjects = subjects(scenario, options, question);
    let is_named = matches!(question, Question::About(_));
    let first = subjects.iter().filter(|_| is_named).map(|subject| subject.id).collect();
    let options = Options { reviews_existing: true, speaks_first_of: first, ..options.clone() };
    let outcome = crate::plan(scenario, &options);

    let is_subject = |id: &ObjectId| subjects.binary_search_by_key(id, |subject| subject.id).is_ok();
    let own = outcome.findings.iter().filter(|finding| finding.affected.iter().any(is_subject));
    let (mut problems, mut refused) = (Vec::new(), Vec::new());
    for (finding, problem) in
        own.filter_map(|found| Some((found, refusal::explain(scenario, &outcome, found, is_named)?)))
    {
        refused.extend(finding.affected.iter().filter(|_| problem.blocked));
        problems.push(problem);
    }
    refused.sort_unstable();
    let is_refused = |subject: &Subject| refused.binary_search(&subject.id).is_ok();
    problems.extend(subjects.iter().filter_map(|p| symptoms::explain(scenario, &outcome, p, is_refused(p))));
    problems.sort_by_key(|problem| !problem.blocked);
    Diagnosis {
        problems,
        examined: subjects.iter().map(|subject| Headcount::of(scenario, &outcome, subject.id)).collect(),
    }
}

/// Sorted by id.
fn subjects(scenario: &Scenario, options: &Options, question: &Question) -> Vec<Subject> {
    let coverage = Coverage::default();
    let survey = Survey::new(scenario.objects(), &coverage, options.release, None);
    let id_of = |object: &Object| scenario.objects().element_offset(object).expect("one of the scenario's objects");
    let mut subjects = Vec::new();
    for namespace in survey.namespaces() {
        let mut families: BTreeMap<Holder, Vec<&Object>> = BTreeMap::new();
        for (holder, object) in survey.held_in(namespace).filter(|(_, object)| object.pod_spec().is_some()) {
            families.entry(holder).or_default().push(object);
        }
        for family in families.values().filter(|family| question.covers(scenario, family)) {
            let subject =
                |(head, pods): (_, Vec<_>)| Subject { id: id_of(head), pods: pods.into_iter().map(id_of).collect() };
            subjects.extend(heads(family).into_iter().map(subject));
        }
    }
    subjects.sort_by_key(|subject| subject.id);
    subjects
}

/// Those of one holder's objects that answer for pods: the topmost workloads, each Job of a CronJob, and pods that
/// have no such workload.
fn heads<'f>(family: &[&'f Object]) -> Vec<(&'f Object, Vec<&'f Object>)> {
    let (pods, workloads): (Vec<&Object>, Vec<&Object>) = family.iter().partition(|object| object.pod().is_some());
    let is_made_by = |object: &Object, maker: &Object| {
        object.meta.controller().is_some_and(|owner| owner.kind == maker.kind && owner.name == maker.meta.name)
    };
    let is_head = |workload: &&Object| {
        workload.kind == "Job"
            || !workloads.iter().any(|other| !std::ptr::eq(*other, *workload) && is_made_by(workload, other))
    };
    let mut found: Vec<(&Object, Vec<&Object>)> =
        workloads.iter().copied().filter(is_head).map(|head| (head, Vec::new())).collect();
    for pod in pods {
        // A pod that is not a head's own is one of its revisions'.
        let direct = found.iter().position(|(head, _)| is_made_by(pod, head));
        match direct.or((!workloads.is_empty() && !found.is_empty()).then_some(0)) {
            Some(index) => found[index].1.push(pod),
            None => found.push((pod, vec![pod])),
        }
    }
    found
}

impl Question<'_> {
    fn covers(&self, scenario: &Scenario, family: &[&Object]) -> bool {
        match self {
            Question::Among(is_chosen) => family.iter().any(|object| is_chosen(object)),
            Question::About(id) => {
                let targets = if matches!(scenario[*id].body, Body::Autoscaler(_)) {
                    scenario.scale_targets(*id)
                } else {
                    vec![*id]
                };
                family
                    .iter()
                    .any(|object| targets.iter().any(|target| std::ptr::eq(*object, &raw const scenario[*target])))
            }
        }
    }
}

impl<'a> Headcount<'a> {
    fn of(scenario: &'a Scenario, outcome: &Outcome, id: ObjectId) -> Self {
        let (object, verdict) = (&scenario[id], outcome.verdict(id));
        let wanted = verdict.replicas.map(|replicas| replicas.wanted);
        let pods = wanted.map(|_| verdict.existing_pods);
        Headcount { namespace: &object.meta.namespace, holder: Holder::itself(object), pods, wanted }
    }

    /// `Deployment web in shop has 2 of 5 pods`
    pub fn sentence(&self) -> String {
        let Headcount { namespace, holder: Holder { kind, name }, .. } = self;
        match self.pods.zip(self.wanted) {
            Some((pods, wanted)) => format!("{kind} {name} in {namespace} has {pods} of {}", count_of(wanted, "pod")),
            None => format!("{kind} {name} in {namespace}"),
        }
    }

    fn is_short(&self) -> bool {
        self.pods < self.wanted
    }
}

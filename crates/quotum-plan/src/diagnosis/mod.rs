//! Why existing workloads lack running pods, and whether that will mend itself.
//!
//! ```text
//! subjects ─► releases ─► a plan for when those have happened ─► what is still refused is blocked ─► remedies
//!          └► statuses and events of the rest ─► blocked, waiting or a warning
//! ```
//!
//! A [`Problem`] is data. Only `wording` turns it into sentences.

mod autoscalers;
mod covering;
mod deletions;
mod edits;
mod headcount;
mod outlook;
mod patch;
mod problem;
mod progress;
mod refusal;
mod releases;
mod remedies;
mod reported;
mod shortage;
mod subject;
mod symptoms;
mod unenforced;
mod waiting;
mod what_if;
mod wording;

use std::collections::BTreeSet;

use quotum_engine::Object;

pub use headcount::{Headcount, Idle};
pub use patch::{Change, Remedy};
pub use problem::{Evidence, Headline, Layer, Problem, State};
pub use releases::{Release, ReleaseReason};
pub use shortage::Shortage;
pub use symptoms::{PodSymptom, Symptom};
pub use unenforced::Unenforced;

use self::outlook::Outlook;
use self::subject::{Cluster, Subject};
use crate::survey::Coverage;
use crate::{ObjectId, Options, Scenario};

/// Which of the existing objects to explain.
pub enum Question<'q> {
    /// A workload, or a pod, revision or autoscaler of one.
    About(ObjectId),
    /// Only the workloads that have a problem are named.
    Among(&'q dyn Fn(&Object) -> bool),
}

/// What was read of a cluster.
#[derive(Clone, Copy)]
pub struct Observed<'a> {
    /// The objects, with no input. Warning events among them add to the answer.
    pub scenario: &'a Scenario,
    /// Which kinds were read in full.
    pub coverage: &'a Coverage,
    /// The quotas that were [taken out](Unenforced::take_from) of the objects.
    pub unenforced: &'a [Unenforced],
}

/// The answer to a [`Question`].
#[derive(Debug)]
pub struct Diagnosis<'a> {
    /// Those that block come first, then those that wait.
    pub problems: Vec<Problem<'a>>,
    /// For a question about one workload, only that one.
    pub examined: Vec<Headcount<'a>>,
}

/// Answers a question as of `options.now`.
pub fn diagnose<'a>(observed: Observed<'a>, options: &'a Options, question: &Question) -> Diagnosis<'a> {
    let cluster = Cluster::new(observed.scenario, observed.coverage, options);
    let examined = question.subjects(&cluster);
    let named = match question {
        Question::About(_) => examined.first().map(|subject| subject.id),
        Question::Among(_) => None,
    };
    let chosen = with_relatives(&cluster, &examined, named);
    let speaks_first_of = named.into_iter().collect();
    let plan_options = Options { reviews_existing: true, speaks_first_of, ..options.clone() };
    let present = crate::plan(observed.scenario, &plan_options);
    let outlook = Outlook::new(&cluster, &present, &chosen, named);

    let (mut problems, refused) = refusal::problems(&outlook, &chosen);
    for subject in &chosen {
        let problem = if refused.contains(&subject.id) {
            progress::beside_a_refusal(&outlook, subject)
        } else {
            progress::problem(&outlook, subject)
        };
        problems.extend(problem);
    }
    note_competition(&mut problems);
    problems.extend(autoscalers::inactive(&cluster, &chosen, question));
    let namespaces: BTreeSet<&str> = chosen.iter().map(|subject| subject.namespace()).collect();
    let unenforced = observed.unenforced.iter().filter(|quota| quota.governs_any_of(&namespaces));
    problems.extend(unenforced.map(|quota| Problem::new(State::Warning, Headline::Unenforced(quota))));
    problems.sort_by_key(|problem| problem.state);
    Diagnosis { problems, examined: examined.iter().map(|subject| outlook.headcount(subject)).collect() }
}

impl Question<'_> {
    /// Sorted by id.
    fn subjects<'c, 'a>(&self, cluster: &'c Cluster<'a>) -> Vec<&'c Subject<'a>> {
        let subjects = cluster.subjects.values();
        let has_member = |subject: &Subject, is_wanted: &dyn Fn(ObjectId) -> bool| {
            let revisions = subject.children.iter().filter(|id| !cluster.subjects.contains_key(id));
            is_wanted(subject.id) || subject.pods.iter().map(|own| &own.id).chain(revisions).any(|id| is_wanted(*id))
        };
        match self {
            Question::Among(is_chosen) => {
                let is_wanted = |id| is_chosen(&cluster.scenario[id]);
                subjects.filter(|subject| has_member(subject, &is_wanted)).collect()
            }
            Question::About(named) => {
                let targets = cluster.scenario.scale_targets(*named);
                subjects.filter(|subject| has_member(subject, &|id| id == *named || targets.contains(&id))).collect()
            }
        }
    }
}

/// A CronJob is as well as its running Jobs and its last one. The fix for a Job that got no pod is in its CronJob.
fn with_relatives<'c, 'a>(
    cluster: &'c Cluster<'a>,
    examined: &[&'c Subject<'a>],
    named: Option<ObjectId>,
) -> Vec<&'c Subject<'a>> {
    let mut chosen = examined.to_vec();
    for subject in examined {
        if subject.is_cron_job() {
            chosen.extend(cluster.jobs_of(subject));
        } else if subject.pods.is_empty() && subject.condition("Complete", "True").is_none() {
            chosen.extend(subject.cron_job.map(|id| &cluster.subjects[&id]));
        }
    }
    chosen.retain(|subject| {
        let is_superseded =
            subject.cron_job.is_some_and(|id| cluster.subjects[&id].children.last() != Some(&subject.id));
        !is_superseded || subject.is_unfinished_job() || named == Some(subject.id)
    });
    chosen.sort_by_key(|subject| subject.id);
    chosen.dedup_by_key(|subject| subject.id);
    chosen
}

/// The plan gives freed room to the first workload in its order, but the cluster to the controller that tries first.
fn note_competition(problems: &mut [Problem]) {
    let is_rival = |problem: &&Problem| problem.state == State::Blocked && !problem.shortages.is_empty();
    let rivals: Vec<_> = (problems.iter().filter(is_rival))
        .filter_map(|problem| Some((problem.layer?, problem.workloads.first()?.workload)))
        .collect();
    for problem in problems.iter_mut().filter(|problem| problem.state == State::Waiting) {
        if let Some((_, rival)) = rivals.iter().find(|(layer, _)| Some(*layer) == problem.layer) {
            problem.evidence.push(Evidence::Competitor(*rival));
        }
    }
}

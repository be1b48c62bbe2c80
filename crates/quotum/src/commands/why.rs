//! `quotum why`: why workloads lack pods, and what mends it.

use std::io::Write;

use anyhow::{Context, bail};
use quotum_engine::{Body, Object};
use quotum_plan::diagnosis::{Observed, Question, State, Unenforced, diagnose};
use quotum_plan::{Options, Scenario};

use crate::live::Target;
use crate::table::Format;
use crate::views::kubectl::Kubectl;
use crate::views::why::{Answer, Verdict};
use crate::{Exit, views};

/// Say why a workload lacks pods, and give the kubectl commands that mend it
///
/// It covers missing replicas, stuck rollouts, missed runs and stalled autoscalers. When no quota is the cause it passes
/// on what statuses and events say. The exit code is 1 when something is blocked, and 0 when it is only waiting.
#[derive(clap::Args)]
pub struct Why {
    /// A workload, or one of its pods or its autoscaler [default: everything in the namespace]
    #[arg(value_name = "KIND/NAME", num_args = 0..=2)]
    subject: Vec<String>,
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: Format,
    #[command(flatten)]
    target: Target,
}

impl Why {
    pub fn run(self, out: &mut dyn Write) -> anyhow::Result<Exit> {
        let (kind, name) = match self.subject.as_slice() {
            [one] => one.split_once('/').map_or((Some(one.as_str()), None), |(kind, name)| (Some(kind), Some(name))),
            [kind, name] if !kind.contains('/') => (Some(kind.as_str()), Some(name.as_str())),
            [] => (None, None),
            _ => bail!("name one workload, or none for all of them"),
        };
        let config = self.target.config()?;
        let (mut reader, scope) = self.target.open_with(&config)?;
        let kind = kind.map(|typed| reader.kind_named(typed)).transpose()?;
        let further: Vec<_> = kind.iter().map(ToString::to_string).collect();
        let options = reader.read_workloads(&scope, &further, &[])?;
        reader.confirm_namespaces(&scope)?;
        if let Some(gap) = reader.snapshot.unread.iter().find(|gap| further.contains(&gap.what)) {
            bail!("{gap}");
        }
        let options =
            Options { nodes: config.nodes, injectors: config.injectors(), settings: config.settings(), ..options };
        let unenforced = Unenforced::in_survey(&reader.snapshot.survey());
        Unenforced::take_from(&mut reader.snapshot.objects);
        reader.read_warnings(&scope)?;
        reader.read_neighbours(&scope)?;

        let scenario = Scenario::new(reader.snapshot.objects, Vec::new(), "default").assuming(&config.installed.0);
        let is_chosen = |object: &Object| {
            scope.contains(&object.meta.namespace)
                && kind.as_ref().is_none_or(|kind| object.kind == kind.kind && object.group() == kind.group)
                && self.target.selects(object)
        };
        let question = match kind.as_ref().zip(name) {
            None => Question::Among(&is_chosen),
            Some((kind, name)) => {
                let mut found =
                    scenario.existing().filter(|id| scenario[*id].meta.name == name && is_chosen(&scenario[*id]));
                let id = found.next().with_context(|| format!("{kind} {name:?} not found{}", scope.phrase()))?;
                if found.next().is_some() {
                    bail!("several namespaces have {kind} {name:?}: choose one with -n");
                }
                if scenario[id].pod_spec().is_none() && !matches!(scenario[id].body, Body::Autoscaler(_)) {
                    bail!("{kind} {name:?} has no pod template: name the workload that makes its pods");
                }
                Question::About(id)
            }
        };
        let observed = Observed { scenario: &scenario, coverage: &reader.snapshot.coverage, unenforced: &unenforced };
        let diagnosis = diagnose(observed, &options, &question);
        let kubectl = Kubectl::new(&self.target.access);
        let answers: Vec<_> = diagnosis.problems.iter().map(|problem| Answer::new(problem, &kubectl)).collect();
        let unread = &reader.snapshot.unread;
        views::print(out, self.output, &answers, unread, |out| {
            answers.iter().try_for_each(|answer| answer.write(out))?;
            Verdict { answers: &answers, examined: &diagnosis.examined, scope: &scope, has_gaps: !unread.is_empty() }
                .write(out)
        })?;
        Ok(if diagnosis.problems.iter().any(|problem| problem.state == State::Blocked) {
            Exit::Findings
        } else {
            Exit::Clean
        })
    }
}

//! The answer of `why`.

use std::io::{self, Write};

use anstyle::{AnsiColor, Style};
use quotum_plan::count_of;
use quotum_plan::diagnosis::{Headcount, Idle, Layer, Problem, Remedy, Shortage, State};
use serde::Serialize;

use super::amount::Legible;
use super::kubectl::Kubectl;
use crate::live::Scope;
use crate::table::{Inert, Table};

const BOLD: Style = Style::new().bold();
const COMMAND: Style = AnsiColor::Cyan.on_default();
const MOST_RETRIES: usize = 5;

/// A problem in words, with its commands.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Answer<'a> {
    state: State,
    /// Whether `state` is `blocked`.
    blocked: bool,
    summary: String,
    workloads: &'a [Headcount<'a>],
    layer: Option<Layer<'a>>,
    message: Option<&'a str>,
    shortages: &'a [Shortage],
    notes: Vec<String>,
    wait_seconds: Option<i64>,
    running_jobs: Vec<RunningJob<'a>>,
    fixes: Vec<Commands<'a>>,
    /// Makes the refused controllers try again at once.
    retry: Vec<String>,
}

#[derive(Serialize)]
struct RunningJob<'a> {
    namespace: &'a str,
    name: &'a str,
}

#[derive(Serialize)]
struct Commands<'a> {
    summary: &'a str,
    commands: Vec<String>,
}

impl<'a> Answer<'a> {
    pub fn new(problem: &'a Problem<'a>, kubectl: &Kubectl) -> Self {
        let commands = |remedy: &'a Remedy| Commands {
            summary: &remedy.summary,
            commands: remedy.changes.iter().map(|change| kubectl.make(change)).collect(),
        };
        let jobs = problem.running_jobs().iter();
        Answer {
            state: problem.state,
            blocked: problem.state == State::Blocked,
            summary: problem.summary(),
            workloads: &problem.workloads,
            layer: problem.layer,
            message: problem.message.as_deref(),
            shortages: &problem.shortages,
            notes: problem.notes(),
            wait_seconds: problem.wait_seconds,
            running_jobs: jobs.map(|job| RunningJob { namespace: &job.meta.namespace, name: &job.meta.name }).collect(),
            fixes: problem.remedies.iter().map(commands).collect(),
            retry: problem.backing_off.iter().map(|workload| kubectl.wake(workload)).collect(),
        }
    }

    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        let (word, colour) = match self.state {
            State::Blocked => ("blocked", AnsiColor::Red),
            State::Waiting => ("waiting", AnsiColor::Blue),
            State::Warning => ("warning", AnsiColor::Yellow),
        };
        let colour = colour.on_default().bold();
        writeln!(out, "{colour}{word}{colour:#}{BOLD}: {}{BOLD:#}", Inert(&self.summary))?;
        if let Some(message) = self.message {
            writeln!(out, "  the server says: {}", Inert(message))?;
        }
        for note in &self.notes {
            writeln!(out, "  {}", Inert(note))?;
        }
        self.write_shortages(out)?;
        for (index, fix) in self.fixes.iter().enumerate() {
            let lead = if index == 0 { "\n  fix" } else { "  or" };
            writeln!(out, "{BOLD}{lead}:{BOLD:#} {}", Inert(fix.summary))?;
            write_commands(out, &fix.commands)?;
        }
        if !self.retry.is_empty() {
            let lead = match self.state {
                State::Waiting => "once there is room, this has it try at once:",
                _ => "a refused controller can take minutes to try again; to have it try now:",
            };
            writeln!(out, "  {lead}")?;
            write_commands(out, &self.retry[..self.retry.len().min(MOST_RETRIES)])?;
        }
        if self.retry.len() > MOST_RETRIES {
            writeln!(out, "    and {} more, which -o json lists", self.retry.len() - MOST_RETRIES)?;
        }
        writeln!(out)
    }

    fn write_shortages(&self, out: &mut dyn Write) -> io::Result<()> {
        if self.shortages.is_empty() {
            return Ok(());
        }
        let mut table = Table::new("  ");
        table.cells(["Resource", "Used", "Hard", "Next one needs", "Short by"]).end_row();
        for Shortage { resource, requested, used, hard, short_by } in self.shortages {
            let amounts = [used, hard, requested, short_by].map(|amount| Legible(resource, amount));
            table.cell(resource).cells(amounts).end_row();
        }
        writeln!(out)?;
        table.write(out)
    }
}

fn write_commands(out: &mut dyn Write, commands: &[String]) -> io::Result<()> {
    commands.iter().try_for_each(|command| writeln!(out, "    {COMMAND}{}{COMMAND:#}", Inert(command)))
}

/// The last line, which sums up.
pub struct Verdict<'a> {
    pub answers: &'a [Answer<'a>],
    pub examined: &'a [Headcount<'a>],
    pub scope: &'a Scope,
    /// Whether something could not be read.
    pub has_gaps: bool,
}

impl Verdict<'_> {
    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        let subject = match self.examined {
            [one] => one.to_string(),
            all => format!("{}{}", count_of(all.len(), "workload"), self.scope.phrase()),
        };
        let count = |state| self.answers.iter().filter(|answer| answer.state == state).count();
        let is_stopped =
            |workload: &&Headcount| matches!(workload.idle, Some(Idle::Suspended | Idle::Failed | Idle::ScaledToZero));
        let stopped = self.examined.iter().filter(is_stopped).count();
        let mut verdict = match (count(State::Blocked), count(State::Waiting), self.examined) {
            (0, 0, [one]) if one.idle.is_some() => String::new(),
            (0, 0, _) if stopped > 0 => {
                format!(": {stopped} suspended, failed or scaled to zero, and the rest are well")
            }
            (0, 0, _) => ": nothing is blocked".into(),
            (0, _, [_]) => ": waiting".into(),
            (0, waiting, _) => format!(": {waiting} waiting"),
            (causes, ..) => format!(": blocked by {}", count_of(causes, "cause")),
        };
        if self.has_gaps && count(State::Blocked) == 0 {
            verdict += ", as far as could be read";
        }
        writeln!(out, "{BOLD}{}{verdict}{BOLD:#}", Inert(subject))
    }
}

//! The answer of `why`.

use std::io::{self, Write};

use anstyle::{AnsiColor, Style};
use quotum_plan::count_of;
use quotum_plan::diagnosis::{Headcount, Problem, Remedy, Shortage};
use serde::Serialize;

use super::amount::Legible;
use super::kubectl::Kubectl;
use crate::live::Scope;
use crate::table::{Inert, Table};

const BOLD: Style = Style::new().bold();
const COMMAND: Style = AnsiColor::Cyan.on_default();
const MOST_RETRIES: usize = 5;

/// A problem with its commands.
#[derive(Serialize)]
pub struct Answer<'a> {
    #[serde(flatten)]
    problem: &'a Problem<'a>,
    fixes: Vec<Commands<'a>>,
    /// Makes the refused controllers try again at once.
    retry: Vec<String>,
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
        let retry = problem.backing_off.iter().map(|workload| kubectl.wake(workload)).collect();
        Answer { problem, fixes: problem.remedies.iter().map(commands).collect(), retry }
    }

    fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        let problem = self.problem;
        let (word, colour) = if problem.blocked { ("blocked", AnsiColor::Red) } else { ("warning", AnsiColor::Yellow) };
        let colour = colour.on_default().bold();
        writeln!(out, "{colour}{word}{colour:#}{BOLD}: {}{BOLD:#}", Inert(&problem.summary))?;
        if let Some(message) = &problem.message {
            writeln!(out, "  the server says: {}", Inert(message))?;
        }
        for note in &problem.notes {
            writeln!(out, "  {}", Inert(note))?;
        }
        if !problem.shortages.is_empty() {
            let mut table = Table::new("  ");
            table.cells(["Resource", "Used", "Hard", "Next one needs", "Short by"]).end_row();
            for Shortage { resource, requested, used, hard, short_by } in &problem.shortages {
                table
                    .cell(resource)
                    .cells([used, hard, requested, short_by].map(|amount| Legible(resource, amount)))
                    .end_row();
            }
            writeln!(out)?;
            table.write(out)?;
        }
        for (index, fix) in self.fixes.iter().enumerate() {
            let lead = if index == 0 { "\n  fix" } else { "  or" };
            writeln!(out, "{BOLD}{lead}:{BOLD:#} {}", Inert(fix.summary))?;
            write_commands(out, &fix.commands)?;
        }
        if !self.retry.is_empty() {
            writeln!(out, "  a refused controller can take minutes to try again; to have it try now:")?;
            write_commands(out, &self.retry[..self.retry.len().min(MOST_RETRIES)])?;
        }
        if self.retry.len() > MOST_RETRIES {
            writeln!(out, "    and {} more, which -o json lists", self.retry.len() - MOST_RETRIES)?;
        }
        writeln!(out)
    }
}

fn write_commands(out: &mut dyn Write, commands: &[String]) -> io::Result<()> {
    commands.iter().try_for_each(|command| writeln!(out, "    {COMMAND}{}{COMMAND:#}", Inert(command)))
}

pub fn write(
    out: &mut dyn Write,
    answers: &[Answer],
    examined: &[Headcount],
    scope: &Scope,
    has_gaps: bool,
) -> io::Result<()> {
    answers.iter().try_for_each(|answer| answer.write(out))?;
    let subject = match examined {
        [one] => one.sentence(),
        all => format!("{}{}", count_of(all.len(), "workload"), scope.phrase()),
    };
    let verdict = match answers.iter().filter(|answer| answer.problem.blocked).count() {
        0 if has_gaps => "nothing is blocked, as far as could be read".into(),
        0 => "nothing is blocked".into(),
        causes => format!("blocked by {}", count_of(causes, "cause")),
    };
    writeln!(out, "{BOLD}{}: {verdict}{BOLD:#}", Inert(subject))
}

//! `quotum report`: one page for the quota review.

use std::fs;
use std::io::Write;
use std::path::PathBuf;

use anyhow::Context;
use askama::Template;
use clap::ValueEnum;
use quotum_plan::survey::Review;

use crate::Exit;
use crate::live::kinds::{NAMESPACES, NODES, PODS};
use crate::live::{Keys, Reader, Scope, Target, Unread, Want};
use crate::table::{Format, Inert};
use crate::views::{self, page::Page};

/// Write one self-contained HTML page for the quota review
///
/// It covers the whole cluster, unless -n or -l chooses namespaces or the user may not list them.
#[derive(clap::Args)]
pub struct Report {
    /// The page to write; - prints it, and json or yaml prints its figures
    #[arg(short, long, value_name = "FILE.html")]
    output: PathBuf,
    /// The label that gives a namespace its team, when no cluster quota does
    #[arg(long, value_name = "KEY", default_value = "team")]
    team_label: String,
    #[command(flatten)]
    target: Target,
}

#[derive(serde::Serialize)]
struct Figures<'a> {
    #[serde(flatten)]
    review: Review<'a>,
    unread: &'a [Unread],
}

impl Report {
    pub fn run(self, out: &mut dyn Write) -> anyhow::Result<Exit> {
        let (mut reader, current) = self.target.open()?;
        let scope = self.scope(&mut reader, current)?;
        reader.read_policies(&scope)?;
        let nodes = (scope == Scope::All).then(|| Want::expected(NODES, &scope));
        reader.read(nodes.into_iter().chain([Want::expected(PODS, &scope)]))?;
        reader.read_counted(reader.quotas_over(&scope), Keys::WithoutStatus)?;

        let snapshot = &reader.snapshot;
        let survey = snapshot.survey();
        let review = survey.review(&scope.names_in(&survey), &self.team_label);
        let output = self.output.to_string_lossy();
        if let Some(format) = Format::from_str(&output, false).ok().filter(|format| format.is_data()) {
            format.write_data(out, &Figures { review, unread: &snapshot.unread })?;
            return Ok(Exit::Clean);
        }
        let page = Page::new(&review, snapshot).render()?;
        if output == "-" {
            out.write_all(page.as_bytes())?;
        } else {
            fs::write(&self.output, page).with_context(|| format!("cannot write {}", Inert(&output)))?;
            writeln!(out, "Wrote {}: {}.", Inert(&output), views::page::extent(&review))?;
        }
        out.flush()?;
        views::warn(&snapshot.unread);
        views::page::notices(&review).for_each(crate::stderr::warn);
        Ok(Exit::Clean)
    }

    fn scope(&self, reader: &mut Reader, current: Scope) -> anyhow::Result<Scope> {
        if self.target.selector.is_some() {
            return reader.select_namespaces(&self.target);
        }
        if self.target.namespace.is_some() || current == Scope::All {
            return Ok(current);
        }
        reader.read([Want::tentative(NAMESPACES, &Scope::All)])?;
        if reader.snapshot.coverage.has(NAMESPACES, None) {
            return Ok(Scope::All);
        }
        reader.note_unread("other namespaces", None, &"this user may not list them");
        Ok(current)
    }
}

//! `quotum report`: one page for the quota review.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use askama::Template;
use clap::ValueEnum;
use jiff::Timestamp;
use quotum_cluster::Access;
use quotum_history::Prometheus;
use quotum_plan::survey::Review;

use crate::live::kinds::{NAMESPACES, NODES};
use crate::live::{Reader, Scope, Target, Unread, Want};
use crate::sizing::{Advice, Choice, Headroom, Tenancy, slug};
use crate::table::{Format, Inert};
use crate::views::kubectl::Kubectl;
use crate::views::page::{self, Page};
use crate::{Exit, stderr, views};

/// Write one self-contained HTML page for the quota review
///
/// It covers the whole cluster, unless --team, -n or -l chooses namespaces or the user may not list them. Each quota gets
/// the values that `size` gives it and the command that sets them, and with --prometheus its history.
#[derive(clap::Args)]
pub struct Report {
    /// The page to write, or its folder; - prints it, and json or yaml its figures [default: quota-review-[TEAM-]DATE.html]
    #[arg(short, long, value_name = "FILE.html")]
    output: Option<PathBuf>,
    /// Only this team, with nothing of any other
    #[arg(long, value_name = "NAME", conflicts_with_all = ["selector", "all_namespaces"])]
    team: Option<String>,
    /// The label that gives a namespace its team
    #[arg(long, value_name = "KEY", default_value = "team")]
    team_label: String,
    #[command(flatten)]
    headroom: Headroom,
    #[command(flatten)]
    target: Target,
    #[command(flatten)]
    history: quotum_history::Flags,
}

#[derive(serde::Serialize)]
struct Figures<'a> {
    #[serde(flatten)]
    review: &'a Review<'a>,
    #[serde(flatten)]
    advice: &'a Advice<'a>,
    caveats: &'a [String],
    unread: &'a [Unread],
}

enum Destination {
    Data(Format),
    StandardOutput,
    File(PathBuf),
}

impl Report {
    pub fn run(self, out: &mut dyn Write) -> anyhow::Result<Exit> {
        let written = Timestamp::now();
        let destination = self.destination(written)?;
        let prometheus = Prometheus::connect(&self.history)?;
        let tenancy = self.read()?;
        let (sizing, histories) = tenancy.size(&[], self.headroom, prometheus)?;
        let survey = tenancy.survey();
        let mut review = survey.review(&tenancy.choice.scope.names_in(&survey), &tenancy.choice.teams);
        // The page goes to other people, on whose machines only the context's name may mean the same.
        let kubectl = Kubectl::new(&Access { context: self.target.access.context.clone(), ..Access::default() });
        let mut advice = Advice::new(&tenancy, &survey, &sizing, histories.as_ref(), &kubectl);
        let mut unread = tenancy.snapshot.unread.clone();
        if self.team.is_some() {
            leave_out_other_teams(&mut review, &mut advice, &mut unread, &tenancy.choice.scope);
        }
        let mut caveats = tenancy.caveats(histories.as_ref());
        let left_out: Vec<_> = sizing.findings.iter().filter_map(|finding| finding.left_out.as_ref()).collect();
        if !left_out.is_empty() {
            caveats.push(format!("the sizes leave out {}", quotum_plan::list_of(left_out, 10)));
        }

        if let Destination::Data(format) = destination {
            format
                .write_data(out, &Figures { review: &review, advice: &advice, caveats: &caveats, unread: &unread })?;
            return Ok(Exit::Clean);
        }
        let facts = page::Facts {
            review: &review,
            advice: &advice,
            team: self.team.as_ref().and(review.teams.first()).map(|team| team.name),
            source: &tenancy.snapshot.source,
            taken: if tenancy.is_dump { None } else { tenancy.snapshot.taken },
            written,
            histories: histories.as_ref(),
            headroom: self.headroom.percent,
            gaps: unread.iter().map(ToString::to_string).chain(caveats.iter().cloned()).collect(),
        };
        let page = Page::new(&facts).render()?;
        if let Destination::File(path) = destination {
            fs::write(&path, page).with_context(|| format!("cannot write {}", path.display()))?;
            writeln!(out, "Wrote {}: {}.", Inert(path.display()), page::extent(&review))?;
        } else {
            out.write_all(page.as_bytes())?;
        }
        out.flush()?;
        views::warn(&unread);
        caveats.into_iter().chain(page::notices(&review)).for_each(stderr::warn);
        Ok(Exit::Clean)
    }

    fn destination(&self, written: Timestamp) -> anyhow::Result<Destination> {
        let team = self.team.as_ref().map(|team| format!("{}-", slug(team))).unwrap_or_default();
        let usual_name = format!("quota-review-{team}{}.html", written.strftime("%Y-%m-%d"));
        let Some(output) = &self.output else { return Ok(Destination::File(usual_name.into())) };
        match Format::from_str(&output.to_string_lossy(), false) {
            Ok(format) if format.is_data() => return Ok(Destination::Data(format)),
            _ if output.as_os_str() == "-" => return Ok(Destination::StandardOutput),
            _ if output.is_dir() => return Ok(Destination::File(output.join(usual_name))),
            _ => {}
        }
        let inputs = self.target.state.iter().chain(&self.target.access.kubeconfig).chain(&self.target.config);
        for input in inputs {
            ensure!(
                !is_part_of(output, input),
                "{} is read by this command, and would be overwritten",
                output.display()
            );
        }
        Ok(Destination::File(output.clone()))
    }

    fn read(&self) -> anyhow::Result<Tenancy> {
        let config = self.target.config()?;
        let (mut reader, current) = self.target.open_with(&config)?;
        let scope = self.widest_scope(&mut reader, current)?;
        let choice = match &self.team {
            Some(team) => Choice::read_team(&mut reader, &scope, team, &self.team_label)?,
            None => Choice::read(&mut reader, &self.target, scope, &self.team_label)?,
        };
        if choice.scope == Scope::All {
            reader.read([Want::expected(NODES, &Scope::All)])?;
        }
        Tenancy::read(reader, choice, &self.target, &config)
    }

    /// The whole cluster, unless `-n` is given or this user may not list its namespaces.
    fn widest_scope(&self, reader: &mut Reader, current: Scope) -> anyhow::Result<Scope> {
        if self.target.selector.is_some() || self.target.namespace.is_some() || current == Scope::All {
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

/// Whether `output` exists and is `input` under any name, or a manifest in that folder.
fn is_part_of(output: &Path, input: &Path) -> bool {
    if input.as_os_str() == "-" {
        let (output, stdin) = (same_file::Handle::from_path(output), same_file::Handle::stdin());
        return output.is_ok_and(|output| stdin.is_ok_and(|stdin| stdin == output));
    }
    let is_manifest =
        output.extension().is_some_and(|ending| ["json", "yaml", "yml"].iter().any(|known| ending == *known));
    let Ok(output) = output.canonicalize() else { return false };
    let mut places = output.ancestors().take(if is_manifest { usize::MAX } else { 1 });
    places.any(|place| same_file::is_same_file(place, input).unwrap_or(false))
}

/// Of a shared quota a team is shown the totals, since those bind it, and its own part.
fn leave_out_other_teams(review: &mut Review, advice: &mut Advice, unread: &mut [Unread], own: &Scope) {
    for quota in review.shared.iter_mut().flat_map(|group| &mut group.quotas) {
        quota.selector = None;
        quota.namespaces.retain(|share| own.contains(share.namespace));
        advice.sizes.retain(|size| size.namespace.is_some() || size.name != quota.name);
    }
    review.capacity.clear();
    for gap in unread {
        if gap.namespaces.iter().any(|namespace| !own.contains(namespace)) {
            gap.namespaces.retain(|namespace| own.contains(namespace));
            gap.cause = "they are unknown in some namespaces of a shared quota".into();
        }
    }
}

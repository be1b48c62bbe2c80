//! The HTML page of `report`. The template escapes every text, and styles and charts take only numbers.

mod chart;
mod panels;
mod quotas;
mod rows;
mod standing;

use std::fmt::Display;

use askama::Template;
use jiff::Timestamp;
use quotum_plan::survey::{Footprint, Review};
use quotum_plan::{Gauge, Level};

use self::panels::{Highlights, Section, Tile};
use self::rows::List;
use self::standing::Standings;
use super::amount::{Percent, Rounded};
use crate::sizing::{Advice, Histories};
use crate::table::{Inert, OrDash};

/// All that the page is made from.
pub struct Facts<'a> {
    pub review: &'a Review<'a>,
    pub advice: &'a Advice<'a>,
    /// The one team that the page is for.
    pub team: Option<&'a str>,
    /// The server's address, or the dump's file names.
    pub source: &'a str,
    /// When the cluster was read. A dump does not say.
    pub taken: Option<Timestamp>,
    pub written: Timestamp,
    pub histories: Option<&'a Histories>,
    /// In per cent.
    pub headroom: u32,
    /// What is missing from the page, as sentences.
    pub gaps: Vec<String>,
}

#[derive(Template)]
#[template(path = "report.html", whitespace = "suppress")]
pub struct Page {
    /// Empty on the page of all teams.
    team: String,
    date: String,
    extent: String,
    origin: String,
    method: String,
    has_charts: bool,
    gaps: Vec<String>,
    /// Each with the teams that it concerns, as [`Standings::team_numbers`] gives them.
    notices: Vec<(String, String)>,
    teams: Vec<String>,
    tiles: Vec<Tile>,
    highlights: Vec<Highlights>,
    overcommit: Vec<Section>,
    /// `None` when the pods are not known.
    qos: Option<Vec<Line>>,
    lists: Vec<List>,
}

/// A label, a bar and its figures.
struct Line {
    label: String,
    class: &'static str,
    width: u64,
    percent: String,
    amount: String,
}

fn text(value: impl Display) -> String {
    Inert(value).to_string()
}

fn counted(count: impl TryInto<u64>, noun: &str) -> String {
    let count = count.try_into().unwrap_or(u64::MAX);
    format!("{} {noun}{}", indicatif::HumanCount(count), if count == 1 { "" } else { "s" })
}

/// `2 teams, 5 namespaces, 31 pods`
pub fn extent(review: &Review) -> String {
    let pods = review.total.as_ref().map_or_else(|| "? pods".into(), |total| counted(total.pods, "pod"));
    format!("{}, {}, {pods}", counted(review.teams.len(), "team"), counted(review.namespaces.len(), "namespace"))
}

/// A sentence for each quota that does not bind as its figures suggest.
pub fn notices(review: &Review) -> impl Iterator<Item = String> {
    let groups = review.teams.iter().chain(&review.shared).chain(&review.namespaces);
    groups.flat_map(|group| &group.quotas).flat_map(super::notices_of)
}

impl Page {
    pub fn new(facts: &Facts) -> Page {
        let standings = Standings::new(facts);
        let when = match facts.taken {
            Some(time) => time.strftime("read %Y-%m-%d %H:%M UTC"),
            None => facts.written.strftime("written %Y-%m-%d %H:%M UTC"),
        };
        let need = match facts.histories {
            Some(Histories { window, server, .. }) => {
                format!("the larger of the modelled peak and the one that {server} recorded in {}", window.length)
            }
            None => "what today's workloads take when they roll out, scale and fire, with no history".into(),
        };
        let mut notices = Vec::new();
        for standing in &standings.all {
            let teams = standings.team_numbers(&standing.teams);
            notices.extend(super::notices_of(standing.quota).map(|notice| (text(notice), teams.clone())));
        }
        let highlights = panels::highlights(facts, &standings);
        Page {
            team: facts.team.map(text).unwrap_or_default(),
            date: facts.written.strftime("%Y-%m-%d").to_string(),
            extent: extent(facts.review),
            origin: text(format_args!("{} · {when}", facts.source)),
            method: text(format_args!("The need is {need}. Each value adds {}% to it.", facts.headroom)),
            has_charts: facts.histories.is_some(),
            gaps: facts.gaps.iter().map(text).collect(),
            notices,
            teams: facts.review.teams.iter().map(|team| text(team.name)).collect(),
            tiles: panels::tiles(facts.review, &highlights),
            highlights,
            overcommit: facts.review.capacity.iter().map(panels::overcommit).collect(),
            qos: facts.review.total.as_ref().map(qos),
            lists: rows::lists(facts, &standings),
        }
    }
}

/// The share of each QoS class. Empty without pods.
fn qos(of: &Footprint) -> Vec<Line> {
    if of.pods == 0 {
        return Vec::new();
    }
    let classes = [
        ("Guaranteed", "guaranteed", of.guaranteed),
        ("Burstable", "burstable", of.burstable),
        ("BestEffort", "best-effort", of.best_effort),
    ];
    let line = |(label, class, count): (&str, _, u64)| {
        let percent = format!("{}%", (count * 100 + of.pods / 2) / of.pods);
        Line { label: label.into(), class, width: count, percent, amount: counted(count, "pod") }
    };
    classes.map(line).into()
}

impl Line {
    fn of(gauge: &Gauge) -> Line {
        let (used, percent) = match &gauge.used {
            Some(used) => (text(Rounded(gauge.resource, used)), text(OrDash(gauge.percent.map(Percent)))),
            None if gauge.ignored => ("not counted".into(), "-".into()),
            None => ("?".into(), "?".into()),
        };
        Line {
            label: text(gauge.resource),
            class: match gauge.level {
                Level::Ok => "",
                Level::High => "high",
                Level::Critical => "critical",
            },
            width: gauge.fullness().unwrap_or(0).min(100),
            percent,
            amount: format!("{used} of {}", Rounded(gauge.resource, gauge.hard)),
        }
    }
}

//! What every rule has, and finding one by its id.

use std::str::FromStr;

use super::Rule;
use super::context::Context;
use crate::simulation::RestingState;
use crate::{Finding, Severity, nearest};

/// What a rule's file states, as `DEFINITION`.
pub struct Definition {
    /// Lower case with hyphens. Users write it in quotum.toml and in annotations, so it never changes.
    pub id: &'static str,
    /// Unless a project sets another. Only what stops the input from being applied is an error.
    pub severity: Severity,
    /// One line without a full stop.
    pub summary: &'static str,
    /// Markdown. Tests run its `diff` blocks: the rule fires with the `-` lines, and not with the `+` lines.
    pub page: &'static str,
    pub check: Check,
}

/// Where a rule's findings come from.
pub enum Check {
    /// From an earlier step: `explain` for what is refused, and the caller for what it could not read.
    Earlier,
    /// It finds what was not counted, or was assumed. That qualifies a verdict, so every plan runs it.
    Gap(fn(&RestingState) -> Vec<Finding>),
    /// It finds what the server accepts, but what does not do what its author meant.
    Lint(fn(&Context) -> Vec<Finding>),
}

/// The rules that stand under one heading of the manual.
pub struct Chapter {
    /// The heading.
    pub title: &'static str,
    /// In the order of their pages.
    pub rules: &'static [Rule],
}

impl Rule {
    /// Such as `quota-exceeded`.
    pub fn id(self) -> &'static str {
        self.definition().id
    }

    /// What it finds, in one line.
    pub fn summary(self) -> &'static str {
        self.definition().summary
    }

    /// Unless a project sets another.
    pub fn severity(self) -> Severity {
        self.definition().severity
    }

    /// What `quotum explain` prints, as Markdown.
    pub fn page(self) -> &'static str {
        self.definition().page.trim()
    }

    /// The rule with exactly this id.
    pub fn named(id: &str) -> Option<Rule> {
        Rule::ALL.iter().copied().find(|rule| rule.id() == id)
    }

    /// The rule that this is a slip for, if one is near enough.
    pub fn nearest(id: &str) -> Option<Rule> {
        Rule::named(nearest(id, Rule::ALL.iter().map(|rule| rule.id()))?)
    }
}

impl FromStr for Rule {
    type Err = String;

    fn from_str(id: &str) -> Result<Rule, String> {
        Rule::named(id).ok_or_else(|| {
            let likeness = |rule: &Rule| strsim::sorensen_dice(rule.id(), id);
            let most_alike = || Rule::ALL.iter().copied().max_by(|a, b| likeness(a).total_cmp(&likeness(b)));
            let meant = Rule::nearest(id).or_else(most_alike).map_or("", Rule::id);
            format!(
                "unknown rule `{}`; the nearest is `{meant}`, and `quotum explain` lists them all",
                id.escape_debug()
            )
        })
    }
}

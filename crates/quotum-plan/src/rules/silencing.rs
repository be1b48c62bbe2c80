//! The annotation that silences rules on one object.

use std::hash::Hash;

use indexmap::IndexMap;
use quotum_engine::Object;
use rustc_hash::FxBuildHasher;

use crate::{Finding, ObjectId, Place, Rule, Scenario};

/// Holds rule ids, separated by commas.
pub const IGNORE_ANNOTATION: &str = "quotum/ignore";

/// The ids in an object's annotation, whether or not there are such rules.
pub fn ignored_ids(object: &Object) -> impl Iterator<Item = &str> {
    let list = object.meta.annotations.get(IGNORE_ANNOTATION).unwrap_or_default();
    list.split(|c: char| c == ',' || c.is_whitespace()).filter(|id| !id.is_empty())
}

pub fn silences(object: &Object, rule: Rule) -> bool {
    ignored_ids(object).any(|id| id == rule.id())
}

/// Whether an object that the finding points at silences its rule.
pub fn is_silenced(finding: &Finding, scenario: &Scenario) -> bool {
    let mut objects = finding.places.iter().filter_map(Place::object).chain(finding.affected.first().copied());
    objects.any(|id| silences(&scenario[id], finding.rule))
}

/// Gathers what several objects have in common, for one finding a group.
///
/// An object that silences the rule never shares a group with one that does not, or it would hide the other's finding.
pub struct Groups<'a, Key, Member> {
    scenario: &'a Scenario,
    /// By key, and by whether the members silence the rule.
    groups: IndexMap<(Key, bool), Vec<Member>, FxBuildHasher>,
}

impl<'a, Key: Hash + Eq, Member> Groups<'a, Key, Member> {
    pub fn new(scenario: &'a Scenario) -> Self {
        Groups { scenario, groups: IndexMap::default() }
    }

    /// The members of the group that an object belongs in.
    pub fn of(&mut self, rule: Rule, key: Key, object: impl Into<Option<ObjectId>>) -> &mut Vec<Member> {
        let is_silenced = object.into().is_some_and(|id| silences(&self.scenario[id], rule));
        self.groups.entry((key, is_silenced)).or_default()
    }

    /// In the order of their first members.
    pub fn into_groups(self) -> impl Iterator<Item = (Key, Vec<Member>)> {
        self.groups.into_iter().map(|((key, _), members)| (key, members))
    }

    /// For a rule with a single finding: the first group that does not silence it, or else the first that does.
    pub fn into_first_shown(self) -> Option<Vec<Member>> {
        self.groups.into_iter().min_by_key(|((_, is_silenced), _)| *is_silenced).map(|(_, members)| members)
    }
}

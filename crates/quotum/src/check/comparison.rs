//! Telling whether a finding is new or worse, by what it is about and by its figures, and never by its words.

use std::mem::{Discriminant, discriminant};

use quotum_engine::{Cause, Name, Quantity};
use quotum_gitops::Identity;
use quotum_plan::{At, Finding, Outcome, Rule, Scenario, Severity};
use rustc_hash::FxHashMap;

#[derive(PartialEq, Eq, Hash)]
enum Concern {
    /// An object that was refused for a cause has the same trouble when its rollout is stuck for that cause.
    Refusal(Discriminant<Cause>),
    Rule(Rule),
}

#[derive(PartialEq, Eq, Hash)]
enum Subject {
    Object(Identity),
    /// With the label of the place.
    File(String, String),
}

struct Extent {
    /// The field, for a rule that may find several things in one object.
    field: Option<Name>,
    measures: Vec<(Option<Name>, Quantity)>,
}

/// The findings of the base, one entry for each object or file that they touch.
pub struct KnownFindings(FxHashMap<(Concern, Subject), Vec<Extent>>);

impl KnownFindings {
    pub fn of(outcome: &Outcome) -> KnownFindings {
        let mut known: FxHashMap<_, Vec<Extent>> = FxHashMap::default();
        for finding in outcome.findings.iter().chain(&outcome.silenced) {
            for (subject, extent) in subjects(finding, outcome.scenario) {
                known.entry((concern(finding), subject)).or_default().push(extent);
            }
        }
        KnownFindings(known)
    }

    /// Whether everything that the finding touches had this trouble before, and no less of it.
    pub fn include(&self, finding: &Finding, scenario: &Scenario) -> bool {
        subjects(finding, scenario).into_iter().all(|(subject, now)| {
            self.0
                .get(&(concern(finding), subject))
                .is_some_and(|earlier| earlier.iter().any(|before| before.covers(&now)))
        })
    }
}

impl Extent {
    /// Which keys run out first depends on the order of applying, so only figures that both have are compared.
    fn covers(&self, now: &Extent) -> bool {
        let is_same_field = self.field.is_none() || now.field.is_none() || self.field == now.field;
        let has_grown = |(key, amount): &(Option<Name>, Quantity)| {
            self.measures
                .iter()
                .filter(|(known, _)| known == key)
                .map(|(_, before)| before)
                .max()
                .is_some_and(|before| amount > before)
        };
        is_same_field && !now.measures.iter().any(has_grown)
    }
}

fn concern(finding: &Finding) -> Concern {
    match &finding.refusal {
        Some(refusal) if finding.rule.severity() == Severity::Error => {
            Concern::Refusal(discriminant(&refusal.answer.cause))
        }
        _ => Concern::Rule(finding.rule),
    }
}

fn subjects(finding: &Finding, scenario: &Scenario) -> Vec<(Subject, Extent)> {
    let mut subjects = Vec::new();
    if finding.affected.is_empty() || finding.rule == Rule::NotFollowed {
        for place in &finding.places {
            if let At::File { name, .. } = &place.at {
                // An application that moves to another file is the same one.
                let name = if finding.rule == Rule::NotFollowed { finding.notes.concat() } else { name.clone() };
                subjects.push((Subject::File(name, place.label.clone()), Extent { field: None, measures: Vec::new() }));
            }
        }
        return subjects;
    }
    let field = match &finding.places[0].at {
        At::Field(_, path) if finding.affected.len() == 1 && finding.refusal.is_none() => path.last_key(),
        _ => None,
    };
    let mut measures: FxHashMap<_, Vec<_>> = FxHashMap::default();
    for measure in &finding.measures {
        measures.entry(measure.object).or_default().push((measure.key.clone(), measure.amount.clone()));
    }
    for id in &finding.affected {
        let extent = Extent { field: field.map(Name::from), measures: measures.get(id).cloned().unwrap_or_default() };
        subjects.push((Subject::Object(Identity::of(&scenario[*id], "")), extent));
    }
    subjects
}

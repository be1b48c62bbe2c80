//! Findings about policies that a NamespaceDefaults makes. They point at the template, which is all that was written.

use quotum_engine::Object;
use rustc_hash::FxHashMap;

use crate::{At, Edit, Finding, ObjectId, Rule, Scenario, title};

/// Moves places and fixes to the template, and says once what holds alike in every namespace that it selects.
pub fn point_at_templates(findings: impl IntoIterator<Item = Finding>, scenario: &Scenario) -> Vec<Finding> {
    let mut kept: Vec<Finding> = Vec::new();
    let mut positions: FxHashMap<(Rule, ObjectId, String), usize> = FxHashMap::default();
    for mut finding in findings {
        let subject = finding.places[0].object();
        redirect(&mut finding, scenario);
        warn_of_detaching(&mut finding, scenario);
        if let (Some(policy), Some(source)) = (subject, finding.places[0].object())
            && policy != source
        {
            let words = finding.message.replace(&format!(" {}", scenario[policy].meta.namespace), " ");
            let position = *positions.entry((finding.rule, source, words)).or_insert(kept.len());
            if let Some(first) = kept.get_mut(position) {
                first.affected.append(&mut finding.affected);
                first.measures.append(&mut finding.measures);
                continue;
            }
        }
        kept.push(finding);
    }
    kept
}

/// A fix for one namespace edits the object that is stored there, which then belongs to that namespace.
fn warn_of_detaching(finding: &mut Finding, scenario: &Scenario) {
    for edit in finding.fixes.iter().flat_map(|fix| &fix.edits) {
        let (Edit::Set { object, .. } | Edit::Remove { object, .. }) = edit else { continue };
        if let Some(note) = detaching(&scenario[*object])
            && !finding.notes.contains(&note)
        {
            finding.notes.push(note);
        }
    }
}

/// What somebody should know before editing a policy that still follows its template.
pub fn detaching(policy: &Object) -> Option<String> {
    policy.unedited_defaults()?;
    let (name, source) = (title(policy), policy.defaults_source()?);
    Some(format!("once {name} is edited, it no longer follows NamespaceDefaults {source}"))
}

fn redirect(finding: &mut Finding, scenario: &Scenario) {
    let places = finding.places.iter_mut().filter_map(|place| match &mut place.at {
        At::Field(object, path) => Some((object, path)),
        At::File { .. } => None,
    });
    let edits = finding.fixes.iter_mut().flat_map(|fix| &mut fix.edits).filter_map(|edit| match edit {
        Edit::Set { object, path, .. } | Edit::Remove { object, path } => Some((object, path)),
        Edit::Add(_) => None,
    });
    for (object, path) in places.chain(edits) {
        let Some((source, field)) = scenario.field_in_defaults(*object, path) else { continue };
        let (policy, template) = (title(&scenario[*object]), title(&scenario[source]));
        let note = format!("{policy} is made from {template}, and a change there reaches every namespace that gets it");
        if !finding.notes.contains(&note) {
            finding.notes.push(note);
        }
        (*object, *path) = (source, field);
    }
}

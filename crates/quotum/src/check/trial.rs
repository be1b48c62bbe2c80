//! Tries out the fixes that write what an author meant, since what was meant need not fit.

use quotum_engine::{FieldPath, Name};
use quotum_plan::{Edit, Finding, Fix, ObjectId, Outcome, Rule, Scenario, Severity};
use rustc_hash::FxHashMap;
use serde_json::Value;

use super::comparison::KnownFindings;
use crate::input::Loaded;

/// A trial plans everything again, so all of them together plan no more objects than this.
const MOST_OBJECTS: usize = 5000;
const MOST_NOTES: usize = 3;

/// Extends each such fix by what it then takes to fit. Where that is more than one thing, notes take its place.
pub fn amend_fixes(outcome: &mut Outcome, loaded: &Loaded) {
    if !outcome.findings.iter().any(writes_what_was_meant) {
        return;
    }
    let known = KnownFindings::of(outcome);
    let mut trials_left = MOST_OBJECTS / loaded.scenario.objects().len();
    for finding in outcome.findings.iter_mut().filter(|finding| writes_what_was_meant(finding)) {
        let scenario = if trials_left > 0 { after(&finding.fixes[0], loaded) } else { None };
        trials_left = trials_left.saturating_sub(1);
        let Some(scenario) = scenario else {
            finding.notes.push("what was meant may not fit, so check again after the fix".into());
            continue;
        };
        let mut tried = quotum_plan::plan(&scenario, &loaded.options);
        tried.add_findings(quotum_plan::lint(&tried));
        amend(finding, troubles(&tried).filter(|trouble| !known.include(trouble, &scenario)).collect());
    }
}

fn writes_what_was_meant(finding: &Finding) -> bool {
    matches!(finding.rule, Rule::WrongUnit | Rule::IneffectiveKey | Rule::SelectsNothing)
        && finding.fixes.iter().flat_map(fields_set_by).next().is_some()
}

fn fields_set_by(fix: &Fix) -> impl Iterator<Item = (ObjectId, &FieldPath)> {
    fix.edits.iter().filter_map(|edit| match edit {
        Edit::Set { object, path, .. } => Some((*object, path)),
        _ => None,
    })
}

/// The findings that tell of a refusal, now or ahead.
fn troubles<'a>(outcome: &'a Outcome) -> impl Iterator<Item = &'a Finding> {
    let findings = outcome.findings.iter().chain(&outcome.silenced);
    findings.filter(|finding| finding.server_message.is_some() || finding.rule == Rule::QuotaOverdrawn)
}

fn amend(finding: &mut Finding, caused: Vec<&Finding>) {
    let (errors, ahead): (Vec<_>, Vec<_>) = caused.into_iter().partition(|it| it.rule.severity() == Severity::Error);
    let told = if errors.is_empty() { &ahead } else { &errors };
    finding.notes.extend(told.iter().take(MOST_NOTES).map(|it| format!("with what was meant, {}", it.message)));
    match errors.as_slice() {
        [] => {}
        [Finding { fixes, .. }] if !fixes.is_empty() => {
            let meant = finding.fixes.swap_remove(0);
            let keeps_it = |fix: &&Fix| !fields_set_by(fix).any(|field| fields_set_by(&meant).any(|own| own == field));
            let further = fixes.iter().find(keeps_it).unwrap_or(&fixes[0]).clone();
            finding.fixes = vec![meant.and(further)];
        }
        _ => finding.fixes.clear(),
    }
}

/// The scenario once the fix is made, with the same ids. `None` if it edits an object that has no text.
fn after(fix: &Fix, Loaded { scenario, files, .. }: &Loaded) -> Option<Scenario> {
    let mut documents: FxHashMap<ObjectId, Value> = FxHashMap::default();
    for edit in &fix.edits {
        let (id, path, value) = match edit {
            Edit::Set { object, path, value } => (*object, path, Some(value)),
            Edit::Remove { object, path } => (*object, path, None),
            Edit::Add(_) => return None,
        };
        let origin = files.origin(id)?;
        put(documents.entry(id).or_insert_with(|| files.sources.value(origin)), &path.texts(), value)?;
    }
    let mut objects = scenario.objects().to_vec();
    for (id, document) in documents {
        objects[id].body = scenario.stored(id).unwrap_or(&scenario[id]).read_update(document).ok()?;
    }
    let input = objects.split_off((0..objects.len()).filter(|at| scenario.exists(ObjectId::at(*at))).count());
    // Every object has its namespace by now.
    Some(Scenario::new(objects, input, "").assuming(scenario.installed()))
}

/// Sets the field at `path`, or without a value removes it.
fn put(document: &mut Value, path: &[Name], value: Option<&Value>) -> Option<()> {
    let (key, parents) = path.split_last()?;
    let parent = parents.iter().try_fold(document, |parent, step| match parent {
        Value::Array(items) => items.get_mut(step.parse::<usize>().ok()?),
        Value::Object(_) | Value::Null => Some(&mut parent[step.as_str()]),
        _ => None,
    })?;
    match value {
        Some(value) if parent.is_object() || parent.is_null() => parent[key.as_str()] = value.clone(),
        Some(_) => return None,
        None => drop(parent.as_object_mut()?.remove(key.as_str())),
    }
    Some(())
}

//! Findings for text that kubectl ignores without a word.

use quotum_manifest::{Oddity, OddityKind};
use quotum_plan::{At, Finding, Place, Rule, Scenario, count_of};
use rustc_hash::FxHashMap;

use crate::input::Files;

/// One for each object's duplicate keys, and one for each piece of dropped text. What exists already is past mending.
pub fn findings(files: &Files, scenario: &Scenario) -> Vec<Finding> {
    if files.oddities.is_empty() {
        return Vec::new();
    }
    let objects: FxHashMap<_, _> =
        files.origins.iter().enumerate().filter_map(|(id, origin)| Some(((*origin)?, id))).collect();
    let is_duplicate =
        |oddity: &Oddity| matches!(oddity.kind, OddityKind::DuplicateKey(_) | OddityKind::DuplicateInSecret);
    let groups = files.oddities.chunk_by(|a, b| a.origin == b.origin && is_duplicate(a) && is_duplicate(b));
    let finding = |group: &[Oddity]| {
        let object = objects.get(&group[0].origin).copied().map(quotum_plan::ObjectId::at);
        let place = |oddity: &Oddity| Place {
            at: At::File { name: files.sources.name(oddity.origin).into(), line: Some(oddity.line) },
            label: String::new(),
        };
        let (rule, message, note) = match &group[0].kind {
            _ if is_duplicate(&group[0]) && object.is_some_and(|id| scenario.exists(id)) => return None,
            kind @ (OddityKind::DuplicateKey(_) | OddityKind::DuplicateInSecret) => {
                let key = if let OddityKind::DuplicateKey(key) = kind { format!("`{key}`") } else { "a key".into() };
                let within = object.map_or_else(String::new, |id| format!(" in {}", quotum_plan::title(&scenario[id])));
                let others = if group.len() > 1 {
                    format!(" (and {})", count_of(group.len() - 1, "other key"))
                } else {
                    String::new()
                };
                (
                    Rule::DuplicateKey,
                    format!("{key} is set twice{within}{others}"),
                    "the later value replaces the earlier one whole; keep one, or merge them",
                )
            }
            OddityKind::DroppedText => (
                Rule::DroppedText,
                "the text from here to the next `---` is dropped, since the document before it has ended".into(),
                "begin each document with `---`, indent none of its lines less than the first, and end no line with a bare CR",
            ),
        };
        let mut finding = Finding::new(rule, place(&group[0]), message).with_note(note);
        finding.places.extend(group[1..].iter().take(4).map(place));
        finding.affected.extend(object);
        let Oddity { origin, line, .. } = group[0];
        finding.left_out =
            (rule == Rule::DroppedText).then(|| format!("the text at {}:{line}", files.sources.name(origin)));
        Some(finding)
    };
    groups.filter_map(finding).collect()
}

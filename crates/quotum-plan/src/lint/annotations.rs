//! Annotations that mean to silence a rule, and name none.

use indexmap::IndexMap;

use quotum_engine::FieldPath;

use super::Context;
use crate::settings::{IGNORE_ANNOTATION, ignored_ids, silences};
use crate::{Edit, Finding, Fix, ObjectId, Place, Rule, list_of, title};

fn path() -> FieldPath {
    FieldPath::of("metadata.annotations").key(IGNORE_ANNOTATION)
}

pub(super) fn findings(context: &Context) -> Vec<Finding> {
    let scenario = context.scenario;
    let mut unknown: IndexMap<_, Vec<ObjectId>> = IndexMap::new();
    for id in context.written() {
        for written in ignored_ids(&scenario[id]).filter(|written| Rule::named(written).is_none()) {
            unknown.entry((written, silences(&scenario[id], Rule::UnknownRule))).or_default().push(id);
        }
    }
    let finding = |((written, _), affected): ((&str, bool), Vec<ObjectId>)| {
        let objects = list_of(affected.iter().map(|id| title(&scenario[*id])), 3);
        let message = format!("there is no rule `{written}` to silence on {objects}");
        let fix = Rule::nearest(written).map(|meant| {
            let edit = |id: &ObjectId| {
                let ids: Vec<_> =
                    ignored_ids(&scenario[*id]).map(|it| if it == written { meant.id() } else { it }).collect();
                Edit::set(*id, path(), ids.join(", "))
            };
            Fix { summary: format!("write `{}`", meant.id()), edits: affected.iter().map(edit).collect() }
        });
        let finding = Finding::new(Rule::UnknownRule, Place::new(affected[0], path(), "silences nothing"), message);
        Finding { affected, fixes: fix.into_iter().collect(), ..finding.with_note("`quotum explain` lists the rules") }
    };
    unknown.into_iter().map(finding).collect()
}

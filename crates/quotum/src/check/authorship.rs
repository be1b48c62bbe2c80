//! Pointing a finding at the line that its author wrote: the overlay's count or the values file, and not the base.
//!
//! Renderers do not say where a value came from. So the object's changed fields are looked for among the changed lines
//! of the files that it was made from. With no base, its number of replicas is looked for among all their lines.

use std::path::{Path, PathBuf};

use quotum_engine::FieldPath;
use quotum_gitops::{Application, is_rendered, name_of};
use quotum_manifest::has_manifest_extension;
use quotum_plan::{At, Finding, ObjectId, Place};
use serde_json::Value;
use similar::{DiffTag, TextDiff};

use super::Model;
use crate::input::Repository;

/// A field on a path with one of these keys bears on quota, and holds nothing private.
const TELLING: [&str; 10] = [
    "replicas",
    "resources",
    "hard",
    "limits",
    "parallelism",
    "maxReplicas",
    "minReplicas",
    "strategy",
    "completions",
    "image",
];

/// A field of an object, and its value now.
struct Field {
    path: FieldPath,
    value: String,
}

/// A line that may have set a field.
struct Candidate<'a> {
    file: &'a Path,
    line: usize,
    has_value: bool,
    has_key: bool,
    /// Whether the lines around it, and whether the file at all, name the object.
    names_it: (bool, bool),
}

pub(super) fn point_at_author(finding: &mut Finding, model: &Model, repository: &Repository) {
    let search = Search { model, repository };
    let lacks_pods = finding.measures.iter().any(|it| it.key.is_none() && it.amount.is_positive());
    let considered = if repository.base.is_some() { finding.places.len() } else { usize::from(lacks_pods) };
    for (position, place) in finding.places.iter().enumerate().take(considered) {
        let At::Field(id, path) = &place.at else { continue };
        let Some(fields) = search.fields_of(*id, path) else { continue };
        let Some(found) = search.place_of(*id, &fields) else { return };
        match &found.at {
            At::Field(_, changed) if changed == path => finding.places[..=position].rotate_right(1),
            At::File { name, line: Some(line) } => {
                finding.notes.insert(0, format!("{} at {name}:{line}", found.label));
                finding.places.insert(0, Place { label: "set here".into(), ..found });
            }
            _ => finding.places.insert(0, found),
        }
        return;
    }
}

struct Search<'a> {
    model: &'a Model,
    repository: &'a Repository,
}

impl Search<'_> {
    fn application_of(&self, id: ObjectId) -> Option<&Application> {
        Some(&self.repository.current.applications[self.model.loaded.files.applications[id]?])
    }

    /// The fields of an object that the author may have set, likeliest first. `None` if the change leaves it alone.
    fn fields_of(&self, id: ObjectId, blamed: &FieldPath) -> Option<Vec<Field>> {
        let (files, object) = (&self.model.loaded.files, &self.model.loaded.scenario[id]);
        let origin = files.origin(id)?;
        if self.application_of(id)?.is_plain_file() && self.repository.base.is_none() {
            return None;
        }
        let before = self.model.change.as_ref().and_then(|change| change.before.as_ref());
        let earlier = before.and_then(|before| before.origins.get(&self.repository.identity(object)));
        let manifest = files.sources.value(origin);
        let mut fields = Vec::new();
        let Some(earlier) = earlier else {
            let replicas = manifest["spec"]["replicas"].as_u64().filter(|count| *count > 1);
            fields
                .extend(replicas.map(|count| Field { path: FieldPath::of("spec.replicas"), value: count.to_string() }));
            return Some(fields);
        };
        changed_fields(&files.sources.value(*earlier)["spec"], &manifest["spec"], &FieldPath::of("spec"), &mut fields);
        let rank = |field: &Field| TELLING.iter().position(|key| field.path.texts().iter().any(|step| step == key));
        fields.sort_by_key(|field| (field.path != *blamed, rank(field).unwrap_or(TELLING.len())));
        (!fields.is_empty()).then_some(fields)
    }

    fn place_of(&self, id: ObjectId, fields: &[Field]) -> Option<Place> {
        let (files, application) = (&self.model.loaded.files, self.application_of(id)?);
        let origin = files.origin(id)?;
        let field =
            fields.first().filter(|field| field.path.texts().iter().any(|step| TELLING.contains(&step.as_str())));
        let has_base = self.repository.base.is_some();
        if !is_rendered(files.sources.name(origin)) {
            // An object that is new is pointed at as a whole.
            if !has_base || self.model.loaded.scenario.stored(id).is_none() {
                return None;
            }
            return Some(Place { at: At::Field(id, field?.path.clone()), label: "changed here".into() });
        }
        let template = files.sources.template(origin);
        let sources = self.files_behind(application);
        let mut candidates = Vec::new();
        for file in &sources {
            self.add_candidates(file, field, &self.model.loaded.scenario[id].meta.name, application, &mut candidates);
        }
        if !has_base {
            candidates.retain(|it| it.has_key && it.has_value);
            // The object's own file says so already, and another file with the same count is about another object.
            if candidates
                .iter()
                .any(|it| application.files.iter().any(|own| own == it.file) && Some(&*name_of(it.file)) == template)
            {
                return None;
            }
        }
        let best = candidates
            .iter()
            .rev()
            .max_by_key(|it| (it.has_value && it.has_key, it.has_value, it.has_key, it.names_it))?;
        let label = match field {
            Some(Field { path, value }) if best.has_value => format!("`{}` is set to {value}", path.last_key()?),
            _ => "the change is made".into(),
        };
        Some(Place { at: At::File { name: name_of(best.file), line: u32::try_from(best.line + 1).ok() }, label })
    }

    /// The file that declares the application, its own files, and the files of the one that declares it, which may patch it.
    fn files_behind(&self, application: &Application) -> Vec<PathBuf> {
        let mut files = application.files.clone();
        if let Some(declaration) = &application.declared_by {
            let parent = &self.repository.current.applications[declaration.application];
            let (declaring, others): (Vec<_>, Vec<_>) =
                parent.files.iter().cloned().partition(|file| Path::new(&declaration.file).ends_with(name_of(file)));
            files.splice(..0, declaring);
            files.extend(others);
            files.extend(Path::new(&declaration.file).canonicalize().ok().filter(|file| !files.contains(file)));
        }
        files
    }

    fn add_candidates<'a>(
        &self,
        file: &'a Path,
        field: Option<&Field>,
        name: &str,
        application: &Application,
        found: &mut Vec<Candidate<'a>>,
    ) {
        let base = self.repository.base.as_ref().map(|base| &base.tree);
        if !base.map_or(has_manifest_extension(file), |base| base.differs_in(file)) {
            return;
        }
        let text = self.repository.current.tree.text(file).unwrap_or_default();
        let lines: Vec<&str> = text.lines().collect();
        let numbers = base.map_or_else(
            || (0..lines.len()).collect(),
            |base| changed_lines(&base.text(file).unwrap_or_default(), &text),
        );
        let short_title = application.title.rsplit([' ', '/']).next().unwrap_or_default();
        let names = |text: &str| has_word(text, name) || has_word(text, short_title);
        let is_named_in_file = names(&text);
        // A file of the declaring application may be about any of its children.
        if !is_named_in_file && base.is_none() && !application.files.iter().any(|own| own == file) {
            return;
        }
        for line in numbers.into_iter().filter(|line| *line < lines.len()) {
            let own = lines[line].split(" #").next().unwrap_or_default();
            let has_value =
                field.is_some_and(|field| has_word(own, &field.value)) && !own.trim_start().starts_with('#');
            // A parameter or a JSON patch has its name on the line above its value.
            let keyed = if own.trim_start().starts_with("value") {
                lines[line.saturating_sub(1)..=line].concat()
            } else {
                own.into()
            };
            let has_key = field.and_then(|field| field.path.last_key()).is_some_and(|key| has_key(&keyed, key));
            let is_named_nearby = (has_value || has_key)
                && lines[line.saturating_sub(5)..lines.len().min(line + 2)].iter().any(|it| names(it));
            found.push(Candidate { file, line, has_value, has_key, names_it: (is_named_nearby, is_named_in_file) });
        }
    }
}

fn has_word(text: &str, word: &str) -> bool {
    text.split(|c: char| c.is_whitespace() || "\"',{}[]=".contains(c))
        .any(|it| it == word || it.ends_with(&format!(":{word}")))
}

fn has_key(line: &str, key: &str) -> bool {
    let line = line.to_lowercase();
    if key == "replicas" {
        line.contains("replica") || line.contains("count")
    } else {
        line.contains(&key.to_lowercase())
    }
}

/// The lines that are new, counted from 0. For lines that were only removed, the one that is now in their place.
fn changed_lines(before: &str, after: &str) -> Vec<usize> {
    let last = after.lines().count().saturating_sub(1);
    let mut lines = Vec::new();
    for operation in TextDiff::from_lines(before, after).ops() {
        match operation.tag() {
            DiffTag::Equal => {}
            DiffTag::Delete => lines.push(operation.new_range().start.min(last)),
            DiffTag::Insert | DiffTag::Replace => lines.extend(operation.new_range()),
        }
    }
    lines
}

/// Adds each scalar under `path` that is new or differs, and each mapping that lost a key.
fn changed_fields(before: &Value, after: &Value, path: &FieldPath, fields: &mut Vec<Field>) {
    if before == after {
        return;
    }
    let count = fields.len();
    for (key, value) in after.as_object().into_iter().flatten() {
        changed_fields(&before[key], value, &path.key(key), fields);
    }
    for (index, item) in after.as_array().into_iter().flatten().enumerate() {
        changed_fields(&before[index], item, &path.index(index), fields);
    }
    if fields.len() == count {
        let value = after.as_str().map_or_else(|| after.to_string(), String::from);
        fields.push(Field { path: path.clone(), value });
    }
}

//! The sets of parameters that an ApplicationSet's generators give.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use globset::{GlobBuilder, GlobMatcher};
use quotum_engine::{LabelSelector, Labels};
use serde::Deserialize;
use serde_json::{Value, json};

use super::source::matcher;
use super::template::{Templates, lookup};
use crate::fields::{self, Fields};
use crate::obstacle::{Obstacle, Result};
use crate::render::Source;
use crate::tree::paths;

/// Matrices multiply, so a few short lists could ask for more than memory holds.
const MOST_SETS: usize = 20_000;

pub(super) struct Generators<'a> {
    pub templates: Templates<'a>,
    /// The files that parameters were read from.
    pub files: &'a mut Vec<PathBuf>,
}

impl Generators<'_> {
    /// `outer` holds the parameters of the first generator of a matrix, which the second one may use.
    pub fn parameters(&mut self, generator: &Value, outer: &Value) -> Result<Vec<Value>> {
        let Some((kind, settings)) = generator.entries().find(|(key, _)| *key != "selector") else {
            return Err(Obstacle::LeftOut("a generator is empty".into()));
        };
        let mut sets = match kind.as_str() {
            "list" => list(&self.filled(settings, outer)?)?,
            "git" => self.git(settings, outer)?,
            "matrix" => self.matrix(settings["generators"].items(), outer)?,
            "merge" => self.merged(settings, outer)?,
            other => return Err(Obstacle::LeftOut(format!("the generator `{other}` needs a cluster or a service"))),
        };
        if let Some(selector) = generator.get("selector") {
            let selector =
                LabelSelector::deserialize(selector).map_err(|error| Obstacle::Broken(format!("selector: {error}")))?;
            sets.retain(|set| selector.matches(&labels_of(set)));
        }
        Ok(sets)
    }

    /// A generator's settings with the outer parameters filled in. Its `values` and `template` need its own as well.
    fn filled(&self, settings: &Value, outer: &Value) -> Result<Value> {
        if outer.entries().next().is_none() {
            return Ok(settings.clone());
        }
        let own = settings.entries().filter(|(key, _)| !matches!(key.as_str(), "values" | "template"));
        let settings: Value = own.map(|(key, value)| (key.clone(), value.clone())).collect();
        Ok(self.templates.fill(&settings, std::slice::from_ref(outer))?.remove(0))
    }

    fn matrix(&mut self, generators: &[Value], outer: &Value) -> Result<Vec<Value>> {
        let [first, second] = generators else { return Err(Obstacle::Broken("a matrix takes two generators".into())) };
        let mut sets = Vec::new();
        for left in self.parameters(first, outer)? {
            for mut set in self.parameters(second, &left)? {
                fields::merge(&mut set, &left);
                sets.push(set);
            }
            if sets.len() > MOST_SETS {
                return Err(Obstacle::Broken(format!("a matrix gives more than {MOST_SETS} applications")));
            }
        }
        Ok(sets)
    }

    /// The first generator's sets, each overridden by those of later ones that agree with it in the merge keys.
    fn merged(&mut self, settings: &Value, outer: &Value) -> Result<Vec<Value>> {
        let Some((first, later)) = settings["generators"].items().split_first() else { return Ok(Vec::new()) };
        let mut sets = self.parameters(first, outer)?;
        for generator in later {
            for overriding in self.parameters(generator, outer)? {
                for set in &mut sets {
                    if settings["mergeKeys"].texts().all(|key| lookup(set, key) == lookup(&overriding, key)) {
                        fields::merge(set, &overriding);
                    }
                }
            }
        }
        Ok(sets)
    }

    fn git(&mut self, written: &Value, outer: &Value) -> Result<Vec<Value>> {
        let settings = self.filled(written, outer)?;
        let by_folder = settings["files"].items().is_empty();
        let entries = settings[if by_folder { "directories" } else { "files" }].items();
        let (excluding, including): (Vec<_>, Vec<_>) = entries.iter().partition(|entry| entry["exclude"] == true);
        // In a pattern for files, Argo CD lets `*` match across folders.
        let glob = |entry: &Value| {
            let pattern = entry["path"].printed();
            matcher(GlobBuilder::new(pattern.trim_start_matches("./")).literal_separator(by_folder).build())
        };
        let excluded = excluding.into_iter().map(glob).collect::<Result<Vec<_>>>()?;
        let mut sets = Vec::new();
        for entry in including {
            let pattern = entry["path"].printed();
            let fixed = &pattern[..pattern.find(['*', '?', '[', '{']).unwrap_or(pattern.len())];
            let start = fixed.rsplit_once('/').map_or("", |(folder, _)| folder);
            let repository = self.templates.context.repository(&settings["repoURL"].printed(), start)?;
            let files = repository.tree.files_under(&repository.resolve(repository.root, start)?)?;
            let inner = files.iter().filter_map(|file| file.strip_prefix(repository.root).ok());
            let paths: BTreeSet<&Path> =
                if by_folder { inner.flat_map(folders_above).collect() } else { inner.collect() };
            for path in matching(paths, &glob(entry)?, &excluded) {
                if by_folder {
                    sets.push(path_parameters(path, None, &settings));
                } else {
                    sets.extend(self.file_parameters(repository, path, &settings)?);
                }
            }
        }
        if written["values"].is_object() {
            for set in &mut sets {
                let mut known = outer.clone();
                fields::merge(&mut known, set);
                set["values"] = self.templates.fill(&written["values"], &[known])?.remove(0);
            }
        }
        Ok(sets)
    }

    /// A file holds one set of parameters, or a list of them.
    fn file_parameters(&mut self, repository: Source, path: &Path, settings: &Value) -> Result<Vec<Value>> {
        let file = repository.root.join(path);
        let mut sets = match fields::parse(&paths::name(&file), &repository.file(&file)?.text())? {
            Value::Array(sets) => sets,
            set => vec![set],
        };
        self.files.push(file);
        for set in &mut sets {
            fields::merge(
                set,
                &path_parameters(paths::parent(path), path.file_name().and_then(|name| name.to_str()), settings),
            );
        }
        Ok(sets)
    }
}

fn list(settings: &Value) -> Result<Vec<Value>> {
    let further = fields::parse("elementsYaml", &settings["elementsYaml"].printed())?;
    Ok(settings["elements"].items().iter().chain(further.items()).filter(|set| set.is_object()).cloned().collect())
}

/// Argo CD passes over hidden folders.
fn folders_above(file: &Path) -> impl Iterator<Item = &Path> {
    let is_visible = |folder: &&Path| folder.iter().all(|name| !name.to_string_lossy().starts_with('.'));
    file.ancestors().skip(1).filter(|folder| !folder.as_os_str().is_empty()).filter(is_visible)
}

fn matching<'a>(mut paths: BTreeSet<&'a Path>, included: &GlobMatcher, excluded: &[GlobMatcher]) -> BTreeSet<&'a Path> {
    paths.retain(|path| included.is_match(path) && !excluded.iter().any(|glob| glob.is_match(path)));
    paths
}

fn path_parameters(folder: &Path, file: Option<&str>, settings: &Value) -> Value {
    let whole = if folder.as_os_str().is_empty() { ".".into() } else { folder.to_string_lossy() };
    let segments: Vec<&str> = whole.split('/').collect();
    let basename = segments[segments.len() - 1];
    let mut path =
        json!({"path": whole, "basename": basename, "basenameNormalized": normalized(basename), "segments": segments});
    if let Some(name) = file {
        (path["filename"], path["filenameNormalized"]) = (name.into(), normalized(name).into());
    }
    match settings["pathParamPrefix"].text() {
        Some(prefix) => json!({prefix: {"path": path}}),
        None => json!({"path": path}),
    }
}

/// As a name that Kubernetes takes.
fn normalized(name: &str) -> String {
    let allowed = |c: char| if c.is_ascii_alphanumeric() || c == '.' { c.to_ascii_lowercase() } else { '-' };
    name.chars().map(allowed).collect::<String>().trim_matches(['-', '.']).into()
}

/// A selector sees each parameter as a label, with dots between nested keys.
fn labels_of(set: &Value) -> Labels {
    let (mut labels, mut next) = (Labels::default(), vec![(String::new(), set)]);
    while let Some((name, value)) = next.pop() {
        if value.is_object() {
            next.extend(value.entries().map(|(key, inner)| (format!("{name}.{key}"), inner)));
        } else {
            labels.insert(name.trim_start_matches('.'), &value.printed());
        }
    }
    labels
}

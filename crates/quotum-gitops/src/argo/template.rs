//! Filling in an ApplicationSet's template.
//!
//! A Go template that does more than name a parameter is handed to `helm`, which has the same language and functions.

use std::path::{Path, PathBuf};

use indexmap::IndexSet;
use serde_json::{Value, json};

use crate::context::Context;
use crate::fields::{self, Fields};
use crate::obstacle::{Obstacle, Result};
use crate::render::helm::{self, Location, Values};
use crate::render::{Rendering, Source};
use crate::tree::{File, Tree};

/// A chart that fills in each of `texts` with each of `sets`.
const CHART: [(&str, &str); 2] = [
    (helm::MARKER, "{apiVersion: v2, name: applications, version: 1.0.0}"),
    (
        "templates/filled.yaml",
        "filled:\n{{- range $set := .Values.sets }}{{ range $text := $.Values.texts }}\n- {{ tpl $text $set | toJson }}{{ end }}{{ end }}\n",
    ),
];

/// Argo CD's own function `normalize`, in functions that Helm has.
const NORMALIZE: &str = r#"| lower | replace "_" "-" | replace "/" "-" | replace " " "-" | trimAll "-.""#;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Syntax {
    /// `{{path.basename}}`
    Plain,
    /// `{{.path.basename}}`
    Go,
}

#[derive(Clone, Copy)]
pub(super) struct Templates<'a> {
    pub context: Context<'a>,
    pub syntax: Syntax,
}

/// The parameter with a name such as `values.size` or `path[1]`.
pub(super) fn lookup<'a>(set: &'a Value, name: &str) -> Option<&'a Value> {
    if let Some((path, index)) = name.strip_suffix(']').and_then(|rest| rest.split_once('[')) {
        return set.pointer(&format!("/{}/segments/{index}", path.replace('.', "/")));
    }
    let value = set.get(name).or_else(|| set.pointer(&format!("/{}", name.replace('.', "/"))))?;
    // In the plain syntax, `path` is both a text and the start of other names.
    Some(if value["segments"].is_array() { &value["path"] } else { value })
}

impl Templates<'_> {
    /// `template` once for each set of parameters.
    pub fn fill(&self, template: &Value, sets: &[Value]) -> Result<Vec<Value>> {
        let mut hard: IndexSet<String> = IndexSet::new();
        for set in sets {
            map_texts(template, &mut |text| {
                if self.fill_in_names(text, set).is_none() {
                    hard.insert(text.into());
                }
                String::new()
            });
        }
        let by_helm = if hard.is_empty() { Vec::new() } else { self.fill_by_helm(&hard, sets)? };
        let fill = |(number, set): (usize, &Value)| {
            map_texts(template, &mut |text| match hard.get_index_of(text) {
                Some(position) => by_helm.get(number * hard.len() + position).cloned().unwrap_or_default(),
                None => self.fill_in_names(text, set).unwrap_or_default(),
            })
        };
        Ok(sets.iter().enumerate().map(fill).collect())
    }

    /// `None` for a Go template that does more than name parameters. The plain syntax keeps what it does not know.
    fn fill_in_names(&self, text: &str, set: &Value) -> Option<String> {
        let (mut filled, mut rest) = (String::new(), text);
        while let Some((before, after)) = rest.split_once("{{") {
            let Some((action, after)) = after.split_once("}}") else { break };
            let name = if self.syntax == Syntax::Go { action.trim().strip_prefix('.')? } else { action.trim() };
            filled += before;
            match lookup(set, name).filter(|value| !value.is_object() && !value.is_array()) {
                Some(value) => filled += &value.printed(),
                None if self.syntax == Syntax::Go => return None,
                None => filled.extend(["{{", action, "}}"]),
            }
            rest = after;
        }
        Some(filled + rest)
    }

    /// Every text for the first set, then every text for the second, and so on.
    fn fill_by_helm(&self, texts: &IndexSet<String>, sets: &[Value]) -> Result<Vec<String>> {
        let folder = PathBuf::from("/applications");
        let tree = Tree::of_files(CHART.map(|(name, text)| (folder.join(name), File::new(None, text))));
        let chart = Location::Local(Source { tree: &tree, root: Path::new("/") }, folder);
        let mut job = self.context.template(chart, "applications", "default", "");
        let texts: Vec<String> = texts.iter().map(|text| text.replace("| normalize", NORMALIZE)).collect();
        job.values.push(Values::inline(json!({"sets": sets, "texts": texts}).to_string()));
        match self.context.renderer.template(&job, &mut Rendering::default()) {
            Ok(text) => Ok(fields::parse("template", &text)?["filled"].items().iter().map(Fields::printed).collect()),
            Err(Obstacle::Broken(cause)) if cause.contains("not defined") => {
                Err(Obstacle::LeftOut("its template calls a function that only Argo CD has".into()))
            }
            Err(other) => Err(other),
        }
    }
}

/// The value with each of its strings and keys replaced.
fn map_texts(value: &Value, replace: &mut impl FnMut(&str) -> String) -> Value {
    match value {
        Value::String(text) => replace(text).into(),
        Value::Array(items) => items.iter().map(|item| map_texts(item, replace)).collect(),
        Value::Object(entries) => {
            entries.iter().map(|(key, value)| (replace(key), map_texts(value, replace))).collect()
        }
        other => other.clone(),
    }
}

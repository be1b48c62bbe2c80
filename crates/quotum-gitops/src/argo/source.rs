//! One source of an Application: a chart, a kustomization or a folder of manifests.

use std::path::Path;

use globset::{Glob, GlobMatcher};
use quotum_manifest::{Input, has_manifest_extension};
use serde_json::{Value, json};

use crate::Application;
use crate::context::Context;
use crate::fields::{self, Fields};
use crate::manifests::rendered;
use crate::obstacle::{Obstacle, Result};
use crate::render::helm::{self, Location};
use crate::render::{RemoteChart, Rendering, Source, kustomize};
use crate::tree::paths;

/// The Application whose sources are rendered.
pub(super) struct Job<'a> {
    pub context: Context<'a>,
    pub application: &'a Application,
    pub name: &'a str,
    pub sources: &'a [Value],
}

impl Job<'_> {
    pub fn render(&self, source: &Value, rendering: &mut Rendering) -> Result<()> {
        let (url, version) = (source["repoURL"].printed(), source["targetRevision"].printed());
        if let Some(name) = source["chart"].text() {
            // An address with no scheme is that of a registry.
            let repository = if url.contains("://") { url } else { format!("oci://{url}") };
            let chart = Location::Remote(RemoteChart { repository, name: name.into(), version });
            return self.render_chart(chart, &source["helm"], rendering);
        }
        if url.starts_with("oci://") && source.get("helm").is_some() {
            return self.render_chart(Location::Remote(RemoteChart::at(&url, &version)), &source["helm"], rendering);
        }
        let path = source["path"].printed();
        let repository = self.context.repository(&url, &path)?;
        let folder = repository.folder(&path)?;
        let source = &self.with_overrides(source, repository, &folder, rendering)?;
        let is_folder = source["directory"].entries().next().is_some();
        if source["plugin"].is_object() {
            rendering.files.extend(repository.tree.files_under(&folder)?.iter().cloned());
            return Err(Obstacle::LeftOut("an Argo CD plugin renders it".into()));
        }
        if !is_folder && source["kustomize"].is_null() && repository.tree.is_file(&folder.join(helm::MARKER)) {
            return self.render_chart(Location::Local(repository, folder), &source["helm"], rendering);
        }
        if !is_folder && kustomize::marker_in(repository.tree, &folder).is_some() {
            let text = self.context.renderer.build(repository, &folder, &edits(&source["kustomize"]), rendering)?;
            rendering.inputs.push(rendered(&self.application.title, text));
            return Ok(());
        }
        read_folder(repository, &folder, &source["directory"], rendering)
    }

    /// A folder may override the settings of its source, as Argo CD Image Updater does.
    fn with_overrides(
        &self,
        source: &Value,
        repository: Source,
        folder: &Path,
        rendering: &mut Rendering,
    ) -> Result<Value> {
        let mut source = source.clone();
        for name in [".argocd-source.yaml".into(), format!(".argocd-source-{}.yaml", self.name)] {
            let path = folder.join(name);
            if paths::parent(&path) == folder && repository.tree.is_file(&path) {
                let overrides = fields::parse(&paths::name(&path), &repository.file(&path)?.text())?;
                if overrides.is_object() {
                    fields::merge(&mut source, &overrides);
                }
                rendering.files.push(path);
            }
        }
        Ok(source)
    }
}

/// A source's `kustomize` settings, as fields of a kustomization.
fn edits(settings: &Value) -> Value {
    let replica = |entry: &Value| json!({"name": entry["name"], "count": entry["count"].printed().parse::<i64>().ok()});
    let mut edits = json!({
        "images": settings["images"].texts().map(image).collect::<Value>(),
        "replicas": settings["replicas"].items().iter().map(replica).collect::<Value>(),
    });
    for field in ["namespace", "namePrefix", "nameSuffix", "commonAnnotations", "patches", "components"] {
        edits[field] = settings[field].clone();
    }
    if settings["commonLabels"].is_object() {
        let selects = settings["labelWithoutSelector"] != true;
        let in_templates = settings["labelIncludeTemplates"] == true;
        edits["labels"] =
            json!([{"pairs": settings["commonLabels"], "includeSelectors": selects, "includeTemplates": in_templates}]);
    }
    edits
}

/// Reads `[OLD=]NAME[:TAG|@DIGEST]`.
fn image(setting: &str) -> Value {
    let (old, new) = setting.split_once('=').map_or((None, setting), |(old, new)| (Some(old), new));
    let (name, field, version) = match (new.split_once('@'), new.rsplit_once(':')) {
        (Some((name, digest)), _) => (name, "digest", digest),
        (None, Some((name, tag))) if !tag.contains('/') => (name, "newTag", tag),
        _ => (new, "newTag", ""),
    };
    let mut entry = json!({"name": old.unwrap_or(name)});
    if old.is_some() {
        entry["newName"] = name.into();
    }
    if !version.is_empty() {
        entry[field] = version.into();
    }
    entry
}

pub(super) fn matcher(glob: Result<Glob, globset::Error>) -> Result<GlobMatcher> {
    glob.map(|glob| glob.compile_matcher()).map_err(|error| Obstacle::Broken(error.to_string()))
}

fn read_folder(repository: Source, folder: &Path, settings: &Value, rendering: &mut Rendering) -> Result<()> {
    let pattern = |key: &str| settings[key].text().map(|glob| matcher(Glob::new(glob))).transpose();
    let (include, exclude) = (pattern("include")?, pattern("exclude")?);
    let mut outcome = Ok(());
    for path in repository.tree.files_under(folder)?.iter() {
        let inner = path.strip_prefix(folder).unwrap_or(path);
        let is_read = (settings["recurse"] == true || paths::parent(path) == folder)
            && include.as_ref().is_none_or(|glob| glob.is_match(inner))
            && exclude.as_ref().is_none_or(|glob| !glob.is_match(inner));
        if is_read && path.extension().is_some_and(|extension| extension == "jsonnet") {
            rendering.files.push(path.clone());
            outcome = Err(Obstacle::LeftOut("Jsonnet is not evaluated".into()));
        } else if is_read && has_manifest_extension(path) {
            rendering.files.push(path.clone());
            if !repository.holds(path) {
                return Err(crate::render::outside(&paths::name(path)));
            }
            rendering.inputs.push(repository.tree.input(path, Input::Found(paths::shown(path))));
        }
    }
    outcome
}

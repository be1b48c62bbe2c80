//! A Flux Kustomization: a kustomization with Flux's edits, and then variables.

use std::path::Path;

use ignore::gitignore::GitignoreBuilder;
use serde_json::{Value, json};

use super::lookup::Scope;
use super::sources::files_of;
use super::substitution::Variables;
use crate::Application;
use crate::context::Context;
use crate::fields::Fields;
use crate::manifests::rendered;
use crate::obstacle::Result;
use crate::render::{Rendering, Source, kustomize};

/// What Flux leaves out of every source, of the files that could be taken for manifests.
const ALWAYS_IGNORED: &str = ".github/\n.circleci/\n.travis.yml\n.gitlab-ci.yml\nappveyor.yml\n.drone.yml\ncloudbuild.yaml\n.goreleaser.yml\n.sops.yaml\n.flux.yaml";

pub(crate) fn build(
    context: Context,
    spec: &Value,
    application: &Application,
    scope: Scope,
    rendering: &mut Rendering,
) -> Result<()> {
    let path = spec["path"].printed();
    let files = files_of(context, scope, &spec["sourceRef"], &path)?;
    let source = files.source();
    let folder = source.folder(&path)?;
    let variables = Variables::of(&spec["postBuild"], scope, &mut rendering.left_out)?;

    let mut edits = edits(spec);
    if spec["ignoreMissingComponents"] == true {
        let exists = |path: &&str| source.resolve(&folder, path).is_ok_and(|path| source.tree.has(&path));
        edits["components"] = spec["components"].texts().filter(exists).collect();
    }
    if kustomize::marker_in(source.tree, &folder).is_none() {
        let resources = resources_in(source, &folder)?;
        if resources.is_empty() {
            return Ok(());
        }
        edits["resources"] = resources.into();
    }
    let text = context.renderer.build(source, &folder, &edits, rendering)?;
    rendering.inputs.push(rendered(&application.title, variables.substitute_in_all(text)));
    Ok(())
}

/// The settings of a Kustomization or a post-renderer, as fields of a kustomization.
pub(super) fn edits(spec: &Value) -> Value {
    let mut edits = json!({"namespace": spec["targetNamespace"]});
    for field in ["namePrefix", "nameSuffix", "patches", "images", "components"] {
        edits[field] = spec[field].clone();
    }
    // Older releases of Flux have these two fields, in which a patch is no text.
    let merging = spec["patchesStrategicMerge"].items().iter().map(|patch| json!({"patch": patch.to_string()}));
    let operating = spec["patchesJson6902"]
        .items()
        .iter()
        .map(|it| json!({"patch": it["patch"].to_string(), "target": it["target"]}));
    edits["patches"] = spec["patches"].items().iter().cloned().chain(merging).chain(operating).collect();

    // Unlike kustomize's common labels and annotations, Flux's go on the objects alone and not into their templates.
    let mut transformers = Vec::new();
    for (field, kind) in [("labels", "LabelTransformer"), ("annotations", "AnnotationsTransformer")] {
        if let Some(entries) = spec["commonMetadata"].get(field) {
            let places = json!([{"path": format!("metadata/{field}"), "create": true}]);
            let transformer = json!({"metadata": {"name": field}, field: entries, "fieldSpecs": places});
            let fields = transformer.entries().map(|(key, value)| format!("{key}: {value}\n"));
            transformers.push(format!("apiVersion: builtin\nkind: {kind}\n{}", fields.collect::<String>()));
        }
    }
    edits["transformers"] = transformers.into();
    edits
}

/// What Flux lists when a folder has no kustomization: each YAML file, and each folder that has one in place of its files.
fn resources_in(source: Source, folder: &Path) -> Result<Vec<String>> {
    let mut builder = GitignoreBuilder::new(source.root);
    let own = source.file(&source.root.join(".sourceignore")).map(|file| file.text().into_owned()).unwrap_or_default();
    for line in ALWAYS_IGNORED.lines().chain(own.lines()) {
        // Flux passes over a line that is no pattern.
        let _ = builder.add_line(None, line);
    }
    let ignored = builder.build().unwrap_or_else(|_| ignore::gitignore::Gitignore::empty());

    let mut resources = Vec::new();
    for file in source.tree.files_under(folder)?.iter() {
        let between = file.ancestors().skip(1).take_while(|above| *above != folder);
        let built = between.filter(|above| kustomize::marker_in(source.tree, above).is_some()).last();
        let is_yaml = file.extension().is_some_and(|extension| extension == "yaml" || extension == "yml");
        if (built.is_some() || is_yaml) && !ignored.matched_path_or_any_parents(file, false).is_ignore() {
            let resource = built.unwrap_or(file).strip_prefix(folder).unwrap_or(file);
            resources.push(format!("./{}", resource.display()));
        }
    }
    resources.dedup();
    Ok(resources)
}

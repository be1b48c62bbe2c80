//! A Flux HelmRelease: its chart, its values and its post-renderers.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::kustomization::edits;
use super::lookup::{Patience, Scope};
use super::sources::{Files, files_of};
use crate::Application;
use crate::context::Context;
use crate::fields::{self, Fields};
use crate::manifests::rendered;
use crate::obstacle::{Obstacle, Result};
use crate::render::helm::{self, Location, Values};
use crate::render::{RemoteChart, Rendering, Source};
use crate::tree::{File, Tree, paths};

/// Flux's default `maxHistory`.
const KEPT_REVISIONS: u64 = 5;
/// Helm takes no longer name for a release.
const LONGEST_NAME: usize = 53;

enum Chart<'a> {
    /// With its path in those files.
    Local(Files<'a>, String),
    Remote(RemoteChart),
}

pub(crate) fn install(
    context: Context,
    manifest: &Value,
    application: &Application,
    scope: Scope,
    rendering: &mut Rendering,
) -> Result<()> {
    let spec = &manifest["spec"];
    let (chart, chart_spec) = chart_of(context, scope, spec)?;
    let values = values_of(spec, scope, &mut rendering.left_out)?;
    let release = release_name(manifest);
    let storage = spec["storageNamespace"].text().unwrap_or(scope.namespace);
    let revisions = helm::revisions(&(context.settings.secrets)(&application.path, storage), &release);

    let location = match &chart {
        Chart::Local(files, path) => Location::Local(files.source(), files.source().folder(path)?),
        Chart::Remote(remote) => Location::Remote(remote.clone()),
    };
    let mut job = context.template(location, &release, &application.namespace, application.declared_in());
    job.revisions = &revisions;
    let may_be_missing = chart_spec["ignoreMissingValuesFiles"] == true;
    for name in chart_spec["valuesFiles"].texts() {
        match &job.chart {
            Location::Remote(_) if may_be_missing => job.values.push(Values::InChartIfThere(name.into())),
            Location::Remote(_) => job.values.push(Values::InChart(name.into())),
            Location::Local(source, _) => {
                let path = source.resolve(source.root, name)?;
                if !may_be_missing || source.tree.is_file(&path) {
                    job.values.push(Values::File(source.file(&path)?));
                }
            }
        }
    }
    job.values.push(Values::inline(values.to_string()));
    let mut text = context.renderer.template(&job, rendering)?;
    for renderer in spec["postRenderers"].items().iter().filter_map(|renderer| renderer.get("kustomize")) {
        text = post_render(context, &text, renderer)?;
    }
    let history = spec["maxHistory"].as_u64().unwrap_or(KEPT_REVISIONS);
    rendering.inputs.extend(helm::record(&job, storage, history, &application.title));
    rendering.inputs.push(rendered(&application.title, text));
    Ok(())
}

/// Flux cuts a name that is too long, and ends it with a hash.
fn release_name(manifest: &Value) -> String {
    let (spec, name) = (&manifest["spec"], manifest["metadata"]["name"].printed());
    let whole = match (spec["releaseName"].text(), spec["targetNamespace"].text()) {
        (Some(given), _) => given.into(),
        (None, Some(namespace)) => format!("{namespace}-{name}"),
        (None, None) => name,
    };
    if whole.len() <= LONGEST_NAME {
        return whole;
    }
    let hash = ring::digest::digest(&ring::digest::SHA256, whole.as_bytes());
    let short = hash.as_ref()[..6].iter().fold(0_u64, |number, byte| number << 8 | u64::from(*byte));
    format!("{}-{short:012x}", whole.chars().take(40).collect::<String>())
}

/// The object that a reference names, which has to be in the repository.
fn required(scope: Scope, reference: &Value) -> Result<Value> {
    let (kind, name) = (reference["kind"].printed(), reference["name"].printed());
    if let Some(object) = scope.of(reference).all(&kind, &name).next() {
        return Ok(object);
    }
    scope.wait_until(Patience::None)?;
    Err(Obstacle::LeftOut(format!("its source, {kind} {name}, is not in the repository")))
}

/// The chart, and the spec of the HelmChart that describes it.
fn chart_of<'a>(context: Context<'a>, scope: Scope, spec: &Value) -> Result<(Chart<'a>, Value)> {
    let reference = &spec["chartRef"];
    let chart_spec = match reference["kind"].text() {
        Some("OCIRepository") => {
            let source = &required(scope, reference)?["spec"];
            let (url, wanted) = (source["url"].printed(), &source["ref"]);
            let chart = match wanted["digest"].text() {
                Some(digest) => RemoteChart::at(&format!("{url}@{digest}"), ""),
                None => RemoteChart::at(&url, &wanted.get("semver").unwrap_or(&wanted["tag"]).printed()),
            };
            return Ok((Chart::Remote(chart), Value::Null));
        }
        Some("HelmChart") => required(scope, reference)?["spec"].take(),
        Some(_) => json!({"chart": ".", "sourceRef": reference}),
        None => spec["chart"]["spec"].clone(),
    };
    let (scope, source) = (scope.of(reference), &chart_spec["sourceRef"]);
    let name = chart_spec["chart"].text().ok_or(Obstacle::Broken("it names no chart".into()))?;
    let chart = if source["kind"] == "HelmRepository" {
        let repository = required(scope, source)?["spec"]["url"].printed();
        Chart::Remote(RemoteChart { repository, name: name.into(), version: chart_spec["version"].printed() })
    } else {
        Chart::Local(files_of(context, scope, source, name)?, name.into())
    };
    Ok((chart, chart_spec))
}

/// Those of `valuesFrom` in order, then `values`, then those that go to a `targetPath`.
fn values_of(spec: &Value, scope: Scope, left_out: &mut Vec<String>) -> Result<Value> {
    let (mut values, mut targeted) = (json!({}), Vec::new());
    for reference in spec["valuesFrom"].items() {
        let Some(entries) = scope.entries(reference, left_out)? else { continue };
        let key = reference["valuesKey"].text().unwrap_or("values.yaml");
        let title = format!("{} {}", reference["kind"].printed(), reference["name"].printed());
        match (entries.get(key), reference["targetPath"].text()) {
            (None, _) if reference["optional"] == true => {}
            (None, _) => return Err(Obstacle::Broken(format!("{title} has no key {key}"))),
            (Some(None), _) => left_out.push(format!("{title} is encrypted, so the values in it are missing")),
            (Some(Some(text)), Some(path)) => targeted.push(at_path(path, text)),
            (Some(Some(text)), None) => {
                // The parser's complaint might quote a Secret.
                let given =
                    fields::parse("", text).map_err(|_| Obstacle::Broken(format!("{key} of {title} is no YAML")))?;
                if given.is_object() {
                    fields::merge(&mut values, &given);
                }
            }
        }
    }
    for overriding in spec.get("values").into_iter().chain(&targeted).filter(|values| values.is_object()) {
        fields::merge(&mut values, overriding);
    }
    Ok(values)
}

/// Values with only this one, typed as by `--set`. It is kept off the command line, since it may be a Secret's.
fn at_path(path: &str, text: &str) -> Value {
    let typed = serde_json::from_str(text.trim()).ok().filter(|value: &Value| value.is_i64() || value.is_boolean());
    let value = typed.unwrap_or_else(|| text.trim_matches(['"', '\'']).into());
    let keys = path.replace("\\.", "\0");
    keys.rsplit('.').fold(value, |inner, key| json!({key.replace('\0', "."): inner}))
}

/// Each document becomes a file of its own, so that kustomize can still say which template it came from.
fn post_render(context: Context, text: &str, settings: &Value) -> Result<String> {
    let folder = Path::new("/release");
    let (mut files, mut names) = (Vec::new(), Vec::new());
    for (number, document) in text.split("\n---\n").enumerate() {
        let template = document.lines().find_map(|line| line.strip_prefix("# Source: "));
        let template: Option<PathBuf> = template.map(|name| paths::absolute(Path::new(name)));
        let name = format!("{number}.yaml");
        files.push((folder.join(&name), File::new(template, document)));
        names.push(name);
    }
    let mut edits = edits(settings);
    edits["resources"] = names.into();
    edits["sortOptions"] = json!({"order": "fifo"});
    let tree = Tree::of_files(files);
    context.renderer.build(Source { tree: &tree, root: folder }, folder, &edits, &mut Rendering::default())
}

//! The files, charts and kustomizations among the paths that nothing else there builds on.

use std::path::{Path, PathBuf};

use quotum_manifest::Input;
use rayon::prelude::*;
use rustc_hash::FxHashSet;
use serde_json::Value;

use crate::context::Context;
use crate::fields::{self, Fields};
use crate::manifests::rendered;
use crate::obstacle::{Obstacle, Result};
use crate::render::helm::{self, Location, Parameter, Values};
use crate::render::{Rendering, Source, Stage, direct_references, kustomize, stage_kustomization};
use crate::tree::{Tree, paths};

/// Helm's default `--history-max`.
const KEPT_REVISIONS: u64 = 10;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Format {
    Plain,
    Chart,
    Kustomization,
}

pub(crate) struct Root {
    pub format: Format,
    pub path: PathBuf,
    /// The path as the user would write it.
    pub shown: PathBuf,
    /// Whether the user named it, so that it has to hold manifests.
    pub is_named: bool,
    /// How many names its path has below the one that the user gave.
    pub depth: usize,
}

/// The tool that a file of this name hands its folder to.
fn format_marked_by(file: &Path) -> Format {
    match file.file_name().and_then(|name| name.to_str()) {
        Some(helm::MARKER) => Format::Chart,
        Some(name) if kustomize::MARKERS.contains(&name) => Format::Kustomization,
        _ => Format::Plain,
    }
}

/// The roots that one path of the command line stands for.
pub(crate) fn find(tree: &Tree, named: &Path) -> Result<Vec<Root>> {
    let path = if named.as_os_str() == "-" { PathBuf::new() } else { paths::absolute(named) };
    let itself = |format, path| Ok(vec![Root { format, path, shown: named.to_owned(), is_named: true, depth: 0 }]);
    if tree.is_file(&path) && format_marked_by(&path) != Format::Plain {
        let shown = named.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        let (format, path) = (format_marked_by(&path), paths::parent(&path).to_owned());
        return Ok(vec![Root { format, path, shown: shown.to_owned(), is_named: true, depth: 0 }]);
    }
    if !tree.is_folder(&path) {
        let is_packaged = path.extension().is_some_and(|extension| extension == "tgz") && tree.is_file(&path);
        return itself(if is_packaged { Format::Chart } else { Format::Plain }, path);
    }
    if kustomize::marker_in(tree, &path).is_some() {
        return itself(Format::Kustomization, path);
    }
    if tree.is_file(&path.join(helm::MARKER)) {
        return itself(Format::Chart, path);
    }
    let root = |(format, found): (Format, &Path)| {
        let inner = found.strip_prefix(&path).unwrap_or(found);
        Root { format, path: found.to_owned(), shown: named.join(inner), is_named: false, depth: inner.iter().count() }
    };
    Ok(outermost(tree, &tree.files_under(&path)?).into_iter().map(root).collect())
}

/// What nothing else in a folder builds on, and the files that no chart or kustomization takes.
fn outermost<'a>(tree: &Tree, files: &'a [PathBuf]) -> Vec<(Format, &'a Path)> {
    let markers = |format| files.iter().filter(move |file| format_marked_by(file) == format);
    let charts: FxHashSet<&Path> = markers(Format::Chart).map(|file| paths::parent(file)).collect();
    let is_in_chart =
        |path: &Path| !charts.is_empty() && path.ancestors().skip(1).any(|folder| charts.contains(folder));

    let markers: Vec<_> = markers(Format::Kustomization).filter(|file| !is_in_chart(paths::parent(file))).collect();
    // A broken one refers to nothing, and is reported when it is built.
    let read = |file: &&PathBuf| tree.text(file).and_then(|text| fields::parse("", &text).ok()).unwrap_or_default();
    let contents: Vec<Value> = if markers.is_empty() { Vec::new() } else { markers.par_iter().map(read).collect() };
    let (mut kustomizations, mut referenced) = (FxHashSet::default(), FxHashSet::default());
    let mut components = FxHashSet::default();
    for (file, kustomization) in markers.into_iter().zip(&contents) {
        let folder = paths::parent(file);
        kustomizations.insert(folder);
        let real_folder = tree.real(folder);
        let named = direct_references(kustomization).into_iter().filter_map(|path| paths::join(&real_folder, path));
        referenced.extend(named.map(|path| tree.real(&path)).filter(|path| *path != real_folder));
        if kustomization["kind"] == "Component" {
            components.insert(folder);
        }
    }
    let is_referenced = |path: &Path| !referenced.is_empty() && referenced.contains(&tree.real(path));

    let mut roots = Vec::new();
    for file in files {
        let (folder, format) = (paths::parent(file), format_marked_by(file));
        let stands_alone = match format {
            // Kustomize keeps a chart in its home, or in a folder for its version there.
            Format::Chart => {
                !kustomizations.contains(folder)
                    && !folder
                        .ancestors()
                        .skip(1)
                        .take(2)
                        .any(|home| is_referenced(home) && !kustomizations.contains(home))
                    && helm::metadata(tree, folder)["type"] != "library"
            }
            Format::Kustomization => !components.contains(folder),
            Format::Plain => false,
        };
        if stands_alone && !is_in_chart(folder) && !is_referenced(folder) {
            roots.push((format, folder));
        } else if !(is_in_chart(file) || kustomizations.contains(folder) || is_referenced(file)) {
            roots.push((Format::Plain, file));
        }
    }
    roots
}

impl Root {
    /// The file by which another application shows that it takes this root.
    pub fn main_file(&self, tree: &Tree) -> PathBuf {
        match self.format {
            Format::Kustomization => kustomize::marker_in(tree, &self.path).unwrap_or_default(),
            Format::Chart if !tree.is_file(&self.path) => self.path.join(helm::MARKER),
            _ => self.path.clone(),
        }
    }

    pub fn folder(&self) -> &Path {
        if self.format == Format::Plain { paths::parent(&self.path) } else { &self.path }
    }

    fn source<'a>(&self, context: Context<'a>) -> Source<'a> {
        Source { tree: context.tree, root: context.checkout.boundary_of(&self.path) }
    }

    /// Whether its files mention an Argo CD Application or a Flux Kustomization. This is far quicker than rendering it.
    pub fn may_deploy_others(&self, context: Context) -> bool {
        let mut stage = Stage::default();
        // What could be staged of a broken one is enough to go by.
        let _ = match self.format {
            Format::Kustomization => stage_kustomization(self.source(context), &self.path, None, &mut stage).map(drop),
            _ => stage.add_folder(self.source(context), &self.path.join("templates"), Path::new("")),
        };
        stage.files().any(|(_, file)| {
            let text = file.text();
            text.contains("kustomize.toolkit.fluxcd.io/v")
                || (text.contains("argoproj.io/v1alpha1") && text.contains("Application"))
        })
    }

    /// Reads or renders it as a user would by hand.
    pub fn render(&self, context: Context, namespace: &str, rendering: &mut Rendering) -> Result<()> {
        let title = self.shown.to_string_lossy();
        match self.format {
            Format::Plain => {
                let input = if self.is_named { self.shown.clone().into() } else { Input::Found(self.shown.clone()) };
                rendering.inputs.push(context.tree.input(&self.path, input));
                rendering.files.push(self.path.clone());
            }
            Format::Kustomization => {
                let folder = context.tree.real(&self.path);
                let text = context.renderer.build(self.source(context), &folder, &Value::Null, rendering)?;
                rendering.inputs.push(rendered(&title, text));
            }
            Format::Chart => self.install(context, namespace, rendering)?,
        }
        Ok(())
    }

    fn install(&self, context: Context, namespace: &str, rendering: &mut Rendering) -> Result<()> {
        let (options, title) = (context.settings.chart, self.shown.to_string_lossy());
        let name =
            options.release.clone().or_else(|| helm::metadata(context.tree, &self.path)["name"].text().map(Into::into));
        let release = name.map_or_else(|| "release-name".to_owned(), |name| name.to_lowercase().replace('_', "-"));
        let revisions = helm::revisions(&(context.settings.secrets)(&self.path, namespace), &release);
        let declared_in = paths::name(&self.main_file(context.tree));
        let chart = Location::Local(self.source(context), self.path.clone());
        let mut job = context.template(chart, &release, namespace, &declared_in);
        job.revisions = &revisions;
        for path in context.settings.folders.values_of(&self.path).into_iter().chain(&options.values) {
            let path = if path.as_os_str() == "-" { "/dev/stdin".into() } else { paths::absolute(path) };
            let missing = || Obstacle::Broken(format!("the values file {} cannot be read", paths::name(&path)));
            job.values.push(Values::File(context.tree.file(&path).ok_or_else(missing)?));
        }
        job.parameters.extend(options.set.iter().cloned().map(Parameter::Typed));
        let text = context.renderer.template(&job, rendering)?;
        rendering.inputs.extend(helm::record(&job, namespace, options.history.unwrap_or(KEPT_REVISIONS), &title));
        rendering.inputs.push(rendered(&title, text));
        Ok(())
    }
}

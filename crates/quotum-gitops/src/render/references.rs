//! Which files a kustomization takes, through its bases, components and plugins.

use std::path::{Path, PathBuf};

use rustc_hash::FxHashSet;
use serde_json::Value;

use super::kustomize::{self, MARKERS};
use super::stage::outside;
use super::{Source, Stage};
use crate::fields::{self, Fields, for_each_text};
use crate::obstacle::{Obstacle, Result};
use crate::tree::{File, paths};

/// The fields whose entries are files of objects, or other kustomizations.
const INCLUDING: [&str; 3] = ["components", "resources", "bases"];
/// The same, for objects that configure a plugin.
const CONFIGURING: [&str; 3] = ["generators", "transformers", "validators"];
/// The keys under which a kustomization or a built-in plugin names a file.
const NAMING_FILES: [&str; 12] = [
    "additionalValuesFiles",
    "configurations",
    "crds",
    "env",
    "envs",
    "files",
    "patches",
    "patchesStrategicMerge",
    "path",
    "paths",
    "targetFilePath",
    "valuesFile",
];

/// What a kustomization needs beyond files.
#[derive(Default)]
pub(crate) struct Needs {
    /// The addresses of remote bases.
    pub remotes: Vec<String>,
    /// Each entry of `helmCharts`, with the folder that kustomize looks for it in.
    pub charts: Vec<(Value, PathBuf)>,
    /// The kinds of the generators that were taken out, since they are programs.
    pub plugins: Vec<String>,
}

#[derive(Clone, Copy)]
enum Role<'a> {
    Objects,
    /// The objects configure plugins of the kustomization in this folder.
    Plugins(&'a Path),
}

struct Walk<'a> {
    source: Source<'a>,
    stage: &'a mut Stage,
    needs: Needs,
    visited: FxHashSet<PathBuf>,
}

/// Stages all that the kustomization in `folder` refers to. `own` takes the place of its file.
pub(crate) fn stage_kustomization(
    source: Source,
    folder: &Path,
    own: Option<Value>,
    stage: &mut Stage,
) -> Result<Needs> {
    let mut walk = Walk { source, stage, needs: Needs::default(), visited: FxHashSet::default() };
    walk.kustomization(folder, own, Role::Objects)?;
    Ok(walk.needs)
}

/// The paths that a kustomization itself names, as they are written.
pub(crate) fn direct_references(kustomization: &Value) -> Vec<&str> {
    let mut references = file_names(kustomization);
    references.extend(INCLUDING.iter().chain(&CONFIGURING).flat_map(|field| kustomization[field].texts()));
    if kustomization.get("helmCharts").is_some() {
        references.push(kustomization["helmGlobals"]["chartHome"].text().unwrap_or("charts"));
    }
    references
}

/// What may name a file in a kustomization or in a plugin's configuration.
fn file_names(owner: &Value) -> Vec<&str> {
    let mut names = Vec::new();
    for_each_text(owner, "", &mut |key, text| {
        if NAMING_FILES.contains(&key) && !text.contains('\n') {
            // A generator's file may be written as `KEY=PATH`.
            names.push(if key == "files" { text.split_once('=').map_or(text, |(_, path)| path) } else { text });
        }
    });
    names
}

/// Kustomize 4 took a bare path among `patches`, and repositories that are deployed with it still have them.
fn name_patches_by_path(kustomization: &mut Value) -> bool {
    let mut is_changed = false;
    for patch in kustomization.get_mut("patches").and_then(Value::as_array_mut).into_iter().flatten() {
        if let Some(text) = patch.as_str() {
            let key = if text.contains('\n') { "patch" } else { "path" };
            *patch = serde_json::json!({key: text});
            is_changed = true;
        }
    }
    is_changed
}

fn is_remote(entry: &str) -> bool {
    let host = entry.split(['/', ':']).next().unwrap_or(entry);
    entry.contains("://") || (host.contains('.') && !host.starts_with('.') && host.len() < entry.len())
}

impl Walk<'_> {
    fn kustomization(&mut self, folder: &Path, own: Option<Value>, role: Role) -> Result<()> {
        if !self.visited.insert(folder.to_owned()) {
            return Ok(());
        }
        let marker = kustomize::marker_in(self.source.tree, folder);
        if let Some(marker) = &marker {
            self.add(marker)?;
        } else if own.is_none() {
            return Err(Obstacle::Broken(format!("{} has no {}", paths::name(folder), MARKERS[0])));
        }
        let marker = marker.unwrap_or_else(|| folder.join(MARKERS[0]));
        let mut is_rewritten = own.is_some();
        let mut kustomization = own.map_or_else(|| kustomize::read(self.source, &marker), Ok)?;
        is_rewritten |= self.take_out_programs(folder, &mut kustomization);
        is_rewritten |= name_patches_by_path(&mut kustomization);
        if is_rewritten {
            // This also keeps one that had nothing but a program from being refused as empty.
            kustomize::ask_for_origins(&mut kustomization);
            let origin = self.stage.file(&self.source.staged(&marker)).and_then(|file| file.path.clone());
            self.stage.add(self.source.staged(&marker), File::new(origin, kustomization.to_string()));
        }

        self.named_files(folder, &kustomization)?;
        // One missing file must not hide the others, which would then look as if nothing deployed them.
        let mut outcome = Ok(());
        for (fields, role) in [(CONFIGURING, Role::Plugins(folder)), (INCLUDING, role)] {
            for entry in fields.iter().flat_map(|field| kustomization[field].texts()) {
                outcome = outcome.and(self.entry(&marker, entry, role));
            }
        }
        self.charts(folder, &kustomization["helmGlobals"], kustomization["helmCharts"].items())?;
        outcome
    }

    fn add(&mut self, path: &Path) -> Result<()> {
        self.stage.add(self.source.staged(path), self.source.file(path)?);
        Ok(())
    }

    /// Where a path leads. Unlike Argo CD, kustomize takes one that begins with `/` from the top of the disk.
    fn resolve(&self, folder: &Path, path: &str) -> Result<PathBuf> {
        if path.starts_with('/') && self.source.root != Path::new("/") {
            return Err(outside(path));
        }
        self.source.resolve(folder, path)
    }

    fn entry(&mut self, marker: &Path, entry: &str, role: Role) -> Result<()> {
        let folder = paths::parent(marker);
        if entry.contains('\n') {
            return self.plugin_files(role, entry);
        }
        if entry.to_lowercase().contains("file://") {
            return Err(outside(entry));
        }
        let path = self.resolve(folder, entry)?;
        if self.source.tree.is_file(&path) {
            self.add(&path)?;
            return self.plugin_files(role, &self.source.file(&path)?.text());
        }
        if self.source.tree.is_folder(&path) {
            let real = self.source.tree.real(&path);
            if real != path {
                self.stage.add_link(self.source.staged(&path), self.source.staged(&real));
            }
            return self.kustomization(&real, None, role);
        }
        if is_remote(entry) {
            self.needs.remotes.push(entry.into());
            return Ok(());
        }
        Err(Obstacle::Broken(format!("{entry} does not exist, and {} names it", paths::name(marker))))
    }

    fn plugin_files(&mut self, role: Role, text: &str) -> Result<()> {
        let Role::Plugins(folder) = role else { return Ok(()) };
        for plugin in quotum_manifest::values("", text).unwrap_or_default() {
            if plugin["apiVersion"] != "builtin" {
                return Err(Obstacle::LeftOut(format!("kustomize needs the plugin {}", plugin["kind"].printed())));
            }
            self.named_files(folder, &plugin)?;
            if plugin["kind"] == "HelmChartInflationGenerator" {
                self.charts(folder, &plugin, std::slice::from_ref(&plugin))?;
            }
        }
        Ok(())
    }

    /// A key such as `path` may also name a field, so only what exists is taken for a file.
    fn named_files(&mut self, folder: &Path, owner: &Value) -> Result<()> {
        let mut owner = owner.clone();
        // A chart's values may hold any key at all.
        for chart in owner.get_mut("helmCharts").and_then(Value::as_array_mut).into_iter().flatten() {
            if let Some(chart) = chart.as_object_mut() {
                chart.remove("valuesInline");
            }
        }
        for name in file_names(&owner) {
            if name.starts_with("http://") || name.starts_with("https://") {
                self.needs.remotes.push(name.into());
            } else if !name.starts_with('/') || Path::new(name).is_file() {
                let path = self.resolve(folder, name)?;
                if self.source.tree.is_file(&path) {
                    self.add(&path)?;
                }
            }
        }
        Ok(())
    }

    fn charts(&mut self, folder: &Path, globals: &Value, charts: &[Value]) -> Result<()> {
        for chart in charts {
            let home = self.resolve(folder, globals["chartHome"].text().unwrap_or("charts"))?;
            let name = chart["name"].printed();
            let place = match (chart["repo"].text(), chart["version"].text()) {
                (Some(_), Some(version)) => format!("{name}-{version}/{name}"),
                _ => name,
            };
            self.needs.charts.push((chart.clone(), self.resolve(&home, &place)?));
        }
        Ok(())
    }

    /// Takes out the generators that are programs, such as KSOPS, so that the rest can be built. True if there were any.
    fn take_out_programs(&mut self, folder: &Path, kustomization: &mut Value) -> bool {
        let Some(generators) = kustomization.get_mut("generators").and_then(Value::as_array_mut) else { return false };
        let count = generators.len();
        for generator in std::mem::take(generators) {
            let entry = generator.printed();
            let file = self.resolve(folder, &entry).and_then(|path| self.source.file(&path)).ok();
            let plugin = fields::parse("", &file.as_ref().map_or(entry.into(), |file| file.text())).unwrap_or_default();
            if plugin["apiVersion"].text().is_some_and(|version| version != "builtin") {
                self.needs.plugins.push(plugin["kind"].printed());
                self.stage.origins.extend(file.and_then(|file| file.path.clone()));
                // What the program reads, such as an encrypted Secret, is not deployed as it stands.
                let inputs = plugin["files"].texts().filter_map(|name| self.source.resolve(folder, name).ok());
                self.stage.origins.extend(inputs);
            } else {
                generators.push(generator);
            }
        }
        generators.len() < count
    }
}

//! `kustomize build`, and which files a kustomization takes.

use std::fmt::Write;
use std::path::{Component, Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::tool;

pub const MARKERS: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];

/// The fields that list paths, each as a string or as the `path` of an entry.
const PATH_LISTS: [&str; 12] = [
    "resources",
    "bases",
    "components",
    "crds",
    "configurations",
    "generators",
    "transformers",
    "validators",
    "patches",
    "patchesStrategicMerge",
    "patchesJson6902",
    "replacements",
];

pub struct Kustomization(Value);

impl Kustomization {
    pub fn read(file: &Path) -> Result<Self> {
        let bytes = fs::read(file).with_context(|| file.display().to_string())?;
        // A broken one refers to nothing, and is left for kustomize to report.
        Ok(Self(serde_saphyr::from_slice(&bytes).unwrap_or_default()))
    }

    /// Whether it can only be built as a part of another.
    pub fn is_component(&self) -> bool {
        self.0["kind"] == "Component"
    }

    /// The real paths of the files and folders that it names.
    pub fn references(&self, folder: &Path) -> Vec<PathBuf> {
        fn list<'a>(owner: &'a Value, field: &str) -> &'a [Value] {
            owner[field].as_array().map_or(&[], Vec::as_slice)
        }
        let entries = PATH_LISTS.iter().flat_map(|field| list(&self.0, field));
        let paths = entries.filter_map(|entry| entry.as_str().or_else(|| entry["path"].as_str()));
        let generators = ["configMapGenerator", "secretGenerator"].iter().flat_map(|field| list(&self.0, field));
        let files = generators
            .flat_map(|generator| list(generator, "files"))
            .filter_map(|file| file.as_str()?.rsplit('=').next());
        let chart_home =
            self.0.get("helmCharts").map(|_| self.0["helmGlobals"]["chartHome"].as_str().unwrap_or("charts"));
        paths.chain(files).chain(chart_home).filter_map(|path| folder.join(path).canonicalize().ok()).collect()
    }
}

/// Builds `folder` through a kustomization of our own, since only that can ask which file each object came from.
pub fn render(folder: &Path) -> Result<String> {
    let scratch = tempfile::tempdir()?;
    let home = scratch.path().canonicalize()?;
    let real_folder = folder.canonicalize()?;
    // Kustomize takes no absolute path.
    let up_to_root = home.ancestors().skip(1).map(|_| Component::ParentDir);
    let resource: PathBuf =
        up_to_root.chain(real_folder.components().filter(|part| matches!(part, Component::Normal(_)))).collect();
    let mut wrapper = json!({"resources": [resource], "buildMetadata": ["originAnnotations"]});
    // Only the outermost kustomization decides the order.
    let own = MARKERS.iter().find_map(|marker| Kustomization::read(&folder.join(marker)).ok());
    if let Some(order) = own.as_ref().and_then(|own| own.0.get("sortOptions")) {
        wrapper["sortOptions"] = order.clone();
    }
    fs::write(home.join(MARKERS[0]), wrapper.to_string())?;

    let build = |program, verb| {
        tool::output(Command::new(program).args([verb, "--enable-helm"]).arg(&home), "kustomize or kubectl")
    };
    let output = match build("kustomize", "build") {
        Err(error) if error.is::<tool::Missing>() => build("kubectl", "kustomize")?,
        other => other?,
    };
    let current = env::current_dir()?.canonicalize()?;
    let mut text = String::with_capacity(output.len());
    for document in output.split("\n---\n") {
        let (document, source) = take_origin(document);
        text.push_str("---\n");
        if let Some(file) = source.and_then(|source| home.join(source).canonicalize().ok()) {
            writeln!(text, "# Source: {}", file.strip_prefix(&current).unwrap_or(&file).display())?;
        }
        writeln!(text, "{}", document.trim_end_matches('\n'))?;
    }
    Ok(text)
}

/// Removes the annotation that [`render`] asked for, and gives the file that it names. Kustomize's layout is fixed.
fn take_origin(document: &str) -> (String, Option<&str>) {
    let Some((before, after)) = document.split_once("\n    config.kubernetes.io/origin: |") else {
        return (document.to_owned(), None);
    };
    let origin: Vec<_> = after.split('\n').skip(1).take_while(|line| line.starts_with("      ")).collect();
    let rest = &after[origin.iter().map(|line| line.len() + 1).sum()..];
    let before = before.strip_suffix("\n  annotations:").filter(|_| !rest.starts_with("\n    ")).unwrap_or(before);
    let field = |name| origin.iter().find_map(|line| line.trim_start().strip_prefix(name));
    ([before, rest].concat(), field("path: ").or_else(|| field("configuredIn: ")))
}

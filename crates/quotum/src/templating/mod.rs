//! Turns the Helm charts and kustomizations among the paths into manifests, with the user's own tools.

mod helm;
mod kustomize;
mod tool;

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use quotum_manifest::{Input, SkipReason, Skipped};
use rayon::prelude::*;
use rustc_hash::FxHashSet;

pub use helm::{HelmOptions, Target};
use kustomize::Kustomization;

/// What to load, and what could not be rendered.
#[derive(Default)]
pub struct Rendered {
    pub inputs: Vec<Input>,
    pub skipped: Vec<Skipped>,
}

enum Step {
    Read(Input),
    Render { tool: Renderer, path: PathBuf, is_named: bool },
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Renderer {
    Helm,
    Kustomize,
}

impl Renderer {
    /// The tool that a file of this name hands its folder to.
    fn marked_by(file: &Path) -> Option<Self> {
        match file.file_name()?.to_str()? {
            helm::MARKER => Some(Self::Helm),
            name => kustomize::MARKERS.contains(&name).then_some(Self::Kustomize),
        }
    }

    fn of_folder(folder: &Path) -> Option<Self> {
        let mut markers = kustomize::MARKERS.into_iter().chain([helm::MARKER]).map(|name| folder.join(name));
        Self::marked_by(&markers.find(|marker| marker.is_file())?)
    }
}

/// Replaces each chart and kustomization by its output, and each other folder by its files.
pub fn render(paths: Vec<PathBuf>, options: &HelmOptions, target: &Target<'_>) -> Result<Rendered> {
    let mut steps = Vec::new();
    for path in paths {
        steps.append(&mut plan(path)?);
    }
    let renders = || {
        steps
            .iter()
            .filter_map(|step| if let Step::Render { tool, path, .. } = step { Some((*tool, path)) } else { None })
    };
    ensure!(
        options.is_empty() || renders().any(|(tool, _)| tool == Renderer::Helm),
        "--values, --set and --release are for Helm charts, and no path is or holds one"
    );
    let run = |(tool, path): (Renderer, &PathBuf)| match tool {
        Renderer::Helm => helm::render(path, options, target),
        Renderer::Kustomize => kustomize::render(path),
    };
    let jobs: Vec<_> = renders().collect();
    let outputs: Vec<_> =
        if jobs.len() > 1 { jobs.into_par_iter().map(run).collect() } else { jobs.into_iter().map(run).collect() };

    let (mut rendered, mut outputs) = (Rendered::default(), outputs.into_iter());
    for step in steps {
        match step {
            Step::Read(input) => rendered.inputs.push(input),
            Step::Render { path, is_named, .. } => match outputs.next().expect("an output for each job") {
                Ok(text) => rendered.inputs.push(Input::Text { name: format!("{} (rendered)", path.display()), text }),
                // Without its tool it is one more template in a folder, which the report names as left out.
                Err(error) if !is_named && error.is::<tool::Missing>() => {
                    rendered.skipped.push(Skipped { path: path.display().to_string(), reason: SkipReason::Template });
                }
                Err(error) => return Err(error.context(format!("cannot render {}", path.display()))),
            },
        }
    }
    Ok(rendered)
}

fn plan(path: PathBuf) -> Result<Vec<Step>> {
    let named = |tool, path| Ok(vec![Step::Render { tool, path, is_named: true }]);
    if let Some(tool) = Renderer::marked_by(&path).filter(|_| path.is_file()) {
        return named(tool, folder_of(&path).to_owned());
    }
    if path.extension().is_some_and(|extension| extension == "tgz") && path.is_file() {
        return named(Renderer::Helm, path);
    }
    match Renderer::of_folder(&path) {
        Some(tool) => named(tool, path),
        None => plan_folder(Input::from(path).expand()?),
    }
}

/// Renders what nothing else in the folder builds on, and reads the files that no chart or kustomization takes.
fn plan_folder(files: Vec<Input>) -> Result<Vec<Step>> {
    let markers = || files.iter().filter_map(found).filter_map(|file| Some((Renderer::marked_by(file)?, file)));
    let charts: FxHashSet<_> =
        markers().filter(|&(tool, _)| tool == Renderer::Helm).map(|(_, file)| folder_of(file).to_owned()).collect();
    let in_chart = |path: &Path| path.ancestors().skip(1).any(|folder| charts.contains(folder));
    let (mut kustomizations, mut referenced, mut parts) =
        (FxHashSet::default(), FxHashSet::default(), FxHashSet::default());
    for (_, file) in markers().filter(|&(tool, file)| tool == Renderer::Kustomize && !in_chart(folder_of(file))) {
        let kustomization = Kustomization::read(file)?;
        referenced.extend(kustomization.references(folder_of(file)));
        kustomizations.insert(folder_of(file).to_owned());
        parts.extend(kustomization.is_component().then(|| file.to_owned()));
    }
    // Only kustomizations need real paths, which cost a system call each.
    let is_referenced =
        |path: &Path| !referenced.is_empty() && path.canonicalize().is_ok_and(|path| referenced.contains(&path));

    let mut steps = Vec::new();
    for input in files {
        let Some(file) = found(&input) else {
            steps.push(Step::Read(input));
            continue;
        };
        let folder = folder_of(file);
        let is_root = match Renderer::marked_by(file) {
            Some(Renderer::Helm) => {
                !kustomizations.contains(folder) && !is_referenced(folder_of(folder)) && !helm::is_library(file)
            }
            Some(Renderer::Kustomize) => !parts.contains(file),
            None => false,
        };
        if let Some(tool) = Renderer::marked_by(file).filter(|_| is_root && !in_chart(folder) && !is_referenced(folder))
        {
            steps.push(Step::Render { tool, path: folder.to_owned(), is_named: false });
        } else if !(in_chart(file) || kustomizations.contains(folder) || is_referenced(file)) {
            steps.push(Step::Read(input));
        }
    }
    Ok(steps)
}

fn found(input: &Input) -> Option<&Path> {
    if let Input::Found(file) = input { Some(file) } else { None }
}

fn folder_of(file: &Path) -> &Path {
    file.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

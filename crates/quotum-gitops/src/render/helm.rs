//! `helm template`, and what `helm install` would add to it.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use quotum_engine::{Name, Release};
use quotum_manifest::Input;
use serde_json::{Value, json};

use super::tool::staged;
use super::{Reach, RemoteChart, Renderer, Rendering, Source, Stage};
use crate::fields::{self, Fields};
use crate::manifests::rendered;
use crate::obstacle::{Obstacle, Result};
use crate::tree::{File, Tree, paths};

pub(crate) const MARKER: &str = "Chart.yaml";

/// How the name of each Secret begins in which Helm stores a revision of a release.
pub const HELM_RECORD_PREFIX: &str = "sh.helm.release.v1.";

/// Charts that depend on each other in a ring would never end.
pub(super) const DEEPEST_DEPENDENCY: usize = 8;

pub(crate) enum Location<'a> {
    /// A folder, or a packaged chart.
    Local(Source<'a>, PathBuf),
    Remote(RemoteChart),
}

/// One run of `helm template`.
pub(crate) struct Template<'a> {
    pub chart: Location<'a>,
    pub release: &'a str,
    pub namespace: &'a str,
    /// Later ones override earlier ones.
    pub values: Vec<Values>,
    pub parameters: Vec<Parameter>,
    pub kubernetes: Option<Release>,
    pub api_versions: Vec<String>,
    /// The revisions that Helm has stored of the release. With any, this is an upgrade.
    pub revisions: &'a [u32],
    /// The file that objects are said to come from when their template is not in the repository.
    pub declared_in: &'a str,
}

pub(crate) enum Values {
    File(Arc<File>),
    /// A file of the chart itself, which must be there.
    InChart(String),
    /// The same, to be passed over if it is not there.
    InChartIfThere(String),
}

pub(crate) enum Parameter {
    /// `KEY=VALUE`, as for `--set`.
    Typed(String),
    Text(String),
    File(String, Arc<File>),
}

impl Values {
    pub fn inline(text: impl Into<Vec<u8>>) -> Values {
        Values::File(File::new(None, text))
    }
}

/// A chart's `Chart.yaml`. Helm itself reports one that cannot be read.
pub(crate) fn metadata(tree: &Tree, chart: &Path) -> Value {
    tree.text(&chart.join(MARKER)).and_then(|text| fields::parse(MARKER, &text).ok()).unwrap_or_default()
}

impl Renderer {
    /// The rendered text. Each document names its template in a `# Source:` comment.
    pub(crate) fn template(&self, job: &Template, rendering: &mut Rendering) -> Result<String> {
        let mut stage = Stage::default();
        let staging = self.stage_chart(job, &mut stage);
        let overriding = job.values.iter().rev().filter_map(|values| match values {
            Values::File(file) => file.path.clone(),
            _ => None,
        });
        rendering.files.extend(overriding.chain(stage.origins.drain(..)));
        let chart = staging?;
        let arguments = arguments(job, &chart, &mut stage)?;
        let output = self.output(&[self.tools.helm()?], &arguments, &stage, Reach::Local)?;

        let mut text = String::with_capacity(output.len());
        let mut begins_document = false;
        for line in output.lines() {
            match line.strip_prefix("# Source: ") {
                Some(source) if begins_document => {
                    // Helm names a template by its chart's name, which need not be that of its folder.
                    let template = chart.join(source.split_once('/').map_or(source, |(_, inner)| inner));
                    let file = stage.file(&template).and_then(|file| file.path.as_deref()).map(paths::name);
                    let _ = writeln!(text, "# Source: {}", file.as_deref().unwrap_or(job.declared_in));
                }
                _ => text.extend([line, "\n"]),
            }
            begins_document = line == "---";
        }
        Ok(text)
    }

    /// Returns where the chart is in the stage.
    fn stage_chart(&self, job: &Template, stage: &mut Stage) -> Result<PathBuf> {
        match &job.chart {
            Location::Remote(chart) => {
                self.stage_remote_chart(chart, stage, Path::new("chart")).map(|()| "chart".into())
            }
            Location::Local(source, path) if source.tree.is_file(path) => {
                stage.add("chart.tgz".into(), source.file(path)?);
                Ok("chart.tgz".into())
            }
            Location::Local(source, path) => {
                let place = source.staged(path);
                self.stage_local_chart(*source, path, stage, &place, DEEPEST_DEPENDENCY).map(|()| place)
            }
        }
    }

    /// Stages a chart with the dependencies that its `charts` folder lacks, as `helm dependency build` would leave it.
    pub(super) fn stage_local_chart(
        &self,
        source: Source,
        chart: &Path,
        stage: &mut Stage,
        place: &Path,
        depth: usize,
    ) -> Result<()> {
        let depth = depth.checked_sub(1).ok_or(Obstacle::Broken("the chart depends on itself".into()))?;
        stage.add_folder(source, chart, place)?;
        let dependencies_in = |names: [&str; 2]| {
            let texts = names.into_iter().filter_map(|name| Some(stage.file(&place.join(name))?.text().into_owned()));
            let lists = texts.filter_map(|text| fields::parse(MARKER, &text).ok());
            lists.flat_map(|list| list["dependencies"].items().to_vec()).collect::<Vec<_>>()
        };
        let (wanted, locked) =
            (dependencies_in([MARKER, "requirements.yaml"]), dependencies_in(["Chart.lock", "requirements.lock"]));
        for dependency in &wanted {
            let (Some(name), Some(repository)) = (dependency["name"].text(), dependency["repository"].text()) else {
                continue;
            };
            let subcharts = place.join("charts");
            if name.contains('/') || name.starts_with('.') || has_subchart(stage, &subcharts, name) {
                continue;
            }
            if let Some(path) = repository.strip_prefix("file://") {
                let folder = source.resolve(chart, path)?;
                self.stage_local_chart(source, &folder, stage, &subcharts.join(name), depth)?;
            } else {
                let pinned = locked.iter().find(|locked| locked["name"] == name).unwrap_or(dependency);
                let remote = RemoteChart {
                    repository: repository.into(),
                    name: name.into(),
                    version: pinned["version"].printed(),
                };
                self.stage_remote_chart(&remote, stage, &subcharts.join(name))?;
            }
        }
        Ok(())
    }
}

/// Whether the folder holds this chart: unpacked under any name, or as `NAME-VERSION.tgz`.
fn has_subchart(stage: &Stage, folder: &Path, name: &str) -> bool {
    stage.files().any(|(path, file)| {
        if path.ends_with(MARKER) && paths::parent(paths::parent(path)) == folder {
            return fields::parse(MARKER, &file.text()).is_ok_and(|chart| chart["name"] == name);
        }
        let rest =
            path.strip_prefix(folder).ok().and_then(|inner| inner.to_str()?.strip_suffix(".tgz")?.strip_prefix(name));
        rest.is_some_and(|rest| {
            rest.is_empty() || rest.trim_start_matches(['-', 'v']).starts_with(|c: char| c.is_ascii_digit())
        })
    })
}

/// Each value is joined to its flag or stands after `--`, so that none can be taken for a flag.
fn arguments(job: &Template, chart: &Path, stage: &mut Stage) -> Result<Vec<String>> {
    let mode = if job.revisions.is_empty() { "--include-crds" } else { "--is-upgrade" };
    let mut arguments = vec!["template".into(), mode.into(), format!("--namespace={}", job.namespace)];
    arguments.extend(job.kubernetes.map(|release| format!("--kube-version={release}")));
    arguments.extend(job.api_versions.iter().map(|version| format!("--api-versions={version}")));
    for (number, values) in job.values.iter().enumerate() {
        let file = match values {
            Values::File(file) => file.clone(),
            Values::InChart(path) | Values::InChartIfThere(path) => {
                match paths::join(chart, path).and_then(|path| stage.file(&path)) {
                    Some(file) => file.clone(),
                    None if matches!(values, Values::InChartIfThere(_)) => continue,
                    None => return Err(Obstacle::Broken(format!("the chart has no values file {path}"))),
                }
            }
        };
        // Helm's parser names this copy, and not the user's file.
        if let Some(path) = &file.path {
            fields::parse(&paths::name(path), &file.text())?;
        }
        let place = format!("values-{number}.yaml");
        arguments.push(format!("--values={}", staged(&place)));
        stage.add(place.into(), file);
    }
    for (number, parameter) in job.parameters.iter().enumerate() {
        arguments.push(match parameter {
            Parameter::Typed(setting) => format!("--set={setting}"),
            Parameter::Text(setting) => format!("--set-string={setting}"),
            // A comma would begin another `KEY=PATH`, with any path at all.
            Parameter::File(key, _) if key.contains([',', '=']) => {
                return Err(Obstacle::Broken(format!("{key:?} cannot name a value")));
            }
            Parameter::File(key, file) => {
                let place = format!("parameter-{number}");
                stage.add(place.clone().into(), file.clone());
                format!("--set-file={key}={}", staged(place))
            }
        });
    }
    arguments.extend(["--".into(), job.release.into(), staged(chart)]);
    Ok(arguments)
}

/// The revisions of a release, from the names of the Secrets in its namespace.
pub(crate) fn revisions(secrets: &[Name], release: &str) -> Vec<u32> {
    let prefix = format!("{HELM_RECORD_PREFIX}{release}.v");
    secrets.iter().filter_map(|name| name.strip_prefix(&prefix)?.parse().ok()).collect()
}

/// The Secret in which Helm stores the release before it applies anything.
///
/// At `history` revisions it deletes the oldest first, so nothing is added. Zero keeps them all.
pub(crate) fn record(job: &Template, namespace: &str, history: u64, title: &str) -> Option<Input> {
    if history > 0 && job.revisions.len() as u64 >= history {
        return None;
    }
    let revision = job.revisions.iter().max().map_or(1, |latest| latest.saturating_add(1));
    let name = format!("{HELM_RECORD_PREFIX}{}.v{revision}", job.release);
    let metadata =
        json!({"name": name, "namespace": namespace, "annotations": {"quotum/history-max": history.to_string()}});
    let text = format!(
        "# Source: {}\napiVersion: v1\nkind: Secret # Helm's record of the release\nmetadata: {metadata}\n",
        job.declared_in
    );
    Some(rendered(title, text))
}

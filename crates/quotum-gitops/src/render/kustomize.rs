//! `kustomize build`, with the edits that a deployer makes to the kustomization first.

use std::fmt::Write;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::complaint::{host_of, is_unreachable};
use super::references::Needs;
use super::tool::staged;
use super::{Network, Reach, RemoteChart, Renderer, Rendering, Source, Stage, stage_kustomization};
use crate::fields::{self, Fields};
use crate::obstacle::{Obstacle, Result};
use crate::tree::{Tree, paths};

pub(crate) const MARKERS: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];

const ORIGINS: &str = "originAnnotations";

pub(crate) fn marker_in(tree: &Tree, folder: &Path) -> Option<PathBuf> {
    MARKERS.iter().map(|name| folder.join(name)).find(|marker| tree.is_file(marker))
}

pub(crate) fn read(source: Source, marker: &Path) -> Result<Value> {
    match fields::parse(&paths::name(marker), &source.file(marker)?.text())? {
        Value::Null => Err(Obstacle::Broken(format!("{} is empty", paths::name(marker)))),
        kustomization @ Value::Object(_) => Ok(kustomization),
        _ => Err(Obstacle::Broken(format!("{} is no mapping", paths::name(marker)))),
    }
}

/// Lays `edits`, which are fields of a kustomization, over one as `kustomize edit` does. Null changes nothing.
fn edit(kustomization: &mut Value, edits: &Value) {
    for (field, value) in edits.entries() {
        match value {
            Value::Null => {}
            Value::Array(added) if added.is_empty() => {}
            Value::Array(added) => {
                let mut items = kustomization[field].items().to_vec();
                for item in added {
                    let is_named = matches!(field.as_str(), "images" | "replicas");
                    match items.iter_mut().find(|known| is_named && known["name"] == item["name"]) {
                        Some(known) => fields::merge(known, item),
                        None => items.push(item.clone()),
                    }
                }
                kustomization[field] = items.into();
            }
            other => fields::merge(&mut kustomization[field], other),
        }
    }
}

/// Makes kustomize say which file each object came from.
pub(super) fn ask_for_origins(kustomization: &mut Value) {
    if !kustomization["buildMetadata"].texts().any(|option| option == ORIGINS) {
        edit(kustomization, &json!({"buildMetadata": [ORIGINS]}));
    }
}

impl Renderer {
    /// The built text. Each document names the file that declared it in a `# Source:` comment.
    ///
    /// A folder with no kustomization gets one that holds only the edits.
    pub(crate) fn build(
        &self,
        source: Source,
        folder: &Path,
        edits: &Value,
        rendering: &mut Rendering,
    ) -> Result<String> {
        let marker = marker_in(source.tree, folder);
        rendering.files.extend(marker.clone());
        let mut kustomization = marker.map_or(Ok(json!({})), |marker| read(source, &marker))?;
        edit(&mut kustomization, edits);
        let mut stage = Stage::default();
        let staging = stage_kustomization(source, folder, Some(kustomization), &mut stage)
            .and_then(|needs| self.stage_charts(source, &needs, &mut stage).map(|()| needs));
        rendering.files.append(&mut stage.origins);
        let needs = staging?;
        for kind in &needs.plugins {
            rendering.left_out.push(format!("kustomize needs the plugin {kind}, so what that generates is missing"));
        }
        let place = source.staged(folder);
        let output = self.run_kustomize(source, &place, &needs, &stage)?;

        let mut text = String::with_capacity(output.len());
        for document in output.split("\n---\n") {
            let (document, origin) = take_origin(document);
            text.push_str("---\n");
            let file = origin.and_then(|origin| stage.file(&paths::join(&place, origin)?)?.path.as_deref());
            if let Some(file) = file {
                let _ = writeln!(text, "# Source: {}", paths::name(file));
            }
            text.extend([document.trim_end_matches('\n'), "\n"]);
        }
        Ok(text)
    }

    fn stage_charts(&self, source: Source, needs: &Needs, stage: &mut Stage) -> Result<()> {
        for (chart, folder) in &needs.charts {
            let place = source.staged(folder);
            if source.tree.is_folder(folder) {
                self.stage_local_chart(source, folder, stage, &place, super::helm::DEEPEST_DEPENDENCY)?;
            } else if let Some(repository) = chart["repo"].text() {
                let remote = RemoteChart {
                    repository: repository.into(),
                    name: chart["name"].printed(),
                    version: chart["version"].printed(),
                };
                self.stage_remote_chart(&remote, stage, &place)?;
            }
        }
        Ok(())
    }

    fn run_kustomize(&self, source: Source, place: &Path, needs: &Needs, stage: &Stage) -> Result<std::sync::Arc<str>> {
        let mut tools = vec![self.tools.kustomize()?];
        let mut arguments = vec![if tools[0].name == "kubectl" { "kustomize" } else { "build" }.into(), staged(place)];
        if !needs.charts.is_empty() {
            tools.push(self.tools.helm()?);
            arguments.push("--enable-helm".into());
        }
        let Some(remote) = needs.remotes.first() else {
            // Flux lets a kustomization take files from other folders. Each of them is known to be in the repository.
            if source.root != Path::new("/") {
                arguments.push("--load-restrictor=LoadRestrictionsNone".into());
            }
            return self.output(&tools, &arguments, stage, Reach::Local);
        };
        if self.network == Network::Offline {
            return Err(Obstacle::LeftOut("a kustomization has a remote base, and --offline is set".into()));
        }
        match self.output(&tools, &arguments, stage, Reach::Remote) {
            Err(obstacle) if is_unreachable(&obstacle) => Err(Obstacle::LeftOut(format!(
                "a remote base on {} cannot be reached, or needs a login",
                host_of(remote)
            ))),
            other => other,
        }
    }
}

/// Removes the annotation that was asked for, and gives the file that it names. Kustomize's layout is fixed.
fn take_origin(document: &str) -> (String, Option<&str>) {
    let Some((before, after)) = document.split_once("\n    config.kubernetes.io/origin: |") else {
        return (document.to_owned(), None);
    };
    let origin: Vec<_> = after.split('\n').skip(1).take_while(|line| line.starts_with("      ")).collect();
    let rest = &after[origin.iter().map(|line| line.len() + 1).sum()..];
    let has_other_annotations = rest.starts_with("\n    ");
    let before = if has_other_annotations { before } else { before.trim_end_matches("\n  annotations:") };
    let field = |name| origin.iter().find_map(|line| line.trim_start().strip_prefix(name));
    ([before, rest].concat(), field("path: ").or_else(|| field("configuredIn: ")))
}

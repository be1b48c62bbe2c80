//! `exclude` and `[[folders]]`: what differs from path to path.

use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use quotum_gitops::{FolderSettings, Folders, Pattern};
use serde::Deserialize;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case", expecting = "a table")]
pub struct FolderTable {
    path: String,
    cluster: Option<String>,
    namespace: Option<String>,
    #[serde(default)]
    name_is_namespace: bool,
    #[serde(default)]
    values: Vec<PathBuf>,
    #[serde(default)]
    state: Vec<PathBuf>,
}

/// Paths and patterns start from `start`, the folder of the file.
pub fn read(start: &Path, exclude: &[String], tables: &[FolderTable]) -> anyhow::Result<Folders> {
    let pattern = |glob: &String| {
        Pattern::new(&Path::new(".").join(start), glob).with_context(|| format!("`{glob}` is no pattern"))
    };
    let from_start = |paths: &[PathBuf]| paths.iter().map(|path| start.join(path)).collect();
    let mut folders =
        Folders { excluded: exclude.iter().map(pattern).collect::<Result<_, _>>()?, settings: Vec::new() };
    for table in tables {
        ensure!(
            !(table.name_is_namespace && table.namespace.is_some()),
            "the table for `{}` has both `namespace` and `name-is-namespace`",
            table.path
        );
        folders.settings.push(FolderSettings {
            pattern: pattern(&table.path)?,
            cluster: table.cluster.clone(),
            namespace: table.namespace.clone(),
            is_namespace: table.name_is_namespace,
            values: from_start(&table.values),
            state: from_start(&table.state),
        });
    }
    Ok(folders)
}

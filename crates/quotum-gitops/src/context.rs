//! What a check knows before it reads a file.

use std::path::{Path, PathBuf};

use quotum_engine::{Name, Release};

use crate::obstacle::Result;
use crate::render::Source;
use crate::render::helm::{Location, Template};
use crate::tree::paths;
use crate::{Checkout, Folders, Renderer, Tree};

/// What to read, and for which cluster.
pub struct Settings<'a> {
    /// Files, folders, charts and kustomizations, or `-` for standard input.
    pub paths: &'a [PathBuf],
    /// The namespace of objects for which nothing else names one.
    pub namespace: &'a str,
    /// Whether a folder that declares the Namespace of its own name gives that to its plain files, in place of `namespace`.
    pub infers_namespaces: bool,
    pub folders: &'a Folders,
    pub chart: &'a Chart,
    pub kubernetes: Option<Release>,
    /// Gives what the cluster serves, as in Helm's `.Capabilities.APIVersions`.
    pub api_versions: &'a (dyn Fn() -> Vec<String> + Sync),
    /// Gives the names of the Secrets that exist in a namespace, for the application at a path. Helm's records are among them.
    pub secrets: &'a (dyn Fn(&Path, &str) -> Vec<Name> + Sync),
}

/// How the charts are installed that no deployer takes.
#[derive(Clone, Debug, Default)]
pub struct Chart {
    pub values: Vec<PathBuf>,
    /// Each is `KEY=VALUE`.
    pub set: Vec<String>,
    /// By default the chart's name.
    pub release: Option<String>,
    /// How many revisions Helm keeps, with zero for all. By default ten.
    pub history: Option<u64>,
}

/// All that rendering one application takes.
#[derive(Clone, Copy)]
pub(crate) struct Context<'a> {
    pub settings: &'a Settings<'a>,
    pub checkout: &'a Checkout,
    pub tree: &'a Tree,
    pub renderer: &'a Renderer,
}

impl<'a> Context<'a> {
    /// Where a path of this repository would be, whichever repository it is meant for. Empty if it is not there.
    pub fn locate(&self, path: Option<&str>) -> PathBuf {
        let locate = |path: &str| paths::join(self.checkout.root_with(self.tree, path)?, path.trim_start_matches('/'));
        path.and_then(locate).unwrap_or_default()
    }

    /// The repository at `url`, if it is this one. `path` is something that it should hold.
    pub fn repository(&self, url: &str, path: &str) -> Result<Source<'a>> {
        Ok(Source { tree: self.tree, root: self.checkout.root_of(self.tree, url, path)? })
    }

    /// A first install with the chart's own values.
    pub fn template(
        &self,
        chart: Location<'a>,
        release: &'a str,
        namespace: &'a str,
        declared_in: &'a str,
    ) -> Template<'a> {
        Template {
            chart,
            release,
            namespace,
            values: Vec::new(),
            parameters: Vec::new(),
            kubernetes: self.settings.kubernetes,
            api_versions: (self.settings.api_versions)(),
            revisions: &[],
            declared_in,
        }
    }
}

//! From the paths on a command line to a scenario for each cluster, whose objects know their lines.
//!
//! ```text
//! InputArgs ─► Repository ─► a Draft for each cluster ─► Loaded
//! ```

mod conflicts;
mod draft;
mod dump;
mod files;
mod objects;
mod parts;
mod repository;

use std::path::PathBuf;

use anyhow::{bail, ensure};
use quotum_cluster::Access;
use quotum_engine::Release;
use quotum_gitops::Failure;
use quotum_plan::{Options, Scenario, list_of};

pub use self::draft::{Draft, Existing, Part};
pub use self::files::Files;
pub use self::repository::{Repository, Revision};
use crate::config::{self, Config};
use crate::identity;

/// What `check` and `size` read. What is left empty comes from quotum.toml.
#[derive(Clone, Default, clap::Args)]
#[allow(clippy::struct_excessive_bools, reason = "they are independent flags")]
pub struct InputArgs {
    /// Files and folders of manifests, Helm charts, kustomizations, or - for standard input [default: `paths` in quotum.toml]
    #[arg(value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    /// The namespace of objects that name none [default: default; with --live, the context's]
    #[arg(short, long)]
    pub namespace: Option<String>,
    /// Objects that exist already, such as a dump from kubectl; may be repeated
    #[arg(long, value_name = "FILE")]
    pub state: Vec<PathBuf>,
    /// Takes policies and existing objects from the cluster; with no PATH, goes by the namespace's own workloads
    #[arg(long, conflicts_with = "state")]
    pub live: bool,
    /// With --live, sends no pod to the cluster as a dry run, and so counts only the injectors that are known
    #[arg(long)]
    pub no_dry_run: bool,
    /// Reads only what goes to this one of the repository's clusters, by its name in the report
    #[arg(long, value_name = "CLUSTER")]
    pub only: Option<String>,
    /// Fetches no chart and no remote base; charts in the cache are still used
    #[arg(long)]
    pub offline: bool,
    /// Neither reads nor writes the cache of charts and rendered manifests
    #[arg(long)]
    pub no_cache: bool,
    /// How many nodes DaemonSets run on, when there are no Node objects
    #[arg(long, value_name = "N")]
    pub nodes: Option<u32>,
    /// The Kubernetes release to follow where releases differ [default: 1.34; with --live, the cluster's]
    #[arg(long, value_name = "VERSION")]
    pub kube_version: Option<Release>,
    /// The project's settings [default: the nearest quotum.toml, from the working folder up]
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// How the charts among the paths are installed.
    #[command(flatten)]
    pub helm: HelmOptions,
    /// Which cluster `live` reads.
    #[command(flatten)]
    pub access: Access,
}

/// How the charts are installed that no Application or HelmRelease takes.
#[derive(Clone, Default, clap::Args)]
#[command(about = None, long_about = None)]
pub struct HelmOptions {
    /// A file of values for the charts among the paths
    #[arg(long, value_name = "FILE")]
    pub values: Vec<PathBuf>,
    /// A value for the charts among the paths, as for helm
    #[arg(long, value_name = "KEY=VALUE")]
    pub set: Vec<String>,
    /// The name of the release [default: the chart's name]
    #[arg(long, value_name = "NAME")]
    pub release: Option<String>,
    /// How many revisions of a release Helm keeps; 0 for all [default: 10]
    #[arg(long, value_name = "N", env = "HELM_MAX_HISTORY", hide_env_values = true)]
    pub history_max: Option<u64>,
}

/// One cluster's scenario, and where it came from.
pub struct Loaded {
    pub scenario: Scenario,
    pub options: Options,
    pub files: Files,
    /// What could not be read, and is missing from the scenario.
    pub failures: Vec<Failure>,
}

impl InputArgs {
    /// Takes from the project's settings what no flag replaces, and refuses flags that make no sense together.
    fn complete(&mut self, config: &Config) -> anyhow::Result<()> {
        if self.paths.is_empty() {
            self.paths.clone_from(&config.paths);
        }
        if !self.live {
            ensure!(!self.access.names_a_cluster(), "the cluster's flags need --live");
            self.kube_version = self.kube_version.or(config.kube_version);
            if self.state.is_empty() {
                self.state.clone_from(&config.state);
            }
        }
        let is_given = |name: &String| !name.is_empty();
        self.namespace = self.namespace.take().filter(is_given).or(config.namespace.clone()).filter(is_given);
        self.nodes = self.nodes.or(config.nodes);
        if let Some(namespace) = &self.namespace {
            identity::check_namespace(namespace).map_err(anyhow::Error::msg)?;
        }
        ensure!(
            self.live || !self.paths.is_empty(),
            "there is nothing to read: give a PATH, pass --live, or set `paths` in {}",
            config::FILE_NAME
        );
        let from_stdin = self.paths.iter().chain(&self.state).filter(|path| path.as_os_str() == "-");
        match from_stdin.count() {
            0 => {}
            1 => self.access.stdin = quotum_cluster::Stdin::InUse,
            _ => bail!("standard input can be read only once"),
        }
        Ok(())
    }

    /// The input of a command that needs all of it, for one cluster.
    pub(crate) fn load(self) -> anyhow::Result<Loaded> {
        let (repository, mut drafts) = Repository::read(self, None)?;
        if drafts.len() > 1 {
            let names = list_of(drafts.iter().map(|draft| &draft.cluster.name), 10);
            bail!("the paths hold several clusters or alternatives, {names}; choose one with --only");
        }
        let Draft { existing, parts, .. } = drafts.remove(0);
        let loaded = repository.assemble(existing, parts, &repository.current)?;
        refuse_all(&loaded.failures)?;
        Ok(loaded)
    }
}

/// An error with a line for each failure, if there is any.
fn refuse_all(failures: &[Failure]) -> anyhow::Result<()> {
    let lines: Vec<String> = failures.iter().map(|failure| crate::table::Inert(failure).to_string()).collect();
    ensure!(lines.is_empty(), lines.join("\nerror: "));
    Ok(())
}

//! One way for every command to learn what exists: from a cluster, or from a dump of one.

mod custom_kinds;
mod deploy;
mod dry_run;
mod enforcer;
mod gather;
pub mod kinds;
mod operators;
mod progress;
mod reader;
mod real_use;
mod selector;
mod source;
mod symptoms;
mod unread;

use std::path::PathBuf;

use jiff::Timestamp;
use quotum_cluster::Access;
use quotum_engine::{Name, Object, Release};
use quotum_plan::survey::{Coverage, Survey};

use crate::config::Config;

pub use dry_run::DryRunner;
pub use gather::Keys;
pub use reader::{Reader, Want};
pub use selector::Selector;
pub use unread::Unread;

/// The flags that say where to read, and which namespaces.
#[derive(clap::Args)]
#[command(about = None, long_about = None)]
pub struct Target {
    /// The namespace [default: the one in quotum.toml, or the context's; all that are in a dump]
    #[arg(short, long)]
    pub namespace: Option<String>,
    /// Every namespace
    #[arg(short = 'A', long)]
    pub all_namespaces: bool,
    /// Only what has these labels, such as 'team=shop,tier!=batch'
    #[arg(short = 'l', long, value_name = "SELECTOR")]
    pub selector: Option<Selector>,
    /// Read a saved dump (kubectl get -o yaml or json) and no cluster; can be repeated
    #[arg(long, value_name = "FILE")]
    pub state: Vec<PathBuf>,
    /// The Kubernetes release to follow where releases differ [default: the cluster's; for a dump, 1.34]
    #[arg(long, value_name = "VERSION")]
    pub kube_version: Option<Release>,
    /// The project's settings [default: the nearest quotum.toml, from the working folder up]
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,
    #[command(flatten)]
    pub access: Access,
}

impl Target {
    pub fn open(&self) -> anyhow::Result<(Reader, Scope)> {
        self.open_with(&self.config()?)
    }

    pub fn config(&self) -> anyhow::Result<Config> {
        Config::find(self.config.as_deref())
    }

    /// A flag replaces the project's setting. As in `check --live`, its `state` and `kube-version` yield to a cluster.
    pub fn open_with(&self, config: &Config) -> anyhow::Result<(Reader, Scope)> {
        let typed = self.namespace.as_deref().filter(|name| !name.is_empty());
        let namespace = typed.or(config.namespace.as_deref());
        let (mut reader, release) = if self.state.is_empty() {
            (Reader::connect(&self.access)?, self.kube_version)
        } else {
            (Reader::load(&self.state, namespace.unwrap_or("default"))?, self.kube_version.or(config.kube_version))
        };
        if let Some(warning) = reader.follow_release(release)?.warning() {
            crate::stderr::warn(warning);
        }
        // Only `-n` narrows a dump.
        let chosen = reader.default_namespace().map(|of_context| namespace.unwrap_or(of_context)).or(typed);
        let scope = match chosen {
            Some(name) if !self.all_namespaces => Scope::of([name]),
            _ => Scope::All,
        };
        Ok((reader, scope))
    }

    pub fn selects(&self, object: &Object) -> bool {
        self.selector.as_ref().is_none_or(|selector| selector.matches(object))
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Scope {
    All,
    /// Sorted, without repeats.
    Namespaces(Vec<Name>),
}

impl Scope {
    pub fn of(names: impl IntoIterator<Item = impl Into<Name>>) -> Scope {
        let mut names: Vec<Name> = names.into_iter().map(Into::into).collect();
        names.sort();
        names.dedup();
        Scope::Namespaces(names)
    }

    pub fn contains(&self, namespace: &str) -> bool {
        match self {
            Scope::All => true,
            Scope::Namespaces(names) => names.binary_search_by(|name| name.as_str().cmp(namespace)).is_ok(),
        }
    }

    pub fn names_in<'a>(&'a self, survey: &Survey<'a>) -> Vec<&'a str> {
        match self {
            Scope::All => survey.namespaces().collect(),
            Scope::Namespaces(names) => names.iter().map(Name::as_str).collect(),
        }
    }

    /// Ends a sentence: ` in namespace shop`.
    pub fn phrase(&self) -> String {
        match self {
            Scope::All => String::new(),
            Scope::Namespaces(names) => match names.as_slice() {
                [one] => format!(" in namespace {one}"),
                several if several.len() <= 3 => format!(" in namespaces {}", several.join(", ")),
                many => format!(" in namespaces {} and {} more", many[..2].join(", "), many.len() - 2),
            },
        }
    }
}

/// What was read, and what could not be.
#[derive(Default)]
pub struct Snapshot {
    pub objects: Vec<Object>,
    pub coverage: Coverage,
    pub unread: Vec<Unread>,
    /// The server's address, or the dump's file names.
    pub source: String,
    pub release: Release,
    /// When it was read. A dump is judged by the clock too, as in `check`.
    pub taken: Option<Timestamp>,
}

impl Snapshot {
    pub fn survey(&self) -> Survey<'_> {
        Survey::new(&self.objects, &self.coverage, self.release, self.taken)
    }
}

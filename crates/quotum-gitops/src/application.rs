//! What is rendered and deployed as a whole.

use std::path::PathBuf;

use quotum_engine::{Labels, Name};
use quotum_manifest::Origin;

use crate::{BatchId, Failure};

/// An Argo CD Application, a Flux Kustomization or HelmRelease, or a chart, kustomization or file that none of them takes.
#[derive(Clone, Debug)]
pub struct Application {
    /// The same in two revisions of the repository.
    pub id: String,
    /// Such as `Application web`, or a path.
    pub title: String,
    /// The folder or file that it is rendered from. Empty if that is not in the repository.
    pub path: PathBuf,
    pub home: Home,
    /// The namespace of its objects that name none.
    pub namespace: Name,
    pub deployer: Deployer,
    pub pruning: Pruning,
    /// Whether its objects are deleted when the object that declares it is.
    pub cascades: bool,
    pub declared_by: Option<Declaration>,
    pub batches: Vec<BatchId>,
    /// The files that it is made from. Those that override others come first.
    pub files: Vec<PathBuf>,
    /// Why it, or a part of it, is not counted.
    pub left_out: Vec<String>,
    pub failures: Vec<Failure>,
    /// Whether all of its objects are known, so that one which is missing was removed.
    pub is_read: bool,
    /// It was found in a folder, and turned out to be excluded or a part of another application.
    pub(crate) is_dropped: bool,
}

/// The object that makes a deployer deploy an application.
#[derive(Clone, Debug)]
pub struct Declaration {
    /// The position of the application that holds the object.
    pub application: usize,
    pub origin: Origin,
    pub annotations: Labels,
    pub file: String,
    /// An object that was rendered has no line in its file.
    pub line: Option<u32>,
}

/// Where an application goes.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Home {
    Cluster(String, NamedBy),
    /// Nothing names its cluster. It is the same as that of the others from this folder.
    Folder(PathBuf),
}

/// What gave a cluster its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum NamedBy {
    ArgoDestination,
    FluxFolder,
    FluxKubeconfig,
    Settings,
}

/// Whose order of applying counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Deployer {
    Kubectl,
    Helm,
    Argo,
    Flux,
}

/// What a deployer does about an object that is no longer among the manifests.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pruning {
    Never,
    /// At the point where this deployer does so by default.
    AsUsual,
    /// Only once everything else is healthy.
    Last,
}

impl Application {
    /// One with no objects yet.
    pub(crate) fn new(id: String, title: String, home: Home, namespace: Name, deployer: Deployer) -> Application {
        Application {
            id,
            title,
            path: PathBuf::new(),
            home,
            namespace,
            deployer,
            pruning: Pruning::AsUsual,
            cascades: true,
            declared_by: None,
            batches: Vec::new(),
            files: Vec::new(),
            left_out: Vec::new(),
            failures: Vec::new(),
            is_read: false,
            is_dropped: false,
        }
    }

    /// The file that declares it, or else its own path.
    pub(crate) fn declared_in(&self) -> &str {
        self.declared_by.as_ref().map_or(&self.title, |declaration| &declaration.file)
    }

    /// Whether it is a part of what is deployed, and was not excluded or taken into another application.
    pub fn is_deployed(&self) -> bool {
        !self.is_dropped
    }

    /// Whether it is a file that is applied as it stands, with no deployer or renderer.
    pub fn is_plain_file(&self) -> bool {
        self.declared_by.is_none() && self.files.first() == Some(&self.path) && self.deployer == Deployer::Kubectl
    }
}

impl Home {
    /// The id of the application with this title that goes here.
    pub(crate) fn id_of(&self, title: &str) -> String {
        match self {
            Home::Cluster(name, _) => format!("{title} in {name}"),
            Home::Folder(folder) => format!("{title} of {}", folder.display()),
        }
    }
}

impl Pruning {
    pub(crate) fn if_enabled(setting: &serde_json::Value) -> Pruning {
        if *setting == true { Pruning::AsUsual } else { Pruning::Never }
    }
}

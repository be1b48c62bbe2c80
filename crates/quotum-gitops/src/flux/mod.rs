//! What Flux deploys.

mod kustomization;
mod lookup;
mod release;
mod sources;
mod substitution;

use std::path::{Path, PathBuf};

use serde_json::Value;

pub(crate) use self::kustomization::build;
pub(crate) use self::lookup::{Lookup, Patience};
pub(crate) use self::release::install;
use crate::context::Context;
use crate::fields::Fields;
use crate::follow::declared::Kind;
use crate::tree::paths;
use crate::{Application, Deployer, Home, NamedBy, Pruning};

/// The application that a Kustomization or HelmRelease in `namespace` declares, as far as that can be told unrendered.
pub(crate) fn describe(
    kind: Kind,
    manifest: &Value,
    namespace: &str,
    parent: &Application,
    context: Context,
) -> Application {
    let spec = &manifest["spec"];
    let title = format!("{kind:?} {namespace}/{}", manifest["metadata"]["name"].printed());
    let remote = spec["kubeConfig"].entries().find_map(|(_, reference)| reference["name"].text());
    let home = remote.map_or(parent.home.clone(), |name| Home::Cluster(name.into(), NamedBy::FluxKubeconfig));
    let target = spec["targetNamespace"].text();
    if kind == Kind::HelmRelease {
        let application =
            Application::new(home.id_of(&title), title, home, target.unwrap_or(namespace).into(), Deployer::Helm);
        return Application { path: context.locate(spec["chart"]["spec"]["chart"].text()), ..application };
    }
    let namespace = target.unwrap_or(context.settings.namespace);
    let mut application = Application::new(home.id_of(&title), title, home, namespace.into(), Deployer::Flux);
    application.path = context.locate(spec["path"].text());
    application.pruning = Pruning::if_enabled(&spec["prune"]);
    application.cascades = match spec["deletionPolicy"].text() {
        Some("Delete" | "WaitForTermination") => true,
        Some("Orphan") => false,
        _ => spec["prune"] == true,
    };
    application
}

/// The folder at or above `folder` that stands for one cluster, and that cluster's name.
///
/// It is the one that Flux was bootstrapped from, or else a folder in `clusters`.
pub(crate) fn cluster_folder(context: Context, folder: &Path) -> Option<(PathBuf, String)> {
    let top = context.checkout.roots().iter().find(|root| folder.starts_with(root))?;
    let mut within = folder.ancestors().take_while(|above| above.starts_with(top));
    let is_bootstrapped = |above: &&Path| context.tree.is_file(&above.join("flux-system/gotk-sync.yaml"));
    let found = within
        .clone()
        .find(is_bootstrapped)
        .or_else(|| within.find(|above| paths::parent(above).ends_with("clusters")))?;
    let path = found.strip_prefix(top).ok()?.to_string_lossy();
    let name = path.rsplit_once("clusters/").map_or(&*path, |(_, name)| name);
    Some((found.to_owned(), if name.is_empty() { "flux".into() } else { name.into() }))
}

//! The objects that make a deployer deploy something.

use std::path::PathBuf;

use quotum_engine::Object;
use serde_json::Value;

use crate::context::Context;
use crate::fields::for_each_text;
use crate::tree::paths;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Application,
    ApplicationSet,
    Kustomization,
    HelmRelease,
}

/// A declaration that has yet to be followed.
pub(crate) struct Declared {
    pub kind: Kind,
    pub manifest: Value,
    /// The namespace that the declaring object is in.
    pub namespace: String,
    /// The position of the application that it becomes.
    pub application: usize,
}

impl Kind {
    pub fn of(object: &Object) -> Option<Kind> {
        let (kind, group) = match object.kind.as_str() {
            "Application" => (Kind::Application, "argoproj.io"),
            "ApplicationSet" => (Kind::ApplicationSet, "argoproj.io"),
            "Kustomization" => (Kind::Kustomization, "kustomize.toolkit.fluxcd.io"),
            "HelmRelease" => (Kind::HelmRelease, "helm.toolkit.fluxcd.io"),
            _ => return None,
        };
        (object.group() == group).then_some(kind)
    }

    pub fn is_flux(self) -> bool {
        matches!(self, Kind::Kustomization | Kind::HelmRelease)
    }
}

/// The folders that a declaration probably deploys from. This only decides what is followed first.
pub(super) fn likely_folders(context: Context, manifest: &Value) -> Vec<PathBuf> {
    let mut folders = Vec::new();
    for_each_text(&manifest["spec"], "", &mut |key, text| {
        // Of a pattern or a template, the folder before its first variable part is known.
        let fixed = match text.find(['*', '{']) {
            Some(at) => text[..at].rsplit_once('/').map(|(folder, _)| folder),
            None => Some(text),
        };
        if let ("path", Some(fixed)) = (key, fixed) {
            folders.extend(
                context.checkout.roots().iter().filter_map(|root| paths::join(root, fixed.trim_start_matches('/'))),
            );
        }
    });
    folders
}

/// Whether this is an Argo CD Application or ApplicationSet, or a Flux Kustomization or HelmRelease.
pub fn declares_applications(object: &Object) -> bool {
    Kind::of(object).is_some()
}

//! What becomes of an object that a change removes from the manifests.

use std::collections::BTreeMap;

use quotum_engine::{Labels, Object};

use crate::argo::sync;
use crate::{Application, Deployer, Pruning};

/// What becomes of an object of the base that the working tree lacks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    /// Its deployer deletes it.
    Pruned,
    /// Its deployer leaves it in the cluster.
    Orphaned,
    /// Its application could not be read, so it may not have been removed at all.
    Unknown,
}

/// `application` is the one among `base` that held the object. `current` has those of the working tree by id.
pub fn fate_of(
    object: &Object,
    application: &Application,
    base: &[Application],
    current: &BTreeMap<&str, &Application>,
) -> Fate {
    fate(&object.meta.annotations, application, base, current)
}

fn fate(
    annotations: &Labels,
    application: &Application,
    base: &[Application],
    current: &BTreeMap<&str, &Application>,
) -> Fate {
    if let Some(now) = current.get(application.id.as_str()) {
        return match now.pruning {
            _ if !now.is_read => Fate::Unknown,
            Pruning::Never => Fate::Orphaned,
            _ if is_protected(annotations, now.deployer, "Prune") => Fate::Orphaned,
            _ => Fate::Pruned,
        };
    }
    // The whole application is gone, and takes its objects with it only if the object that declared it is deleted.
    let declared = application.declared_by.as_ref();
    match declared.map_or(Fate::Pruned, |it| fate(&it.annotations, &base[it.application], base, current)) {
        Fate::Pruned if !application.cascades || is_protected(annotations, application.deployer, "Delete") => {
            Fate::Orphaned
        }
        other => other,
    }
}

/// `occasion` is Argo CD's word for why the object would go. Argo CD does nothing unattended that needs a confirmation.
fn is_protected(annotations: &Labels, deployer: Deployer, occasion: &str) -> bool {
    let is_kept_by_helm = annotations.get("helm.sh/resource-policy") == Some("keep");
    match deployer {
        Deployer::Kubectl => false,
        Deployer::Helm => is_kept_by_helm || annotations.get("helm.sh/hook").is_some(),
        Deployer::Flux => ["prune", "reconcile"].iter().any(|name| {
            annotations
                .get(&format!("kustomize.toolkit.fluxcd.io/{name}"))
                .is_some_and(|it| it.eq_ignore_ascii_case("disabled"))
        }),
        Deployer::Argo => {
            ["false", "confirm"].iter().any(|setting| sync::has_option(annotations, &format!("{occasion}={setting}")))
                || (is_kept_by_helm && occasion == "Delete")
        }
    }
}

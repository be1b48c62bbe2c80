//! The kinds of workload. Each has a file here that reads it into pod sets, and a line in the list below.

mod document;

use serde::Deserializer;

use self::document::Document;
use super::Workload;
use crate::validate::Errors;

/// A kind of object whose controller makes pods, in every version of its group.
trait Kind {
    /// Empty for the core group.
    const GROUP: &str;
    const KIND: &str;

    /// `document` is the whole object, and can be read more than once. An error in a custom resource is not shown:
    /// what cannot be salvaged of it is reported as `operator-pods`.
    fn read<'de, D: Deserializer<'de> + Copy>(document: D) -> Result<Workload, D::Error>;

    /// What the server refuses of the object itself. It looks into no custom resource, whose pods are refused instead.
    fn validate(_workload: &Workload, _before: Option<&Workload>, _errors: &mut Errors) {}
}

/// Declares the modules, and finds a kind among them by its group and name.
macro_rules! kinds {
    ($($module:ident: $($kind:ident),+;)*) => {
        $(mod $module;)*

        pub(crate) fn is_known(group: &str, kind: &str) -> bool {
            [$($((<$module::$kind>::KIND, <$module::$kind>::GROUP)),+),*].contains(&(kind, group))
        }

        /// A kind that is not in the list is read as if it were like a Deployment.
        pub(crate) fn read<'de, D: Deserializer<'de> + Copy>(
            group: &str,
            kind: &str,
            document: D,
        ) -> Result<Workload, D::Error> {
            $($(if (kind, group) == (<$module::$kind>::KIND, <$module::$kind>::GROUP) {
                return <$module::$kind>::read(document);
            })+)*
            unlisted::read(document)
        }

        pub(crate) fn validate(object: &super::Object, before: Option<&Workload>, errors: &mut Errors) {
            let (Some(workload), kind, group) = (object.workload(), object.kind.as_str(), object.group()) else { return };
            $($(if (kind, group) == (<$module::$kind>::KIND, <$module::$kind>::GROUP) {
                return <$module::$kind>::validate(workload, before, errors);
            })+)*
        }
    };
}

kinds! {
    deployment: Deployment;
    replica_set: ReplicaSet, ReplicationController;
    stateful_set: StatefulSet;
    daemon_set: DaemonSet;
    job: Job, CronJob;
    argo_rollout: Rollout;
    deployment_config: DeploymentConfig;
}

pub(crate) mod unlisted;

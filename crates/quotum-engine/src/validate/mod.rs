//! The server's validation of policies and of the fields that bear on quota. Other fields are not validated.

mod errors;
mod limit_range;
mod names;
mod namespace_defaults;
mod quota;
mod requirements;
mod update;
mod workload;

pub(crate) use errors::Errors;

use crate::model::{Claim, PodSpec, kinds};
use crate::{Body, Cause, Object, Release};

/// A pod of one container. Amounts are written as `cpu=1,memory=1Gi`.
pub fn pod(spec: &PodSpec, release: Release) -> Result<(), Cause> {
    let mut errors = Errors::new(release);
    errors.check_pod_spec("spec", spec);
    errors.finish()
}

pub fn claim(claim: &Claim, before: Option<&Claim>, release: Release) -> Result<(), Cause> {
    let mut errors = Errors::new(release);
    errors.check_claim("spec", claim);
    if let Some(before) = before {
        errors.check_claim_update(claim, before);
    }
    errors.finish()
}

impl Object {
    /// Validates a policy, a workload or an autoscaler; `before` is the object that an update replaces. New pods and all
    /// claims are validated by [`crate::Admission`], after their defaults.
    pub fn validate(&self, before: Option<&Object>, release: Release) -> Result<(), Cause> {
        let mut errors = Errors::new(release);
        match &self.body {
            Body::LimitRange(range) => errors.check_limit_range("spec", range),
            Body::Quota(quota) => errors.check_quota(quota, before.and_then(Object::quota)),
            Body::ClusterQuota(quota) => errors.check_cluster_quota(&self.meta, quota),
            Body::NamespaceDefaults(defaults) => errors.check_namespace_defaults(defaults),
            Body::Workload(_) => kinds::validate(self, before.and_then(Object::workload), &mut errors),
            Body::Pod(pod) => {
                if let Some(before) = before.and_then(Object::pod) {
                    errors.check_pod_update(&pod.spec, &before.spec);
                }
            }
            Body::Autoscaler(autoscaler) if self.group() == "autoscaling" => {
                errors.check_autoscaler(autoscaler, before.and_then(Object::autoscaler));
            }
            _ => {}
        }
        errors.finish()
    }
}

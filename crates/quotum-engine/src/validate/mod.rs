//! The server's validation of policies and of the fields that bear on quota. Other fields are not validated.

mod limit_range;
mod names;
mod quota;
mod requirements;
mod workload;

use std::fmt::Display;

pub use names::is_qualified;

use crate::model::{Claim, PodSpec};
use crate::{Body, Cause, FieldError, Object, Quantity, Release};

/// Gathers every fault, as the server does.
#[derive(Default)]
struct Errors(Vec<FieldError>);

impl Errors {
    fn add(&mut self, field: impl Display, problem: impl Display) {
        self.0.push(FieldError { field: field.to_string(), problem: problem.to_string() });
    }

    /// `value` is shown as it is.
    fn invalid_as(&mut self, field: impl Display, value: impl Display, detail: impl Display) {
        self.add(field, format_args!("Invalid value: {value}: {detail}"));
    }

    /// `value` is shown in quotes.
    fn invalid(&mut self, field: impl Display, value: impl Display, detail: impl Display) {
        self.invalid_as(field, format_args!("{:?}", value.to_string()), detail);
    }

    fn check_amount(&mut self, field: impl Display + Copy, name: &str, amount: &Quantity) {
        if amount.is_negative() {
            self.invalid(field, amount, "must be greater than or equal to 0");
        }
        if !amount.is_whole() && (crate::names::COUNTS.contains(&name) || crate::names::is_extended(name)) {
            self.invalid(field, amount, "must be an integer");
        }
    }

    fn finish(self) -> Result<(), Cause> {
        if self.0.is_empty() { Ok(()) } else { Err(Cause::Invalid(self.0)) }
    }
}

pub fn pod(spec: &PodSpec) -> Result<(), Cause> {
    let mut errors = Errors::default();
    errors.check_pod_spec("spec", spec, true);
    errors.finish()
}

pub fn claim(claim: &Claim) -> Result<(), Cause> {
    let mut errors = Errors::default();
    let field = "spec.resources[storage]";
    match claim.spec.resources.requests.get("storage") {
        None => errors.add(field, "Required value"),
        Some(size) if !size.is_positive() => errors.invalid(field, size, "must be greater than zero"),
        Some(_) => {}
    }
    errors.finish()
}

impl Object {
    /// Validates a policy, a workload or an autoscaler; `before` is the object that an update replaces. Pods and claims
    /// are validated by [`crate::Admission`], after their defaults.
    pub fn validate(&self, before: Option<&Object>, release: Release) -> Result<(), Cause> {
        let mut errors = Errors::default();
        match &self.body {
            Body::LimitRange(range) => errors.check_limit_range(range),
            Body::Quota(quota) => errors.check_quota(quota, before.and_then(Object::quota), release),
            Body::ClusterQuota(quota) => errors.check_cluster_quota(quota, release),
            Body::Workload(workload) => errors.check_workload(workload, release),
            Body::Autoscaler(autoscaler) if self.group() == "autoscaling" => errors.check_autoscaler(autoscaler),
            _ => {}
        }
        errors.finish()
    }
}

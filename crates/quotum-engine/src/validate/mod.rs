//! The server's validation of policies and of the fields that bear on quota. Other fields are not validated.

mod limit_range;
mod names;
mod quota;
mod requirements;
mod update;
mod workload;

use std::fmt::Display;

pub use names::is_qualified;

use crate::model::{Claim, PodSpec, kinds};
use crate::{Body, Cause, FieldError, Object, Quantity, Release};

/// Gathers every fault, as the server does.
pub struct Errors {
    found: Vec<FieldError>,
    pub release: Release,
}

impl Errors {
    fn new(release: Release) -> Errors {
        Errors { found: Vec::new(), release }
    }

    pub fn add(&mut self, field: impl Display, problem: impl Display) {
        self.found.push(FieldError { field: field.to_string(), problem: problem.to_string() });
    }

    /// `value` is shown as it is.
    fn invalid_as(&mut self, field: impl Display, value: impl Display, detail: impl Display) {
        self.add(field, format_args!("Invalid value: {value}: {detail}"));
    }

    /// `value` is shown in quotes.
    fn invalid(&mut self, field: impl Display, value: impl Display, detail: impl Display) {
        self.invalid_as(field, format_args!("{:?}", value.to_string()), detail);
    }

    fn invalid_name(&mut self, field: impl Display, name: &str, detail: impl Display) {
        if self.release.shows_values_as_json() {
            self.invalid(field, name, detail);
        } else {
            self.invalid_as(field, name, detail);
        }
    }

    fn invalid_amount(&mut self, field: impl Display, amount: &Quantity, detail: impl Display) {
        if self.release.shows_values_as_json() {
            return self.invalid(field, amount, detail);
        }
        let detail = detail.to_string();
        self.invalid_as(field, amount.in_go_syntax(detail.contains(&amount.to_string())), detail);
    }

    fn check_amount(&mut self, field: impl Display + Copy, name: &str, amount: &Quantity) {
        if amount.is_negative() {
            self.invalid(field, amount, "must be greater than or equal to 0");
        }
        if !crate::names::is_compute(name)
            && !amount.is_whole()
            && (crate::names::COUNTS.contains(&name) || crate::names::is_extended(name))
        {
            self.invalid_amount(field, amount, "must be an integer");
        }
    }

    fn finish(self) -> Result<(), Cause> {
        if self.found.is_empty() { Ok(()) } else { Err(Cause::Invalid(self.found)) }
    }
}

pub fn pod(spec: &PodSpec, release: Release) -> Result<(), Cause> {
    let mut errors = Errors::new(release);
    errors.check_pod_spec("spec", spec);
    errors.finish()
}

pub fn claim(claim: &Claim, before: Option<&Claim>, release: Release) -> Result<(), Cause> {
    let mut errors = Errors::new(release);
    errors.check_claim("spec", claim);
    before.inspect(|before| errors.check_claim_update(claim, before));
    errors.finish()
}

impl Object {
    /// Validates a policy, a workload or an autoscaler; `before` is the object that an update replaces. New pods and all
    /// claims are validated by [`crate::Admission`], after their defaults.
    pub fn validate(&self, before: Option<&Object>, release: Release) -> Result<(), Cause> {
        let mut errors = Errors::new(release);
        match &self.body {
            Body::LimitRange(range) => errors.check_limit_range(range),
            Body::Quota(quota) => errors.check_quota(quota, before.and_then(Object::quota)),
            Body::ClusterQuota(quota) => errors.check_cluster_quota(quota),
            Body::Workload(_) => kinds::validate(self, before.and_then(Object::workload), &mut errors),
            Body::Pod(pod) => {
                before.and_then(Object::pod).inspect(|before| errors.check_pod_update(&pod.spec, &before.spec));
            }
            Body::Autoscaler(autoscaler) if self.group() == "autoscaling" => {
                errors.check_autoscaler(autoscaler, before.and_then(Object::autoscaler));
            }
            _ => {}
        }
        errors.finish()
    }
}

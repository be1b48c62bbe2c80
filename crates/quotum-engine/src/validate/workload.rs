//! The checks that kinds of workload share, and the validation of autoscalers.

use std::fmt::Display;

use super::Errors;
use crate::model::{Autoscaler, PodSet, Portion};

impl Errors {
    pub fn check_count(&mut self, field: impl Display, count: Option<i32>) {
        if let Some(count @ ..0) = count {
            self.invalid_as(field, count, "must be greater than or equal to 0");
        }
    }

    /// A controller that keeps its pods running takes no template with a deadline. `owner` is the pods' own kind of owner.
    pub fn forbid_deadline(&mut self, set: &PodSet, owner: &str) {
        if set.template.spec.active_deadline_seconds.is_some() {
            let problem = format_args!("Forbidden: activeDeadlineSeconds in {owner} is not Supported");
            self.add("spec.template.spec.activeDeadlineSeconds", problem);
        }
    }

    pub fn check_at_most_all(&mut self, field: &str, portion: Portion) {
        if let Portion::Percent(101..) = portion {
            self.invalid_portion(field, portion, "must not be greater than 100%");
        }
    }

    pub fn invalid_portion(&mut self, field: &str, portion: Portion, detail: &str) {
        let value = match (portion, self.release.shows_values_as_json()) {
            (Portion::Pods(count), true) => count.to_string(),
            (Portion::Percent(percent), true) => format!(r#""{percent}%""#),
            (Portion::Pods(count), false) => format!(r#"intstr.IntOrString{{Type:0, IntVal:{count}, StrVal:""}}"#),
            (Portion::Percent(percent), false) => {
                format!(r#"intstr.IntOrString{{Type:1, IntVal:0, StrVal:"{percent}%"}}"#)
            }
        };
        self.invalid_as(field, value, detail);
    }

    /// `before` is the autoscaler that an update replaces. One that is at zero may stay there in any release.
    pub(super) fn check_autoscaler(&mut self, autoscaler: &Autoscaler, before: Option<&Autoscaler>) {
        let Autoscaler { min, max, .. } = *autoscaler;
        let is_declarative = self.release.validates_autoscalers_declaratively();
        if min == 0 && !self.release.scales_to_zero() && before.is_none_or(|before| before.min > 0) {
            self.invalid_as("spec.minReplicas", min, "must be greater than or equal to 1");
        }
        if max == 0 && !self.release.requires_max_replicas() {
            self.invalid_as("spec.maxReplicas", max, "must be greater than 0");
        } else if max == 0 && !is_declarative {
            self.add("spec.maxReplicas", "Required value: must be set and greater than 0");
        }
        if max < min {
            self.invalid_as("spec.maxReplicas", max, "must be greater than or equal to `minReplicas`");
        }
        if min == 0 && !autoscaler.has_outside_metric {
            self.add(
                "spec.metrics",
                "Forbidden: must specify at least one Object or External metric to support scaling to zero replicas",
            );
        }
        if max == 0 && is_declarative {
            self.add("spec.maxReplicas", "Required value");
        }
    }
}

//! Validation of replica counts, rollout bounds and the resources in a pod template.

use super::Errors;
use crate::model::{Autoscaler, Controller, Portion, Strategy, Workload};

impl Errors {
    pub(super) fn check_workload(&mut self, kind: &str, workload: &Workload) {
        // The server does not look into a custom resource's template. Its pods are refused instead.
        if matches!(workload.controller, Controller::Rollout | Controller::Custom) {
            return;
        }
        let path = workload.template_path();
        let spec = path.strip_suffix(".template").unwrap_or(path);
        let Workload { replicas, job, template, .. } = workload;
        for (field, count) in
            [("replicas", replicas), ("parallelism", &job.parallelism), ("completions", &job.completions)]
        {
            if let Some(count) = count.filter(|count| *count < 0) {
                self.invalid_as(format_args!("{spec}.{field}"), count, "must be greater than or equal to 0");
            }
        }
        if workload.controller != Controller::StatefulSet || self.release.validates_stateful_templates() {
            self.check_pod_spec(&[path, ".spec"].concat(), &template.spec);
            for (index, claim) in workload.claim_templates.iter().enumerate() {
                self.check_claim(format_args!("spec.volumeClaimTemplates[{index}].spec"), claim);
            }
        }
        let keeps_pods_running =
            !matches!(workload.controller, Controller::Job | Controller::CronJob | Controller::DeploymentConfig);
        if keeps_pods_running && template.spec.active_deadline_seconds.is_some() {
            let owner = if workload.controller == Controller::Deployment { "ReplicaSet" } else { kind };
            let problem = format_args!("Forbidden: activeDeadlineSeconds in {owner} is not Supported");
            self.add(format_args!("{path}.spec.activeDeadlineSeconds"), problem);
        }
        self.check_strategy(workload);
    }

    fn check_strategy(&mut self, workload: &Workload) {
        let is_zero = |portion: Portion| portion.rounded_up(100) == 0;
        match (workload.controller, workload.strategy) {
            (Controller::Deployment, Strategy::Rolling { surge, unavailable }) => {
                let field = "spec.strategy.rollingUpdate.maxUnavailable";
                if is_zero(surge) && is_zero(unavailable) {
                    self.invalid_portion(field, unavailable, "may not be 0 when `maxSurge` is 0");
                }
                self.check_at_most_all(field, unavailable);
            }
            (Controller::Deployment, Strategy::Recreate) if workload.has_rolling_bounds => {
                self.add(
                    "spec.strategy.rollingUpdate",
                    "Forbidden: may not be specified when strategy `type` is 'Recreate'",
                );
            }
            (Controller::DaemonSet, Strategy::Rolling { surge, unavailable }) => {
                let surge_field = "spec.updateStrategy.rollingUpdate.maxSurge";
                let unavailable_field = "spec.updateStrategy.rollingUpdate.maxUnavailable";
                self.check_at_most_all(unavailable_field, unavailable);
                self.check_at_most_all(surge_field, surge);
                match (is_zero(surge), is_zero(unavailable)) {
                    (false, false) => {
                        self.invalid_portion(surge_field, surge, "may not be set when maxUnavailable is non-zero");
                    }
                    (true, true) => self.add(unavailable_field, "Required value: cannot be 0 when maxSurge is 0"),
                    _ => {}
                }
            }
            _ => {}
        }
    }

    fn check_at_most_all(&mut self, field: &str, portion: Portion) {
        if let Portion::Percent(101..) = portion {
            self.invalid_portion(field, portion, "must not be greater than 100%");
        }
    }

    fn invalid_portion(&mut self, field: &str, portion: Portion, detail: &str) {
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

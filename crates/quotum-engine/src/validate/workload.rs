//! Validation of replica counts, rollout bounds and the resources in a pod template.

use super::Errors;
use crate::model::{Autoscaler, Controller, Portion, Strategy, Workload};

impl Errors {
    pub(super) fn check_workload(&mut self, workload: &Workload) {
        // The server does not look into a custom resource's template. Its pods are refused instead.
        if matches!(workload.controller, Controller::Rollout | Controller::Custom) {
            return;
        }
        if let Some(replicas) = workload.replicas.filter(|replicas| *replicas < 0) {
            self.invalid_as("spec.replicas", replicas, "must be greater than or equal to 0");
        }
        let path = [workload.template_path(), ".spec"].concat();
        self.check_pod_spec(&path, &workload.template.spec);
        if workload.controller == Controller::Deployment
            && let Strategy::Rolling { surge, unavailable } = workload.strategy
            && surge.rounded_up(100) == 0
            && unavailable.rounded_up(100) == 0
        {
            let value = match (unavailable, self.release.shows_values_as_json()) {
                (Portion::Pods(_), true) => "0",
                (Portion::Percent(_), true) => r#""0%""#,
                (Portion::Pods(_), false) => r#"intstr.IntOrString{Type:0, IntVal:0, StrVal:""}"#,
                (Portion::Percent(_), false) => r#"intstr.IntOrString{Type:1, IntVal:0, StrVal:"0%"}"#,
            };
            self.invalid_as("spec.strategy.rollingUpdate.maxUnavailable", value, "may not be 0 when `maxSurge` is 0");
        }
    }

    pub(super) fn check_autoscaler(&mut self, autoscaler: &Autoscaler) {
        if autoscaler.max < 1 {
            self.invalid_as("spec.maxReplicas", autoscaler.max, "must be greater than 0");
        }
        if autoscaler.max < autoscaler.min {
            self.invalid_as("spec.maxReplicas", autoscaler.max, "must be greater than or equal to `minReplicas`");
        }
    }
}

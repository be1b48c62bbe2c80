//! Validation of requests and limits, of containers, of a whole pod and of a claim.

use std::fmt::Display;

use super::Errors;
use crate::model::{Claim, PodSpec};
use crate::{Quantity, Requirements, Side, names};

/// Whose `resources` are being checked.
#[derive(Clone, Copy, PartialEq)]
enum Level {
    Container,
    Pod,
}

impl Errors {
    pub fn check_pod_spec(&mut self, path: &str, spec: &PodSpec) {
        if spec.containers.is_empty() {
            self.add(format_args!("{path}.containers"), "Required value");
        }
        for (field, containers) in [("containers", &spec.containers), ("initContainers", &spec.init_containers)] {
            for (index, container) in containers.iter().enumerate() {
                self.check_requirements(
                    format_args!("{path}.{field}[{index}].resources"),
                    &container.resources,
                    Level::Container,
                );
            }
        }
        for (index, container) in spec.init_containers.iter().enumerate() {
            let policy = &container.restart_policy;
            if !policy.is_empty() && !container.is_sidecar() && !self.release.accepts_any_restart_policy() {
                let problem = format_args!(r#"Unsupported value: {policy:?}: supported values: "Always""#);
                self.add(format_args!("{path}.initContainers[{index}].restartPolicy"), problem);
            }
        }
        if self.release.has_pod_level_resources()
            && let Some(own) = &spec.resources
        {
            let path = format_args!("{path}.resources");
            self.check_requirements(path, own, Level::Pod);
            self.check_containers_fit(path, spec, own);
        }
        for (index, volume) in spec.volumes.iter().enumerate() {
            if let Some(ephemeral) = &volume.ephemeral {
                let path = format_args!("{path}.volumes[{index}].ephemeral.volumeClaimTemplate.spec");
                self.check_claim(path, &ephemeral.volume_claim_template);
            }
        }
        if let Some(seconds) = spec.active_deadline_seconds.filter(|seconds| !(1..=i32::MAX.into()).contains(seconds)) {
            let detail = format_args!("must be between 1 and {}, inclusive", i32::MAX);
            self.invalid_as(format_args!("{path}.activeDeadlineSeconds"), seconds, detail);
        }
    }

    pub fn check_claim(&mut self, path: impl Display, claim: &Claim) {
        let field = format_args!("{path}.resources[storage]");
        match claim.spec.resources.requests.get("storage") {
            None => self.add(field, "Required value"),
            Some(size) if !size.is_positive() => self.invalid(field, size, "must be greater than zero"),
            Some(_) => {}
        }
    }

    fn check_requirements(&mut self, path: impl Display + Copy, values: &Requirements, level: Level) {
        for side in [Side::Limits, Side::Requests] {
            for (name, amount) in values.side(side).iter() {
                self.check_value(format_args!("{path}.{}[{name}]", side.as_str()), name, amount, level);
            }
        }
        for (name, request) in values.requests.iter() {
            let field = format_args!("{path}.requests");
            match values.limits.get(name) {
                Some(limit) if request != limit && !names::may_overcommit(name) => {
                    self.invalid(field, request, format_args!("must be equal to {name} limit of {limit}"));
                }
                Some(limit) if request > limit => {
                    self.invalid(field, request, format_args!("must be less than or equal to {name} limit of {limit}"));
                }
                None if !names::may_overcommit(name) => {
                    self.add(
                        format_args!("{path}.limits"),
                        "Required value: Limit must be set for non overcommitable resources",
                    );
                }
                _ => {}
            }
        }
        let named = || values.requests.names().chain(values.limits.names());
        if named().any(|name| names::is_huge_pages(name)) && !named().any(|name| name == "cpu" || name == "memory") {
            self.add(path, "Forbidden: HugePages require cpu or memory");
        }
    }

    fn check_value(&mut self, field: impl Display + Copy, name: &str, amount: &Quantity, level: Level) {
        if level == Level::Container {
            self.check_container_resource_name(field, name);
        } else if self.check_resource_name(field, name) && !names::is_pod_level(name) {
            self.add(
                field,
                format_args!(r#"Unsupported value: {name:?}: supported values: "cpu", "hugepages-", "memory""#),
            );
        }
        self.check_amount(field, name, amount);
        if let Some(page) = name.strip_prefix("hugepages-")
            && !page.parse().is_ok_and(|page| amount.is_multiple_of(&page))
        {
            self.invalid(field, amount, format_args!("{amount} is not positive integer multiple of {name}"));
        }
    }

    fn check_containers_fit(&mut self, path: impl Display + Copy, spec: &PodSpec, own: &Requirements) {
        for side in Side::BOTH {
            for (name, total) in spec.container_total(side).iter() {
                let bounded = side == Side::Requests || names::is_huge_pages(name);
                if let Some(pod) = own.side(side).get(name).filter(|pod| bounded && total > *pod) {
                    let side = side.as_str();
                    let detail = format_args!("must be greater than or equal to aggregate container {side} of {total}");
                    self.invalid(format_args!("{path}.{side}[{name}]"), pod, detail);
                }
            }
        }
        for (index, container) in spec.containers.iter().enumerate() {
            for (name, limit) in container.resources.limits.iter() {
                if let Some(pod) = own.limits.get(name).filter(|pod| limit > *pod) {
                    let detail = format_args!("must be less than or equal to pod limits of {pod}");
                    self.invalid(format_args!("{path}.containers[{index}][{name}].limits"), limit, detail);
                }
            }
        }
    }
}

//! Validation of NamespaceDefaults, so that no namespace is the first to find a fault in a template.

use super::Errors;
use super::quota::Layer;
use crate::Body;
use crate::namespace_defaults::NamespaceDefaults;

impl Errors {
    pub(super) fn check_namespace_defaults(&mut self, defaults: &NamespaceDefaults) {
        self.check_namespace_selector(Some(&defaults.selector));
        if defaults.templates.is_empty() {
            self.add("spec", "Required value: must have a limitRange or a resourceQuota");
        }
        for template in &defaults.templates {
            let path = format!("spec.{}", template.kind.field());
            match &template.body {
                Body::LimitRange(range) => self.check_limit_range(&path, range),
                Body::Quota(quota) => self.check_quota_spec(&path, &quota.spec, Layer::Namespace),
                _ => {}
            }
        }
    }
}

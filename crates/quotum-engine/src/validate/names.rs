//! Validation of resource names.

use std::fmt::Display;

use super::Errors;
use crate::{label_keys, names};

impl Errors {
    /// Returns whether the name is valid.
    pub(super) fn check_resource_name(&mut self, field: impl Display + Copy, name: &str) -> bool {
        if names::is_compute(names::split_key(name).1) {
            return true;
        }
        let found_before = self.found.len();
        let errors = label_keys::errors(name, self.release);
        for error in &errors {
            self.invalid_name(field, name, error);
        }
        if errors.is_empty() && !name.contains('/') && !names::is_standard_key(name) && name != "storage" {
            self.invalid_name(field, name, "must be a standard resource type or fully qualified");
        }
        self.found.len() == found_before
    }

    pub(super) fn check_container_resource_name(&mut self, field: impl Display + Copy, name: &str) {
        if names::is_compute(name) {
            return;
        }
        self.check_resource_name(field, name);
        if !name.contains('/') && !names::is_huge_pages(name) {
            self.invalid_name(field, name, "must be a standard resource for containers");
        } else if !names::is_native(name) && !names::is_extended(name) {
            self.invalid_name(field, name, "doesn't follow extended resource name standard");
        }
    }
}

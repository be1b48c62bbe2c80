//! Validation of resource names.

use std::fmt::Display;

use super::Errors;
use crate::{Release, names};

const NAME_RULE: &str = "must consist of alphanumeric characters, '-', '_' or '.', and must start and end with an \
    alphanumeric character (e.g. 'MyName',  or 'my.name',  or '123-abc', regex used for validation is \
    '([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9]')";
const PREFIX_RULE: &str = "a lowercase RFC 1123 subdomain must consist of lower case alphanumeric characters, '-' or \
    '.', and must start and end with an alphanumeric character (e.g. 'example.com', regex used for validation is \
    '[a-z0-9]([-a-z0-9]*[a-z0-9])?(\\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*')";

/// Whether `text` is made of `plain` characters, with `inner` ones allowed between them.
fn is_word(text: &str, plain: fn(char) -> bool, inner: &[char]) -> bool {
    text.starts_with(plain) && text.ends_with(plain) && text.chars().all(|c| plain(c) || inner.contains(&c))
}

/// What keeps `text` from being a name with an optional DNS prefix.
pub(super) fn faults(text: &str, release: Release) -> Vec<String> {
    let (whole, unit) = if release.speaks_of_label_keys() {
        ("a valid label key", "bytes")
    } else {
        ("a qualified name", "characters")
    };
    let mut found = Vec::new();
    let name = match text.split_once('/') {
        Some((_, name)) if name.contains('/') => {
            return vec![format!(
                "{whole} {NAME_RULE} with an optional DNS subdomain prefix and '/' (e.g. 'example.com/MyName')"
            )];
        }
        Some(("", name)) => {
            found.push("prefix part must be non-empty".into());
            name
        }
        Some((prefix, name)) => {
            if prefix.len() > 253 {
                found.push(format!("prefix part must be no more than 253 {unit}"));
            }
            if !prefix.split('.').all(|label| is_word(label, |c| c.is_ascii_lowercase() || c.is_ascii_digit(), &['-']))
            {
                found.push(format!("prefix part {PREFIX_RULE}"));
            }
            name
        }
        None => text,
    };
    if name.is_empty() {
        found.push("name part must be non-empty".into());
    } else if name.len() > 63 {
        found.push(format!("name part must be no more than 63 {unit}"));
    }
    if !is_word(name, |c| c.is_ascii_alphanumeric(), &['-', '_', '.']) {
        found.push(format!("name part {NAME_RULE}"));
    }
    found
}

pub fn is_qualified(text: &str) -> bool {
    // Releases differ only in their words.
    faults(text, Release::default()).is_empty()
}

impl Errors {
    /// Returns whether the name is valid.
    pub(super) fn check_resource_name(&mut self, field: impl Display + Copy, name: &str) -> bool {
        if names::is_compute(names::split_key(name).1) {
            return true;
        }
        let found_before = self.found.len();
        let faults = faults(name, self.release);
        for fault in &faults {
            self.invalid_name(field, name, fault);
        }
        if faults.is_empty() && !name.contains('/') && !names::is_standard_key(name) && name != "storage" {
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

//! Validation of a LimitRange, after it has filled itself in.

use std::collections::BTreeSet;

use super::Errors;
use crate::{Limit, LimitRange, Name, Quantity, ResourceList, label_keys, names};

/// Each entry is a field that must not be greater than another, then the field that is blamed and the one that is shown.
const ORDER: [[Field; 4]; 6] = [
    [MIN, MAX, MIN, MIN],
    [MIN, REQUEST, REQUEST, REQUEST],
    [REQUEST, MAX, REQUEST, REQUEST],
    [REQUEST, DEFAULT_LIMIT, REQUEST, REQUEST],
    [MIN, DEFAULT, DEFAULT, MIN],
    [DEFAULT, MAX, DEFAULT, MAX],
];

#[derive(Clone, Copy)]
struct Field {
    name: &'static str,
    in_words: &'static str,
    of: fn(&Limit) -> &ResourceList,
}

const MIN: Field = Field { name: "min", in_words: "min", of: |limit| &limit.min };
const MAX: Field = Field { name: "max", in_words: "max", of: |limit| &limit.max };
const DEFAULT: Field = Field { name: "default", in_words: "default", of: |limit| &limit.default };
const DEFAULT_LIMIT: Field = Field { in_words: "default limit", ..DEFAULT };
const REQUEST: Field =
    Field { name: "defaultRequest", in_words: "default request", of: |limit| &limit.default_request };
const RATIO: Field =
    Field { name: "maxLimitRequestRatio", in_words: "ratio", of: |limit| &limit.max_limit_request_ratio };

impl Errors {
    pub(super) fn check_limit_range(&mut self, spec: &str, range: &LimitRange) {
        let mut types = BTreeSet::new();
        for (index, limit) in range.limits.iter().enumerate() {
            let (path, kind) = (format!("{spec}.limits[{index}]"), limit.r#type.as_str());
            let field = format_args!("{path}.type");
            let errors = label_keys::errors(kind, self.release);
            for error in &errors {
                self.invalid(field, kind, error);
            }
            if errors.is_empty() && !kind.contains('/') && !matches!(kind, Limit::CONTAINER | Limit::POD | Limit::CLAIM)
            {
                self.invalid(field, kind, "must be a standard limit type or fully qualified");
            }
            if !types.insert(kind) {
                self.add(field, format_args!("Duplicate value: {kind:?}"));
            }
            let mut limit = limit.clone();
            if kind == Limit::POD {
                for (field, values) in [(DEFAULT, &mut limit.default), (REQUEST, &mut limit.default_request)] {
                    if !std::mem::take(values).is_empty() {
                        self.add(
                            format_args!("{path}.{}", field.name),
                            "Forbidden: may not be specified when `type` is 'Pod'",
                        );
                    }
                }
            }
            for resource in self.check_names(&path, &limit) {
                self.check_order(&path, &limit, resource);
                self.check_ratio(&path, &limit, resource);
            }
        }
    }

    /// Returns the resources that the item names.
    fn check_names<'a>(&mut self, path: &str, limit: &'a Limit) -> BTreeSet<&'a Name> {
        let mut resources = BTreeSet::new();
        for field in [MAX, MIN, DEFAULT, REQUEST, RATIO] {
            for name in (field.of)(limit).names() {
                let field = format_args!("{path}.{}[{name}]", field.name);
                match limit.r#type.as_str() {
                    Limit::CONTAINER | Limit::POD => self.check_container_resource_name(field, name),
                    _ => _ = self.check_resource_name(field, name),
                }
                resources.insert(name);
            }
        }
        if limit.r#type == Limit::CLAIM && !limit.min.contains("storage") && !limit.max.contains("storage") {
            let problem =
                "Required value: either minimum or maximum storage value is required, but neither was provided";
            self.add(format_args!("{path}.limits"), problem);
        }
        resources
    }

    fn check_order(&mut self, path: &str, limit: &Limit, resource: &str) {
        let value = |field: Field| (field.of)(limit).get(resource);
        for [low, high, blamed, shown] in ORDER {
            if let (Some(a), Some(b), Some(shown)) = (value(low), value(high), value(shown))
                && a > b
            {
                let detail = format_args!("{} value {a} is greater than {} value {b}", low.in_words, high.in_words);
                self.invalid_amount(format_args!("{path}.{}[{resource}]", blamed.name), shown, detail);
            }
        }
        if let (Some(default), Some(request)) = (value(DEFAULT), value(REQUEST))
            && default != request
            && !names::may_overcommit(resource)
        {
            let detail =
                format_args!("default value {default} must equal to defaultRequest value {request} in {resource}");
            self.invalid_amount(format_args!("{path}.defaultRequest[{resource}]"), request, detail);
        }
    }

    fn check_ratio(&mut self, path: &str, limit: &Limit, resource: &str) {
        let Some(ratio) = limit.max_limit_request_ratio.get(resource) else { return };
        let field = format_args!("{path}.{}[{resource}]", RATIO.name);
        if *ratio < Quantity::from(1) {
            self.invalid_amount(field, ratio, format_args!("ratio {ratio} is less than 1"));
        }
        if let (Some(min), Some(max)) = (limit.min.get(resource), limit.max.get(resource)) {
            let span = max.millis_f64() / min.millis_f64();
            if ratio.to_f64() > span {
                self.invalid_amount(field, ratio, format_args!("ratio {ratio} is greater than max/min = {span:.6}"));
            }
        }
    }
}

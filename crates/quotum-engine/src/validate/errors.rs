//! The errors that validation has found so far, in the words of one release.

use std::fmt::Display;

use crate::{Cause, FieldError, Quantity, Release, names};

/// Gathers every error, as the server does.
pub struct Errors {
    pub(super) found: Vec<FieldError>,
    pub release: Release,
}

impl Errors {
    pub(super) fn new(release: Release) -> Errors {
        Errors { found: Vec::new(), release }
    }

    pub fn add(&mut self, field: impl Display, problem: impl Display) {
        self.found.push(FieldError { field: field.to_string(), problem: problem.to_string() });
    }

    /// `value` is shown as it is.
    pub(super) fn invalid_as(&mut self, field: impl Display, value: impl Display, detail: impl Display) {
        self.add(field, format_args!("Invalid value: {value}: {detail}"));
    }

    /// `value` is shown in quotes.
    pub(super) fn invalid(&mut self, field: impl Display, value: impl Display, detail: impl Display) {
        self.invalid_as(field, format_args!("{:?}", value.to_string()), detail);
    }

    pub(super) fn invalid_name(&mut self, field: impl Display, name: &str, detail: impl Display) {
        if self.release.shows_values_as_json() {
            self.invalid(field, name, detail);
        } else {
            self.invalid_as(field, name, detail);
        }
    }

    pub(super) fn invalid_amount(&mut self, field: impl Display, amount: &Quantity, detail: impl Display) {
        if self.release.shows_values_as_json() {
            return self.invalid(field, amount, detail);
        }
        let detail = detail.to_string();
        self.invalid_as(field, amount.in_go_syntax(&detail), detail);
    }

    pub(super) fn check_amount(&mut self, field: impl Display + Copy, name: &str, amount: &Quantity) {
        if amount.is_negative() {
            self.invalid(field, amount, "must be greater than or equal to 0");
        }
        if !names::is_compute(name) && !amount.is_whole() && (names::COUNTS.contains(&name) || names::is_extended(name))
        {
            self.invalid_amount(field, amount, "must be an integer");
        }
    }

    pub(super) fn finish(self) -> Result<(), Cause> {
        if self.found.is_empty() { Ok(()) } else { Err(Cause::Invalid(self.found)) }
    }
}

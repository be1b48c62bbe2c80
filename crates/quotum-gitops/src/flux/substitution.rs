//! The variables of a Kustomization's `postBuild`.
//!
//! A variable whose value cannot be known stays as it is written. Where a quota depends on it, the object is then
//! skipped as an unrendered template, and not counted with a wrong value.

use serde_json::Value;

use super::lookup::{Entries, Scope};
use crate::fields::Fields;
use crate::obstacle::Result;

/// As a label or an annotation, in kustomize's layout.
const DISABLED: &str = "\n    kustomize.toolkit.fluxcd.io/substitute: disabled";

#[derive(Default)]
pub(super) struct Variables {
    values: Entries,
    /// Whether there may be further variables, in a ConfigMap or Secret that is not in the repository.
    is_partial: bool,
}

impl Variables {
    pub fn of(post_build: &Value, scope: Scope, left_out: &mut Vec<String>) -> Result<Variables> {
        let mut variables = Variables::default();
        for reference in post_build["substituteFrom"].items() {
            match scope.entries(reference, left_out)? {
                Some(entries) => variables.values.extend(entries),
                None => variables.is_partial |= reference["optional"] != true,
            }
        }
        variables
            .values
            .extend(post_build["substitute"].entries().map(|(name, value)| (name.clone(), Some(value.printed()))));
        Ok(variables)
    }

    /// With no variables at all, Flux leaves the text alone.
    pub fn substitute_in_all(&self, text: String) -> String {
        if self.values.is_empty() && !self.is_partial {
            return text;
        }
        let documents = text.split_inclusive("\n---\n");
        documents
            .map(|document| if document.contains(DISABLED) { document.into() } else { self.substitute(document) })
            .collect()
    }

    fn substitute(&self, text: &str) -> String {
        let (mut done, mut rest) = (String::with_capacity(text.len()), text);
        while let Some((before, after)) = rest.split_once('$') {
            done += before;
            rest = after;
            if let Some(after) = after.strip_prefix('$') {
                done.push('$');
                rest = after;
            } else if let Some((expression, after)) = enclosed(after) {
                done += &self.evaluate(expression).unwrap_or_else(|| format!("${{{expression}}}"));
                rest = after;
            } else {
                done.push('$');
            }
        }
        done + rest
    }

    /// What stands between `${` and `}`. `None` if that cannot be known.
    fn evaluate(&self, expression: &str) -> Option<String> {
        if let Some(name) = expression.strip_prefix('#') {
            return Some(self.evaluate(name)?.len().to_string());
        }
        let end = expression.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(expression.len());
        let (name, operation) = expression.split_at(end);
        let default = [":=", ":-", "=", "-"].iter().find_map(|lead| operation.strip_prefix(lead));
        let value = match self.values.get(name) {
            Some(value) => value.as_ref()?.replace('\n', ""),
            None if self.is_partial && default.is_none() => return None,
            None => String::new(),
        };
        match default {
            // One default inside another is common, and many are not.
            Some(default) if value.is_empty() => (default.matches("${").count() < 16).then(|| self.substitute(default)),
            Some(_) => Some(value),
            None => transform(value, operation),
        }
    }
}

/// What is in the braces that `text` begins with, and what follows them.
fn enclosed(text: &str) -> Option<(&str, &str)> {
    let inside = text.strip_prefix('{')?;
    let mut depth = 0_usize;
    for (at, c) in inside.char_indices() {
        match c {
            '}' if depth == 0 => return Some((&inside[..at], &inside[at + 1..])),
            '}' => depth -= 1,
            '{' if inside[..at].ends_with('$') => depth += 1,
            '\n' => return None,
            _ => {}
        }
    }
    None
}

/// The shell's operations on a value. Those with a wildcard are not followed.
fn transform(value: String, operation: &str) -> Option<String> {
    let split = operation.find(|c| !"^,#%/:".contains(c)).unwrap_or(operation.len());
    let (operator, argument) = operation.split_at(split);
    if argument.contains(['*', '?', '$']) {
        return None;
    }
    let (old, new) = argument.split_once('/').unwrap_or((argument, ""));
    let (first, others) = value.split_at(value.chars().next().map_or(0, char::len_utf8));
    Some(match operator {
        "" if argument.is_empty() => value,
        "^^" => value.to_uppercase(),
        ",," => value.to_lowercase(),
        "^" => first.to_uppercase() + others,
        "," => first.to_lowercase() + others,
        "#" | "##" => value.strip_prefix(argument).unwrap_or(&value).into(),
        "%" | "%%" => value.strip_suffix(argument).unwrap_or(&value).into(),
        "/" => value.replacen(old, new, 1),
        "//" => value.replace(old, new),
        ":" => {
            let (start, length) =
                argument.split_once(':').map_or((argument, None), |(start, length)| (start, Some(length)));
            let length = length.map_or(Ok(usize::MAX), str::parse).ok()?;
            value.chars().skip(start.parse().ok()?).take(length).collect()
        }
        _ => return None,
    })
}

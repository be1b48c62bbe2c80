//! The syntax that label keys and resource names share: a name with an optional DNS prefix.

use crate::Release;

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
pub fn errors(text: &str, release: Release) -> Vec<String> {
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
    errors(text, Release::default()).is_empty()
}

//! Works around YAML that kubectl reads and libyaml-safer does not.
//!
//! It panics on a tag that a comma follows, as in `[!foo, b]`, and refuses `\'` in double quotes and `[a:]`. All are
//! rare, so a document is first parsed as written, and only then rewritten, with every node left at its byte.

use libyaml_safer::{Encoding, ScalarStyle, Scanner, TokenData};

use crate::feed::Feed;
use crate::panics::contain;

pub(crate) const PANICKED: &str = "invalid YAML: the parser could not read this document";

/// The library tells its errors apart only by their text.
pub(crate) fn may_mend(cause: &str) -> bool {
    cause == PANICKED || cause.contains("unknown escape character") || cause.contains("unexpected ':'")
}

/// Each backslash of a double-quoted scalar, by its position, with the byte that it escapes.
pub(crate) fn escapes(quoted: &str) -> impl Iterator<Item = (usize, u8)> {
    let mut bytes = quoted.bytes().enumerate();
    std::iter::from_fn(move || Some((bytes.find(|&(_, byte)| byte == b'\\')?.0, bytes.next()?.1)))
}

/// `text` as the parser can read it, at the same length. Plain scalars must be taken from the original.
pub(crate) fn mend(text: &str) -> String {
    let probe = defuse(text);
    let mut mended = text.to_owned();
    let mut scanner = Scanner::new();
    scanner.set_input(Feed(probe.as_bytes()));
    scanner.set_encoding(Encoding::Utf8);
    contain(|| {
        let mut depth = 0_usize;
        for token in scanner.map_while(Result::ok) {
            let [start, end] = [token.start_mark, token.end_mark].map(|at| usize::try_from(at.index).unwrap_or(0));
            match token.data {
                TokenData::Tag { .. } | TokenData::Scalar { style: ScalarStyle::Plain, .. } => {
                    mended.replace_range(start..end, &probe[start..end]);
                }
                TokenData::Scalar { style: ScalarStyle::DoubleQuoted, .. } => {
                    mended.replace_range(start..end, &without_escaped_apostrophes(&text[start..end]));
                }
                TokenData::FlowSequenceStart | TokenData::FlowMappingStart => depth += 1,
                TokenData::FlowSequenceEnd | TokenData::FlowMappingEnd => depth = depth.saturating_sub(1),
                _ => {}
            }
            if depth > crate::limits::DEPTH {
                break;
            }
        }
    });
    mended
}

/// Blunts whatever might be one of these cases, in strings too, so that the scanner can tell which really are.
fn defuse(text: &str) -> String {
    let mut in_tag = false;
    let mut previous = ' ';
    let blunt = |(at, c): (usize, char)| {
        in_tag = !c.is_whitespace() && (in_tag || (c == '!' && "[{,:".contains(previous)));
        let ends_word = c == ':' && previous.is_alphanumeric() && text[at + 1..].starts_with([',', ']', '}']);
        if !c.is_whitespace() {
            previous = c;
        }
        // kubectl takes the comma for part of the tag.
        if (in_tag && c == ',') || ends_word { '-' } else { c }
    };
    text.replace(r"\'", "0'").char_indices().map(blunt).collect()
}

/// Drops the backslash of each `\'`, and makes up the length with spaces after the closing quote.
fn without_escaped_apostrophes(quoted: &str) -> String {
    let (mut kept, mut from) = (String::with_capacity(quoted.len()), 0);
    for (at, _) in escapes(quoted).filter(|&(_, escaped)| escaped == b'\'') {
        kept.push_str(&quoted[from..at]);
        from = at + 1;
    }
    kept.push_str(&quoted[from..]);
    let padding = " ".repeat(quoted.len() - kept.len());
    kept + &padding
}

//! Passes over comments without the parser.

use crate::json;

/// How much of a document is comments before anything else, such as a licence, which the parser need not see.
///
/// It stops before the last line break. Comments that are not plain ASCII are left to the parser, which may find an error.
pub(crate) fn comment_header(document: &str) -> usize {
    let bytes = document.as_bytes();
    let (mut line, mut length) = (0, 0);
    for end in memchr::memchr_iter(b'\n', bytes) {
        if !matches!(bytes[line..end], [] | [b'\r'] | [b'#', ..]) {
            break;
        }
        (line, length) = (end + 1, end);
    }
    let is_plain = |byte: u8, next: u8| matches!((byte, next), (b' '..=b'~' | b'\n', _) | (b'\r', b'\n'));
    let pairs = bytes[..length].iter().zip(bytes.get(1..).unwrap_or_default());
    // There is no early exit, so that the compiler checks many bytes at a time.
    if pairs.fold(true, |plain, (byte, next)| plain & is_plain(*byte, *next)) { length } else { 0 }
}

/// Where the first thing that is no comment, blank or `...` stands.
pub(crate) fn first_content(text: &str) -> Option<usize> {
    let content =
        text.lines().map(str::trim).find(|line| !(line.is_empty() || line.starts_with('#') || *line == "..."));
    content.map(|line| json::bytes_of(text, line).start)
}

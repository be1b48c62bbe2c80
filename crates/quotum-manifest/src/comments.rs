//! Passes over comments without the parser.

use crate::json;

/// How much of a document is comments before anything else, such as a licence, which the parser need not see.
///
/// It stops before the last line break, and at any line that is not plain ASCII, where the parser may find an error.
pub(crate) fn comment_header(document: &str) -> usize {
    let mut length = 0;
    for end in memchr::memchr_iter(b'\n', document.as_bytes()) {
        let line = &document.as_bytes()[length..end];
        let text = line.strip_suffix(b"\r").unwrap_or(line);
        // No early exit, so that the compiler checks many bytes at a time.
        let is_plain = || text.iter().fold(true, |plain, byte| plain & matches!(byte, b' '..=b'~'));
        if !(text.is_empty() || (text.starts_with(b"#") && is_plain())) {
            break;
        }
        length = end + 1;
    }
    length.saturating_sub(1)
}

/// Where the first thing that is no comment, blank or `...` stands.
pub(crate) fn first_content(text: &str) -> Option<usize> {
    let content =
        text.lines().map(str::trim).find(|line| !(line.is_empty() || line.starts_with('#') || *line == "..."));
    content.map(|line| json::bytes_of(text, line).start)
}

//! The YAML parser's input.

use std::io::{self, BufRead, Read};

/// Hands the parser a little at a time, since it widens all that it is given to four bytes a character.
pub(crate) struct Feed<'t>(pub &'t [u8]);

impl Read for Feed<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer)
    }
}

impl BufRead for Feed<'_> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        Ok(&self.0[..self.0.len().min(2048)])
    }

    fn consume(&mut self, amount: usize) {
        self.0.consume(amount);
    }
}

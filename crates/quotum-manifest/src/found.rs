//! What was read of a text, and joining what several threads read of it.

use std::collections::BTreeMap;

use crate::error::TextError;
use crate::piece::Piece;
use crate::{Oddity, Origin};

/// What a stretch of text held.
pub(crate) struct Found<T> {
    pub items: Vec<T>,
    pub origins: Vec<Origin>,
    /// The pieces that origins refer to, in order.
    pub pieces: Vec<Piece>,
    pub oddities: Vec<Oddity>,
    /// The first document that is no manifest.
    pub foreign: Option<TextError>,
}

impl<T> Found<T> {
    pub fn with_room_for(count: usize) -> Self {
        Self {
            items: Vec::with_capacity(count),
            origins: Vec::with_capacity(count),
            pieces: Vec::with_capacity(count),
            oddities: Vec::new(),
            foreign: None,
        }
    }

    pub fn append(&mut self, mut later: Self) {
        self.items.append(&mut later.items);
        self.origins.append(&mut later.origins);
        self.pieces.append(&mut later.pieces);
        self.oddities.append(&mut later.oddities);
        self.foreign = self.foreign.take().or(later.foreign);
    }
}

/// Joins batches in the order of the text as soon as it can, so that the next batch takes over their memory.
pub(crate) struct Joiner<T> {
    all: Found<T>,
    next: usize,
    early: BTreeMap<usize, Result<Found<T>, TextError>>,
}

impl<T> Joiner<T> {
    pub fn with_room_for(count: usize) -> Self {
        Joiner { all: Found::with_room_for(count), next: 0, early: BTreeMap::new() }
    }

    pub fn finish(self) -> Found<T> {
        self.all
    }

    /// Fails only with the first error of the text.
    pub fn take(&mut self, number: usize, batch: Result<Found<T>, TextError>) -> Result<(), TextError> {
        self.early.insert(number, batch);
        while let Some(batch) = self.early.remove(&self.next) {
            self.all.append(batch?);
            self.next += 1;
        }
        Ok(())
    }
}

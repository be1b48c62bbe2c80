//! Reads one text into the caller's objects, on every core if it is long.

use std::fmt::Write;
use std::sync::{Mutex, PoisonError};

use rayon::prelude::*;
use rustc_hash::FxHashSet;

use crate::error::{TextError, TextErrorKind};
use crate::found::{Found, Joiner};
use crate::objects::{self, Object};
use crate::piece::{Piece, Position};
use crate::tape::{Tape, Value};
use crate::yaml::YamlParser;
use crate::{Item, Oddity, OddityKind, Origin, ReadError, SkipReason, classify, excerpt, limits, split};

/// Less text than this is parsed sooner than threads start.
const PARALLEL_BYTES: usize = 96 << 10;

/// How much text one thread takes at a time.
const BATCH_BYTES: usize = 48 << 10;

pub(crate) type Read<'r, T> = dyn Fn(Item<'_>) -> Result<T, ReadError> + Sync + 'r;

pub(crate) struct Reader<'r, T> {
    pub text: &'r str,
    pub source: u32,
    /// Where `text` begins in its source.
    pub start: u32,
    pub read: &'r Read<'r, T>,
}

impl<T: Send> Reader<'_, T> {
    pub fn read_all(&self) -> Result<Found<T>, TextError> {
        let split::Split { pieces, error } = split::documents(self.text);
        let outcome = self.read_pieces(&pieces).and_then(|found| error.map_or(Ok(found), Err));
        let mut found = outcome.map_err(|error| classify::explain_syntax(self.text, error))?;
        match found.foreign.take() {
            None => Ok(found),
            Some(foreign) if found.items.is_empty() => Err(foreign),
            // Skipping the file would lose the manifests in it.
            Some(foreign) => Err(TextError::invalid(foreign.offset, foreign.cause)),
        }
    }

    fn read_pieces(&self, pieces: &[Piece]) -> Result<Found<T>, TextError> {
        let bytes: usize = pieces.iter().map(|piece| piece.bytes().len()).sum();
        if bytes < PARALLEL_BYTES || pieces.len() == 1 {
            return self.read_batch(pieces);
        }
        let batch_of = |piece: &Piece| piece.bytes().start / BATCH_BYTES;
        let joiner = Mutex::new(Joiner::with_room_for(pieces.len()));
        pieces.chunk_by(|a, b| batch_of(a) == batch_of(b)).enumerate().par_bridge().try_for_each(
            |(number, batch)| {
                let found = self.read_batch(batch);
                joiner.lock().unwrap_or_else(PoisonError::into_inner).take(number, found)
            },
        )?;
        Ok(joiner.into_inner().unwrap_or_else(PoisonError::into_inner).finish())
    }

    pub fn read_batch(&self, pieces: &[Piece]) -> Result<Found<T>, TextError> {
        let (mut found, mut yaml, mut tape) =
            (Found::with_room_for(pieces.len()), YamlParser::default(), Tape::default());
        for piece in pieces {
            if let Some(items) = split::list_items(self.text, piece) {
                match self.read_pieces(&items) {
                    Ok(items) if found.pieces.is_empty() && found.foreign.is_none() => found = items,
                    Ok(items) => found.append(items),
                    Err(error) if error.is_syntax() && piece.bytes().len() <= limits::OBJECT_BYTES => {
                        piece.parse(self.text, &mut yaml, &mut tape)?;
                        self.read_tape(piece, &tape, &mut found)?;
                    }
                    Err(error) => return Err(error),
                }
            } else {
                piece.parse(self.text, &mut yaml, &mut tape)?;
                self.read_tape(piece, &tape, &mut found)?;
            }
        }
        Ok(found)
    }

    fn read_tape(&self, piece: &Piece, tape: &Tape, found: &mut Found<T>) -> Result<(), TextError> {
        let mut lines = Lines { text: self.text, start: piece.start, last: piece.start };
        let origin_at = |slot, line| Origin { source: self.source, piece: self.start + piece.start.offset, slot, line };
        let is_odd = !tape.duplicates.is_empty() || tape.dropped.is_some();
        let mut owners = Vec::new();
        if let Some(root) = piece.root(tape).filter(|root| !root.is_null() || piece.list.is_some()) {
            match if piece.list.is_none() { classify::check_document(root) } else { Ok(()) } {
                Err(error) if error.kind == TextErrorKind::Skippable(SkipReason::NotAManifest) => {
                    found.foreign.get_or_insert(error);
                    return Ok(());
                }
                other => other?,
            }
            objects::flatten(root, piece.list.as_deref(), &mut |object| {
                classify::check_object(object)?;
                let Object { api_version, kind, node } = object;
                let origin = origin_at(node.index(), lines.at(object.offset()));
                let item = (self.read)(Item { api_version, kind, node, origin });
                found.items.push(item.map_err(|error| explain(object, &error))?);
                found.origins.push(origin);
                if is_odd {
                    owners.push((node, origin));
                }
                Ok(())
            })?;
        }
        let private_keys: FxHashSet<usize> =
            owners.iter().flat_map(|(object, _)| excerpt::private_keys(self.text, *object)).collect();
        for (offset, mut kind) in oddities(tape) {
            let owner = owners.partition_point(|(object, _)| object.start() <= offset).saturating_sub(1);
            let line = lines.at(offset);
            let origin = owners.get(owner).map_or(origin_at(0, line), |&(_, origin)| origin);
            if private_keys.contains(&offset) {
                kind = OddityKind::DuplicateInSecret;
            }
            found.oddities.push(Oddity { origin, line, kind });
        }
        found.pieces.push(piece.clone());
        Ok(())
    }
}

/// A tape's oddities with their bytes, in the order of the text.
fn oddities(tape: &Tape) -> Vec<(usize, OddityKind)> {
    let duplicates = tape.duplicates.iter().filter_map(|key| match key.value {
        Value::Key(name, _) => Some((key.start as usize, OddityKind::DuplicateKey(tape.text(name).to_owned()))),
        _ => None,
    });
    let mut all: Vec<_> = duplicates.chain(tape.dropped.map(|offset| (offset, OddityKind::DroppedText))).collect();
    all.sort_by_key(|&(offset, _)| offset);
    all
}

/// Finds the lines of a piece's bytes, cheaply when they are asked for in order.
struct Lines<'t> {
    text: &'t str,
    start: Position,
    last: Position,
}

impl Lines<'_> {
    fn at(&mut self, offset: usize) -> u32 {
        let from = if offset < self.last.offset as usize { self.start } else { self.last };
        self.last = from.advance(self.text, offset);
        self.last.line
    }
}

/// Names the object and the field that the caller's reader refused.
fn explain(object: Object<'_>, error: &ReadError) -> TextError {
    let (mut path, node) = object.node.path_to(error.slot.unwrap_or(object.node.index()));
    let mut cause = object.kind.to_owned();
    if let Some(name) = object.node.get("metadata").and_then(|metadata| metadata.text_at("name")) {
        let _ = write!(cause, " {name}");
    }
    let mut message = error.message.as_str();
    if let Some(private) = excerpt::private_step(&path)
        && excerpt::may_hold_secrets(object.node)
    {
        path.truncate(private + 1);
        message = "a value is not of the expected type";
    }
    for (count, step) in path.iter().enumerate() {
        let _ = match count {
            0 => write!(cause, ": {step}"),
            _ if step.parse::<usize>().is_ok() => write!(cause, "[{step}]"),
            _ => write!(cause, ".{step}"),
        };
    }
    let cause = format!("{cause}: {message}");
    if path.is_empty() { TextError::invalid(object.offset(), cause) } else { classify::explain_value(node, cause) }
}

//! The texts that were read, and the way back from an object to its lines.

use std::sync::{Arc, Mutex, PoisonError};

use rayon::prelude::*;
use rustc_hash::FxHashMap;
use serde::Deserialize;

use crate::error::TextErrorKind;
use crate::found::Found;
use crate::limits::narrow;
use crate::piece::{Piece, Position};
use crate::reader::{Read, Reader};
use crate::tape::Tape;
use crate::windows::{self, Window};
use crate::yaml::YamlParser;
use crate::{Error, Excerpt, Input, Item, Loaded, Node, Origin, ReadError, SkipReason, Skipped, excerpt, objects};

/// Fewer files than this are read sooner than threads start.
const PARALLEL_FILES: usize = 24;

/// A piece longer than this may hold many objects, so it is parsed again only once.
const KEPT_PIECE_BYTES: usize = 32 << 10;

/// Keeps every text that was loaded, so that findings can quote it.
#[derive(Default)]
pub struct Sources {
    sources: Vec<Source>,
    kept_tapes: Mutex<FxHashMap<(u32, u32), Arc<Tape>>>,
}

#[derive(Default)]
struct Source {
    name: String,
    /// In order.
    windows: Vec<Window>,
}

enum Outcome<T> {
    Read(Source, Found<T>),
    Skipped(Skipped),
}

impl Sources {
    /// Gives every object in `inputs` to `read`, on several threads, and perhaps more than once.
    ///
    /// Of several errors, the first in input order is returned.
    pub fn load<T: Send>(
        &mut self,
        inputs: Vec<Input>,
        read: impl Fn(Item<'_>) -> Result<T, ReadError> + Sync,
    ) -> Result<Loaded<T>, Error> {
        let mut files = Vec::new();
        for input in inputs {
            files.append(&mut input.expand()?);
        }
        let mut all = Loaded::default();
        for loaded in self.load_each(files, read) {
            all.append(loaded?);
        }
        Ok(all)
    }

    /// Like [`Sources::load`], with a result for each input, so that one that fails hides no other. None may be a folder.
    pub fn load_each<T: Send>(
        &mut self,
        files: Vec<Input>,
        read: impl Fn(Item<'_>) -> Result<T, ReadError> + Sync,
    ) -> Vec<Result<Loaded<T>, Error>> {
        let first = self.sources.len();
        let load = |(count, input)| load_one(input, narrow(first + count), &read);
        let outcomes: Vec<_> = if files.len() < PARALLEL_FILES {
            files.into_iter().enumerate().map(load).collect()
        } else {
            files.into_par_iter().enumerate().map(load).collect()
        };
        let mut results = Vec::with_capacity(outcomes.len());
        for outcome in outcomes {
            // Origins were numbered before it was known which files would be skipped, so each keeps its place.
            let (source, result) = match outcome {
                Ok(Outcome::Read(source, Found { items, origins, oddities, .. })) => {
                    let is_blank = matches!(source.windows.as_slice(), [only] if only.text().is_some_and(|text| text.trim().is_empty()));
                    let blank = if is_blank { vec![source.name.clone()] } else { Vec::new() };
                    (source, Ok(Loaded { items, origins, skipped: Vec::new(), blank, oddities }))
                }
                Ok(Outcome::Skipped(file)) => {
                    (Source::default(), Ok(Loaded { skipped: vec![file], ..Loaded::default() }))
                }
                Err(error) => (Source::default(), Err(error)),
            };
            self.sources.push(source);
            results.push(result);
        }
        results
    }

    /// The path as the user gave it, or `<stdin>`.
    pub fn name(&self, origin: Origin) -> &str {
        &self.sources[origin.source as usize].name
    }

    /// The template that Helm says the object's document was rendered from.
    pub fn template(&self, origin: Origin) -> Option<&str> {
        let (text, piece) = self.piece(origin)?;
        let lines = text[piece.document as usize..piece.end as usize].split_inclusive('\n').map(str::trim_start);
        let mut comments = lines.take_while(|line| line.is_empty() || line.starts_with('#'));
        comments.find_map(|line| line.strip_prefix("# Source: ")).map(str::trim)
    }

    /// The line of the field at `path`, made of keys and decimal indices, or of its deepest ancestor that exists.
    pub fn locate(&self, origin: Origin, path: &[&str]) -> Excerpt {
        let unquoted = Excerpt { line: origin.line, column: 1, ..Excerpt::default() };
        let Some((text, piece)) = self.piece(origin) else { return unquoted };
        let tape = self.tape(origin, text, piece);
        let Some(root) = piece.root(&tape).filter(|root| root.is_map()) else { return unquoted };
        excerpt::quote(text, piece, root, Node::new(&tape, origin.slot as usize), path)
    }

    /// The whole object, private values included, as kubectl would send it.
    pub fn value(&self, origin: Origin) -> serde_json::Value {
        let Some((text, piece)) = self.piece(origin) else { return serde_json::Value::Null };
        let tape = self.tape(origin, text, piece);
        let Some(root) = piece.root(&tape) else { return serde_json::Value::Null };
        let node = Node::new(&tape, origin.slot as usize);
        let mut value = serde_json::Value::deserialize(node).unwrap_or_default();
        if node.text_at("kind").is_none() {
            // This walk succeeded when the object was loaded.
            let _ = objects::flatten(root, piece.list.as_deref(), &mut |object| {
                if object.node.index() == origin.slot {
                    (value["apiVersion"], value["kind"]) = (object.api_version.into(), object.kind.into());
                }
                Ok(())
            });
        }
        value
    }

    /// An object's piece and the text around it, unless that is in a file which has changed since.
    fn piece(&self, origin: Origin) -> Option<(&str, &Piece)> {
        let windows = &self.sources[origin.source as usize].windows;
        let window = &windows[windows.partition_point(|window| window.start <= origin.piece) - 1];
        let index = window.pieces.partition_point(|piece| window.start + piece.start.offset < origin.piece);
        Some((window.text()?, &window.pieces[index]))
    }

    fn tape(&self, origin: Origin, text: &str, piece: &Piece) -> Arc<Tape> {
        let parse = || {
            let mut tape = Tape::default();
            piece.parse(text, &mut YamlParser::default(), &mut tape).expect("the piece parsed when it was loaded");
            Arc::new(tape)
        };
        if piece.bytes().len() < KEPT_PIECE_BYTES {
            return parse();
        }
        let mut kept = self.kept_tapes.lock().unwrap_or_else(PoisonError::into_inner);
        kept.entry((origin.source, origin.piece)).or_insert_with(parse).clone()
    }
}

fn load_one<T: Send>(input: Input, source: u32, read: &Read<'_, T>) -> Result<Outcome<T>, Error> {
    let (name, may_skip) = (input.name(), matches!(input, Input::Found(_) | Input::FoundText { .. }));
    if let Input::Path(path) = &input
        && let Some((windows, found)) = windows::read(path, source, read)
    {
        return Ok(Outcome::Read(Source { name, windows }, found));
    }
    let text = input.into_text().map_err(|error| Error::in_file(&name, error))?;
    match (Reader { text: &text, source, start: 0, read }).read_all() {
        Ok(found) if may_skip && found.items.is_empty() && found.oddities.is_empty() => {
            Ok(Outcome::Skipped(Skipped { path: name, reason: SkipReason::NotAManifest }))
        }
        Ok(mut found) => {
            let windows = vec![Window::whole(text, std::mem::take(&mut found.pieces))];
            Ok(Outcome::Read(Source { name, windows }, found))
        }
        Err(error) => match error.kind {
            TextErrorKind::Skippable(reason) if may_skip => Ok(Outcome::Skipped(Skipped { path: name, reason })),
            _ => {
                let line = Position::START.advance(&text, error.offset.min(text.len())).line;
                Err(Error { file: name, line: Some(line), cause: error.cause })
            }
        },
    }
}

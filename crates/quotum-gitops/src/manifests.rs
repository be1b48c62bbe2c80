//! The objects of every text that was read, each text parsed once.

use std::ops::Index;
use std::path::PathBuf;

use quotum_engine::Object;
use quotum_manifest::{Input, Item, Loaded, Origin, ReadError, SkipReason, Sources};
use ring::digest::{SHA256, digest};
use rustc_hash::FxHashMap;

use crate::Failure;

/// Makes an object of one manifest.
pub type ReadObject<'a> = &'a (dyn Fn(Item<'_>) -> Result<Object, ReadError> + Sync);

/// Equal for two applications, or two revisions of one, that have the same text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct BatchId(usize);

/// What one file or one rendered text holds.
#[derive(Default)]
pub struct Batch {
    pub loaded: Loaded<Object>,
    pub(crate) failures: Vec<Failure>,
}

#[derive(PartialEq, Eq, Hash)]
enum Key {
    File(PathBuf),
    Text { name: String, digest: Vec<u8> },
}

/// Every batch, and the texts that they were read from.
pub struct Manifests<'a> {
    pub sources: Sources,
    read: ReadObject<'a>,
    batches: Vec<Batch>,
    known: FxHashMap<Key, BatchId>,
}

impl Index<BatchId> for Manifests<'_> {
    type Output = Batch;

    fn index(&self, id: BatchId) -> &Batch {
        &self.batches[id.0]
    }
}

/// Every batch that was read.
pub struct Batches(Vec<Batch>);

impl Index<BatchId> for Batches {
    type Output = Batch;

    fn index(&self, id: BatchId) -> &Batch {
        &self.0[id.0]
    }
}

impl Batches {
    /// Moves a batch's objects out, which saves copying them when they are needed only once.
    pub fn take_objects(&mut self, id: BatchId) -> Vec<Object> {
        std::mem::take(&mut self.0[id.0].loaded.items)
    }
}

impl Batch {
    /// Each object with its origin.
    pub fn entries(&self) -> impl Iterator<Item = (&Object, Origin)> {
        self.loaded.items.iter().zip(self.loaded.origins.iter().copied())
    }

    /// Whether every object in the text was read.
    pub(crate) fn is_whole(&self) -> bool {
        self.failures.is_empty() && self.loaded.skipped.iter().all(|file| file.reason == SkipReason::NotAManifest)
    }

    fn add(&mut self, loaded: Result<Loaded<Object>, quotum_manifest::Error>) {
        match loaded {
            Ok(loaded) => self.loaded.append(loaded),
            Err(error) => self.failures.push(error.into()),
        }
    }
}

impl<'a> Manifests<'a> {
    /// `sources` may hold other texts already, such as a dump.
    pub fn new(sources: Sources, read: ReadObject<'a>) -> Manifests<'a> {
        Manifests { sources, read, batches: Vec::new(), known: FxHashMap::default() }
    }

    /// What was read, once nothing more will be.
    pub fn finish(self) -> (Sources, Batches) {
        (self.sources, Batches(self.batches))
    }

    /// The batch of each input. None may be a folder.
    pub(crate) fn load(&mut self, inputs: Vec<Input>) -> Vec<BatchId> {
        let (mut ids, mut new) = (Vec::new(), Vec::new());
        for input in inputs {
            let next = BatchId(self.batches.len() + new.len());
            let id = *self.known.entry(key_of(&input)).or_insert(next);
            ids.push(id);
            if id == next {
                new.push(input);
            }
        }
        let rendered: Vec<Option<Input>> =
            new.iter().map(|input| is_rendered(&input.name()).then(|| input.clone())).collect();
        for (loaded, rendered) in self.sources.load_each(new, self.read).into_iter().zip(rendered) {
            let mut batch = Batch::default();
            if let (Err(_), Some(Input::Text { name, text })) = (&loaded, rendered) {
                for document in self.sources.load_each(documents_of(&name, &text), self.read) {
                    batch.add(document);
                }
                batch.loaded.skipped.retain(|file| file.reason != SkipReason::NotAManifest);
            } else {
                batch.add(loaded);
            }
            self.batches.push(batch);
        }
        ids
    }
}

const RENDERED: &str = " (rendered)";

/// The text that a tool made for this application.
pub(crate) fn rendered(title: &str, text: String) -> Input {
    Input::Text { name: format!("{title}{RENDERED}"), text }
}

/// Whether the text of this name was made by a tool, and so is no file that anyone can open.
pub fn is_rendered(name: &str) -> bool {
    name.ends_with(RENDERED)
}

/// A rendered text is made of many files, and one bad file must not hide the others.
fn documents_of(name: &str, text: &str) -> Vec<Input> {
    let document = |text: &str| {
        let source = text.lines().find_map(|line| line.strip_prefix("# Source: "));
        Input::FoundText { name: source.map_or(name.into(), |file| format!("{file}{RENDERED}")), text: text.into() }
    };
    text.split("\n---\n").map(document).collect()
}

fn key_of(input: &Input) -> Key {
    match input {
        Input::Path(path) | Input::Found(path) => Key::File(path.strip_prefix(".").unwrap_or(path).to_owned()),
        Input::Stdin => Key::File("-".into()),
        Input::Text { name, text } | Input::FoundText { name, text } => {
            Key::Text { name: name.clone(), digest: digest(&SHA256, text.as_bytes()).as_ref().into() }
        }
    }
}

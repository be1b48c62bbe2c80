//! Reads YAML and JSON manifests as kubectl does, with source positions.
//!
//! ```text
//! input ─► text ─► pieces ─► tape ─► objects ─► the caller's `read`
//! (walk)          (split)   (yaml,   (objects)  (de)
//!                            json)
//! ```
//!
//! A piece is a document, or one item of a long list. Pieces are parsed in parallel, each onto a flat array that the
//! next one reuses. Only the texts are kept: an [`Origin`] finds its object again by parsing that one piece. Of a
//! long file not even the text is kept, but read again when it is needed.

#![warn(missing_docs)]

mod classify;
mod comments;
mod de;
mod error;
mod excerpt;
mod feed;
mod found;
mod json;
pub mod limits;
mod loaded;
mod node;
mod objects;
mod panics;
mod piece;
mod reader;
mod repair;
mod scalar;
mod sources;
mod split;
mod tape;
mod values;
mod walk;
mod windows;
mod yaml;

pub use error::{Error, ReadError, SkipReason};
pub use excerpt::Excerpt;
pub use loaded::{Item, Loaded, Oddity, OddityKind, Origin, Skipped};
pub use node::Node;
pub use sources::Sources;
pub use values::values;
pub use walk::{Input, has_manifest_extension};

//! Running `helm` and `kustomize`.
//!
//! A tool never runs in the repository. The files that it needs are copied to a [`Stage`], whose content is also the
//! key of the cache. So a cached result is never stale, and a Git revision renders like the working tree.

mod cache;
mod charts;
mod complaint;
pub(crate) mod helm;
pub(crate) mod kustomize;
mod references;
mod stage;
mod tool;

use std::path::PathBuf;
use std::sync::Arc;

use quotum_manifest::Input;

use self::cache::{Cache, Key};
use self::charts::PulledChart;
pub(crate) use self::charts::RemoteChart;
pub use self::helm::HELM_RECORD_PREFIX;
pub(crate) use self::references::{direct_references, stage_kustomization};
pub(crate) use self::stage::{Source, Stage, outside};
use self::tool::{Tool, Tools};
use crate::memo::Memo;
use crate::obstacle::Result;

/// Whether anything may be fetched.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Network {
    #[default]
    Online,
    /// Only charts that are in the cache are used.
    Offline,
}

/// Renders each distinct input once, and remembers the result between runs.
pub struct Renderer {
    network: Network,
    tools: Tools,
    cache: Option<Cache>,
    outputs: Memo<Key, Result<Arc<str>>>,
    charts: Memo<RemoteChart, Result<PulledChart>>,
}

/// What rendering one application gave, as far as it came.
#[derive(Default)]
pub(crate) struct Rendering {
    pub inputs: Vec<Input>,
    /// The files of the repository that it was made from. Those that override others come first.
    pub files: Vec<PathBuf>,
    /// Why parts of it are missing.
    pub left_out: Vec<String>,
}

/// Whether a tool's output depends on the stage alone.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Reach {
    Local,
    Remote,
}

impl Renderer {
    /// `cache` is the folder for charts and renderings. With none, nothing is kept between runs.
    pub fn new(cache: Option<PathBuf>, network: Network) -> Renderer {
        let cache = cache.map(Cache::new);
        Renderer { network, tools: Tools::default(), cache, outputs: Memo::default(), charts: Memo::default() }
    }

    /// What the first of `tools` prints when it runs in the stage. The others are those that it calls.
    fn output(&self, tools: &[&Tool], arguments: &[String], stage: &Stage, reach: Reach) -> Result<Arc<str>> {
        let fingerprints = tools.iter().map(|tool| tool.fingerprint.as_ref());
        let key = Key::of(fingerprints.chain(arguments.iter().map(String::as_bytes)).chain(stage.content()));
        let cache = if reach == Reach::Local { self.cache.as_ref() } else { None };
        self.outputs.get(key, || {
            if let Some(bytes) = cache.and_then(|cache| cache.read(key)) {
                return Ok(String::from_utf8_lossy(&bytes).into());
            }
            let scratch = tempfile::tempdir()?;
            stage.write_to(scratch.path())?;
            let output = tools[0].run(arguments, scratch.path())?;
            if let Some(cache) = cache {
                cache.write(key, output.as_bytes());
            }
            Ok(output.into())
        })
    }
}

//! What a project says of single paths.

use std::path::{Path, PathBuf};

use globset::{GlobBuilder, GlobMatcher};

use crate::tree::paths;

/// A glob that stands for the paths that it matches, and for all under them.
#[derive(Clone, Debug)]
pub struct Pattern(GlobMatcher);

/// The settings of the paths that match a pattern.
#[derive(Clone, Debug)]
pub struct FolderSettings {
    pub pattern: Pattern,
    pub cluster: Option<String>,
    pub namespace: Option<String>,
    /// Whether the name of the folder that the pattern matches is the namespace.
    pub is_namespace: bool,
    pub values: Vec<PathBuf>,
    pub state: Vec<PathBuf>,
}

/// Every setting that goes by path. Of several that match, the later one counts.
#[derive(Clone, Debug, Default)]
pub struct Folders {
    pub excluded: Vec<Pattern>,
    pub settings: Vec<FolderSettings>,
}

impl Pattern {
    /// `glob` starts from `folder`. A `*` stays within one name, and `**` does not.
    pub fn new(folder: &Path, glob: &str) -> Result<Pattern, globset::Error> {
        let folder = globset::escape(&paths::absolute(folder).to_string_lossy());
        let whole = paths::join(Path::new(&folder), glob).unwrap_or_default();
        Ok(Pattern(GlobBuilder::new(&whole.to_string_lossy()).literal_separator(true).build()?.compile_matcher()))
    }

    /// The path itself or the nearest folder above it, if the glob matches one.
    fn find<'a>(&self, path: &'a Path) -> Option<&'a Path> {
        path.ancestors().find(|ancestor| self.0.is_match(ancestor))
    }

    /// Whether the pattern stands for this absolute path.
    pub fn covers(&self, path: &Path) -> bool {
        self.find(path).is_some()
    }
}

impl Folders {
    pub(crate) fn excludes(&self, path: &Path) -> bool {
        self.excluded.iter().any(|pattern| pattern.covers(path))
    }

    fn covering(&self, path: &Path) -> impl DoubleEndedIterator<Item = &FolderSettings> {
        self.settings.iter().filter(|settings| settings.pattern.covers(path))
    }

    pub(crate) fn cluster_of(&self, path: &Path) -> Option<&str> {
        self.covering(path).rev().find_map(|settings| settings.cluster.as_deref())
    }

    /// `folder` is `path` itself, or the folder that holds it if that is a file.
    pub(crate) fn namespace_of(&self, path: &Path, folder: &Path) -> Option<String> {
        self.covering(path).rev().find_map(|settings| {
            if !settings.is_namespace {
                return settings.namespace.clone();
            }
            let named = settings.pattern.find(folder).unwrap_or(folder);
            Some(named.file_name()?.to_string_lossy().into_owned())
        })
    }

    pub(crate) fn values_of(&self, path: &Path) -> Vec<&PathBuf> {
        self.covering(path).flat_map(|settings| &settings.values).collect()
    }
}

//! Charts in a Helm repository or an OCI registry.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::cache::Key;
use super::complaint::{host_of, is_unreachable};
use super::tool::staged;
use super::{Network, Renderer, Stage};
use crate::obstacle::{Obstacle, Result};
use crate::tree::{File, Tree};

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct RemoteChart {
    /// An `http`, `https` or `oci` address.
    pub repository: String,
    pub name: String,
    /// A version or a range. Empty for the latest.
    pub version: String,
}

/// The files of a chart, by their paths in it.
pub(super) type PulledChart = Arc<[(PathBuf, Arc<File>)]>;

impl RemoteChart {
    /// The chart that an address such as `oci://registry/charts/web` names.
    pub fn at(address: &str, version: &str) -> RemoteChart {
        let (repository, name) = address.trim_end_matches('/').rsplit_once('/').unwrap_or((address, ""));
        RemoteChart { repository: repository.into(), name: name.into(), version: version.into() }
    }

    /// Whether the version is one release, which never changes, and not a range.
    fn is_pinned(&self) -> bool {
        let numbers: Vec<&str> = self
            .version
            .trim_start_matches('v')
            .splitn(2, ['-', '+'])
            .take(1)
            .flat_map(|core| core.split('.'))
            .collect();
        let is_release = numbers.len() == 3 && numbers.iter().all(|number| number.parse::<u64>().is_ok());
        (is_release && !self.version.contains([' ', ',', '|'])) || self.name.contains('@')
    }

    /// The arguments by which `helm pull` finds it. None of them can be taken for a flag or for a local path.
    fn arguments(&self) -> Result<Vec<String>> {
        let is_name = |part: &str| {
            part.starts_with(char::is_alphanumeric) && part.chars().all(|c| c.is_alphanumeric() || "-_.@:".contains(c))
        };
        if !self.name.split('/').all(is_name) {
            return Err(Obstacle::Broken(format!("{:?} cannot name a chart", self.name)));
        }
        let (repository, version) = (self.repository.trim_end_matches('/'), format!("--version={}", self.version));
        match repository.split_once("://") {
            Some(("oci", _)) => Ok(vec![version, "--".into(), format!("{repository}/{}", self.name)]),
            Some(("http" | "https", _)) => {
                Ok(vec![version, format!("--repo={repository}"), "--".into(), self.name.clone()])
            }
            _ => Err(Obstacle::LeftOut("the chart's repository has no http, https or oci address".into())),
        }
    }
}

impl Renderer {
    /// Adds the chart's files to the stage, as the folder `place`.
    pub(super) fn stage_remote_chart(&self, chart: &RemoteChart, stage: &mut Stage, place: &Path) -> Result<()> {
        for (path, file) in self.charts.get(chart.clone(), || self.cached_or_pulled(chart))?.iter() {
            stage.add(place.join(path), file.clone());
        }
        Ok(())
    }

    /// A range is resolved again on each run. The last answer stands in when the repository cannot be asked.
    fn cached_or_pulled(&self, chart: &RemoteChart) -> Result<PulledChart> {
        let arguments = chart.arguments()?;
        let key = Key::of(arguments.iter().map(String::as_bytes));
        let cached = self.cache.as_ref().and_then(|cache| unpack(&cache.read(key)?));
        match (cached, self.network) {
            (Some(files), Network::Offline) => Ok(files),
            (Some(files), Network::Online) if chart.is_pinned() => Ok(files),
            (None, Network::Offline) => {
                Err(Obstacle::LeftOut("a remote chart is not in the cache, and --offline is set".into()))
            }
            (cached, Network::Online) => match self.pull(arguments) {
                Ok(files) => {
                    if let Some(cache) = &self.cache {
                        cache.write(key, &pack(&files));
                    }
                    Ok(files)
                }
                Err(obstacle) if is_unreachable(&obstacle) => cached.ok_or_else(|| {
                    let host = host_of(&chart.repository);
                    Obstacle::LeftOut(format!("the chart repository {host} cannot be reached, or needs a login"))
                }),
                Err(Obstacle::Broken(cause)) => {
                    Err(Obstacle::Broken(cause.replace(&chart.repository, host_of(&chart.repository))))
                }
                Err(other) => Err(other),
            },
        }
    }

    fn pull(&self, chart: Vec<String>) -> Result<PulledChart> {
        let scratch = tempfile::tempdir()?;
        let mut arguments = vec!["pull".into(), "--untar".into(), format!("--untardir={}", staged("pulled"))];
        arguments.extend(chart);
        self.tools.helm()?.run(&arguments, scratch.path())?;
        let (folder, mut files) = (scratch.path().join("pulled"), Vec::new());
        for path in Tree::working().files_under(&folder)?.iter() {
            // The chart is unpacked into a folder of its own name.
            let inner = path.components().skip(folder.components().count() + 1).collect();
            files.push((inner, File::new(None, std::fs::read(path)?)));
        }
        Ok(files.into())
    }
}

/// Each file as a line with its size and path, and then its bytes.
fn pack(files: &PulledChart) -> Vec<u8> {
    let mut packed = Vec::new();
    for (path, file) in files.iter() {
        packed.extend(format!("{} {}\n", file.bytes.len(), path.display()).bytes());
        packed.extend(&file.bytes);
    }
    packed
}

fn unpack(mut packed: &[u8]) -> Option<PulledChart> {
    let mut files = Vec::new();
    while let Some(end) = packed.iter().position(|byte| *byte == b'\n') {
        let (size, path) = std::str::from_utf8(&packed[..end]).ok()?.split_once(' ')?;
        let (bytes, rest) = packed[end + 1..].split_at_checked(size.parse().ok()?)?;
        let is_inside = Path::new(path).components().all(|part| matches!(part, std::path::Component::Normal(_)));
        if !is_inside {
            return None;
        }
        files.push((path.into(), File::new(None, bytes)));
        packed = rest;
    }
    Some(files.into())
}

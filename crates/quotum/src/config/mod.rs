//! `quotum.toml`: what a project would otherwise repeat on every command line, and what its manifests cannot show.

mod containers;
mod folders;
mod injectors;
mod installed;
mod operators;
mod read;

use std::collections::BTreeMap;
use std::num::NonZeroU64;
use std::path::{Path, PathBuf};

use anyhow::Context;
use quotum_engine::{Labels, Qos, Release};
use quotum_gitops::Folders;
use quotum_plan::{Injector, QosPolicy, Rule, Settings, Severity};
use serde::de::Error;
use serde::{Deserialize, Deserializer};

use self::folders::FolderTable;
use self::injectors::InjectorTable;
pub use self::operators::Operators;

pub const FILE_NAME: &str = "quotum.toml";

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Config {
    pub paths: Vec<PathBuf>,
    exclude: Vec<String>,
    folders: Vec<FolderTable>,
    /// What `exclude` and `folders` say, with paths that start from the working folder.
    #[serde(skip)]
    pub by_path: Folders,
    pub namespace: Option<String>,
    pub state: Vec<PathBuf>,
    pub nodes: Option<u32>,
    #[serde(deserialize_with = "release")]
    pub kube_version: Option<Release>,
    pub fail_on: Option<FailOn>,
    thresholds: Thresholds,
    rules: BTreeMap<RuleId, Level>,
    qos: Vec<QosTable>,
    pub operators: Operators,
    injectors: Vec<InjectorTable>,
    pub installed: installed::InstalledTables,
}

/// The mildest finding that fails a check.
#[derive(Clone, Copy, Debug, Default, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum FailOn {
    #[default]
    Error,
    Warning,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case", expecting = "a table")]
struct Thresholds {
    nearly_full: Option<Percent>,
    container_share: Option<Percent>,
    promised: Option<Percent>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "toml::Value")]
struct Percent(NonZeroU64);

#[derive(PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
struct RuleId(Rule);

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Level {
    Off,
    Note,
    Warning,
    Error,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case", expecting = "a table")]
struct QosTable {
    #[serde(default, deserialize_with = "marks")]
    namespace_labels: Labels,
    class: Class,
}

#[derive(Clone, Copy, Deserialize)]
enum Class {
    Burstable,
    Guaranteed,
}

impl TryFrom<toml::Value> for Percent {
    type Error = &'static str;

    fn try_from(value: toml::Value) -> Result<Percent, Self::Error> {
        let written = value.as_str().and_then(|text| text.trim_end_matches('%').parse().ok());
        let percent = value.as_integer().or(written).and_then(|percent| NonZeroU64::new(percent.try_into().ok()?));
        percent.map(Percent).ok_or("expected a whole percentage above zero, such as 85")
    }
}

impl TryFrom<String> for RuleId {
    type Error = String;

    fn try_from(id: String) -> Result<RuleId, String> {
        id.parse().map(RuleId)
    }
}

fn release<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Release>, D::Error> {
    let text =
        String::deserialize(from).map_err(|_| D::Error::custom(r#"expected a version in quotes, such as "1.31""#))?;
    text.parse().map(Some).map_err(D::Error::custom)
}

/// Labels or annotations.
fn marks<'de, D: Deserializer<'de>>(from: D) -> Result<Labels, D::Error> {
    let entries = BTreeMap::<String, String>::deserialize(from)?;
    Ok(entries.iter().map(|(key, value)| (key.as_str(), value.as_str())).collect())
}

impl From<FailOn> for Severity {
    fn from(level: FailOn) -> Severity {
        match level {
            FailOn::Error => Severity::Error,
            FailOn::Warning => Severity::Warning,
        }
    }
}

impl Config {
    /// The file that was named, or else the nearest one from the working folder up. None at all is an empty one.
    pub fn find(named: Option<&Path>) -> anyhow::Result<Config> {
        let depth = std::env::current_dir().map_or(1, |folder| folder.ancestors().count());
        let mut candidates = (0..depth).map(|up| std::iter::repeat_n("..", up).chain([FILE_NAME]).collect::<PathBuf>());
        let Some(file) = named.map(Path::to_owned).or_else(|| candidates.find(|file| file.is_file())) else {
            return Ok(Config::default());
        };
        let mut config: Config = read::toml_file(&file)?;
        let folder = file.parent().unwrap_or(Path::new(""));
        for path in config.paths.iter_mut().chain(&mut config.state) {
            *path = folder.join(&path);
        }
        config.by_path =
            folders::read(folder, &config.exclude, &config.folders).with_context(|| file.display().to_string())?;
        Ok(config)
    }

    pub fn settings(&self) -> Settings {
        let severity = |level: &Level| match level {
            Level::Off => None,
            Level::Note => Some(Severity::Note),
            Level::Warning => Some(Severity::Warning),
            Level::Error => Some(Severity::Error),
        };
        let policy = |table: &QosTable| QosPolicy {
            namespace_labels: table.namespace_labels.clone(),
            class: match table.class {
                Class::Burstable => Qos::Burstable,
                Class::Guaranteed => Qos::Guaranteed,
            },
        };
        let usual = quotum_plan::Thresholds::default();
        let or = |given: Option<Percent>, usual| given.map_or(usual, |percent| percent.0.get());
        Settings {
            levels: self.rules.iter().map(|(id, level)| (id.0, severity(level))).collect(),
            thresholds: quotum_plan::Thresholds {
                nearly_full: or(self.thresholds.nearly_full, usual.nearly_full),
                container_share: or(self.thresholds.container_share, usual.container_share),
                promised: or(self.thresholds.promised, usual.promised),
            },
            qos: self.qos.iter().map(policy).collect(),
        }
    }

    pub fn injectors(&self) -> Vec<Injector> {
        self.injectors.iter().map(Injector::from).collect()
    }
}

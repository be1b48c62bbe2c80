//! From the paths on a command line to a scenario whose objects know their lines.

use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use anyhow::{bail, ensure};
use quotum_cluster::Access;
use quotum_engine::{Body, Labels, Object, Release};
use quotum_manifest::{Input, Item, Oddity, Origin, ReadError, SkipReason, Skipped, Sources};
use quotum_plan::{At, Finding, ObjectId, Options, Place, Rule, Scenario, Settings, count_of, list_of, title};

use crate::config::{self, Config, FailOn};
use crate::identity;
use crate::live::Reader;
use crate::templating::{self, HelmOptions, Target};
use crate::unknown_fields::{self, UnknownField};

/// What `check` and `size` read.
#[derive(clap::Args)]
pub struct InputArgs {
    /// Files and folders of manifests, Helm charts, kustomizations, or - for standard input [default: `paths` in quotum.toml]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The namespace of objects that name none [default: default; with --live, the context's]
    #[arg(short, long)]
    namespace: Option<String>,
    /// Objects that exist already, such as a dump from kubectl; may be repeated
    #[arg(long, value_name = "FILE")]
    state: Vec<PathBuf>,
    /// Takes policies and existing objects from the cluster; with no PATH, goes by the namespace's own workloads
    #[arg(long, conflicts_with = "state")]
    live: bool,
    /// How many nodes DaemonSets run on, when there are no Node objects
    #[arg(long, value_name = "N")]
    nodes: Option<u32>,
    /// The Kubernetes release to follow where releases differ [default: 1.34; with --live, the cluster's]
    #[arg(long, value_name = "VERSION")]
    kube_version: Option<Release>,
    /// The project's settings [default: the nearest quotum.toml, from the working folder up]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    #[command(flatten)]
    helm: HelmOptions,
    #[command(flatten)]
    access: Access,
}

/// A scenario, and where it came from.
pub struct Loaded {
    pub scenario: Scenario,
    pub options: Options,
    pub files: Files,
    pub fail_on: Option<FailOn>,
}

#[derive(Default)]
pub struct Files {
    pub sources: Sources,
    /// By object. One that was read from a cluster has none.
    pub origins: Vec<Option<Origin>>,
    pub skipped: Vec<Skipped>,
    pub oddities: Vec<Oddity>,
    pub unknown_fields: Vec<UnknownField>,
    blank: Vec<String>,
    /// What could not be read from the cluster, or is not known of its release.
    gaps: Vec<Finding>,
}

impl InputArgs {
    /// A flag replaces the project's setting of the same name.
    fn fill_from(&mut self, config: &Config) {
        if self.paths.is_empty() {
            self.paths.clone_from(&config.paths);
        }
        if self.state.is_empty() && !self.live {
            self.state.clone_from(&config.state);
        }
        self.namespace = self.namespace().map(String::from).or(config.namespace.clone());
        self.nodes = self.nodes.or(config.nodes);
        self.kube_version = self.kube_version.or(config.kube_version.filter(|_| !self.live));
    }

    pub fn load(mut self) -> anyhow::Result<Loaded> {
        let config = &Config::find(self.config.as_deref())?;
        self.fill_from(config);
        if let Some(namespace) = self.namespace() {
            identity::check_namespace(namespace).map_err(anyhow::Error::msg)?;
        }
        ensure!(
            self.live || !self.paths.is_empty(),
            "there is nothing to read: give a PATH, pass --live, or set `paths` in {}",
            config::FILE_NAME
        );
        let is_stdin = |path: &&PathBuf| path.as_os_str() == "-";
        ensure!(
            self.paths.iter().chain(&self.state).filter(is_stdin).count() < 2,
            "standard input can be read only once"
        );
        if self.live {
            return self.load_live(config);
        }
        ensure!(!self.access.names_a_cluster(), "the cluster's flags need --live");
        let mut files = Files::default();
        let has_state = !self.state.is_empty();
        let existing = files.read(self.state.iter().cloned().map(Input::from).collect(), has_state)?;
        files.refuse_blank(|_| true)?;
        let namespace = self.namespace().unwrap_or("default");
        let secrets = || {
            let is_here =
                |object: &&Object| object.kind == "Secret" && [namespace, ""].contains(&&*object.meta.namespace);
            existing.iter().filter(is_here).map(|secret| secret.meta.name.clone()).collect()
        };
        let target = Target { namespace, release: self.kube_version, secrets: &secrets };
        let input = self.read_input(&mut files, &target, has_state)?;
        let now = has_state.then(jiff::Timestamp::now);
        let options = Options { release: self.kube_version.unwrap_or_default(), now, ..Options::default() };
        self.assemble([existing, input], namespace, options, files, config)
    }

    fn load_live(&self, config: &Config) -> anyhow::Result<Loaded> {
        let mut reader = Reader::connect(&self.access)?;
        let namespace = &self.namespace().or(reader.default_namespace()).unwrap_or_default().to_owned();
        let release = reader.follow_release(self.kube_version)?;
        let mut files = Files::default();
        let target = Target { namespace, release: Some(release), secrets: &|| reader.helm_records(namespace) };
        let input = self.read_input(&mut files, &target, true)?;
        let options = reader.read_for(&input, namespace)?;
        files.origins.splice(..0, reader.snapshot.objects.iter().map(|_| None));
        files.gaps = reader.snapshot.unread.iter().map(|gap| gap.finding(&reader.snapshot.source)).collect();
        self.assemble([reader.snapshot.objects, input], namespace, options, files, config)
    }

    fn namespace(&self) -> Option<&str> {
        self.namespace.as_deref().filter(|name| !name.is_empty())
    }

    fn read_input(&self, files: &mut Files, target: &Target, will_compare: bool) -> anyhow::Result<Vec<Object>> {
        let mut rendered = templating::render(self.paths.clone(), &self.helm, target)?;
        files.skipped.append(&mut rendered.skipped);
        let input = files.read(rendered.inputs, will_compare)?;
        files.refuse_blank(|name| name == Input::Stdin.name())?;
        if input.is_empty() && !self.paths.is_empty() {
            let paths = list_of(self.paths.iter().map(|path| path.display()), 3);
            let reasons: Vec<_> = std::iter::once("there is no manifest to check".into())
                .chain(files.unread().map(|finding| finding.message))
                .collect();
            bail!("{paths}: {}", reasons.join("; "));
        }
        Ok(input)
    }

    fn assemble(
        &self,
        [mut existing, mut input]: [Vec<Object>; 2],
        namespace: &str,
        options: Options,
        mut files: Files,
        config: &Config,
    ) -> anyhow::Result<Loaded> {
        files.gaps.extend(unknown_release(options.release));
        let declared = config.operators.declare(&mut existing, &mut input, namespace, &files)?;
        let mut scenario = Scenario::new(existing, input, namespace);
        files.refuse_conflicts(&scenario)?;
        scenario.keep_patches(|id| files.origin(id).map(|origin| files.sources.value(origin)));
        let settings = Settings { declared, ..config.settings() };
        let options = Options { nodes: self.nodes, injectors: config.injectors(), settings, ..options };
        Ok(Loaded { scenario, options, files, fail_on: config.fail_on })
    }
}

/// A warning that also qualifies the verdict, since a newer release may count in another way.
fn unknown_release(release: Release) -> Option<Finding> {
    let place = Place { at: At::File { name: format!("Kubernetes {release}"), line: None }, label: String::new() };
    let finding = Finding::new(Rule::UnknownRelease, place, release.warning()?).with_note("upgrade quotum");
    Some(Finding { left_out: Some(format!("what changed after Kubernetes {}", Release::NEWEST)), ..finding })
}

impl Files {
    /// `will_compare` says whether these objects may update others, or be updated.
    fn read(&mut self, inputs: Vec<Input>, will_compare: bool) -> anyhow::Result<Vec<Object>> {
        let unknown_fields = Mutex::new(Vec::new());
        let read = |item: Item| {
            let Item { api_version, kind, node, .. } = item;
            let mut object = if will_compare {
                Object::read(api_version, kind, node)
            } else {
                Object::read_new(api_version, kind, node)
            }?;
            identity::check(&object).map_err(<ReadError as serde::de::Error>::custom)?;
            let mut unknown = unknown_fields::find(item);
            if !unknown.is_empty() {
                unknown_fields.lock().unwrap_or_else(PoisonError::into_inner).append(&mut unknown);
            }
            // No verdict depends on these, and on a fleet they are a tenth of the memory.
            if !will_compare
                && matches!(object.body, Body::Workload(_) | Body::Service(_) | Body::Claim(_) | Body::Other)
            {
                object.meta.labels = Labels::default();
            }
            Ok(object)
        };
        let mut loaded = self.sources.load(inputs, read)?;
        self.unknown_fields.append(&mut unknown_fields.into_inner().unwrap_or_else(PoisonError::into_inner));
        self.skipped.append(&mut loaded.skipped);
        self.blank.append(&mut loaded.blank);
        self.oddities.append(&mut loaded.oddities);
        self.origins.extend(loaded.origins.into_iter().map(Some));
        Ok(loaded.items)
    }

    /// A command that fails leaves its pipe or its dump empty, and what is left to check may well fit.
    fn refuse_blank(&self, is_output: impl Fn(&str) -> bool) -> anyhow::Result<()> {
        match self.blank.iter().find(|name| is_output(name)) {
            Some(name) => bail!("{name}: there is no manifest in it; did the command that writes it fail?"),
            None => Ok(()),
        }
    }

    /// Which of two workloads or policies with one identity wins depends on the order of applying, so neither is guessed.
    fn refuse_conflicts(&self, scenario: &Scenario) -> anyhow::Result<()> {
        for &(first, second) in scenario.repeats() {
            let (Some(here), Some(there)) = (self.origins[first], self.origins[second]) else { continue };
            let (a, b) = (&scenario[first], &scenario[second]);
            let differ = match a.body {
                Body::Pod(_) | Body::Workload(_) => {
                    a.body != b.body || self.sources.value(here)["spec"] != self.sources.value(there)["spec"]
                }
                Body::Namespace | Body::Node(_) | Body::StorageClass(_) => a != b,
                Body::Claim(_)
                | Body::Service(_)
                | Body::DeviceClaim(_)
                | Body::Revision(_)
                | Body::PodMaker
                | Body::Other => false,
                _ => a.body != b.body,
            };
            if differ {
                let [here, there] =
                    [here, there].map(|origin| format!("{}:{}", self.sources.name(origin), origin.line));
                bail!(
                    "{there}: {} differs from the one at {here}; keep one, or pass the older one with --state",
                    title(b)
                );
            }
        }
        Ok(())
    }

    /// Warnings for the files that hold objects but could not be read as they are, and for what the cluster withheld.
    pub fn unread(&self) -> impl Iterator<Item = Finding> {
        let kinds = [
            (SkipReason::Template, "unrendered template", "render it first, as with `helm template`"),
            (SkipReason::Patch, "patch file", "check what it is applied to, as with `kustomize build`"),
        ];
        let skipped = kinds.into_iter().filter_map(|(reason, noun, advice)| {
            let paths: Vec<&str> =
                self.skipped.iter().filter(|file| file.reason == reason).map(|file| file.path.as_str()).collect();
            let place = Place { at: At::File { name: (*paths.first()?).into(), line: None }, label: String::new() };
            let files = count_of(paths.len(), noun);
            let finding = Finding::new(Rule::SkippedFile, place, format!("skipped {files}: {}", list_of(paths, 10)));
            Some(Finding { left_out: Some(files), ..finding.with_note(advice) })
        });
        skipped.chain(self.gaps.iter().cloned())
    }

    pub fn origin(&self, object: ObjectId) -> Option<Origin> {
        self.origins.get(object.position()).copied().flatten()
    }
}

//! From the paths on a command line to a scenario whose objects know their lines.

use std::path::PathBuf;

use anyhow::{bail, ensure};
use quotum_engine::{Body, Object, Release};
use quotum_manifest::{Input, Item, Oddity, Origin, ReadError, SkipReason, Skipped, Sources};
use quotum_plan::{At, Finding, ObjectId, Options, Place, Rule, Scenario, count_of, list_of, title};

use crate::templating::{self, HelmOptions, Target};

/// What `check` and `size` read.
#[derive(clap::Args)]
pub struct InputArgs {
    /// Files and folders of manifests, Helm charts, kustomizations, or - for standard input
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<PathBuf>,
    /// The namespace of objects that name none [default: default]
    #[arg(short, long)]
    namespace: Option<String>,
    /// Objects that exist already, such as a dump from kubectl; may be repeated
    #[arg(long, value_name = "FILE")]
    state: Vec<PathBuf>,
    /// How many nodes DaemonSets run on, when there are no Node objects
    #[arg(long, value_name = "N")]
    nodes: Option<u32>,
    /// The Kubernetes release to follow where releases differ [default: 1.34]
    #[arg(long, value_name = "VERSION")]
    kube_version: Option<Release>,
    #[command(flatten)]
    helm: HelmOptions,
}

/// A scenario, and where it came from.
pub struct Loaded {
    pub scenario: Scenario,
    pub options: Options,
    pub files: Files,
}

#[derive(Default)]
pub struct Files {
    pub sources: Sources,
    /// By object. One that was read from a cluster has none.
    pub origins: Vec<Option<Origin>>,
    pub skipped: Vec<Skipped>,
    pub oddities: Vec<Oddity>,
}

impl InputArgs {
    pub fn load(&self) -> anyhow::Result<Loaded> {
        let is_stdin = |path: &&PathBuf| path.as_os_str() == "-";
        ensure!(
            self.paths.iter().chain(&self.state).filter(is_stdin).count() < 2,
            "standard input can be read only once"
        );
        let mut files = Files::default();
        let has_state = !self.state.is_empty();
        let existing = files.read(self.state.iter().cloned().map(Input::from).collect(), has_state)?;
        let namespace = self.namespace.as_deref().filter(|name| !name.is_empty()).unwrap_or("default");
        let target = Target { namespace, release: self.kube_version, existing: &existing };
        let mut rendered = templating::render(self.paths.clone(), &self.helm, &target)?;
        files.skipped.append(&mut rendered.skipped);
        let input = files.read(rendered.inputs, has_state)?;
        if input.is_empty() {
            let paths = list_of(self.paths.iter().map(|path| path.display()), 3);
            let reasons: Vec<_> = std::iter::once("there is no manifest to check".into())
                .chain(files.unread().map(|finding| finding.message))
                .collect();
            bail!("{paths}: {}", reasons.join("; "));
        }
        let scenario = Scenario::new(existing, input, namespace);
        files.refuse_conflicts(&scenario)?;
        let now = has_state.then(jiff::Timestamp::now);
        let options =
            Options { release: self.kube_version.unwrap_or_default(), nodes: self.nodes, now, ..Options::default() };
        Ok(Loaded { scenario, options, files })
    }
}

impl Files {
    /// `will_compare` says whether these objects may update others, or be updated.
    fn read(&mut self, inputs: Vec<Input>, will_compare: bool) -> anyhow::Result<Vec<Object>> {
        let read = |Item { api_version, kind, node, origin }: Item| {
            let object = if will_compare {
                Object::read(api_version, kind, node)
            } else {
                Object::read_new(api_version, kind, node)
            }?;
            if object.meta.display_name().is_empty() {
                return Err(<ReadError as serde::de::Error>::custom(format_args!("this {kind} has no metadata.name")));
            }
            Ok((object, origin))
        };
        let mut loaded = self.sources.load(inputs, read)?;
        self.skipped.append(&mut loaded.skipped);
        self.oddities.append(&mut loaded.oddities);
        self.origins.extend(loaded.items.iter().map(|(_, origin)| Some(*origin)));
        Ok(loaded.items.into_iter().map(|(object, _)| object).collect())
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
                Body::Namespace | Body::Node(_) | Body::StorageClass => a != b,
                Body::Claim(_) | Body::Service(_) | Body::DeviceClaim(_) | Body::PodMaker | Body::Other => false,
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

    /// Warnings for the files that hold objects but could not be read as they are.
    pub fn unread(&self) -> impl Iterator<Item = Finding> {
        let kinds = [
            (SkipReason::Template, "unrendered template", "render it first, as with `helm template`"),
            (SkipReason::Patch, "patch file", "check what it is applied to, as with `kustomize build`"),
        ];
        kinds.into_iter().filter_map(|(reason, noun, advice)| {
            let paths: Vec<&str> =
                self.skipped.iter().filter(|file| file.reason == reason).map(|file| file.path.as_str()).collect();
            let place = Place { at: At::File { name: (*paths.first()?).into(), line: None }, label: String::new() };
            let files = count_of(paths.len(), noun);
            let finding = Finding::new(Rule::SkippedFile, place, format!("skipped {files}: {}", list_of(paths, 10)));
            Some(Finding { left_out: Some(files), ..finding.with_note(advice) })
        })
    }

    pub fn origin(&self, object: ObjectId) -> Option<Origin> {
        self.origins.get(object).copied().flatten()
    }
}

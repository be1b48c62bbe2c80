//! Reading everything that the paths deploy, as it is now and as the base has it.

use std::path::{Path, PathBuf};
use std::sync::{Arc, PoisonError};

use anyhow::{bail, ensure};
use quotum_gitops::{
    Application, Batches, Chart, Checkout, Cluster, ClusterQuotas, Deployer, Failure, Grouping, Manifests, Network,
    Renderer, Settings, Tree, follow, group_into_clusters,
};
use quotum_manifest::{Input, Item, Sources};
use quotum_plan::list_of;

use super::dump::{Dumps, refuse_blank};
use super::objects::ObjectReader;
use super::{Draft, Existing, InputArgs};
use crate::config::Config;
use crate::identity;
use crate::live::Reader;
use crate::unknown_fields::UnknownField;

/// All that was read.
pub struct Repository {
    pub config: Config,
    /// Of the objects for which nothing else names one.
    pub namespace: String,
    pub is_live: bool,
    pub current: Revision,
    pub base: Option<Revision>,
    pub sources: Arc<Sources>,
    pub(super) nodes: Option<u32>,
    pub(super) batches: Batches,
    pub(super) unknown_fields: Arc<Vec<UnknownField>>,
}

/// What the working tree, or the base, deploys.
pub struct Revision {
    pub tree: Tree,
    pub applications: Vec<Application>,
    pub clusters: Vec<Cluster>,
}

fn cache_folder() -> Option<PathBuf> {
    let named = std::env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|folder| folder.is_absolute());
    Some(named.or_else(|| Some(std::env::home_dir()?.join(".cache")))?.join("quotum"))
}

impl Repository {
    /// `base` is a Git revision to read as well. There is a draft for each cluster, and at least one.
    pub fn read(mut args: InputArgs, base: Option<&str>) -> anyhow::Result<(Repository, Vec<Draft>)> {
        let mut config = Config::find(args.config.as_deref())?;
        // A flag replaces its key, in every table.
        if !args.state.is_empty() {
            for settings in &mut config.by_path.settings {
                settings.state.clear();
            }
        }
        args.complete(&config)?;
        let has_dumps = !args.state.is_empty() || config.by_path.settings.iter().any(|it| !it.state.is_empty());
        let objects =
            ObjectReader { will_compare: args.live || has_dumps || base.is_some(), ..ObjectReader::default() };
        let mut sources = Sources::default();
        let (mut dumps, mut live) = (Dumps::default(), None);
        if args.live {
            let mut reader = Reader::connect(&args.access)?;
            args.kube_version = Some(reader.follow_release(args.kube_version)?);
            args.namespace = args.namespace.or(reader.default_namespace().map(String::from));
            live = Some(reader);
        } else {
            dumps = Dumps::load(&args.state, &config.by_path, &mut sources, &objects)?;
        }

        let read = |item: Item| objects.read(item);
        let mut manifests = Manifests::new(sources, &read);
        let (mut current, base) = read_revisions(&args, base, &config, (&dumps, live.as_ref()), &mut manifests)?;
        choose_clusters(&mut current.clusters, &args)?;
        let (sources, batches) = manifests.finish();
        let mut repository = Repository {
            config,
            namespace: args.namespace.clone().unwrap_or_else(|| "default".into()),
            is_live: args.live,
            current,
            base,
            sources: Arc::new(sources),
            nodes: args.nodes,
            batches,
            unknown_fields: Arc::new(objects.unknown_fields.into_inner().unwrap_or_else(PoisonError::into_inner)),
        };
        repository.refuse_nothing(&args)?;

        let mut drafts = Vec::new();
        let clusters = repository.current.clusters.clone();
        for (position, cluster) in clusters.iter().enumerate() {
            let (parts, base_parts) = (repository.parts_of(cluster), repository.base_parts_of(cluster));
            let mut draft = Draft { cluster: cluster.clone(), existing: Existing::default(), parts, base_parts };
            if args.live {
                repository.read_live(&mut draft, live.take(), &args)?;
            } else {
                let paths: Vec<&Path> =
                    cluster.applications.iter().map(|it| &*repository.current.applications[*it].path).collect();
                draft.existing =
                    if position + 1 == clusters.len() { dumps.take_for(&paths) } else { dumps.copy_for(&paths) };
                draft.existing.options.release = args.kube_version.unwrap_or_default();
                draft.existing.options.now = (!dumps.is_empty()).then(jiff::Timestamp::now);
            }
            drafts.push(draft);
        }
        Ok((repository, drafts))
    }

    /// A reader keeps what it has read, so each alternative needs its own.
    fn read_live(&self, draft: &mut Draft, reader: Option<Reader>, args: &InputArgs) -> anyhow::Result<()> {
        let mut reader = reader.map_or_else(|| Reader::connect(&args.access), Ok)?;
        reader.follow_release(args.kube_version)?;
        let input: Vec<_> = draft.parts.iter().chain(&draft.base_parts).flat_map(|part| part.objects.clone()).collect();
        let existing = &mut draft.existing;
        existing.options = reader.read_for(&input, &self.namespace)?;
        reader.read_declared(input.iter().filter(|object| self.config.operators.declares(object)), &self.namespace)?;
        existing.gaps = reader.snapshot.unread.iter().map(|gap| gap.finding(&reader.snapshot.source)).collect();
        existing.origins = vec![None; reader.snapshot.objects.len()];
        existing.objects = std::mem::take(&mut reader.snapshot.objects);
        if !args.no_dry_run {
            existing.dry_runner = reader.into_dry_runner().map(Arc::new);
        }
        Ok(())
    }

    /// Input with no object in it is no pass, unless the change has removed them all.
    fn refuse_nothing(&self, args: &InputArgs) -> anyhow::Result<()> {
        let applications = || self.current.applications.iter().filter(|application| application.is_deployed());
        let batches = || applications().flat_map(|it| &it.batches).map(|batch| &self.batches[*batch].loaded);
        refuse_blank(batches().flat_map(|batch| &batch.blank).filter(|name| **name == Input::Stdin.name()))?;
        let has_chart = || applications().any(|it| it.deployer == Deployer::Helm && it.declared_by.is_none());
        let helm = &args.helm;
        ensure!(
            (helm.values.is_empty() && helm.set.is_empty() && helm.release.is_none()) || has_chart(),
            "--values, --set and --release are for Helm charts, and no path is or holds one that no deployer takes"
        );
        if args.paths.is_empty() || self.base.is_some() || batches().any(|batch| !batch.items.is_empty()) {
            return Ok(());
        }
        super::refuse_all(&applications().flat_map(|it| it.failures.clone()).collect::<Vec<_>>())?;
        let files =
            super::Files { skipped: batches().flat_map(|batch| batch.skipped.clone()).collect(), ..Default::default() };
        let mut reasons = vec!["there is no manifest to check".to_owned()];
        reasons.extend(files.unread().map(|finding| finding.message));
        reasons.extend(
            applications().flat_map(|it| it.left_out.iter().map(|reason| format!("left out {}: {reason}", it.title))),
        );
        bail!("{}: {}", list_of(args.paths.iter().map(|path| path.display()), 3), reasons.join("; "));
    }
}

/// The working tree, and the base if there is one.
fn read_revisions(
    args: &InputArgs,
    base: Option<&str>,
    config: &Config,
    (dumps, live): (&Dumps, Option<&Reader>),
    manifests: &mut Manifests,
) -> anyhow::Result<(Revision, Option<Revision>)> {
    let helm = args.helm.clone();
    let settings = Settings {
        paths: &args.paths,
        namespace: args.namespace.as_deref().unwrap_or("default"),
        infers_namespaces: args.namespace.is_none() && dumps.is_empty(),
        folders: &config.by_path,
        chart: &Chart { values: helm.values, set: helm.set, release: helm.release, history: helm.history_max },
        kubernetes: args.kube_version,
        api_versions: &|| live.map(Reader::api_versions).unwrap_or_default(),
        secrets: &|path, namespace| {
            live.map_or_else(|| dumps.secrets(path, namespace), |it| it.helm_records(namespace))
        },
    };
    let network = if args.offline { Network::Offline } else { Network::Online };
    let renderer = Renderer::new(if args.no_cache { None } else { cache_folder() }, network);
    let (checkout, working) = (Checkout::around(&args.paths), Tree::working());
    let base = base.map(|revision| checkout.tree_at(revision, &working)).transpose()?;
    let elsewhere = if live.is_some() || dumps.has_cluster_quota() {
        ClusterQuotas::MayExist
    } else {
        ClusterQuotas::OnlyInManifests
    };
    let mut read = |tree: Tree| {
        let mut applications = follow(&settings, &checkout, &tree, &renderer, manifests);
        for application in &mut applications {
            refuse_impossible_namespace(application, settings.namespace);
        }
        let clusters = group_into_clusters(&applications, manifests, elsewhere);
        Revision { tree, applications, clusters }
    };
    Ok((read(working), base.map(read)))
}

/// No object can go to such a namespace, so none of the application's is counted.
fn refuse_impossible_namespace(application: &mut Application, known_to_be_good: &str) {
    if application.namespace == known_to_be_good || application.batches.is_empty() {
        return;
    }
    if let Err(cause) = identity::check_namespace(&application.namespace) {
        let (file, line) =
            application.declared_by.as_ref().map_or((&application.title, None), |it| (&it.file, it.line));
        application.failures = vec![Failure { cause, file: file.clone(), line, application: None }];
        (application.batches, application.is_read) = (Vec::new(), false);
    }
}

/// Keeps the cluster that `--only` names. One live cluster cannot stand for several.
fn choose_clusters(clusters: &mut Vec<Cluster>, args: &InputArgs) -> anyhow::Result<()> {
    let names = list_of(clusters.iter().map(|cluster| &cluster.name), 20);
    if let Some(only) = &args.only {
        clusters.retain(|cluster| cluster.name == *only);
        ensure!(!clusters.is_empty(), "--only: no cluster is named {only}; the paths hold {names}");
    }
    let distinct = clusters.iter().filter(|cluster| matches!(cluster.grouping, Grouping::Named(_)));
    ensure!(
        !args.live || distinct.count() < 2,
        "--live reads one cluster, and the paths hold {names}; say which it is with --only"
    );
    Ok(())
}

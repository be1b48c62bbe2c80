//! From the paths of a check to every application that they deploy.
//!
//! Roots that declare applications are followed first, so that what those take is not also rendered on its own.

pub(crate) mod declared;
mod order;
mod plain;
mod rounds;

use std::path::{Path, PathBuf};

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use self::declared::{Declared, Kind};
use self::order::Entrance;
use crate::context::Context;
use crate::obstacle::{Obstacle, Result};
use crate::render::Rendering;
use crate::roots::{self, Format, Root};
use crate::tree::paths;
use crate::{Application, Checkout, Deployer, Failure, Home, Manifests, NamedBy, Renderer, Settings, Tree, flux};

/// Every application of `tree`, in the order of the paths and then in the order in which they are declared.
///
/// Nothing stops it: each application has its own failures, and says what it leaves out.
pub fn follow(
    settings: &Settings,
    checkout: &Checkout,
    tree: &Tree,
    renderer: &Renderer,
    manifests: &mut Manifests,
) -> Vec<Application> {
    let mut follower = Follower {
        context: Context { settings, checkout, tree, renderer },
        manifests,
        roots: Vec::new(),
        applications: Vec::new(),
        pending: Vec::new(),
        ids: FxHashMap::default(),
        taken: FxHashSet::default(),
        meant: FxHashSet::default(),
    };
    follower.find_roots();
    let entrances = follower.find_entrances();
    follower.follow_entrances(entrances);
    // A HelmRelease in a kustomization may yet take a chart, so charts come last.
    follower.follow_roots(&[Format::Plain, Format::Kustomization]);
    follower.follow_roots(&[Format::Chart]);
    for root in 0..follower.roots.len() {
        follower.applications[root].is_dropped |= follower.is_taken(root);
    }
    follower.drop_stray_files();
    follower.applications
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Progress {
    Found,
    Rendered,
    Followed,
}

struct Follower<'a, 'm> {
    context: Context<'a>,
    manifests: &'a mut Manifests<'m>,
    /// Each is also the application at the same position.
    roots: Vec<(Root, Progress)>,
    applications: Vec<Application>,
    pending: Vec<Declared>,
    /// The position of each declared application.
    ids: FxHashMap<String, usize>,
    /// The files that declared applications are made from.
    taken: FxHashSet<PathBuf>,
    /// The same, for those that could not be rendered.
    meant: FxHashSet<PathBuf>,
}

impl Follower<'_, '_> {
    fn find_roots(&mut self) {
        let (settings, tree) = (self.context.settings, self.context.tree);
        for named in settings.paths {
            match roots::find(tree, named) {
                Ok(found) => {
                    for root in found.into_iter().filter(|root| root.is_named || !settings.folders.excludes(&root.path))
                    {
                        self.add_root(root, Progress::Found);
                    }
                }
                Err(obstacle) => {
                    let root = Root {
                        format: Format::Plain,
                        path: paths::absolute(named),
                        shown: named.clone(),
                        is_named: true,
                        depth: 0,
                    };
                    self.add_root(root, Progress::Followed);
                    self.record(self.roots.len() - 1, Rendering::default(), Err(obstacle));
                }
            }
        }
    }

    fn add_root(&mut self, root: Root, progress: Progress) {
        let settings = self.context.settings;
        let home = match settings.folders.cluster_of(&root.path) {
            Some(name) => Home::Cluster(name.into(), NamedBy::Settings),
            // Files that are named together are applied together.
            None if root.is_named && root.format == Format::Plain => Home::Folder(PathBuf::new()),
            None => Home::Folder(root.folder().to_owned()),
        };
        let namespace = settings.folders.namespace_of(&root.path, root.folder());
        let namespace = namespace.as_deref().unwrap_or(settings.namespace).into();
        let deployer = if root.format == Format::Chart { Deployer::Helm } else { Deployer::Kubectl };
        let title = root.shown.to_string_lossy().into_owned();
        let application = Application::new(title.clone(), title, home, namespace, deployer);
        self.applications.push(Application { path: root.path.clone(), ..application });
        self.roots.push((root, progress));
    }

    fn is_taken(&self, root: usize) -> bool {
        if self.taken.is_empty() && self.meant.is_empty() {
            return false;
        }
        let tree = self.context.tree;
        let file = tree.real(&self.roots[root].0.main_file(tree));
        // An application that cannot be rendered must not hide the applications that its files declare.
        self.taken.contains(&file) || (self.meant.contains(&file) && self.declarations_in(root).is_empty())
    }

    fn roots_of(&self, formats: &[Format]) -> Vec<usize> {
        (0..self.roots.len()).filter(|root| formats.contains(&self.roots[*root].0.format)).collect()
    }

    /// Reads the plain files, and renders the other roots that look as if they declared applications.
    fn find_entrances(&mut self) -> Vec<Entrance> {
        let plain = self.roots_of(&[Format::Plain]);
        self.render_roots(&plain);
        if self.context.settings.infers_namespaces {
            self.infer_namespaces(&plain);
        }
        let mut entrances = self.entrances_among(&plain);

        let deployed: FxHashSet<&Path> = entrances.iter().flat_map(|it| &it.folders).map(PathBuf::as_path).collect();
        let mut others = self.roots_of(&[Format::Chart, Format::Kustomization]);
        others.retain(|root| !self.roots[*root].0.path.ancestors().any(|folder| deployed.contains(folder)));
        // A single root is rendered in any case, and so needs no closer look.
        if others.len() > 1 {
            let (context, roots) = (self.context, &self.roots);
            others = others.into_par_iter().filter(|root| roots[*root].0.may_deploy_others(context)).collect();
        }
        self.render_roots(&others);
        entrances.extend(self.entrances_among(&others));
        self.name_flux_clusters(&entrances);
        entrances
    }

    fn entrances_among(&self, roots: &[usize]) -> Vec<Entrance> {
        let mut entrances = Vec::new();
        for &root in roots {
            let declaring = self.declarations_in(root).into_iter().filter(|(kind, _)| *kind != Kind::HelmRelease);
            let manifests: Vec<_> =
                declaring.map(|(_, declaration)| self.manifests.sources.value(declaration.origin)).collect();
            if !manifests.is_empty() {
                let folders = manifests.iter().flat_map(|it| declared::likely_folders(self.context, it)).collect();
                entrances.push(Entrance { root, path: self.roots[root].0.path.clone(), folders });
            }
        }
        entrances
    }

    /// Everything in a folder that Flux was bootstrapped from belongs to that cluster.
    fn name_flux_clusters(&mut self, entrances: &[Entrance]) {
        let mut names = FxHashMap::default();
        for entrance in entrances {
            if self.declarations_in(entrance.root).iter().any(|(kind, _)| *kind == Kind::Kustomization) {
                names.extend(flux::cluster_folder(self.context, self.roots[entrance.root].0.folder()));
            }
        }
        if names.is_empty() {
            return;
        }
        for application in &mut self.applications {
            let name = application.path.ancestors().find_map(|folder| names.get(folder));
            if let (Some(name), Home::Folder(_)) = (name, &application.home) {
                application.home = Home::Cluster(name.clone(), NamedBy::FluxFolder);
            }
        }
    }

    fn follow_entrances(&mut self, mut entrances: Vec<Entrance>) {
        while !entrances.is_empty() {
            for root in order::first_of(&entrances) {
                self.declare_root(root);
            }
            self.follow_pending(flux::Patience::OnlyForReleases);
            entrances.retain(|it| self.roots[it.root].1 != Progress::Followed && !self.is_taken(it.root));
        }
    }

    /// Follows the roots that no application has taken.
    fn follow_roots(&mut self, formats: &[Format]) {
        let mut roots = self.roots_of(formats);
        roots.retain(|root| self.roots[*root].1 != Progress::Followed && !self.is_taken(*root));
        self.render_roots(&roots);
        for root in roots {
            self.declare_root(root);
        }
        self.follow_pending(flux::Patience::None);
    }

    fn declare_root(&mut self, root: usize) {
        self.roots[root].1 = Progress::Followed;
        self.declare_all_in(root);
    }

    fn render_roots(&mut self, positions: &[usize]) {
        let (context, roots, applications) = (self.context, &self.roots, &self.applications);
        let due: Vec<usize> = positions.iter().copied().filter(|root| roots[*root].1 == Progress::Found).collect();
        let render = |&root: &usize| {
            let mut rendering = Rendering::default();
            let outcome = roots[root].0.render(context, &applications[root].namespace, &mut rendering);
            (root, rendering, outcome)
        };
        let needs_threads = due.len() > 1 && due.iter().any(|root| roots[*root].0.format != Format::Plain);
        let results = if needs_threads {
            due.par_iter().with_max_len(1).map(render).collect()
        } else {
            due.iter().map(render).collect()
        };
        self.load(results);
        for root in due {
            self.roots[root].1 = Progress::Rendered;
        }
    }

    /// Parses what was rendered for each application, all at once.
    fn load(&mut self, mut results: Vec<(usize, Rendering, Result<()>)>) {
        let counts: Vec<usize> = results.iter().map(|(_, rendering, _)| rendering.inputs.len()).collect();
        let inputs = results.iter_mut().flat_map(|(_, rendering, _)| rendering.inputs.drain(..)).collect();
        let mut batches = self.manifests.load(inputs).into_iter();
        for ((position, rendering, outcome), count) in results.into_iter().zip(counts) {
            self.applications[position].batches = batches.by_ref().take(count).collect();
            self.record(position, rendering, outcome);
        }
    }

    fn record(&mut self, position: usize, rendering: Rendering, outcome: Result<()>) {
        let root = self.roots.get(position).map(|(root, _)| root);
        let application = &mut self.applications[position];
        let batches = || application.batches.iter().map(|batch| &self.manifests[*batch]);
        application.is_read = outcome.is_ok() && batches().all(crate::Batch::is_whole);
        application.failures = batches().flat_map(|batch| batch.failures.clone()).collect();
        (application.files, application.left_out) = (rendering.files, rendering.left_out);
        let cause = match outcome {
            Ok(()) | Err(Obstacle::Waiting) => return,
            Err(Obstacle::LeftOut(reason)) => return application.left_out.push(reason),
            Err(Obstacle::MissingTool(tool)) if root.is_some_and(|root| root.is_named) => {
                format!("{tool} is not on the PATH")
            }
            Err(Obstacle::MissingTool(tool)) => return application.left_out.push(format!("{tool} is not on the PATH")),
            // What is missing may be the very reason that it fails.
            Err(Obstacle::Broken(cause)) if !application.left_out.is_empty() => {
                return application.left_out.push(format!("it does not render without what is missing: {cause}"));
            }
            Err(Obstacle::Broken(cause)) => cause,
        };
        let (file, line) = match (&application.declared_by, root) {
            (Some(declaration), _) => (declaration.file.clone(), declaration.line),
            (None, root) => {
                (root.map(|root| paths::name(&root.main_file(self.context.tree))).unwrap_or_default(), None)
            }
        };
        application.failures.push(Failure { cause, file, line, application: Some(application.title.clone()) });
    }
}

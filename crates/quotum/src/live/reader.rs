//! Reads kinds on demand, each once, and keeps account of what was read and what was not.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::path::PathBuf;

use futures::future::join_all;
use quotum_cluster::{Access, Error, Resource};
use quotum_engine::{Catalog, Name, Object};
use quotum_plan::survey::Coverage;

use super::source::{Dump, Live, Outcome, home};
use super::{Scope, Selector, Snapshot, Unread, kinds};

/// One kind, in some namespaces.
#[derive(Clone)]
pub struct Want {
    /// The plural with its group, such as `deployments.apps`.
    pub(super) resource: Name,
    pub(super) scope: Scope,
    pub(super) selector: Option<Selector>,
    /// A field selector, which only saves a cluster work: a dump ignores it.
    pub(super) fields: Option<&'static str>,
    pub(super) only_to_count: bool,
    need: Need,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Need {
    /// There is no answer without it.
    Required,
    /// Named if it cannot be read, or if a dump has none.
    Expected,
    /// Named if it cannot be read. Dumps seldom have it, so there its absence is not worth a word.
    Useful,
    /// There is another way to learn the same.
    Tentative,
}

impl Want {
    fn new(resource: &str, scope: &Scope, need: Need) -> Want {
        Want {
            resource: resource.into(),
            scope: scope.clone(),
            selector: None,
            fields: None,
            only_to_count: false,
            need,
        }
    }

    pub fn required(resource: &str, scope: &Scope) -> Want {
        Want::new(resource, scope, Need::Required)
    }

    pub fn expected(resource: &str, scope: &Scope) -> Want {
        Want::new(resource, scope, Need::Expected)
    }

    pub fn useful(resource: &str, scope: &Scope) -> Want {
        Want::new(resource, scope, Need::Useful)
    }

    pub fn tentative(resource: &str, scope: &Scope) -> Want {
        Want::new(resource, scope, Need::Tentative)
    }

    pub fn selected_by(self, selector: Option<&Selector>) -> Want {
        Want { selector: selector.cloned(), ..self }
    }

    pub fn with_fields(self, fields: &'static str) -> Want {
        Want { fields: Some(fields), ..self }
    }

    /// Of a custom kind, the metadata will do.
    pub fn only_to_count(self) -> Want {
        Want { only_to_count: true, ..self }
    }
}

pub(super) enum Source {
    Live(Box<Live>),
    Dump(Dump),
}

pub struct Reader {
    pub(super) source: Source,
    pub snapshot: Snapshot,
    /// Where a read has failed and been named, so that it is not tried again.
    refused: Coverage,
    /// Why the cluster did not tell its release. It is named beside a plan.
    pub(super) version_error: Option<Error>,
}

impl Reader {
    pub fn connect(access: &Access) -> anyhow::Result<Reader> {
        let live = Live::connect(access)?;
        let (source, taken) = (live.cluster.server().into(), Some(jiff::Timestamp::now()));
        Ok(Reader::new(Source::Live(Box::new(live)), Snapshot { source, taken, ..Snapshot::default() }))
    }

    pub fn load(paths: &[PathBuf], default_namespace: &str) -> anyhow::Result<Reader> {
        let mut dump = Dump::load(paths, default_namespace)?;
        let source = paths.iter().map(|path| path.display().to_string()).collect::<Vec<_>>().join(", ");
        let objects = std::mem::take(&mut dump.definitions);
        Ok(Reader::new(
            Source::Dump(dump),
            Snapshot { objects, source, taken: Some(jiff::Timestamp::now()), ..Snapshot::default() },
        ))
    }

    fn new(source: Source, snapshot: Snapshot) -> Reader {
        Reader { source, snapshot, refused: Coverage::default(), version_error: None }
    }

    /// The context's. A dump has none.
    pub fn default_namespace(&self) -> Option<&str> {
        self.live().map(|live| live.cluster.default_namespace())
    }

    pub(super) fn live(&self) -> Option<&Live> {
        if let Source::Live(live) = &self.source { Some(live) } else { None }
    }

    /// Adds these to the snapshot, all at once. No two may be of one kind.
    pub fn read(&mut self, wants: impl IntoIterator<Item = Want>) -> anyhow::Result<()> {
        let mut objects = Vec::new();
        self.stream(wants, |object| objects.push(object))?;
        // Answers come in any order, and reports should not depend on it.
        objects.sort_by(|a, b| (&a.meta.namespace, &a.kind).cmp(&(&b.meta.namespace, &b.kind)));
        if self.snapshot.objects.len() < objects.len() {
            objects.splice(..0, self.snapshot.objects.drain(..));
            self.snapshot.objects = objects;
        } else {
            self.snapshot.objects.append(&mut objects);
        }
        Ok(())
    }

    /// Hands over each object as its page arrives, and keeps none.
    pub fn stream(
        &mut self,
        wants: impl IntoIterator<Item = Want>,
        mut each: impl FnMut(Object),
    ) -> anyhow::Result<()> {
        let wants: Vec<Want> = wants.into_iter().filter_map(|want| self.still_missing(want)).collect();
        let outcomes = match &mut self.source {
            Source::Live(live) => {
                let (outcomes, custom_kinds) = read_live(live, &wants, &self.snapshot.coverage, &mut each);
                self.learn_kinds(&custom_kinds);
                outcomes
            }
            Source::Dump(dump) => wants.iter().map(|want| read_dump(dump, want, &mut each)).collect(),
        };
        for (want, outcomes) in wants.iter().zip(outcomes) {
            outcomes
                .into_iter()
                .try_for_each(|(namespace, outcome)| self.record(want, namespace.as_deref(), outcome))?;
        }
        Ok(())
    }

    fn still_missing(&self, mut want: Want) -> Option<Want> {
        let is_done = |namespace| {
            self.snapshot.coverage.has(&want.resource, namespace) || self.refused.has(&want.resource, namespace)
        };
        let is_left = match &mut want.scope {
            Scope::All => !is_done(None),
            Scope::Namespaces(names) => {
                *names = names.iter().filter(|name| !is_done(Some(name))).cloned().collect();
                !names.is_empty()
            }
        };
        is_left.then_some(want)
    }

    fn record(&mut self, want: &Want, namespace: Option<&str>, outcome: Result<(), Error>) -> Result<(), Error> {
        let is_live = self.live().is_some();
        match (outcome, want.need) {
            (Ok(()), _) => self.snapshot.coverage.add(&want.resource, namespace),
            (
                Err(
                    error
                    @ (Error::Config(_) | Error::Name(_) | Error::Unreachable { .. } | Error::Unauthorized { .. }),
                ),
                _,
            ) => {
                return Err(error);
            }
            (Err(error), Need::Required) if is_live || !is_policy(&want.resource) => return Err(error),
            (Err(_), Need::Tentative) => {}
            (Err(_), Need::Useful) if !is_live => {}
            (Err(error), _) => {
                self.refused.add(&want.resource, namespace);
                self.note_unread(&want.resource, namespace, &error);
            }
        }
        Ok(())
    }

    pub fn note_unread(&mut self, what: &str, namespace: Option<&str>, cause: &dyn std::fmt::Display) {
        Unread::note(&mut self.snapshot.unread, what, namespace, cause);
    }
}

/// Many clusters have none of these, so a dump without them is still worth an answer.
fn is_policy(resource: &str) -> bool {
    [kinds::QUOTAS, kinds::LIMIT_RANGES, kinds::CLUSTER_QUOTAS, kinds::NAMESPACES].contains(&resource)
}

fn read_dump(dump: &mut Dump, want: &Want, each: &mut dyn FnMut(Object)) -> Vec<Outcome> {
    let Some(objects) = dump.take(want) else {
        return vec![(None, Err(Error::NotFound(format!("the dump has no {}", want.resource))))];
    };
    objects.into_iter().for_each(each);
    match &want.scope {
        Scope::All => vec![(None, Ok(()))],
        Scope::Namespaces(names) => names.iter().map(|name| (Some(name.clone()), Ok(()))).collect(),
    }
}

/// Also gives the custom kinds that it met.
fn read_live(
    live: &Live,
    wants: &[Want],
    read: &Coverage,
    each: &mut dyn FnMut(Object),
) -> (Vec<Vec<Outcome>>, Vec<Resource>) {
    let (each, custom_kinds) = (RefCell::new(each), RefCell::new(BTreeSet::new()));
    let outcomes = live.wait(async |progress| {
        let one = async |want: &Want| {
            let is_new = |home: &str| want.scope.contains(home) && !read.has(&want.resource, Some(home));
            let on_page = |resource: &Resource, page: Vec<Object>| {
                if !Catalog::is_built_in_group(&resource.group) {
                    custom_kinds.borrow_mut().insert(resource.clone());
                }
                progress.advance(&want.resource, page.len());
                page.into_iter().filter(|object| home(object).is_none_or(is_new)).for_each(&mut *each.borrow_mut());
            };
            live.read(want, &on_page).await
        };
        join_all(wants.iter().map(one)).await
    });
    (outcomes, custom_kinds.into_inner().into_iter().collect())
}

//! Finding the sources, ConfigMaps and Secrets that a Flux object refers to, among what was rendered so far.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use quotum_engine::Name;
use quotum_manifest::{Origin, Sources};
use rustc_hash::FxHashMap;
use serde_json::Value;

use crate::fields::Fields;
use crate::obstacle::{Obstacle, Result};
use crate::{Application, Home, Manifests};

/// How long a missing object is waited for. Each step is taken only when nothing moves at the one before.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Patience {
    /// What is missing is not in the repository.
    None,
    /// The same for Kustomizations. HelmReleases wait on, since a Kustomization may yet bring what they need.
    OnlyForReleases,
    /// A source that nobody declares was made by hand, as `flux bootstrap` does. Values may yet come.
    AssumeSources,
    Full,
}

impl Patience {
    pub fn less(self) -> Patience {
        match self {
            Patience::Full => Patience::AssumeSources,
            Patience::AssumeSources => Patience::OnlyForReleases,
            Patience::OnlyForReleases | Patience::None => Patience::None,
        }
    }
}

struct Known<'a> {
    home: &'a Home,
    namespace: Name,
    origin: Origin,
}

pub(crate) struct Lookup<'a> {
    sources: &'a Sources,
    patience: Patience,
    /// By kind and name. Every ArtifactGenerator is under the empty name, since it is found by what it makes.
    objects: FxHashMap<(Name, Name), Vec<Known<'a>>>,
}

/// A lookup from one namespace of one cluster.
#[derive(Clone, Copy)]
pub(crate) struct Scope<'a> {
    lookup: &'a Lookup<'a>,
    home: &'a Home,
    pub namespace: &'a str,
}

/// The entries of a ConfigMap or Secret. One that is encrypted has no value.
pub(super) type Entries = BTreeMap<String, Option<String>>;

impl<'a> Lookup<'a> {
    pub fn new(sources: &'a Sources, patience: Patience) -> Lookup<'a> {
        Lookup { sources, patience, objects: FxHashMap::default() }
    }

    pub fn learn(&mut self, application: &'a Application, manifests: &Manifests) {
        for (object, origin) in application.batches.iter().flat_map(|batch| manifests[*batch].entries()) {
            if matches!(object.kind.as_str(), "ConfigMap" | "Secret") || object.group().ends_with(".fluxcd.io") {
                let name = if object.kind == "ArtifactGenerator" { Name::default() } else { object.meta.name.clone() };
                let namespace =
                    if object.meta.namespace.is_empty() { &application.namespace } else { &object.meta.namespace };
                let known = Known { home: &application.home, namespace: namespace.clone(), origin };
                self.objects.entry((object.kind.clone(), name)).or_default().push(known);
            }
        }
    }

    pub fn within(&'a self, home: &'a Home, namespace: &'a str) -> Scope<'a> {
        Scope { lookup: self, home, namespace }
    }
}

impl<'a> Scope<'a> {
    /// The scope in which a reference is resolved, which may name another namespace.
    pub(super) fn of(self, reference: &'a Value) -> Scope<'a> {
        Scope { namespace: reference["namespace"].text().unwrap_or(self.namespace), ..self }
    }

    /// The objects of this cluster, the last to be rendered first. In the end, those of no known cluster will do.
    pub(super) fn all(self, kind: &str, name: &str) -> impl Iterator<Item = Value> + use<'a> {
        let named = self.lookup.objects.get(&(kind.into(), name.into())).map_or(&[][..], Vec::as_slice);
        let here = named.iter().rev().filter(move |known| known.namespace == self.namespace);
        // Each cluster may have its own values under one name, in a file that its Kustomization has yet to take.
        let borrows_at = if matches!(kind, "ConfigMap" | "Secret") { Patience::None } else { Patience::AssumeSources };
        let may_borrow = self.lookup.patience <= borrows_at;
        let own = here.clone().filter(move |known| known.home == self.home);
        let borrowed = here.filter(move |known| may_borrow && matches!(known.home, Home::Folder(_)));
        own.chain(borrowed).map(move |known| self.lookup.sources.value(known.origin))
    }

    /// Fails with `Waiting` unless patience has come down to this.
    pub(super) fn wait_until(self, patience: Patience) -> Result<()> {
        if self.lookup.patience > patience { Err(Obstacle::Waiting) } else { Ok(()) }
    }

    /// What a `kind` and `name` refer to. If that is missing and not optional, `left_out` is told.
    pub(super) fn entries(self, reference: &Value, left_out: &mut Vec<String>) -> Result<Option<Entries>> {
        let (kind, name) = (reference["kind"].text().unwrap_or("ConfigMap"), reference["name"].printed());
        let Some(object) = self.all(kind, &name).next() else {
            self.wait_until(Patience::None)?;
            if reference["optional"] != true {
                left_out.push(format!("{kind} {name} is not in the repository, so the values in it are missing"));
            }
            return Ok(None);
        };
        let mut entries = Entries::new();
        for field in ["data", "stringData"] {
            for (key, value) in object[field].entries() {
                let text = value.printed();
                let plain = if text.starts_with("ENC[") {
                    None
                } else if kind == "Secret" && field == "data" {
                    BASE64_STANDARD.decode(text.replace('\n', "")).ok().and_then(|bytes| String::from_utf8(bytes).ok())
                } else {
                    Some(text)
                };
                // A whole file may be encrypted too.
                entries.insert(key.clone(), plain.filter(|text| !text.contains("ENC[AES256_GCM")));
            }
        }
        Ok(Some(entries))
    }
}

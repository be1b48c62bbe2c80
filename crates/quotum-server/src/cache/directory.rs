//! The cluster's namespaces and quotas, and which selects which.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use quotum_engine::{Meta, Name, NamespaceSelector, Object, Quota, QuotaSpec, ResourceList};
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::home;
use crate::ledger::{Ledger, QuotaId};
use crate::settings::Mode;
use crate::status::{Status, Trial};

/// The annotation that names who created a namespace.
pub const REQUESTER: &str = "openshift.io/requester";

/// A ClusterResourceQuota as it is stored.
pub struct StoredQuota {
    pub definition: Arc<Definition>,
    pub version: u64,
    pub status: Status,
}

/// A cluster quota without its status.
pub struct Definition {
    pub meta: Meta,
    pub generation: i64,
    /// As written, for the applied copies.
    pub written: Value,
    pub spec: QuotaSpec,
    pub selector: NamespaceSelector,
    /// Why the spec cannot be read. It then selects nothing.
    pub invalid: Option<String>,
}

impl StoredQuota {
    /// A spec that cannot be read is no error, and selects nothing.
    pub fn decode(raw: &RawValue) -> serde_json::Result<Self> {
        #[derive(Deserialize)]
        struct Wire<'a> {
            metadata: Value,
            #[serde(default)]
            spec: Value,
            #[serde(borrow)]
            status: Option<&'a RawValue>,
        }
        let Wire { metadata, spec, status } = serde_json::from_str(raw.get())?;
        let meta = Meta::deserialize(&metadata)?;
        let kind = home::cluster_quotas().kind;
        let (quota, invalid) = match Object::read(home::QUOTA_API, &kind, &json!({"spec": spec})) {
            Ok(object) => (object.quota().cloned().unwrap_or_default(), None),
            Err(error) => (Quota::default(), Some(error.to_string())),
        };
        Ok(Self {
            version: home::version(&meta.resource_version),
            status: status.and_then(|status| serde_json::from_str(status.get()).ok()).unwrap_or_default(),
            definition: Arc::new(Definition {
                meta,
                generation: metadata["generation"].as_i64().unwrap_or_default(),
                written: spec,
                spec: quota.spec,
                selector: quota.selector.unwrap_or_default(),
                invalid,
            }),
        })
    }
}

impl Definition {
    /// Names its account in the ledger.
    pub fn id(&self) -> QuotaId {
        QuotaId::Cluster(self.meta.name.clone())
    }

    /// `Warn` for a quota on trial.
    pub fn mode(&self) -> Mode {
        if self.meta.asks_for_trial() { Mode::Warn } else { Mode::Enforce }
    }

    /// Whether it selects namespaces by who created them.
    pub fn needs_requester(&self) -> bool {
        self.selector.annotations.get(REQUESTER).is_some()
    }
}

/// Which of the directory's collections have been listed. A leader needs the first two listed in its own term.
#[derive(Default)]
pub struct Listed {
    pub namespaces: bool,
    pub cluster_quotas: bool,
    pub own_quotas: bool,
}

/// Keeps the ledger's quotas, and the namespaces that they bind, in step with the cluster.
pub struct Directory {
    pub never_enforced: BTreeSet<Name>,
    pub namespaces: BTreeMap<Name, Meta>,
    pub quotas: BTreeMap<Name, StoredQuota>,
    /// The namespaces that each quota's status is about to list. Like those that it lists, they must not be exempted.
    promised: BTreeMap<Name, BTreeSet<Name>>,
    /// For the quotas on trial that would have refused something in this term, all that they would have.
    pub trials: BTreeMap<Name, Trial>,
    pub listed: Listed,
    /// Grows with each change that can bear on the webhook's scope.
    pub revision: u64,
}

impl Directory {
    /// Knows no namespace and no quota yet.
    pub fn new(never_enforced: &[String]) -> Self {
        Self {
            never_enforced: never_enforced.iter().map(Name::from).collect(),
            namespaces: BTreeMap::new(),
            quotas: BTreeMap::new(),
            promised: BTreeMap::new(),
            trials: BTreeMap::new(),
            listed: Listed::default(),
            revision: 1,
        }
    }

    /// Whether namespaces and both kinds of quota have been listed.
    pub fn is_listed(&self) -> bool {
        self.listed.namespaces && self.listed.cluster_quotas && self.listed.own_quotas
    }

    /// Whether a namespace's quotas are known. It can be used a little before the watch shows it.
    pub fn knows(&self, namespace: &str) -> bool {
        self.is_listed() && self.namespaces.contains_key(namespace)
    }

    /// Whether a namespace is known to be terminating or gone.
    pub fn is_deleted(&self, namespace: &str) -> bool {
        match self.namespaces.get(namespace) {
            Some(meta) => meta.deletion_timestamp.is_some(),
            None => self.listed.namespaces,
        }
    }

    fn binds(&self, selector: &NamespaceSelector, namespace: &Meta) -> bool {
        selector.selects(&namespace.labels, &namespace.annotations) && !self.never_enforced.contains(&namespace.name)
    }

    /// The namespaces that `selector` matches, but that are never enforced.
    pub fn selected_but_exempt(&self, selector: &NamespaceSelector) -> Vec<&str> {
        let exempt = self.never_enforced.iter().filter_map(|name| self.namespaces.get(name));
        exempt.filter(|meta| selector.selects(&meta.labels, &meta.annotations)).map(|meta| meta.name.as_str()).collect()
    }

    /// Takes in a new or changed namespace, and moves it among the quotas.
    pub fn put_namespace(&mut self, ledger: &mut Ledger, namespace: Meta) {
        let old = self.namespaces.get(&namespace.name);
        let mut changed = old.is_none();
        for StoredQuota { definition, .. } in self.quotas.values() {
            let was_bound = old.is_some_and(|old| self.binds(&definition.selector, old));
            match (was_bound, self.binds(&definition.selector, &namespace)) {
                (false, true) => ledger.bind(&definition.id(), &namespace.name),
                (true, false) => ledger.unbind(&definition.id(), &namespace.name),
                _ => continue,
            }
            changed = true;
        }
        self.namespaces.insert(namespace.name.clone(), namespace);
        if changed {
            self.revision += 1;
        }
    }

    /// Takes a deleted namespace out of every quota.
    pub fn remove_namespace(&mut self, ledger: &mut Ledger, name: &Name) {
        for quota in self.quotas.values() {
            ledger.unbind(&quota.definition.id(), name);
        }
        for trial in self.trials.values_mut() {
            trial.namespaces.retain(|entry| entry.namespace != name);
        }
        self.namespaces.remove(name);
        self.revision += 1;
    }

    /// Takes in a new or changed cluster quota, and binds the namespaces that it selects.
    pub fn put_quota(&mut self, ledger: &mut Ledger, quota: StoredQuota) {
        let new = &quota.definition;
        let old = self.quotas.get(&new.meta.name);
        // The answer to a status write gets here before the watch does.
        if old.is_some_and(|old| old.definition.meta.uid == new.meta.uid && old.version > quota.version) {
            return;
        }
        if old.is_none_or(|old| old.definition.written != new.written) {
            let id = new.id();
            ledger.set_quota(&id, new.spec.clone(), ResourceList::new());
            for namespace in self.namespaces.values() {
                if self.binds(&new.selector, namespace) {
                    ledger.bind(&id, &namespace.name);
                } else if old.is_some() {
                    ledger.unbind(&id, &namespace.name);
                }
            }
            self.revision += 1;
        } else if old.is_some_and(|old| !old.status.listed().eq(quota.status.listed())) {
            self.revision += 1;
        }
        if old.is_some_and(|old| old.definition.mode() != new.mode() || old.definition.meta.uid != new.meta.uid) {
            self.trials.remove(&new.meta.name);
            self.revision += 1;
        }
        ledger.set_mode(&new.id(), new.mode());
        self.quotas.insert(new.meta.name.clone(), quota);
    }

    /// Forgets a deleted cluster quota.
    pub fn remove_quota(&mut self, ledger: &mut Ledger, name: &Name) {
        ledger.remove_quota(&QuotaId::Cluster(name.clone()));
        self.quotas.remove(name);
        self.promised.remove(name);
        self.trials.remove(name);
        self.revision += 1;
    }

    /// `status` is about to be written.
    pub fn promise(&mut self, quota: &Name, status: &Status) {
        self.promised.entry(quota.clone()).or_default().extend(status.listed().cloned());
    }

    /// `status` is stored, as revision `version` of its quota.
    pub fn status_stored(&mut self, name: &Name, version: u64, status: Status) {
        let promised = self.promised.remove(name).unwrap_or_default();
        let Some(quota) = self.quotas.get_mut(name) else { return };
        if !promised.iter().eq(status.listed()) || !quota.status.listed().eq(status.listed()) {
            self.revision += 1;
        }
        if quota.version < version {
            (quota.version, quota.status) = (version, status);
        }
    }

    /// The namespaces that the status of some quota in this mode lists, or is about to.
    pub fn promised_in(&self, mode: Mode) -> BTreeSet<&Name> {
        let mut promised = BTreeSet::new();
        for (name, quota) in self.quotas.iter().filter(|(_, quota)| quota.definition.mode() == mode) {
            promised.extend(quota.status.listed().chain(self.promised.get(name).into_iter().flatten()));
        }
        promised
    }

    /// What a quota on trial would have refused, under earlier leaders too.
    pub fn trial_of(&self, name: &str) -> Option<&Trial> {
        let quota = self.quotas.get(name).filter(|quota| quota.definition.mode() == Mode::Warn)?;
        self.trials.get(name).or(quota.status.trial.as_ref())
    }

    /// Counts a request that a quota on trial would have refused.
    pub fn record_trial(&mut self, quota: &Name, namespace: &Name, message: &str) {
        let stored = || self.quotas.get(quota).and_then(|quota| quota.status.trial.clone()).unwrap_or_default();
        self.trials.entry(quota.clone()).or_insert_with(stored).record(namespace, message);
    }
}

/// Takes in a namespace's ResourceQuota. The server goes by its status, not its spec.
pub fn put_own_quota(ledger: &mut Ledger, object: &Object) {
    let unread = Quota::default();
    let Quota { spec, status, .. } = object.quota().unwrap_or(&unread);
    let id = QuotaId::Own { namespace: object.meta.namespace.clone(), name: object.meta.name.clone() };
    ledger.set_quota(&id, QuotaSpec { hard: status.hard.clone(), ..spec.clone() }, status.used.clone());
    ledger.bind(&id, &object.meta.namespace);
}

//! The cluster's namespaces and quotas, and which selects which.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use quotum_engine::{Meta, Name, NamespaceSelector, Object, Quota, QuotaSpec, ResourceList};
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::home;
use crate::leader::report::Status;
use crate::ledger::{Ledger, QuotaId};
use crate::review::REQUESTER;

/// A ClusterResourceQuota as it is stored.
pub struct StoredQuota {
    pub definition: Arc<Definition>,
    pub version: u64,
    pub status: Status,
}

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
    pub fn id(&self) -> QuotaId {
        QuotaId::Cluster(self.meta.name.clone())
    }

    pub fn needs_requester(&self) -> bool {
        self.selector.annotations.get(REQUESTER).is_some()
    }
}

pub struct Directory {
    never_enforced: BTreeSet<Name>,
    pub namespaces: BTreeMap<Name, Meta>,
    pub quotas: BTreeMap<Name, StoredQuota>,
    /// The namespaces that each quota's status lists, or is about to. They must not be exempted.
    promised: BTreeMap<Name, BTreeSet<Name>>,
    /// How many of namespaces, cluster quotas and ResourceQuotas have yet to be listed.
    pub unlisted: usize,
    /// Grows with each change that can bear on the webhook's scope.
    pub revision: u64,
}

impl Directory {
    pub fn new(never_enforced: [&str; 2]) -> Self {
        Self {
            never_enforced: never_enforced.map(Name::from).into(),
            namespaces: BTreeMap::new(),
            quotas: BTreeMap::new(),
            promised: BTreeMap::new(),
            unlisted: 3,
            revision: 1,
        }
    }

    pub fn is_listed(&self) -> bool {
        self.unlisted == 0
    }

    fn binds(&self, selector: &NamespaceSelector, namespace: &Meta) -> bool {
        selector.selects(&namespace.labels, &namespace.annotations) && !self.never_enforced.contains(&namespace.name)
    }

    /// The namespaces that `selector` matches in vain.
    pub fn selected_but_exempt(&self, selector: &NamespaceSelector) -> Vec<&str> {
        let exempt = self.never_enforced.iter().filter_map(|name| self.namespaces.get(name));
        exempt.filter(|meta| selector.selects(&meta.labels, &meta.annotations)).map(|meta| meta.name.as_str()).collect()
    }

    pub fn put_namespace(&mut self, ledger: &mut Ledger, namespace: Meta) {
        let mut changed = false;
        let old = self.namespaces.get(&namespace.name);
        for StoredQuota { definition, .. } in self.quotas.values() {
            let bound = self.binds(&definition.selector, &namespace);
            if bound != old.is_some_and(|old| self.binds(&definition.selector, old)) {
                changed |= ledger.bind(&definition.id(), &namespace.name, bound);
            }
        }
        changed |= self.namespaces.insert(namespace.name.clone(), namespace).is_none();
        self.revision += u64::from(changed);
    }

    pub fn remove_namespace(&mut self, ledger: &mut Ledger, name: &Name) {
        for quota in self.quotas.values() {
            ledger.bind(&quota.definition.id(), name, false);
        }
        self.namespaces.remove(name);
        self.revision += 1;
    }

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
                let bound = self.binds(&new.selector, namespace);
                if bound || old.is_some() {
                    ledger.bind(&id, &namespace.name, bound);
                }
            }
            self.revision += 1;
        }
        self.promised.entry(new.meta.name.clone()).or_insert_with(|| quota.status.listed().cloned().collect());
        self.quotas.insert(new.meta.name.clone(), quota);
    }

    pub fn remove_quota(&mut self, ledger: &mut Ledger, name: &Name) {
        ledger.remove_quota(&QuotaId::Cluster(name.clone()));
        self.quotas.remove(name);
        self.promised.remove(name);
        self.revision += 1;
    }

    /// `status` is about to be written.
    pub fn promise(&mut self, quota: &Name, status: &Status) {
        if let Some(promised) = self.promised.get_mut(quota) {
            promised.extend(status.listed().cloned());
        }
    }

    /// `status` is stored, as revision `version` of its quota.
    pub fn status_stored(&mut self, name: &Name, version: u64, status: Status) {
        if let Some(promised) = self.promised.get_mut(name).filter(|promised| !promised.iter().eq(status.listed())) {
            *promised = status.listed().cloned().collect();
            self.revision += 1;
        }
        if let Some(quota) = self.quotas.get_mut(name).filter(|quota| quota.version < version) {
            (quota.version, quota.status) = (version, status);
        }
    }

    /// The namespaces that the API server need not ask about. Past a limit, the webhook lets the rest through itself.
    pub fn exempt(&self, ledger: &Ledger) -> BTreeSet<Name> {
        const MAX_NAMES: usize = 10_000;
        /// Three webhooks hold the list, in one object of at most 1.5 MiB.
        const MAX_BYTES: usize = 300 << 10;
        let promised: BTreeSet<_> = self.promised.values().flatten().collect();
        let is_free =
            |name: &&Name| !promised.contains(name) && !ledger.accounts_of(name).any(|(id, _)| id.is_cluster());
        let mut bytes = 0;
        let free = self.namespaces.keys().filter(is_free).take(MAX_NAMES).take_while(|name| {
            bytes += name.len() + 3;
            bytes <= MAX_BYTES
        });
        free.chain(&self.never_enforced).cloned().collect()
    }
}

/// Takes in a namespace's ResourceQuota. The server goes by its status, not its spec.
pub fn put_own_quota(ledger: &mut Ledger, object: &Object) {
    let unread = Quota::default();
    let Quota { spec, status, .. } = object.quota().unwrap_or(&unread);
    let id = QuotaId::Own { namespace: object.meta.namespace.clone(), name: object.meta.name.clone() };
    ledger.set_quota(&id, QuotaSpec { hard: status.hard.clone(), ..spec.clone() }, status.used.clone());
    ledger.bind(&id, &object.meta.namespace, true);
}

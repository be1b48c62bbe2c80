//! Which requests have to reach the webhook.

use std::collections::BTreeSet;

use quotum_engine::{Name, Scope as QuotaScope};

use super::directory::{Definition, Directory};
use crate::ledger::Ledger;
use crate::settings::Mode;

/// Past these limits on the namespaces that are named, the rest reach the webhook, which lets them through itself.
const MAX_NAMES: usize = 10_000;
/// Three webhooks hold each name, in one object of at most 1.5 MiB.
const MAX_BYTES: usize = 300 << 10;

/// Which requests reach the webhook.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Scope {
    pub resources: BTreeSet<Name>,
    /// Named one by one, so that a namespace nobody has heard of is enforced.
    pub exempt: BTreeSet<Name>,
    /// The namespaces whose cluster quotas are all on trial. Their requests pass when no replica answers.
    pub on_trial: BTreeSet<Name>,
    pub selected_keys: BTreeSet<SelectedKey>,
    pub records_requester: bool,
    /// Whether some quota has the scope `Toleration`, so that tolerations, `nodeName` and bindings matter.
    pub follows_taints: bool,
}

/// A label or annotation by which a namespace could leave a quota.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum SelectedKey {
    /// By losing or changing it.
    Label(Name),
    /// Also by gaining it, as under `NotIn`.
    ExcludingLabel(Name),
    Annotation(Name),
}

fn selected_keys(quota: &Definition) -> impl Iterator<Item = SelectedKey> {
    let label = |(key, excludes): (&str, bool)| {
        if excludes { SelectedKey::ExcludingLabel(key.into()) } else { SelectedKey::Label(key.into()) }
    };
    let annotations = quota.selector.annotations.iter().map(|(key, _)| SelectedKey::Annotation(key.into()));
    quota.selector.label_keys().map(label).chain(annotations)
}

impl Scope {
    /// What the present quotas need.
    pub fn wanted(directory: &Directory, ledger: &Ledger) -> Self {
        let quotas = || directory.quotas.values().map(|quota| &*quota.definition);
        let mut scope = Self {
            resources: ledger.counted().keys().cloned().collect(),
            exempt: directory.never_enforced.clone(),
            on_trial: BTreeSet::new(),
            selected_keys: quotas().flat_map(selected_keys).collect(),
            records_requester: quotas().any(Definition::needs_requester),
            follows_taints: quotas().any(|quota| quota.spec.has_scope(QuotaScope::Toleration)),
        };
        // With nothing to enforce, new namespaces need not rewrite the configuration.
        if !scope.resources.is_empty() {
            scope.name_unenforced_namespaces(directory, ledger);
        }
        scope
    }

    fn name_unenforced_namespaces(&mut self, directory: &Directory, ledger: &Ledger) {
        let [enforced, tried] = [Mode::Enforce, Mode::Warn].map(|mode| directory.promised_in(mode));
        let (mut names, mut bytes) = (0, 0);
        for name in directory.namespaces.keys() {
            let mut modes = ledger.accounts_of(name).filter(|(id, _)| id.is_cluster()).map(|(_, account)| account.mode);
            if enforced.contains(name) || modes.clone().any(|mode| mode == Mode::Enforce) {
                continue;
            }
            (names, bytes) = (names + 1, bytes + name.len() + 3);
            if names > MAX_NAMES || bytes > MAX_BYTES {
                return;
            }
            let list =
                if tried.contains(name) || modes.next().is_some() { &mut self.on_trial } else { &mut self.exempt };
            list.insert(name.clone());
        }
    }

    /// Whether it has all that a quota needs, apart from its resources and its namespaces.
    pub fn serves(&self, quota: &Definition) -> bool {
        (self.records_requester || !quota.needs_requester())
            && (self.follows_taints || !quota.spec.has_scope(QuotaScope::Toleration))
            && selected_keys(quota).all(|key| self.selected_keys.contains(&key))
    }

    /// Whether a quota in this mode gets to see the requests of a namespace as it has to.
    pub fn reaches(&self, namespace: &Name, mode: Mode) -> bool {
        !self.exempt.contains(namespace) && (mode == Mode::Warn || !self.on_trial.contains(namespace))
    }

    /// Keeps what reaches the webhook under both scopes.
    pub fn narrow(&mut self, other: &Self) {
        self.resources.retain(|resource| other.resources.contains(resource));
        self.exempt.extend(other.exempt.iter().cloned());
        self.on_trial.extend(other.on_trial.iter().cloned());
        self.selected_keys.retain(|key| other.selected_keys.contains(key));
        self.records_requester &= other.records_requester;
        self.follows_taints &= other.follows_taints;
    }
}

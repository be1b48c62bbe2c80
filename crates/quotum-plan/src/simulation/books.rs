//! What is used of each quota, as objects come and go.

use quotum_engine::{Cause, Name, QuotaSpec, Request, ResourceList, Standing, Usage, counted_by, judge};
use rustc_hash::FxHashMap;

use super::PolicyCause;
use crate::ObjectId;
use crate::cluster::NamespaceId;
use crate::simulation::lots::Lots;

crate::cluster::id! {
    /// The account of one quota.
    AccountId
}

/// One quota's bookkeeping.
#[derive(Clone)]
pub struct Account<'a> {
    /// `None` for a quota that exists only to measure.
    pub object: Option<ObjectId>,
    pub name: &'a str,
    pub spec: &'a QuotaSpec,
    pub is_cluster_wide: bool,
    /// It counts, and refuses nothing.
    pub is_on_trial: bool,
    pub members: Vec<NamespaceId>,
    pub used: ResourceList,
    /// The most that was used at any time. Kept only while the books are unbounded.
    pub peak: ResourceList,
    /// What the quota's status counts beyond the objects given, by namespace. An empty name stands for the unlisted.
    pub unexplained: Vec<(Name, ResourceList)>,
    /// The keys that the quota's status limits, and has no `used` for.
    pub uncounted: Vec<Name>,
}

impl Account<'_> {
    fn standing(&self) -> Standing<'_> {
        Standing { name: self.name, spec: self.spec, used: &self.used }
    }

    /// The server refuses an object of a kind for which the quota has not counted every key.
    fn check_counted(&self, request: &Request) -> Result<(), Cause> {
        let is_of_its_kind = |key: &&Name| {
            counted_by(key).is_some_and(|resource| request.usage.amounts.contains(&format!("count/{resource}")))
        };
        if !self.uncounted.iter().any(|key| is_of_its_kind(&key)) || !self.spec.covers(&request.usage.traits) {
            return Ok(());
        }
        let keys: Vec<Name> = self.spec.hard.names().filter(is_of_its_kind).cloned().collect();
        Err(Cause::status_unknown(self.name, &keys))
    }

    /// Whether it has a key for quotas or LimitRanges themselves.
    pub fn counts_policies(&self) -> bool {
        self.spec.hard.names().any(|key| matches!(counted_by(key), Some("resourcequotas" | "limitranges")))
    }
}

/// A namespace's own quotas and the cluster quotas that select it, each by name.
type Layers = [Vec<AccountId>; 2];

/// The quotas over one namespace.
#[derive(Clone, Default)]
struct Governing {
    all: Layers,
    /// Those that count policies. Were each new quota held against all others, thousands would take quadratic time.
    of_policies: Layers,
}

impl Governing {
    fn of(&self, bundle: &[Usage]) -> &Layers {
        let is_policy = |usage: &Usage| {
            usage.amounts.len() <= 2
                && (usage.amounts.contains("count/resourcequotas") || usage.amounts.contains("count/limitranges"))
        };
        if bundle.first().is_some_and(is_policy) { &self.of_policies } else { &self.all }
    }
}

#[derive(Clone)]
pub struct Books<'a> {
    pub accounts: Vec<Account<'a>>,
    /// By namespace.
    governing: Vec<Governing>,
    by_object: FxHashMap<ObjectId, AccountId>,
    /// Admits everything, to learn what would be needed.
    pub unbounded: bool,
}

impl<'a> Books<'a> {
    pub fn new(namespaces: usize, unbounded: bool) -> Books<'a> {
        let governing = vec![Governing::default(); namespaces];
        Books { accounts: Vec::new(), governing, by_object: FxHashMap::default(), unbounded }
    }

    /// An update takes the place of the quota of its name.
    pub fn open(&mut self, account: Account<'a>, is_update: bool) {
        let layer = usize::from(account.is_cluster_wide);
        let position_in = |ids: &[AccountId]| ids.binary_search_by(|id| self.accounts[*id].name.cmp(account.name));
        let mut id = AccountId::at(self.accounts.len());
        for namespace in &account.members {
            let Governing { all, of_policies } = &mut self.governing[*namespace];
            match position_in(&all[layer]) {
                Ok(position) if is_update => id = all[layer][position],
                Ok(position) | Err(position) => all[layer].insert(position, id),
            }
            of_policies[layer].retain(|other| *other != id);
            if account.counts_policies() {
                let (Ok(position) | Err(position)) = position_in(&of_policies[layer]);
                of_policies[layer].insert(position, id);
            }
        }
        self.by_object.extend(account.object.map(|object| (object, id)));
        match self.accounts.get_mut(id.position()) {
            Some(replaced) => *replaced = account,
            None => self.accounts.push(account),
        }
    }

    /// The account of a quota, or of the version that has replaced it.
    pub fn account_of(&self, quota: Option<ObjectId>) -> Option<AccountId> {
        self.by_object.get(&quota?).copied()
    }

    /// The namespace's own quotas first.
    pub fn governing(&self, namespace: NamespaceId) -> impl Iterator<Item = AccountId> + Clone {
        self.governing[namespace].all.iter().flatten().copied()
    }

    /// The same without those on trial.
    fn enforced(&self, namespace: NamespaceId) -> impl Iterator<Item = &Account<'a>> {
        self.governing(namespace).map(|id| &self.accounts[id]).filter(|account| !account.is_on_trial)
    }

    /// Whether some quota of the namespace charges for this bundle.
    pub fn counts(&self, namespace: NamespaceId, bundle: &[Usage]) -> bool {
        let mut specs = self.governing(namespace).map(|id| self.accounts[id].spec);
        specs.any(|spec| bundle.iter().any(|usage| spec.charges(usage).next().is_some()))
    }

    pub fn judge(&self, namespace: NamespaceId, request: &Request) -> Result<(), PolicyCause> {
        // An update that changes no usage is of no concern to any quota.
        if self.unbounded || request.usage.amounts.is_empty() {
            return Ok(());
        }
        for layer in self.governing[namespace].of(std::slice::from_ref(&request.usage)) {
            let accounts = layer.iter().map(|id| &self.accounts[*id]).filter(|account| !account.is_on_trial);
            for account in accounts.clone().filter(|account| !account.uncounted.is_empty()) {
                let verdict = account.standing().check_specified(request).and_then(|()| account.check_counted(request));
                verdict.map_err(|cause| PolicyCause { cause, by: account.object })?;
            }
            judge(accounts.clone().map(Account::standing), request).map_err(|(position, cause)| PolicyCause {
                cause,
                by: accounts.clone().nth(position).and_then(|account| account.object),
            })?;
        }
        Ok(())
    }

    /// Whether every quota could admit the request, were there room: it has the values that they need, and they a status.
    pub fn check_constraints(&self, namespace: NamespaceId, request: &Request) -> Result<(), PolicyCause> {
        for account in self.enforced(namespace) {
            let verdict = account.standing().check_specified(request).and_then(|()| account.check_counted(request));
            verdict.map_err(|cause| PolicyCause { cause, by: account.object })?;
        }
        Ok(())
    }

    /// How many more of this bundle fit.
    pub fn room(&self, namespace: NamespaceId, bundle: &[Usage]) -> u64 {
        if self.unbounded {
            return u64::MAX;
        }
        self.enforced(namespace).map(|account| account.standing().room_for(bundle)).min().unwrap_or(u64::MAX)
    }

    pub fn charge(&mut self, namespace: NamespaceId, bundle: &[Usage], count: u64) {
        for id in self.governing[namespace].of(bundle).iter().flatten() {
            let Account { spec, used, peak, .. } = &mut self.accounts[*id];
            for usage in bundle {
                spec.charge(used, usage, count);
                if !self.unbounded {
                    continue;
                }
                for (key, _) in spec.charges(usage) {
                    if used.amount(key) > peak.amount(key) {
                        peak.insert(key, used.amount(key).clone());
                    }
                }
            }
        }
    }

    pub fn release(&mut self, namespace: NamespaceId, lots: &Lots) {
        for lot in lots.iter() {
            for id in self.governing[namespace].of(&lot.bundle).iter().flatten() {
                let Account { spec, used, .. } = &mut self.accounts[*id];
                for usage in lot.bundle.iter() {
                    spec.release(used, usage, lot.count);
                }
            }
        }
    }

    /// What the namespace's quotas have used, in the order of [`Books::governing`].
    pub fn snapshot(&self, namespace: NamespaceId) -> Vec<ResourceList> {
        self.governing(namespace).map(|id| self.accounts[id].used.clone()).collect()
    }

    /// Tries something in a namespace, and takes it back. Peaks stay.
    pub fn trial<T>(&mut self, namespace: NamespaceId, attempt: impl FnOnce(&mut Books<'a>) -> T) -> T {
        let before = self.snapshot(namespace);
        let result = attempt(self);
        for (id, used) in self.governing[namespace].all.iter().flatten().zip(before) {
            self.accounts[*id].used = used;
        }
        result
    }

    /// Like [`Books::trial`], for something that reaches several namespaces.
    pub fn trial_across(
        &mut self,
        namespaces: impl Iterator<Item = NamespaceId>,
        attempt: impl FnOnce(&mut Books<'a>),
    ) {
        let accounts = namespaces.flat_map(|namespace| self.governing(namespace));
        let before: FxHashMap<_, _> = accounts.map(|id| (id, self.accounts[id].used.clone())).collect();
        attempt(self);
        for (id, used) in before {
            self.accounts[id].used = used;
        }
    }

    /// The most that each of the namespace's quotas would use during an attempt, which leaves no trace.
    pub fn peaks_during(
        &mut self,
        namespace: NamespaceId,
        attempt: impl FnOnce(&mut Books<'a>),
    ) -> Vec<(AccountId, ResourceList)> {
        let mut peaks: Vec<_> = self.governing(namespace).zip(self.snapshot(namespace)).collect();
        let mut exchange = |books: &mut Books| {
            for (id, peak) in &mut peaks {
                std::mem::swap(&mut books.accounts[*id].peak, peak);
            }
        };
        exchange(self);
        self.trial(namespace, attempt);
        exchange(self);
        peaks
    }
}

//! The decision on one write.

use quotum_engine::{Cause, Name, Request, ResourceList, Standing, judge};

use super::account::exchange;
use super::escrow::WRITE_LIFETIME;
use super::slot::{Reservation, Slot, charges};
use super::{Account, Bounds, Key, Ledger, QuotaId, SyncState, Write, countable_by};
use crate::clock::Moment;

/// A write that the API server asks about.
#[derive(Clone, Debug)]
pub struct Attributes {
    pub key: Key,
    pub write: Write,
    pub request: Request,
    pub dry_run: bool,
}

#[derive(Debug, PartialEq)]
pub enum Verdict {
    Allow,
    /// `unseen` is the part of the refusing quota's `used` that is only reserved, if the write would fit without it.
    Deny {
        cause: Cause,
        unseen: ResourceList,
    },
    /// It fits only if the writes that an earlier leader may have allowed did not land.
    Inherited {
        quota: Name,
    },
    /// Ask again when that has changed.
    Wait(Wait),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wait {
    Lease,
    /// For the next renewal, which will cover this write.
    Escrow,
    List,
    /// For the resource to show in discovery.
    Definition,
}

/// A quota that counts the resource, as the write in question sees it.
struct View<'a> {
    id: &'a QuotaId,
    account: &'a Account,
    used: ResourceList,
    /// All that is reserved, once this write is.
    need: ResourceList,
}

impl<'a> View<'a> {
    fn new(id: &'a QuotaId, account: &'a Account, slot: &Slot, request: &Request) -> Self {
        let share = slot.usage_in(&account.spec);
        // The engine adds the growth over the old object, so the name must stand at that object's usage.
        let old = request.before.as_ref().map(|before| charges(&account.spec, before)).unwrap_or_default();
        let mut used = account.charged.clone();
        exchange(&mut used, &share.charged, &old);
        used.raise_to(&account.reported);

        let mut reserved = charges(&account.spec, &request.usage);
        reserved.raise_to(&share.reserved);
        let mut need = account.reserved.clone();
        exchange(&mut need, &share.reserved, &reserved);
        Self { id, account, used, need }
    }

    fn standing<'s>(&'s self, used: &'s ResourceList) -> Standing<'s> {
        Standing { name: self.id.name(), spec: &self.account.spec, used }
    }

    fn is_drawn_on(&self, request: &Request) -> bool {
        self.id.is_cluster() && self.account.spec.demand(request).next().is_some()
    }

    fn deny(&self, cause: Cause, request: &Request) -> Verdict {
        let mut unseen = ResourceList::new();
        if let Cause::Exceeded { overruns, .. } = &cause
            && !self.account.reserved.is_empty()
            && self.standing(&self.account.reported).check_room(request).is_ok()
        {
            let only_reserved = self.account.only_reserved();
            let mut existing = self.used.clone();
            existing.subtract(&only_reserved);
            if self.standing(&existing).check_room(request).is_ok() {
                unseen =
                    overruns.iter().map(|over| (over.key.clone(), only_reserved.amount(&over.key).clone())).collect();
            }
        }
        Verdict::Deny { cause, unseen }
    }
}

impl Ledger {
    /// Decides, and reserves what it allows. Asking about one write twice reserves it once.
    pub fn admit(&mut self, attributes: &Attributes, now: Moment) -> Verdict {
        if self.draining || !self.in_tenure(now) {
            return Verdict::Wait(Wait::Lease);
        }
        let needs = match self.judge(attributes) {
            Ok(needs) => needs,
            Err(verdict) => return verdict,
        };
        let watched = self.slot(&attributes.key).and_then(|slot| slot.watched.as_ref());
        if attributes.dry_run
            || needs.is_empty()
            || watched.is_some_and(|watched| attributes.write.is_settled_by(watched.revision))
        {
            return Verdict::Allow;
        }
        // Every quota notes its need, so that one renewal is enough.
        if needs.iter().filter(|(quota, need)| !self.escrow.cover(quota, need)).count() > 0 {
            return Verdict::Wait(Wait::Escrow);
        }
        let usage = attributes.request.usage.clone();
        self.change(&attributes.key, |slot| {
            slot.reserve(Reservation { write: attributes.write, usage, deadline: now + WRITE_LIFETIME });
        });
        Verdict::Allow
    }

    /// If the write fits: for each cluster quota that it draws on, what the escrow must then cover.
    fn judge(&self, Attributes { key, request, .. }: &Attributes) -> Result<Vec<(Name, ResourceList)>, Verdict> {
        let free = Slot::default();
        let slot = self.slot(key).unwrap_or(&free);
        let counts_it =
            |account: &Account| account.resources.contains(&key.resource) && account.spec.covers(&request.usage.traits);
        let accounts = self.accounts_of(&key.namespace).filter(|(_, account)| counts_it(account));
        let views: Vec<_> = accounts.map(|(id, account)| View::new(id, account, slot, request)).collect();
        let (own, cluster) = views.split_at(views.partition_point(|view| !view.id.is_cluster()));
        let Some(first) = cluster.first() else { return Ok(Vec::new()) };

        let listed_since = match &self.counted[&key.resource].sync_state {
            SyncState::Listed(since) => *since,
            SyncState::Pending => return Err(Verdict::Wait(Wait::List)),
            SyncState::Absent => return Err(Verdict::Wait(Wait::Definition)),
            SyncState::Unreadable(_) => return Err(first.deny(status_unknown(first, &key.resource), request)),
        };
        // The server would refuse what the namespace's own quotas do, but only after it had been reserved here.
        for layer in [own, cluster] {
            let standings = layer.iter().map(|view| view.standing(&view.used));
            judge(standings, request).map_err(|(position, cause)| layer[position].deny(cause, request))?;
        }
        let drawn_on = cluster.iter().filter(|view| view.is_drawn_on(request));
        if let Some(inherited) = self.escrow.unseen_by_list(listed_since)
            && let Some(view) = drawn_on.clone().find(|view| !fits_beside(inherited, view, request))
        {
            return Err(Verdict::Inherited { quota: view.id.name().clone() });
        }
        Ok(drawn_on.map(|view| (view.id.name().clone(), view.need.clone())).collect())
    }
}

fn fits_beside(inherited: &Bounds, view: &View, request: &Request) -> bool {
    let Bounds::Known(bounds) = inherited else { return false };
    let mut used = bounds.get(view.id.name()).cloned().unwrap_or_default();
    used.add(&view.used);
    view.standing(&used).check_room(request).is_ok()
}

/// What the server says of a ResourceQuota that has not been counted yet.
fn status_unknown(view: &View, resource: &str) -> Cause {
    let keys = view.account.spec.hard.names().filter(|key| countable_by(key) == Some(resource));
    let keys: Vec<_> = keys.map(Name::as_str).collect();
    Cause::Rejected(format!("status unknown for quota: {}, resources: {}", view.id.name(), keys.join(",")))
}

//! The decision on one write.

use quotum_engine::{Cause, Name, Request, ResourceList, Standing, judge};

use super::account::exchange;
use super::escrow::WRITE_LIFETIME;
use super::slot::{Reservation, Slot, charges};
use super::{Account, Bounds, Key, Ledger, QuotaId, SyncState, Write, resources_of};
use crate::clock::Moment;

/// A write that the API server asks about.
#[derive(Clone, Debug)]
pub struct Attributes {
    pub key: Key,
    pub write: Write,
    pub request: Request,
    pub dry_run: bool,
    /// A consistent read has found no other object of this name.
    pub name_is_free: bool,
}

/// What becomes of a write.
#[derive(Debug, PartialEq)]
pub enum Verdict {
    Allow,
    Deny {
        quota: Box<QuotaId>,
        cause: Cause,
        /// If the write would fit but for reservations: what each namespace holds of the keys that it exceeds.
        held: Vec<(Name, ResourceList)>,
    },
    /// It fits only if the writes that an earlier leader may have allowed did not land.
    Inherited {
        quota: Name,
    },
    /// It fits, but its namespace would then hold over half of the free room. It holds `held` already.
    OverHalf {
        quota: Name,
        held: ResourceList,
    },
    /// Another object has the name, or is about to. Ask again if a consistent read finds it free.
    NameInUse,
    /// Ask again when that has changed.
    Wait(Wait),
}

/// What a decision waits for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wait {
    Lease,
    /// For the next renewal, which will cover this write.
    Escrow,
    /// For a list to end, or a watch to catch up.
    Sync,
    /// For the resource to show in discovery.
    Definition,
}

/// A quota that counts the resource, as the write in question sees it.
pub(super) struct View<'a> {
    pub id: &'a QuotaId,
    account: &'a Account,
    used: ResourceList,
    /// What the other names in the write's namespace hold.
    held: ResourceList,
}

/// The quotas that look at one write.
#[derive(Default)]
pub(super) struct Layers<'a> {
    pub own: Vec<View<'a>>,
    pub cluster: Vec<View<'a>>,
    pub on_trial: Vec<View<'a>>,
}

/// A refusal comes with the position of its quota.
pub(super) fn judge_layer(layer: &[View], request: &Request) -> Result<(), (usize, Cause)> {
    judge(layer.iter().map(|view| view.standing(&view.used)), request)
}

impl<'a> View<'a> {
    fn new(id: &'a QuotaId, account: &'a Account, slot: &Slot, attributes: &Attributes) -> Self {
        let Attributes { key, request, .. } = attributes;
        let own = slot.usage_in(&account.spec);
        // The engine adds the growth over the old object, so the name must stand at that object's usage.
        let old = request.before.as_ref().map(|before| charges(&account.spec, before)).unwrap_or_default();
        let mut used = account.charged.clone();
        exchange(&mut used, &own.charged, &old);
        used.raise_to(&account.reported);

        let mut held = account.held.get(&key.namespace).cloned().unwrap_or_default();
        exchange(&mut held, &own.held(), &ResourceList::new());
        Self { id, account, used, held }
    }

    fn standing<'s>(&'s self, used: &'s ResourceList) -> Standing<'s> {
        Standing { name: self.id.name(), spec: &self.account.spec, used }
    }

    pub fn is_drawn_on(&self, request: &Request) -> bool {
        self.account.spec.demand(request).next().is_some()
    }

    fn deny(&self, cause: Cause, request: &Request) -> Verdict {
        let mut held = Vec::new();
        if let Cause::Exceeded { overruns, .. } = &cause
            && self.fits_without_reservations(request)
        {
            for (namespace, amounts) in &self.account.held {
                let mut amounts = amounts.clone();
                amounts.retain(|key, _| overruns.iter().any(|overrun| overrun.key == key));
                if !amounts.is_empty() {
                    held.push((namespace.clone(), amounts));
                }
            }
        }
        Verdict::Deny { quota: Box::new(self.id.clone()), cause, held }
    }

    fn fits_without_reservations(&self, request: &Request) -> bool {
        let mut existing = self.used.clone();
        existing.add(&self.account.existing);
        existing.subtract(&self.account.charged);
        existing.raise_to(&self.account.reported);
        self.standing(&existing).check_room(request).is_ok()
    }

    /// Counts the inherited escrow as used. Returns whether the write still fits.
    fn inherit(&mut self, inherited: &Bounds, request: &Request) -> bool {
        let Bounds::Known(bounds) = inherited else { return false };
        if let Some(bound) = bounds.get(self.id.name()) {
            self.used.add(bound);
        }
        self.standing(&self.used).check_room(request).is_ok()
    }

    /// Whether the namespace would hold over half of the room that all others leave. One request may always be held.
    fn is_over_half(&self, request: &Request) -> bool {
        self.account.spec.demand(request).any(|(key, demand)| {
            let held = self.held.amount(key);
            let free = &(self.account.spec.hard.amount(key) - self.used.amount(key)) + held;
            held.is_positive() && (held + &demand).times(2) > free
        })
    }
}

impl Ledger {
    /// Decides, and reserves what it allows. Asking about one write twice reserves it once.
    pub fn admit(&mut self, attributes: &Attributes, now: Moment) -> Verdict {
        if self.draining || !self.in_tenure(now) {
            return Verdict::Wait(Wait::Lease);
        }
        let charged = match self.judge(attributes) {
            Ok(charged) => charged,
            Err(verdict) => return verdict,
        };
        if charged.is_empty() {
            return Verdict::Allow;
        }
        if !self.escrow.try_spend(&attributes.key, &charged) {
            return Verdict::Wait(Wait::Escrow);
        }
        let (write, usage) = (attributes.write, attributes.request.usage.clone());
        self.change(&attributes.key, |slot| slot.reserve(Reservation { write, usage, deadline: now + WRITE_LIFETIME }));
        Verdict::Allow
    }

    /// `slot` is that of the write's name.
    pub(super) fn layers(&self, slot: &Slot, attributes: &Attributes) -> Layers<'_> {
        let Attributes { key, request, .. } = attributes;
        let mut layers = Layers::default();
        for (id, account) in self.accounts_of(&key.namespace) {
            if account.resources.contains(&key.resource) && account.spec.covers(&request.usage.traits) {
                let layer = match id {
                    QuotaId::Own { .. } => &mut layers.own,
                    QuotaId::Cluster(_) if account.is_on_trial() => &mut layers.on_trial,
                    QuotaId::Cluster(_) => &mut layers.cluster,
                };
                layer.push(View::new(id, account, slot, attributes));
            }
        }
        layers
    }

    /// If the write may go ahead: for each cluster quota in which it needs a reservation, what it is charged there.
    fn judge(&self, attributes: &Attributes) -> Result<Vec<(Name, ResourceList)>, Verdict> {
        let Attributes { key, request, write, .. } = attributes;
        let free = Slot::default();
        let slot = self.slot(key).unwrap_or(&free);
        let Layers { own, mut cluster, .. } = self.layers(slot, attributes);
        let Some(synced_since) = self.synced_since(&cluster, attributes)? else { return Ok(Vec::new()) };

        // The server would refuse what the namespace's own quotas do, but only after it had been reserved here.
        for layer in [&own, &cluster] {
            judge_layer(layer, request).map_err(|(position, cause)| layer[position].deny(cause, request))?;
        }
        cluster.retain(|view| view.is_drawn_on(request));
        let needs_reservation = !attributes.dry_run && !slot.shows(*write) && !cluster.is_empty();
        if needs_reservation && !attributes.name_is_free && slot.is_used_by_other_than(*write) {
            return Err(Verdict::NameInUse);
        }
        for view in &mut cluster {
            if let Some(inherited) = self.escrow.unseen_since(synced_since)
                && !view.inherit(inherited, request)
            {
                return Err(Verdict::Inherited { quota: view.id.name().clone() });
            }
        }
        if !needs_reservation {
            return Ok(Vec::new());
        }
        if let Some(view) = cluster.iter().find(|view| view.is_over_half(request)) {
            return Err(Verdict::OverHalf { quota: view.id.name().clone(), held: view.held.clone() });
        }
        Ok(cluster.iter().map(|view| (view.id.name().clone(), charges(&view.account.spec, &request.usage))).collect())
    }

    /// The moment as of which the usage that bears on the write is known. `None` if no cluster quota counts it.
    fn synced_since(&self, cluster: &[View], attributes: &Attributes) -> Result<Option<Moment>, Verdict> {
        let Attributes { key, request, .. } = attributes;
        let mut oldest = None;
        for view in cluster {
            let shared_keys = view.account.shared_keys.iter().filter(|key| request.usage.amounts.contains(key));
            let sharing = shared_keys.flat_map(|key| resources_of(key, self.release));
            for resource in sharing.chain([key.resource.as_str()]) {
                let counted = &self.counted[resource];
                if counted.failure.is_some() {
                    return Err(view.deny(self.status_unknown(view, resource), request));
                }
                match counted.sync_state {
                    SyncState::Synced(since) => oldest = Some(oldest.map_or(since, |oldest| since.min(oldest))),
                    SyncState::Pending | SyncState::Behind => return Err(Verdict::Wait(Wait::Sync)),
                    SyncState::Absent if resource == key.resource => return Err(Verdict::Wait(Wait::Definition)),
                    SyncState::Absent => {}
                }
            }
        }
        Ok(oldest)
    }

    /// What the server says of a ResourceQuota that has not been counted yet.
    fn status_unknown(&self, view: &View, resource: &str) -> Cause {
        let mut keys: Vec<_> = view.account.spec.hard.names().map(Name::as_str).collect();
        keys.retain(|key| resources_of(key, self.release).any(|counted| counted == resource));
        Cause::Rejected(format!("status unknown for quota: {}, resources: {}", view.id.name(), keys.join(",")))
    }
}

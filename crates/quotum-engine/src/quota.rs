//! The arithmetic of quotas, which ResourceQuota and ClusterResourceQuota share.

use std::borrow::Cow;
use std::fmt;

use crate::model::QuotaSpec;
use crate::{
    Catalog, Cause, Name, Overrun, Quantity, Release, Request, ResourceList, Traits, Usage, counted_by, names,
};

impl QuotaSpec {
    /// `scopes` and `scopeSelector` as one list of scope, operator and values.
    pub fn scope_terms(&self) -> impl Iterator<Item = (&str, &str, &[Name])> {
        let expressions = self.scope_selector.iter().flat_map(|selector| &selector.match_expressions);
        let listed = self.scopes.iter().map(|scope| (scope.as_str(), "Exists", &[][..]));
        listed.chain(
            expressions.map(|e| (e.scope_name.as_str(), e.operator.as_str(), e.values.as_deref().unwrap_or_default())),
        )
    }

    /// Whether the quota looks at an object with these traits.
    pub fn covers(&self, traits: &Traits) -> bool {
        if let Traits::DeviceClaim { request_keys } = traits {
            let is_about_claims =
                |key: &Name| counted_by(key) == Some(names::RESOURCE_CLAIMS) || request_keys.contains(key);
            if !self.hard.names().any(is_about_claims) {
                return false;
            }
        }
        self.scope_terms().all(|(scope, operator, values)| traits.are_in(scope, operator, values))
    }

    /// The keys that can never be used in full, because a quota `above` this one counts all that it does and allows less.
    pub fn unreachable_under<'a>(&'a self, above: &'a QuotaSpec) -> Vec<Unreachable<'a>> {
        let mut found = Vec::new();
        if !above.scope_terms().all(|term| self.scope_terms().any(|own| own == term)) {
            return found;
        }
        for (key, hard) in self.hard.iter().filter(|(key, _)| counted_by(key).is_some()) {
            // `cpu` and `requests.cpu` are one thing.
            let alike = above.hard.iter().filter(|(other, _)| names::split_key(other) == names::split_key(key));
            let tightest = alike.filter(|(other, _)| counted_by(other).is_some()).min_by_key(|(_, most)| *most);
            if let Some((key_above, most)) = tightest
                && most < hard
            {
                found.push(Unreachable { key, hard, key_above, most });
            }
        }
        found
    }

    /// The `used` of a quota over nothing: zero for each key that the server counts.
    pub fn nothing_used(&self, catalog: &Catalog, release: Release) -> ResourceList {
        self.hard.names().filter(|key| catalog.counts(key, release)).map(|key| (key.clone(), Quantity::ZERO)).collect()
    }

    /// The amounts of an object that count here, without zeros.
    pub fn charges<'a>(&'a self, usage: &'a Usage) -> impl Iterator<Item = (&'a Name, &'a Quantity)> {
        self.capped(usage).map(|(key, amount, _)| (key, amount))
    }

    /// The same, each with its cap.
    fn capped<'a>(&'a self, usage: &'a Usage) -> impl Iterator<Item = (&'a Name, &'a Quantity, &'a Quantity)> {
        let covered = self.covers(&usage.traits);
        let counted = usage.amounts.iter().filter(move |(_, amount)| covered && amount.is_positive());
        counted.filter_map(|(key, amount)| Some((key, amount, self.hard.get(key)?)))
    }

    /// What a request adds here: the growth of an update, but all of it when it moves into this quota's scope.
    pub fn demand<'a>(&'a self, request: &'a Request) -> impl Iterator<Item = (&'a Name, Cow<'a, Quantity>)> {
        let before = request.before.as_ref().filter(|before| self.covers(&before.traits));
        self.charges(&request.usage).filter_map(move |(key, amount)| {
            match before.and_then(|before| before.amounts.get(key)) {
                Some(held) => (amount > held).then(|| (key, Cow::Owned(amount - held))),
                None => Some((key, Cow::Borrowed(amount))),
            }
        })
    }

    /// Adds `count` objects to `used`.
    pub fn charge(&self, used: &mut ResourceList, usage: &Usage, count: u64) {
        for (key, amount) in self.charges(usage) {
            used.entry(key).accumulate(amount, count);
        }
    }

    /// Takes `count` objects off `used`.
    pub fn release(&self, used: &mut ResourceList, usage: &Usage, count: u64) {
        for (key, amount) in self.charges(usage) {
            let total = used.entry(key);
            *total -= &amount.times(count);
            total.store();
        }
    }
}

/// A limit that lies beyond that of a quota above it.
#[derive(Clone, Copy, Debug)]
pub struct Unreachable<'a> {
    /// Of the lower quota.
    pub key: &'a Name,
    /// What the lower quota says.
    pub hard: &'a Quantity,
    /// The same resource, as the quota above names it.
    pub key_above: &'a Name,
    /// What the quota above allows.
    pub most: &'a Quantity,
}

impl fmt::Display for Unreachable<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} ({} against {})", self.key, self.hard, self.most)
    }
}

/// A quota with what is used of it.
#[derive(Clone, Copy, Debug)]
pub struct Standing<'a> {
    /// The quota's name, for messages.
    pub name: &'a str,
    /// What it allows.
    pub spec: &'a QuotaSpec,
    /// What is in use before the request.
    pub used: &'a ResourceList,
}

impl Standing<'_> {
    /// `must specify`, if the request lacks values that this quota needs.
    pub fn check_specified(&self, request: &Request) -> Result<(), Cause> {
        if request.unspecified.is_empty() || !self.spec.covers(&request.usage.traits) {
            return Ok(());
        }
        let missing: Vec<_> =
            request.unspecified.iter().filter(|(key, _)| self.spec.hard.contains(key)).cloned().collect();
        if missing.is_empty() { Ok(()) } else { Err(Cause::MustSpecify { quota: self.name.into(), missing }) }
    }

    /// `exceeded quota`, if the request adds more than is left.
    pub fn check_room(&self, request: &Request) -> Result<(), Cause> {
        let mut overruns = Vec::new();
        for (key, requested) in self.spec.demand(request) {
            let (used, hard) = (self.used.amount(key), self.spec.hard.amount(key));
            if &(used + &requested) > hard {
                let requested = requested.into_owned();
                overruns.push(Overrun { key: key.clone(), requested, used: used.clone(), hard: hard.clone() });
            }
        }
        if overruns.is_empty() { Ok(()) } else { Err(Cause::Exceeded { quota: self.name.into(), overruns }) }
    }

    /// How often the quota has room for one of each of these objects.
    pub fn room_for(&self, together: &[Usage]) -> u64 {
        let times = |key: &Name, amount: &Quantity, hard: &Quantity| (hard - self.used.amount(key)).holds(amount);
        let room = if let [usage] = together {
            self.spec.capped(usage).map(|(key, amount, hard)| times(key, amount, hard)).min()
        } else {
            let mut total = ResourceList::new();
            for (key, amount) in together.iter().flat_map(|usage| self.spec.charges(usage)) {
                *total.entry(key) += amount;
            }
            total.iter().map(|(key, amount)| times(key, amount, self.spec.hard.amount(key))).min()
        };
        room.unwrap_or(u64::MAX)
    }
}

/// Judges a request by one layer: a namespace's own quotas, or the cluster quotas that select it. A refusal comes with
/// the position of its quota.
pub fn judge<'a>(layer: impl Iterator<Item = Standing<'a>> + Clone, request: &Request) -> Result<(), (usize, Cause)> {
    // The server looks for missing values in every quota before it looks for room in any.
    for (position, quota) in layer.clone().enumerate() {
        quota.check_specified(request).map_err(|cause| (position, cause))?;
    }
    for (position, quota) in layer.enumerate() {
        quota.check_room(request).map_err(|cause| (position, cause))?;
    }
    Ok(())
}

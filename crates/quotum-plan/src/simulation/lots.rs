//! Like objects, multiplied rather than listed.

use std::sync::Arc;

use quotum_engine::{Quantity, QuotaSpec, ResourceList, Usage};

/// Objects that come and go together, such as a pod and the claims of its ephemeral volumes.
pub type Bundle = Arc<[Usage]>;

#[derive(Clone, Debug)]
pub struct Lot {
    pub bundle: Bundle,
    pub count: u64,
}

/// In the order in which they came.
#[derive(Clone, Debug, Default)]
pub struct Lots {
    lots: Vec<Lot>,
    count: u64,
}

impl Lots {
    pub fn of(bundle: &Bundle, count: u64) -> Lots {
        let mut lots = Lots::default();
        lots.add(bundle, count);
        lots
    }

    pub fn add(&mut self, bundle: &Bundle, count: u64) {
        self.count += count;
        match self.lots.last_mut() {
            _ if count == 0 => {}
            Some(last) if last.bundle == *bundle => last.count += count,
            Some(_) => self.lots.push(Lot { bundle: bundle.clone(), count }),
            // Most never get a second lot, and `push` would make room for four.
            None => self.lots = vec![Lot { bundle: bundle.clone(), count }],
        }
    }

    pub fn append(&mut self, other: &Lots) {
        for lot in other.iter() {
            self.add(&lot.bundle, lot.count);
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = &Lot> {
        self.lots.iter()
    }

    pub fn count(&self) -> u64 {
        self.count
    }

    /// Leaves none.
    pub fn take_all(&mut self) -> Lots {
        self.split_off(0)
    }

    /// Keeps the first `count`, and returns the rest, in a time that goes by the rest.
    pub fn split_off(&mut self, count: u64) -> Lots {
        let mut rest = Lots::default();
        while self.count > count
            && let Some(last) = self.lots.last_mut()
        {
            let taken = last.count.min(self.count - count);
            rest.add(&last.bundle, taken);
            (last.count, self.count) = (last.count - taken, self.count - taken);
            self.lots.pop_if(|last| last.count == 0);
        }
        rest.lots.reverse();
        rest
    }
}

/// Adds what these lots are charged by a quota to `used`.
pub fn charge<'a>(spec: &QuotaSpec, used: &mut ResourceList, lots: impl IntoIterator<Item = &'a Lot>) {
    for lot in lots {
        for usage in lot.bundle.iter() {
            spec.charge(used, usage, lot.count);
        }
    }
}

pub fn charged<'a>(spec: &QuotaSpec, lots: impl IntoIterator<Item = &'a Lot>) -> ResourceList {
    let mut used = ResourceList::new();
    charge(spec, &mut used, lots);
    used
}

/// What [`charged`] gives for one key.
pub fn held<'a>(spec: &QuotaSpec, key: &str, lots: impl IntoIterator<Item = &'a Lot>) -> Quantity {
    let mut held = Quantity::ZERO;
    for lot in lots {
        let charges = lot.bundle.iter().flat_map(|usage| spec.charges(usage));
        for (_, amount) in charges.filter(|(charged, _)| *charged == key) {
            held.accumulate(amount, lot.count);
        }
    }
    held
}

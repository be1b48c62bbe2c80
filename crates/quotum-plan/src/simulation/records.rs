//! What a simulation knows of each object.

use std::ops::{Index, IndexMut};
use std::sync::{Arc, LazyLock};

use quotum_engine::Object;

use crate::simulation::controller::Controller;
use crate::simulation::lots::{Lot, Lots};
use crate::{ObjectId, PolicyRefusal};

/// What is known of one object. An update takes over the record of the object that it replaces.
#[derive(Default)]
pub struct Record<'a> {
    /// Whether the object is there: admitted or existing, and not replaced.
    pub is_live: bool,
    pub refusal: Option<PolicyRefusal>,
    /// What the object itself is charged.
    pub own: Lots,
    /// What came with it and is no replica: a Service's endpoints, a workload's ended pods.
    pub dependents: Lots,
    /// One for each of a workload's pod sets, or one for a bare pod of the input.
    pub controllers: Vec<Controller<'a>>,
    /// Whether its deployer waits for it in vain, so that nothing which comes later makes room for it.
    pub(super) is_stalled: bool,
    pub autoscaler: Option<ObjectId>,
    /// The existing Jobs of a CronJob.
    pub(super) jobs: Vec<ObjectId>,
    /// The input object that set the controller to work.
    pub prompted_by: Option<ObjectId>,
    /// An existing pod or claim that was given as a manifest, with the defaults that the server gave it.
    pub(super) as_stored: Option<Arc<Object>>,
}

impl Record<'_> {
    pub fn lots(&self) -> impl Iterator<Item = &Lot> {
        [&self.own, &self.dependents]
            .into_iter()
            .chain(self.controllers.iter().flat_map(Controller::holdings))
            .flat_map(Lots::iter)
    }
}

/// By object. A record takes memory only once it is written to, since most simulations cover only some namespaces.
pub struct Records<'a>(Vec<Option<Box<Record<'a>>>>);

impl<'a> Records<'a> {
    pub fn blank(objects: usize) -> Records<'a> {
        Records(std::iter::repeat_with(|| None).take(objects).collect())
    }

    /// Those that were written to.
    pub fn iter(&self) -> impl Iterator<Item = (ObjectId, &Record<'a>)> {
        self.0.iter().enumerate().filter_map(|(position, record)| Some((ObjectId::at(position), record.as_deref()?)))
    }

    pub fn controllers_mut(&mut self) -> impl Iterator<Item = &mut Controller<'a>> {
        self.0.iter_mut().flatten().flat_map(|record| &mut record.controllers)
    }

    pub fn exchange(&mut self, other: &mut Records<'a>, id: ObjectId) {
        std::mem::swap(&mut self.0[id], &mut other.0[id]);
    }
}

impl<'a> Index<ObjectId> for Records<'a> {
    type Output = Record<'a>;

    fn index(&self, id: ObjectId) -> &Record<'a> {
        static BLANK: LazyLock<Record> = LazyLock::new(Record::default);
        self.0[id].as_deref().unwrap_or_else(|| &BLANK)
    }
}

impl IndexMut<ObjectId> for Records<'_> {
    fn index_mut(&mut self, id: ObjectId) -> &mut Self::Output {
        self.0[id].get_or_insert_default()
    }
}

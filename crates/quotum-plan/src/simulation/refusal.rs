//! Refusals, each with the quota or LimitRange behind it, and what they do to a rollout.

use quotum_engine::{Cause, Name, Refusal, Subject};
use serde::Serialize;

use crate::ObjectId;

/// A cause, with the quota or LimitRange that gave it.
#[derive(Clone, Debug)]
pub struct Fault {
    pub cause: Cause,
    pub by: Option<ObjectId>,
}

impl From<Cause> for Fault {
    fn from(cause: Cause) -> Fault {
        Fault { cause, by: None }
    }
}

/// A refusal, with the quota or LimitRange that gave it.
#[derive(Clone, Debug)]
pub struct Denial {
    pub refusal: Box<Refusal>,
    pub by: Option<ObjectId>,
}

/// Equal for refusals that are alike.
pub type Likeness = (Option<ObjectId>, std::mem::Discriminant<Cause>, Name);

impl Denial {
    pub(crate) fn new(subject: Subject, fault: Fault) -> Denial {
        Denial { refusal: Box::new(subject.refused(fault.cause)), by: fault.by }
    }

    /// Equal when the same policy refuses the same kind of object in the same way.
    pub(crate) fn likeness(&self) -> Likeness {
        (self.by, std::mem::discriminant(&self.refusal.cause), self.refusal.subject.kind.clone())
    }
}

/// How a rollout goes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Pace {
    #[default]
    Fits,
    /// It completes, but a refusal lasts until a further pod is ready.
    Slowed,
    Stuck,
}

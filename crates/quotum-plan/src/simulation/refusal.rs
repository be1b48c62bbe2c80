//! Refusals, each with the quota or LimitRange behind it, and what they do to a rollout.

use quotum_engine::{Cause, Name, Refusal, Subject};
use serde::Serialize;

use crate::ObjectId;

/// A cause, with the quota or LimitRange that gave it.
#[derive(Clone, Debug)]
pub struct PolicyCause {
    pub cause: Cause,
    pub by: Option<ObjectId>,
}

impl From<Cause> for PolicyCause {
    fn from(cause: Cause) -> PolicyCause {
        PolicyCause { cause, by: None }
    }
}

/// A refusal, with the quota or LimitRange that gave it.
#[derive(Clone, Debug)]
pub struct PolicyRefusal {
    /// What the API server says.
    pub answer: Box<Refusal>,
    /// `None` where no policy is to blame, as for an invalid object.
    pub by: Option<ObjectId>,
}

/// Equal for refusals that are alike.
pub type Likeness = (Option<ObjectId>, std::mem::Discriminant<Cause>, Name);

impl PolicyRefusal {
    pub(crate) fn new(subject: Subject, policy_cause: PolicyCause) -> PolicyRefusal {
        PolicyRefusal { answer: Box::new(subject.refused(policy_cause.cause)), by: policy_cause.by }
    }

    /// Equal when the same policy refuses the same kind of object in the same way.
    pub(crate) fn likeness(&self) -> Likeness {
        (self.by, std::mem::discriminant(&self.answer.cause), self.answer.subject.kind.clone())
    }
}

/// How a rollout goes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Pace {
    /// Nothing is refused on the way.
    #[default]
    Fits,
    /// It completes, but a refusal lasts until a further pod is ready.
    Slowed,
    /// It never completes.
    Stuck,
}

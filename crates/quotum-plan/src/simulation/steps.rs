//! The order in which a deployer applies, waits and prunes.

use crate::ObjectId;

/// One thing that a deployer does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Step {
    /// Creates or updates an object of the input.
    Apply(ObjectId),
    /// The object's pods go, and the object stays: a hook has run to its end, or a workload is about to be pruned.
    /// For an object of the input, this waits until it has all its pods.
    EndPods(ObjectId),
    /// Deletes an existing object, or a hook of the input. A StatefulSet's claims stay.
    Delete(ObjectId),
    /// Goes on only if everything applied so far was admitted.
    AwaitAdmission,
    /// Goes on only if everything applied so far was admitted, and has all its pods.
    AwaitHealth,
}

/// What a deployer does for one application, in order.
///
/// A schedule that waits in vain ends and deletes nothing more. Its other objects are applied all the same, so that the
/// outcome speaks of each. Quotas, LimitRanges and cluster-wide objects take effect first, wherever they stand.
pub type Schedule = Vec<Step>;

//! What is in a cluster and what is about to be applied to it: the objects, their index, and who owns whom.

mod defaults;
pub(crate) mod hooks;
mod ids;
mod index;
mod kinds;
pub(crate) mod operators;
mod orphans;
mod owners;
pub(crate) mod quota_keys;
pub(crate) mod revisions;
mod scenario;
mod selection;

use self::ids::KindId;
pub(crate) use self::ids::id;
pub use self::ids::{NamespaceId, ObjectId};
pub use self::index::{ClusterIndex, read_dump};
pub use self::owners::ObjectRef;
pub(crate) use self::owners::{MOST_OWNERS, Owners};
pub use self::scenario::Scenario;
pub(crate) use self::selection::NamespaceIndex;

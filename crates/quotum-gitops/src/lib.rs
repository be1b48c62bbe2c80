//! Finds what a repository deploys to each cluster, through Argo CD, Flux, Helm and Kustomize.
//!
//! ```text
//! paths ─► roots ─► follow ─► applications ─► clusters ─► schedule
//!                   │  argo, flux: what a declaration deploys
//!                   └─ render: helm and kustomize, on a staged copy, through the cache
//! ```
//!
//! Every file is read through a [`Tree`]: the working tree, or a Git revision laid over it. Both go through one
//! [`Renderer`] and one set of [`Manifests`], so what a change does not reach is rendered and parsed once.

mod application;
mod argo;
mod clusters;
mod context;
mod fields;
mod flux;
mod folders;
mod follow;
mod identity;
mod manifests;
mod memo;
mod obstacle;
mod pruning;
mod render;
mod roots;
mod schedule;
mod tree;

pub use application::{Application, Declaration, Deployer, Home, NamedBy, Pruning};
pub use clusters::{Cluster, ClusterQuotas, Grouping, group_into_clusters};
pub use context::{Chart, Settings};
pub use folders::{FolderSettings, Folders, Pattern};
pub use follow::declared::declares_applications;
pub use follow::follow;
pub use identity::{Identity, differ};
pub use manifests::{Batch, BatchId, Batches, Manifests, ReadObject, is_rendered};
pub use obstacle::Failure;
pub use pruning::{Fate, fate_of};
pub use render::{HELM_RECORD_PREFIX, Network, Renderer};
pub use schedule::{Delivery, schedules};
pub use tree::paths::name as name_of;
pub use tree::{Checkout, Tree};

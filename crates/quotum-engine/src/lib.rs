//! The rules of LimitRange, ResourceQuota and ClusterResourceQuota, in the API server's words.
//!
//! An [`Object`] passes [`Admission`] (defaults, validation, LimitRange), becomes a [`Request`] through the
//! [`Evaluator`], and is judged by [`judge`] against each layer of quotas. Nothing here does I/O or reads a clock.

#![warn(missing_docs)]

#[macro_use]
mod wire;

mod admission;
mod catalog;
mod device_classes;
mod evaluator;
mod field_path;
mod groups;
mod label_keys;
mod labels;
mod limit_range;
pub mod model;
pub mod names;
pub mod namespace_defaults;
pub mod operators;
mod pod_defaults;
mod pod_totals;
mod pools;
mod quantity;
mod quota;
mod read;
mod refusal;
mod release;
mod resources;
mod scope;
mod sorted;
mod usage;
mod validate;

pub use admission::{Admission, Classes};
pub use catalog::{Catalog, Resource, counted_by, resources_counted_by};
pub use evaluator::Evaluator;
pub use field_path::{FieldPath, PathStep};
pub use groups::{GroupResource, group_of};
pub use labels::{Expression, LabelSelector, Labels};
pub use limit_range::Violation;
pub use model::{Body, Bound, Limit, LimitRange, Meta, NamespaceSelector, Object, Quota, QuotaSpec, QuotaStatus};
pub use pod_totals::Qos;
pub use pools::Placement;
pub use quantity::{Notation, Quantity, QuantityError};
pub use quota::{Standing, Unreachable, judge};
pub use refusal::{Cause, FieldError, Overrun, Refusal, Subject};
pub use release::Release;
pub use resources::{Requirements, ResourceList, Side};
pub use scope::{Scope, ScopeExpression, ScopeSelector, Traits};
pub use usage::{Request, Unspecified, Usage};

/// A short string, kept inline.
pub type Name = compact_str::CompactString;

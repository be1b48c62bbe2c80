//! From one manifest to an object.

use std::sync::{Mutex, PoisonError};

use quotum_engine::{Body, Labels, Object};
use quotum_manifest::{Item, ReadError};

use crate::identity;
use crate::unknown_fields::{self, UnknownField};

#[derive(Default)]
pub struct ObjectReader {
    /// Whether objects may update others, or be updated.
    pub will_compare: bool,
    pub unknown_fields: Mutex<Vec<UnknownField>>,
}

impl ObjectReader {
    pub fn read(&self, item: Item) -> Result<Object, ReadError> {
        let Item { api_version, kind, node, .. } = item;
        let mut object = if self.will_compare {
            Object::read(api_version, kind, node)
        } else {
            Object::read_new(api_version, kind, node)
        }?;
        identity::check(&object).map_err(<ReadError as serde::de::Error>::custom)?;
        // What these deploy is followed, whatever their values look like.
        if quotum_gitops::declares_applications(&object) {
            object.body = Body::Other;
        }
        let mut unknown = unknown_fields::find(item);
        if !unknown.is_empty() {
            self.unknown_fields.lock().unwrap_or_else(PoisonError::into_inner).append(&mut unknown);
        }
        // No verdict depends on these, and on a fleet they are a tenth of the memory.
        if !self.will_compare
            && object.meta.document.is_none()
            && matches!(object.body, Body::Workload(_) | Body::Service(_) | Body::Claim(_) | Body::Other)
        {
            object.meta.labels = Labels::default();
        }
        Ok(object)
    }
}

//! The checks on cluster quotas and NamespaceDefaults that their definitions cannot make.

use quotum_engine::{Meta, Object, Release};

use super::{Answer, Refusal, Review};
use crate::cache::directory::Directory;
use crate::status::selects_exempt_message;

fn asks_the_same(old: &Object, new: &Object) -> bool {
    let [old_mode, new_mode] = [old, new].map(|object| object.meta.annotations.get(Meta::MODE_ANNOTATION));
    old_mode == new_mode
        && old.namespace_selector() == new.namespace_selector()
        && old.quota().map(|quota| &quota.spec) == new.quota().map(|quota| &quota.spec)
        && old.namespace_defaults().map(|it| &it.templates) == new.namespace_defaults().map(|it| &it.templates)
}

/// Refuses an invalid object, and warns of one that selects an exempt namespace.
pub fn answer(directory: &Directory, review: &Review<'_>, release: Release) -> Result<Answer, Refusal> {
    let object = review.read(review.object)?;
    let old = review.old_object.and_then(|old| review.read(old).ok());
    // One that got in while the webhook was down can still lose its finalizers.
    if old.is_some_and(|old| asks_the_same(&old, &object)) {
        return Ok(Answer::default());
    }
    object.validate(None, release).map_err(|cause| Refusal::Invalid(review.wording(&object.meta.name, cause)))?;
    let exempt =
        object.namespace_selector().map(|selector| directory.selected_but_exempt(selector)).unwrap_or_default();
    Ok(Answer::warn(Vec::from_iter((!exempt.is_empty()).then(|| selects_exempt_message(&exempt)))))
}

//! The checks on a cluster quota that its definition's CEL rules cannot make.

use quotum_engine::Release;

use super::{Answer, Refusal, Review};
use crate::cache::directory::Directory;
use crate::status::selects_exempt_message;

/// Refuses an invalid cluster quota, and warns of one that selects an exempt namespace.
pub fn answer(directory: &Directory, review: &Review<'_>, release: Release) -> Result<Answer, Refusal> {
    let object = review.read(review.object)?;
    let Some(quota) = object.quota() else { return Ok(Answer::default()) };
    let old = review.old_object.and_then(|old| review.read(old).ok());
    // A quota that got in while the webhook was down can still lose its finalizers.
    if old
        .as_ref()
        .and_then(|old| old.quota())
        .is_some_and(|old| old.spec == quota.spec && old.selector == quota.selector)
    {
        return Ok(Answer::default());
    }
    object.validate(None, release).map_err(|cause| Refusal::Invalid(review.wording(&object.meta.name, cause)))?;
    let exempt = quota.selector.as_ref().map(|selector| directory.selected_but_exempt(selector)).unwrap_or_default();
    Ok(Answer::warn(Vec::from_iter((!exempt.is_empty()).then(|| selects_exempt_message(&exempt)))))
}

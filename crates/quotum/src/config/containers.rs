//! What `[[injectors]]`, `[[operators]]` and `[installed]` all say of a container.

use quotum_engine::{ResourceList, names};
use quotum_plan::nearest;
use serde::Deserialize;

/// `requests` or `limits`
#[derive(Default, Deserialize)]
#[serde(try_from = "ResourceList")]
pub struct Values(pub ResourceList);

impl TryFrom<ResourceList> for Values {
    type Error = String;

    fn try_from(values: ResourceList) -> Result<Values, String> {
        let is_known = |name: &str| names::is_compute(name) || names::is_huge_pages(name) || names::is_extended(name);
        if let Some(unknown) = values.names().find(|name| !is_known(name)) {
            let meant = nearest(unknown, ["cpu", "memory", "ephemeral-storage"]);
            let hint = meant.map(|meant| format!("; did you mean `{meant}`?")).unwrap_or_default();
            return Err(format!("unknown resource `{unknown}`{hint}"));
        }
        Ok(Values(values))
    }
}

//! Reading a TOML file, with errors that name the line and the nearest known key.

use std::path::Path;

use quotum_manifest::{Error, Input};
use quotum_plan::nearest;
use serde::de::DeserializeOwned;

pub fn toml_file<T: DeserializeOwned>(path: &Path) -> Result<T, Error> {
    let fault = |line, cause| Error { file: path.to_string_lossy().into_owned(), line, cause };
    let text = Input::Path(path.into()).into_text().map_err(|error| fault(None, error.to_string()))?;
    toml::from_str(&text).map_err(|error| {
        let line = error.span().and_then(|span| u32::try_from(text.get(..span.start)?.matches('\n').count() + 1).ok());
        fault(line, with_nearest(error.message()).unwrap_or_else(|| error.message().into()))
    })
}

/// serde's message for an unknown name has that name in backticks, and then each known one.
fn with_nearest(message: &str) -> Option<String> {
    let noun = [("unknown field", "key"), ("unknown variant", "value")]
        .into_iter()
        .find(|(lead, _)| message.starts_with(lead))?
        .1;
    let names: Vec<&str> = message.split('`').skip(1).step_by(2).collect();
    let (written, known) = names.split_first()?;
    let closest =
        || known.iter().copied().min_by_key(|name| (!name.contains(written), strsim::osa_distance(name, written)));
    Some(match nearest(written, known.iter().copied()) {
        Some(meant) => format!("unknown {noun} `{written}`; did you mean `{meant}`?"),
        None => format!("unknown {noun} `{written}`; the nearest is `{}`, of {}", closest()?, known.join(", ")),
    })
}

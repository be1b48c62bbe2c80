//! YAML that is no manifest, such as a kustomization or a chart's values.

use serde::Deserialize;
use serde_json::Value;

use crate::error::TextError;
use crate::piece::Position;
use crate::tape::Tape;
use crate::yaml::YamlParser;
use crate::{Error, split};

/// Each document of a text that is not empty, with scalars read as Kubernetes' tools read them.
pub fn values(name: &str, text: &str) -> Result<Vec<Value>, Error> {
    let text = text.trim_start_matches('\u{feff}');
    let text = format!("{}\n", text.strip_suffix('\n').unwrap_or(text));
    let located = |error: TextError| {
        let line = Position::START.advance(&text, error.offset.min(text.len())).line;
        Error { file: name.into(), line: Some(line), cause: error.cause }
    };
    let split::Split { pieces, error } = split::documents(&text);
    let (mut values, mut yaml, mut tape) = (Vec::new(), YamlParser::default(), Tape::default());
    for piece in &pieces {
        piece.parse(&text, &mut yaml, &mut tape).map_err(located)?;
        if let Some(root) = piece.root(&tape).filter(|root| !root.is_null()) {
            values.push(Value::deserialize(root).map_err(|error| Error::in_file(name, error))?);
        }
    }
    error.map_or(Ok(values), |error| Err(located(error)))
}

//! The Applications that an ApplicationSet makes.

use serde_json::{Value, json};

use super::generators::Generators;
use super::template::{Syntax, Templates};
use crate::context::Context;
use crate::fields::{self, Fields};
use crate::obstacle::{Obstacle, Result};
use crate::render::Rendering;

/// A generator that cannot be followed is named as left out, and the others still count.
pub(crate) fn generate(
    context: Context,
    manifest: &Value,
    rendering: &mut Rendering,
    generated: &mut Vec<Value>,
) -> Result<()> {
    let spec = &manifest["spec"];
    if !spec["template"].is_object() {
        return Err(Obstacle::LeftOut("it has no template, so it is only a patch".into()));
    }
    let templates = Templates { context, syntax: if spec["goTemplate"] == true { Syntax::Go } else { Syntax::Plain } };
    let mut generators = Generators { templates, files: &mut rendering.files };
    let mut outcome = Ok(());
    for generator in spec["generators"].items() {
        let applications =
            generators.parameters(generator, &json!({})).and_then(|sets| fill(templates, spec, generator, &sets));
        match applications {
            Ok(applications) => generated.extend(applications),
            Err(obstacle) => outcome = outcome.and(Err(obstacle)),
        }
    }
    outcome
}

fn fill(templates: Templates, spec: &Value, generator: &Value, sets: &[Value]) -> Result<Vec<Value>> {
    let mut template = spec["template"].clone();
    for (_, settings) in generator.entries().filter(|(_, settings)| settings["template"].is_object()) {
        fields::merge(&mut template, &without_empty(&settings["template"]));
    }
    let mut applications = Vec::new();
    for mut filled in templates.fill(&json!({"template": template, "patch": spec["templatePatch"]}), sets)? {
        let mut application = filled["template"].take();
        let patch = fields::parse("templatePatch", &filled["patch"].printed())?;
        if patch.is_object() {
            fields::merge(&mut application, &patch);
        }
        if spec["syncPolicy"]["preserveResourcesOnDeletion"] != true && application["metadata"]["finalizers"].is_null()
        {
            fields::merge(&mut application, &json!({"metadata": {"finalizers": [super::FINALIZER]}}));
        }
        applications.push(application);
    }
    Ok(applications)
}

/// A generator's template has to state some fields, and leaves those empty that it does not override.
fn without_empty(value: &Value) -> Value {
    if !value.is_object() {
        return value.clone();
    }
    let stated = value.entries().filter(|(_, value)| !value.is_null() && *value != "");
    stated.map(|(key, value)| (key.clone(), without_empty(value))).collect()
}

//! Tells manifests from what lies beside them in a repository. In doubt it is a manifest, so that it gets an error.

use crate::error::{TextError, TextErrorKind};
use crate::objects::Object;
use crate::yaml::NO_BREAK_SPACE;
use crate::{Node, SkipReason};

const TEMPLATE: &str = "this is an unrendered template: render it first, or name its chart's folder";
const PATCH: &str = "this is a patch, not a whole object: name the folder of the kustomization that applies it";

/// Refuses a document that does not try to be a manifest.
pub(crate) fn check_document(root: Node<'_>) -> Result<(), TextError> {
    let foreign = |cause: &str| {
        Err(TextError::skippable(root.start(), SkipReason::NotAManifest, format!("not a Kubernetes manifest: {cause}")))
    };
    if let Some(first) = root.elements().next() {
        if first.get("op").is_some() && first.get("path").is_some() {
            return Err(TextError::skippable(root.start(), SkipReason::Patch, PATCH));
        }
        if first.get("apiVersion").is_some() && first.get("metadata").is_some() {
            return Ok(());
        }
    }
    let has = |key| root.get(key).is_some();
    match (root.text_at("apiVersion"), root.text_at("kind")) {
        (Some(api_version), Some(kind)) => {
            let group = api_version.split_once('/').map_or("", |(group, _)| group);
            let configures_a_tool = matches!(group, "kustomize.config.k8s.io" | "skaffold" | "backstage.io")
                || ((group.contains('.') || kind == "Config") && !["metadata", "spec", "items"].into_iter().any(has));
            if configures_a_tool { foreign(&format!("a {kind} of {api_version} configures a tool")) } else { Ok(()) }
        }
        (None, None) if has("spec") && root.at(&["metadata", "name"]).is_some() => Ok(()),
        (None, None) => foreign("it has no apiVersion and no kind"),
        _ if ["metadata", "spec", "items"].into_iter().any(has) => Ok(()),
        (None, _) => foreign("it has no apiVersion"),
        (_, None) => foreign("it has no kind"),
    }
}

/// Refuses an object that is waiting to be rendered, or to be merged into another.
pub(crate) fn check_object(object: Object<'_>) -> Result<(), TextError> {
    let Object { api_version, kind, node } = object;
    let metadata = node.get("metadata");
    let identity = ["name", "namespace"].into_iter().filter_map(|key| metadata?.get(key));
    if let Some(placeholder) = identity.into_iter().find(|value| value.as_str().is_some_and(has_placeholder)) {
        return Err(TextError::skippable(placeholder.start(), SkipReason::Template, TEMPLATE));
    }
    let has_no_image = |path: &[&str]| {
        let containers = node.at(path).and_then(|template| template.at(&["spec", "containers"]));
        containers.is_none_or(|containers| containers.elements().all(|container| container.get("image").is_none()))
    };
    let lacks = |path: &[&str]| node.at(path).is_none();
    let is_partial = match (api_version, kind) {
        ("apps/v1", "Deployment" | "StatefulSet" | "DaemonSet") => {
            !lacks(&["spec"]) && lacks(&["spec", "selector"]) && has_no_image(&["spec", "template"])
        }
        ("batch/v1", "CronJob") => !lacks(&["spec"]) && has_no_image(&["spec", "jobTemplate", "spec", "template"]),
        _ => false,
    };
    if is_partial || !lacks(&["$patch"]) {
        return Err(TextError::skippable(object.offset(), SkipReason::Patch, PATCH));
    }
    Ok(())
}

fn has_placeholder(text: &str) -> bool {
    text.contains('{') && (text.contains("{{") || text.contains("${"))
}

/// An error in the value `found`, unless that value is a placeholder that something was meant to fill.
pub(crate) fn explain_value(found: Node<'_>, cause: String) -> TextError {
    if found.as_str().is_some_and(has_placeholder) {
        return TextError::skippable(found.start(), SkipReason::Template, TEMPLATE);
    }
    TextError::invalid(found.start(), cause)
}

/// Says so if a syntax error comes from a template's markup, or is in a file that never was a manifest.
pub(crate) fn explain_syntax(text: &str, mut error: TextError) -> TextError {
    let TextErrorKind::Syntax { context } = error.kind else { return error };
    let (before, line) = line_at(text, error.offset);
    // Markup on a line of its own is taken for the rest of the value above, and trips the parser one line later.
    let follows_markup = before.trim_end().lines().next_back().is_some_and(|line| {
        let line = line.trim_start();
        (line.starts_with("{{") || line.starts_with("{%")) && has_markup(line)
    });
    if has_markup(line) || has_markup(line_at(text, context).1) || follows_markup {
        return TextError::skippable(error.offset, SkipReason::Template, TEMPLATE);
    }
    if let Some(slip) = slip(text, before.lines().next_back().unwrap_or_default(), line) {
        error.cause = format!("{} ({slip})", error.cause);
    }
    let resembles_manifest = ["apiVersion", "a\0p\0i\0V\0", "\nkind:"].iter().any(|sign| text.contains(sign));
    if !resembles_manifest && !text.starts_with("kind:") {
        error.kind = TextErrorKind::Skippable(SkipReason::NotAManifest);
    }
    error
}

/// What copying from a web page or a chat leaves behind, in words that the parser does not have.
fn slip(text: &str, previous: &str, line: &str) -> Option<&'static str> {
    if line.starts_with("```") {
        Some("remove the Markdown fence")
    } else if line.contains(NO_BREAK_SPACE) || previous.contains(NO_BREAK_SPACE) {
        Some("this line or the one above holds a no-break space")
    } else if text.starts_with("//") || line.trim_start().starts_with("//") {
        Some("neither JSON nor YAML has // comments")
    } else {
        None
    }
}

/// The text before the line that holds `offset`, and that line.
fn line_at(text: &str, offset: usize) -> (&str, &str) {
    let start = memchr::memrchr(b'\n', &text.as_bytes()[..offset.min(text.len())]).map_or(0, |at| at + 1);
    (&text[..start], text[start..].lines().next().unwrap_or_default())
}

/// Whether a line has Go or Jinja markup where YAML cannot take it for text.
fn has_markup(line: &str) -> bool {
    let Some((before, action)) = line.split_once("{{").or_else(|| line.split_once("{%")) else { return false };
    let action = action.split("}}").next().unwrap_or_default();
    let is_alert_text = action.contains("$labels") || action.contains("$value");
    let is_quoted = before.contains('\'') || (before.contains('"') && !action.contains('"'));
    !(is_alert_text || is_quoted || before.contains('#') || before.len() > 200)
}

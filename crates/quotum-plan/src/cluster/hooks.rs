//! Helm's hooks, which are applied at other times than the rest of a chart.

use quotum_engine::Object;

fn listed<'a>(object: &'a Object, annotation: &str) -> impl Iterator<Item = &'a str> + use<'a> {
    object.meta.annotations.get(annotation).into_iter().flat_map(|list| list.split(',')).map(str::trim)
}

/// Such as `pre-install`.
pub fn events(object: &Object) -> impl Iterator<Item = &str> {
    listed(object, "helm.sh/hook")
}

pub fn is_hook(object: &Object) -> bool {
    events(object).next().is_some()
}

/// Applied only by `helm test`.
pub fn is_test(object: &Object) -> bool {
    is_hook(object) && events(object).all(|event| event.starts_with("test"))
}

/// Helm waits for each such hook to end before it starts the next.
pub fn runs_to_its_end(object: &Object) -> bool {
    is_hook(object) && matches!(object.kind.as_str(), "Job" | "Pod")
}

/// Whether the hook takes nothing once its event is over.
pub fn is_passing(object: &Object) -> bool {
    runs_to_its_end(object)
        || (is_hook(object) && listed(object, "helm.sh/hook-delete-policy").any(|policy| policy == "hook-succeeded"))
}

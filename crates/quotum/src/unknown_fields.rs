//! Fields that are misspelt or in the wrong place. kubectl refuses their object, and other tools drop the field.
//!
//! Policies and `resources` are known in full. Elsewhere releases add fields, so only the names that a verdict depends
//! on are looked for.

use quotum_engine::PathStep;
use quotum_manifest::{Item, Node, Origin};
use quotum_plan::{Finding, Place, Rule, Scenario, Severity, nearest, title};
use rustc_hash::FxHashMap;

use crate::input::Files;

/// A field that its kind does not have.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct UnknownField {
    origin: Origin,
    /// Keys and decimal indices.
    path: Vec<String>,
    /// Where the kind has a field of this or a similar name.
    meant: Option<String>,
}

/// A mapping, or each item of a list of mappings.
struct Schema {
    /// Whether it has no fields but these.
    is_complete: bool,
    /// Fields that are not looked into.
    plain: &'static [&'static str],
    nested: &'static [(&'static str, &'static Schema)],
}

const fn complete(plain: &'static [&'static str], nested: &'static [(&'static str, &'static Schema)]) -> Schema {
    Schema { is_complete: true, plain, nested }
}

const fn partial(plain: &'static [&'static str], nested: &'static [(&'static str, &'static Schema)]) -> Schema {
    Schema { is_complete: false, plain, nested }
}

/// The names that are unknown in a partial schema which does not list them.
const WATCHED: [&str; 22] = [
    "activeDeadlineSeconds",
    "completions",
    "containers",
    "initContainers",
    "jobTemplate",
    "limits",
    "maxReplicas",
    "maxSurge",
    "maxUnavailable",
    "minReplicas",
    "namespace",
    "parallelism",
    "priorityClassName",
    "replicas",
    "requests",
    "resources",
    "runtimeClassName",
    "spec",
    "storageClassName",
    "strategy",
    "updateStrategy",
    "volumeClaimTemplates",
];

const METADATA: Schema = partial(&["namespace"], &[]);
const RESOURCES: Schema = complete(&["claims", "limits", "requests"], &[]);
const CONTAINER: Schema = partial(&[], &[("resources", &RESOURCES)]);
const POD: Schema = partial(
    &["activeDeadlineSeconds", "priorityClassName", "runtimeClassName"],
    &[("containers", &CONTAINER), ("initContainers", &CONTAINER), ("resources", &RESOURCES)],
);
const TEMPLATE: Schema = partial(&[], &[("metadata", &METADATA), ("spec", &POD)]);
const CLAIM: Schema = partial(&["storageClassName"], &[("resources", &complete(&["limits", "requests"], &[]))]);
const STRATEGY: Schema =
    complete(&["type"], &[("rollingUpdate", &complete(&["maxSurge", "maxUnavailable", "partition"], &[]))]);
const REPLICA_SET: Schema = partial(&["replicas"], &[("template", &TEMPLATE)]);
const DEPLOYMENT: Schema = partial(&["replicas"], &[("strategy", &STRATEGY), ("template", &TEMPLATE)]);
const DAEMON_SET: Schema = partial(&[], &[("template", &TEMPLATE), ("updateStrategy", &STRATEGY)]);
const STATEFUL_SET: Schema = partial(
    &["replicas"],
    &[
        ("template", &TEMPLATE),
        ("updateStrategy", &STRATEGY),
        ("volumeClaimTemplates", &partial(&[], &[("metadata", &METADATA), ("spec", &CLAIM)])),
    ],
);
const JOB: Schema = partial(&["activeDeadlineSeconds", "completions", "parallelism"], &[("template", &TEMPLATE)]);
const CRON_JOB: Schema = partial(&[], &[("jobTemplate", &partial(&[], &[("metadata", &METADATA), ("spec", &JOB)]))]);
const AUTOSCALER: Schema = partial(&["maxReplicas", "minReplicas"], &[]);
const LIMIT: Schema = complete(&["default", "defaultRequest", "max", "maxLimitRequestRatio", "min", "type"], &[]);
const LIMIT_RANGE: Schema = complete(&[], &[("limits", &LIMIT)]);
const SCOPE_SELECTOR: Schema =
    complete(&[], &[("matchExpressions", &complete(&["operator", "scopeName", "values"], &[]))]);
const QUOTA: Schema = complete(&["hard", "scopes"], &[("scopeSelector", &SCOPE_SELECTOR)]);
const LABEL_SELECTOR: Schema =
    complete(&["matchLabels"], &[("matchExpressions", &complete(&["key", "operator", "values"], &[]))]);
const NAMESPACE_SELECTOR: Schema = complete(&["annotations"], &[("labels", &LABEL_SELECTOR)]);
const CLUSTER_QUOTA: Schema = complete(&[], &[("quota", &QUOTA), ("selector", &NAMESPACE_SELECTOR)]);
const NAMESPACE_DEFAULTS: Schema =
    complete(&[], &[("limitRange", &LIMIT_RANGE), ("resourceQuota", &QUOTA), ("selector", &NAMESPACE_SELECTOR)]);

/// The schema of a whole object. It is complete if that of its spec is.
macro_rules! object {
    ($spec:ident) => {
        &Schema {
            is_complete: $spec.is_complete,
            plain: &["apiVersion", "kind", "status"],
            nested: &[("metadata", &METADATA), ("spec", &$spec)],
        }
    };
}

fn schema_of(api_version: &str, kind: &str) -> Option<&'static Schema> {
    Some(match (api_version, kind) {
        ("v1", "LimitRange") => object!(LIMIT_RANGE),
        ("v1", "PersistentVolumeClaim") => object!(CLAIM),
        ("v1", "Pod") => object!(POD),
        ("v1", "ReplicationController") | ("apps/v1", "ReplicaSet") => object!(REPLICA_SET),
        ("v1", "ResourceQuota") => object!(QUOTA),
        ("apps/v1", "DaemonSet") => object!(DAEMON_SET),
        ("apps/v1", "Deployment") => object!(DEPLOYMENT),
        ("apps/v1", "StatefulSet") => object!(STATEFUL_SET),
        ("autoscaling/v1" | "autoscaling/v2", "HorizontalPodAutoscaler") => object!(AUTOSCALER),
        ("batch/v1", "CronJob") => object!(CRON_JOB),
        ("batch/v1", "Job") => object!(JOB),
        ("quota.openshift.io/v1", "ClusterResourceQuota") => object!(CLUSTER_QUOTA),
        ("quotum.internal/v1alpha1", "NamespaceDefaults") => object!(NAMESPACE_DEFAULTS),
        _ => return None,
    })
}

/// Whether a key is the name, or is it but for case or one letter after the first.
fn resembles(key: &str, name: &str) -> bool {
    // The cheap tests come first, since every key of every container gets here.
    key.len().abs_diff(name.len()) <= 1
        && key.as_bytes().first().map(u8::to_ascii_lowercase) == name.bytes().next()
        && (key.eq_ignore_ascii_case(name) || (differ_in_one_place(key, name) && strsim::osa_distance(key, name) == 1))
}

/// Whether at most two bytes lie between what the words share at their starts and at their ends.
fn differ_in_one_place(a: &str, b: &str) -> bool {
    let start = a.bytes().zip(b.bytes()).take_while(|(a, b)| a == b).count();
    let end = a.bytes().rev().zip(b.bytes().rev()).take_while(|(a, b)| a == b).count();
    start + end + 2 >= a.len().max(b.len())
}

impl Schema {
    fn names(&self) -> impl Iterator<Item = &'static str> + Clone {
        self.plain.iter().copied().chain(self.nested.iter().map(|(name, _)| *name))
    }

    /// The paths of the unknown fields in `node`, each from its last step to its first.
    fn unknown_in(&self, node: Node<'_>) -> Vec<Vec<String>> {
        let mut found = Vec::new();
        let mut add_below = |step: &dyn ToString, paths: Vec<Vec<String>>| {
            for mut path in paths {
                path.push(step.to_string());
                found.push(path);
            }
        };
        for (index, item) in node.elements().enumerate() {
            add_below(&index, self.unknown_in(item));
        }
        for (key, value) in node.entries() {
            let key = key.as_str().unwrap_or_default();
            if let Some((_, nested)) = self.nested.iter().find(|(name, _)| *name == key) {
                add_below(&key, nested.unknown_in(value));
            } else if !value.is_null()
                && !self.plain.contains(&key)
                && (self.is_complete || WATCHED.iter().any(|name| resembles(key, name)))
            {
                add_below(&key, vec![Vec::new()]);
            }
        }
        found
    }

    /// The paths, without indices, of the fields whose name `key` resembles.
    fn places_for(&self, key: &str) -> Vec<Vec<&'static str>> {
        let mut places: Vec<_> = self.names().filter(|name| resembles(key, name)).map(|name| vec![name]).collect();
        for (name, nested) in self.nested {
            places.extend(nested.places_for(key).into_iter().map(|rest| [vec![*name], rest].concat()));
        }
        places
    }

    /// The field that was probably meant: of those with a similar name, the nearest to where this one stands.
    fn meant_by(&self, path: &[String]) -> Option<String> {
        let keys: Vec<&str> = path.iter().map(String::as_str).filter(|step| step.parse::<usize>().is_err()).collect();
        let (key, parents) = keys.split_last()?;
        let shared = |place: &Vec<&str>| place.iter().zip(parents).take_while(|(a, b)| a == b).count();
        let mut places = self.places_for(key);
        let parent =
            parents.iter().try_fold(self, |schema, key| Some(schema.nested.iter().find(|it| it.0 == *key)?.1))?;
        if places.is_empty() {
            return Some([parents, &[nearest(key, parent.names())?]].concat().join("."));
        }
        // Of equally near places the first wins, which puts a container before the pod.
        places.reverse();
        places.into_iter().max_by_key(shared).map(|place| place.join("."))
    }
}

/// The unknown fields of an object.
pub fn find(item: Item<'_>) -> Vec<UnknownField> {
    let Some(schema) = schema_of(item.api_version, item.kind) else { return Vec::new() };
    let field = |mut path: Vec<String>| {
        path.reverse();
        UnknownField { origin: item.origin, meant: schema.meant_by(&path), path }
    };
    schema.unknown_in(item.node).into_iter().map(field).collect()
}

/// As the server writes a path: `spec.containers[0].limits`.
fn dotted(path: &[String]) -> String {
    let step = |step: &String| if step.parse::<usize>().is_ok() { format!("[{step}]") } else { format!(".{step}") };
    path.iter().map(step).collect::<String>().trim_start_matches('.').into()
}

/// One for each unknown field of the input.
pub fn findings(files: &Files, scenario: &Scenario) -> Vec<Finding> {
    if files.unknown_fields.is_empty() {
        return Vec::new();
    }
    let objects: FxHashMap<_, _> = scenario.input().filter_map(|id| Some((files.origin(id)?, id))).collect();
    // Objects are read on several threads, and some of them twice.
    let mut fields: Vec<_> = files.unknown_fields.iter().collect();
    fields.sort();
    fields.dedup();
    let mut findings = Vec::new();
    for UnknownField { origin, path, meant } in fields {
        let Some(&id) = objects.get(origin) else { continue };
        let steps = path.iter().map(|step| step.parse().map_or(PathStep::Key(step), PathStep::Index)).collect();
        let meant = meant.as_ref().map_or_else(String::new, |meant| format!("; the field is `{meant}`"));
        let message = format!("{} has the unknown field `{}`{meant}", title(&scenario[id]), dotted(path));
        let mut finding = Finding::new(Rule::UnknownField, Place::new(id, steps, "is not counted"), message);
        if files.sources.template(*origin).is_some() {
            finding.severity = Severity::Warning;
            finding = finding.with_note("Helm applies the object without this field; `kubectl apply` refuses it");
        } else {
            finding = finding.with_note("`kubectl apply` refuses the object with a `strict decoding error`");
        }
        findings.push(finding);
    }
    findings
}

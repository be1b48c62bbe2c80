//! NamespaceDefaults: which LimitRange and ResourceQuota a namespace gets, and when they give way.

use serde::{Deserialize, Deserializer};
use serde_json::{Value, json};

use crate::model::Condition;
use crate::{Body, LimitRange, Meta, NamespaceSelector, Object, QuotaSpec, wire};

/// The name of both objects in every namespace, so that a change of template is an update and leaves no gap.
pub const OBJECT_NAME: &str = "namespace-defaults";
/// Names the NamespaceDefaults that an object was made from.
const SOURCE_ANNOTATION: &str = "quotum.internal/defaults";
/// The spec as quotum wrote it, in JSON. An object with another spec has been edited.
const SPEC_ANNOTATION: &str = "quotum.internal/written-spec";
/// The namespace that quotum wrote it for. An object in another is somebody's copy.
const NAMESPACE_ANNOTATION: &str = "quotum.internal/written-for";
const MANAGED_BY: &str = "app.kubernetes.io/managed-by";

/// A NamespaceDefaults.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct NamespaceDefaults {
    /// Which namespaces get the objects.
    pub selector: NamespaceSelector,
    /// At most one of each kind.
    pub templates: Vec<Template>,
    /// What quotum's enforcer says of it.
    pub conditions: Vec<Condition>,
}

/// One of the two kinds that a namespace can get.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum PolicyKind {
    /// From `spec.limitRange`.
    LimitRange,
    /// From `spec.resourceQuota`.
    ResourceQuota,
}

/// The spec that a NamespaceDefaults has for one kind.
#[derive(Clone, Debug, PartialEq)]
pub struct Template {
    /// Of the object that it makes.
    pub kind: PolicyKind,
    /// As written.
    pub spec: Value,
    /// As the server would store it.
    pub body: Body,
    /// `spec` as text.
    json: String,
}

/// What has to happen in one namespace, for one kind.
#[derive(Clone, Copy, Debug)]
pub struct Decision<'a> {
    /// The NamespaceDefaults that goes first there, with its template.
    pub wanted: Option<(&'a Object, &'a Template)>,
    /// The object that quotum wrote there, if nobody has edited it.
    pub written: Option<&'a Object>,
    /// Somebody else's object, for whose sake the namespace does not get the template.
    pub gives_way_to: Option<&'a Object>,
}

/// A write that brings a namespace into line.
#[derive(Clone, Copy, Debug)]
pub enum Action<'a> {
    /// From this NamespaceDefaults and its template.
    Create(&'a Object, &'a Template),
    /// The same, over the object that is [`Decision::written`].
    Update(&'a Object, &'a Template),
    /// Of the object that is [`Decision::written`].
    Delete,
}

wire_struct! {
    struct Document {
        spec: Spec,
        status: Status,
    }

    struct Spec {
        selector: NamespaceSelector,
        limit_range: Option<LimitRange>,
        resource_quota: Option<QuotaSpec>,
    }

    struct Status {
        conditions: Vec<Condition>,
    }
}

impl PolicyKind {
    /// The LimitRange comes first, since a quota may make its defaults compulsory.
    pub const BOTH: [PolicyKind; 2] = [PolicyKind::LimitRange, PolicyKind::ResourceQuota];

    /// As in a manifest.
    pub fn kind(self) -> &'static str {
        match self {
            PolicyKind::LimitRange => "LimitRange",
            PolicyKind::ResourceQuota => "ResourceQuota",
        }
    }

    /// As in a URL.
    pub fn plural(self) -> &'static str {
        match self {
            PolicyKind::LimitRange => "limitranges",
            PolicyKind::ResourceQuota => "resourcequotas",
        }
    }

    /// Its field in the spec of a NamespaceDefaults.
    pub fn field(self) -> &'static str {
        match self {
            PolicyKind::LimitRange => "limitRange",
            PolicyKind::ResourceQuota => "resourceQuota",
        }
    }

    /// `None` for an object of any other kind.
    pub fn of(object: &Object) -> Option<PolicyKind> {
        PolicyKind::BOTH.into_iter().find(|kind| object.kind == kind.kind() && object.api_version == "v1")
    }

    fn read(self, spec: &Value) -> serde_json::Result<Body> {
        Object::read_new("v1", self.kind(), &json!({"spec": spec})).map(|object| object.body)
    }
}

impl NamespaceDefaults {
    /// Its `apiVersion`.
    pub const API_VERSION: &str = "quotum.internal/v1alpha1";

    pub(crate) fn read<'de, D: Deserializer<'de> + Copy>(document: D) -> Result<NamespaceDefaults, D::Error> {
        // The typed reading comes first, so that an error has its line.
        let Document { spec: Spec { selector, limit_range, resource_quota }, status } =
            Document::deserialize(document)?;
        let mut written: Value = wire::spec(document)?;
        let mut templates = Vec::new();
        for (kind, is_given) in PolicyKind::BOTH.into_iter().zip([limit_range.is_some(), resource_quota.is_some()]) {
            if is_given && let Some(spec) = written.get_mut(kind.field()).map(Value::take) {
                let body = kind.read(&spec).map_err(serde::de::Error::custom)?;
                templates.push(Template { kind, json: spec.to_string(), spec, body });
            }
        }
        Ok(NamespaceDefaults { selector, templates, conditions: status.conditions })
    }

    /// The condition that says that the enforcer lacks the rights to write the objects, or is gone.
    pub fn makes_nothing(&self) -> Option<&Condition> {
        self.conditions.iter().find(|condition| matches!(condition.reason.as_str(), "Forbidden" | "Uninstalled"))
    }
}

impl Template {
    /// The object for one namespace. `source` is the name of the NamespaceDefaults.
    pub fn manifest(&self, source: &str, namespace: &str) -> Value {
        let annotations =
            json!({SOURCE_ANNOTATION: source, SPEC_ANNOTATION: self.json, NAMESPACE_ANNOTATION: namespace});
        let labels = json!({MANAGED_BY: "quotum"});
        let metadata =
            json!({"name": OBJECT_NAME, "namespace": namespace, "labels": labels, "annotations": annotations});
        json!({"apiVersion": "v1", "kind": self.kind.kind(), "metadata": metadata, "spec": self.spec})
    }

    fn is_stored_as(&self, object: &Object) -> bool {
        object.meta.annotations.get(SPEC_ANNOTATION) == Some(&self.json) && have_one_spec(&object.body, &self.body)
    }
}

/// Whether this label or annotation is one by which quotum marks an object that it made.
pub fn is_mark(key: &str, value: &str) -> bool {
    [SOURCE_ANNOTATION, SPEC_ANNOTATION, NAMESPACE_ANNOTATION].contains(&key) || (key, value) == (MANAGED_BY, "quotum")
}

fn have_one_spec(a: &Body, b: &Body) -> bool {
    match (a, b) {
        (Body::Quota(a), Body::Quota(b)) => a.spec.hard == b.spec.hard && a.spec.scope_terms().eq(b.spec.scope_terms()),
        _ => a == b,
    }
}

impl Object {
    /// The body, if it is a NamespaceDefaults.
    pub fn namespace_defaults(&self) -> Option<&NamespaceDefaults> {
        if let Body::NamespaceDefaults(defaults) = &self.body { Some(defaults) } else { None }
    }

    /// The name of the NamespaceDefaults that this was made from, whether or not it has been edited since.
    pub fn defaults_source(&self) -> Option<&str> {
        let Meta { name, namespace, annotations, .. } = &self.meta;
        let is_original = name == OBJECT_NAME && annotations.get(NAMESPACE_ANNOTATION) == Some(namespace);
        if is_original { annotations.get(SOURCE_ANNOTATION) } else { None }
    }

    /// The spec that quotum wrote, as long as the object still has it.
    pub fn unedited_defaults(&self) -> Option<Value> {
        self.defaults_source()?;
        let written: Value = serde_json::from_str(self.meta.annotations.get(SPEC_ANNOTATION)?).ok()?;
        let body = PolicyKind::of(self)?.read(&written).ok()?;
        have_one_spec(&self.body, &body).then_some(written)
    }
}

impl<'a> Decision<'a> {
    /// `all` are the cluster's NamespaceDefaults, and `present` the namespace's policies.
    ///
    /// Of those that select the namespace and have a template of the kind, the first by name goes first.
    pub fn of(
        kind: PolicyKind,
        namespace: &Meta,
        all: impl Iterator<Item = &'a Object>,
        present: impl Iterator<Item = &'a Object>,
    ) -> Decision<'a> {
        let offer = |source: &'a Object| {
            let defaults = source.namespace_defaults()?;
            let template = defaults.templates.iter().find(|template| template.kind == kind)?;
            defaults.selector.selects(&namespace.labels, &namespace.annotations).then_some((source, template))
        };
        let wanted = all.filter_map(offer).min_by_key(|(source, _)| &source.meta.name);
        let mut decision = Decision { wanted, written: None, gives_way_to: None };
        for object in present.filter(|object| PolicyKind::of(object) == Some(kind)) {
            let is_current = wanted.is_some_and(|(_, template)| template.is_stored_as(object));
            if object.defaults_source().is_some() && (is_current || object.unedited_defaults().is_some()) {
                decision.written = Some(object);
            } else if kind == PolicyKind::LimitRange || object.meta.name == OBJECT_NAME {
                // Quotas add up to the tightest, but of two LimitRanges the server may take the defaults of either.
                decision.gives_way_to = Some(object);
            }
        }
        decision
    }

    /// `None` if the namespace is as it should be.
    pub fn action(self) -> Option<Action<'a>> {
        let wanted = if self.gives_way_to.is_some() { None } else { self.wanted };
        match (wanted, self.written) {
            (None, None) => None,
            (None, Some(_)) => Some(Action::Delete),
            (Some((source, template)), None) => Some(Action::Create(source, template)),
            (Some((source, template)), Some(written)) => {
                let is_current = template.is_stored_as(written) && written.defaults_source() == Some(&source.meta.name);
                (!is_current).then_some(Action::Update(source, template))
            }
        }
    }
}

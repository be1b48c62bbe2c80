//! What NamespaceDefaults will make of the input, worked out before anything is applied.

use quotum_engine::namespace_defaults::{Action, Decision, OBJECT_NAME, PolicyKind};
use quotum_engine::{FieldPath, Meta, Object, PathStep, Release};
use rustc_hash::FxHashSet;

use super::{ClusterIndex, NamespaceId, ObjectId, Scenario};

/// What the enforcer writes and deletes once the input is applied.
#[derive(Default)]
pub(super) struct Writes {
    /// They join the input.
    pub made: Vec<Object>,
    pub deleted: FxHashSet<ObjectId>,
}

struct Cluster<'a> {
    objects: &'a [Object],
    index: &'a ClusterIndex,
    /// The NamespaceDefaults, as the input leaves them.
    sources: Vec<&'a Object>,
}

impl Writes {
    pub fn of(objects: &[Object], index: &ClusterIndex) -> Writes {
        let mut writes = Writes::default();
        let is_involved = |object: &Object| object.namespace_defaults().is_some() || object.meta.name == OBJECT_NAME;
        if index.input().next().is_none() || !objects.iter().any(is_involved) {
            return writes;
        }
        let mut sources: Vec<&Object> = Vec::new();
        for object in index.all().map(|id| &objects[id]) {
            let Some(defaults) = object.namespace_defaults() else { continue };
            if defaults.makes_nothing().is_some() {
                return writes;
            }
            // Releases differ only in how they word a refusal.
            if object.validate(None, Release::default()).is_ok() {
                sources.retain(|earlier| earlier.meta.name != object.meta.name);
                sources.push(object);
            }
        }
        let cluster = Cluster { objects, index, sources };
        for namespace in index.namespace_ids().filter(|id| index.namespace_name(*id) != "kube-system") {
            let Some(meta) = cluster.known_meta(namespace) else { continue };
            for kind in PolicyKind::BOTH {
                cluster.decide(namespace, &meta, kind, &mut writes);
            }
        }
        writes
    }

    pub fn is_empty(&self) -> bool {
        self.made.is_empty() && self.deleted.is_empty()
    }
}

impl Cluster<'_> {
    /// `None` if a selector goes by labels that are not known.
    fn known_meta(&self, namespace: NamespaceId) -> Option<Meta> {
        if let Some(meta) = self.index.namespace_meta(namespace) {
            return Some(meta.clone());
        }
        let name = self.index.namespace_name(namespace);
        let mut selectors = self.sources.iter().filter_map(|source| Some(&source.namespace_defaults()?.selector));
        let labels = [(Meta::NAME_LABEL, name.as_str())].into_iter().collect();
        let is_known = selectors.all(|selector| selector.selects_by_name(name).is_some());
        is_known.then(|| Meta { name: name.clone(), labels, ..Meta::default() })
    }

    fn decide(&self, namespace: NamespaceId, meta: &Meta, kind: PolicyKind, writes: &mut Writes) {
        let is_latest = |id: &ObjectId| self.index.latest_named(*id, &self.objects[*id].meta.name) == *id;
        let of_kind = self.index.objects_in(namespace).iter().copied();
        let present: Vec<ObjectId> =
            of_kind.filter(|id| PolicyKind::of(&self.objects[*id]) == Some(kind)).filter(is_latest).collect();
        let decision =
            Decision::of(kind, meta, self.sources.iter().copied(), present.iter().map(|id| &self.objects[*id]));
        let written = decision.written.map(|object| ObjectId::at(self.objects.element_offset(object).expect("ours")));
        if written.is_some_and(|id| !self.index.exists(id)) || !self.is_foreseen(&decision, meta) {
            return;
        }
        match decision.action() {
            Some(Action::Create(source, template) | Action::Update(source, template)) => {
                let manifest = template.manifest(&source.meta.name, self.index.namespace_name(namespace));
                writes.made.extend(Object::read("v1", kind.kind(), &manifest));
            }
            Some(Action::Delete) => writes.deleted.extend(written),
            None => {}
        }
    }

    /// Whether a decision follows from manifests. Of what a cluster has stored already, its own objects tell the outcome.
    fn is_foreseen(&self, decision: &Decision, namespace: &Meta) -> bool {
        let is_manifest = |object: &Object| object.meta.uid.is_empty();
        if decision.gives_way_to.is_some_and(is_manifest) {
            return true;
        }
        // A dump may lack the NamespaceDefaults, which does not say that it is gone.
        let source = decision.written.and_then(Object::defaults_source);
        let is_source_known = source.is_none_or(|name| self.sources.iter().any(|source| source.meta.name == name));
        let mut involved = self.sources.iter().copied().chain(decision.written);
        is_source_known && (namespace.uid.is_empty() || involved.any(is_manifest))
    }
}

impl Scenario {
    /// For a field of a policy that has no manifest of its own, the NamespaceDefaults and the field that it comes from.
    pub(crate) fn field_in_defaults(&self, id: ObjectId, path: &FieldPath) -> Option<(ObjectId, FieldPath)> {
        let (object, name) = (&self[id], self[id].defaults_source()?);
        if !object.meta.uid.is_empty() || object.unedited_defaults().is_none() {
            return None;
        }
        let source = self.latest_cluster_wide("quotum.internal", "NamespaceDefaults", name)?;
        let template = [PathStep::Key("spec"), PathStep::Key(PolicyKind::of(object)?.field())];
        Some((source, template.into_iter().chain(path.steps().skip(1)).collect()))
    }
}

//! What to read in order to plan: for a deploy, or for the workloads that are there.

use std::collections::{BTreeMap, BTreeSet};

use quotum_cluster::{Error, Query, Resource};
use quotum_engine::model::Count;
use quotum_engine::{Body, Catalog, Meta, Name, Object, Quantity, Release, names, resources_counted_by};
use quotum_plan::{Options, list_of};

use super::kinds::{LIMIT_RANGES, NAMESPACE_DEFAULTS, NAMESPACES, NODES, PODS, QUOTAS};
use super::source::Live;
use super::{Keys, Reader, Scope, Want, kinds};

const PRIORITY_CLASSES: &str = "priorityclasses.scheduling.k8s.io";
const RUNTIME_CLASSES: &str = "runtimeclasses.node.k8s.io";
/// Other kinds of workload are found as the owners of these.
const WORKLOADS: [&str; 9] = [
    "deployments.apps",
    "replicasets.apps",
    "statefulsets.apps",
    "daemonsets.apps",
    "jobs.batch",
    "cronjobs.batch",
    "replicationcontrollers",
    "horizontalpodautoscalers.autoscaling",
    "persistentvolumeclaims",
];

impl Reader {
    /// Settles which release the snapshot is of: the `chosen` one, or the cluster's, or for a dump the default.
    pub fn follow_release(&mut self, chosen: Option<Release>) -> Result<Release, Error> {
        let found = match (chosen, self.live()) {
            (None, Some(live)) => live.wait(async |_| live.cluster.version().await),
            _ => Ok(chosen.unwrap_or_default()),
        };
        match found {
            Ok(release) => self.snapshot.release = release,
            // A gateway may pass on nothing but the objects, and most answers do not depend on the release.
            Err(error @ (Error::Forbidden(_) | Error::NotFound(_) | Error::Status { .. })) => {
                self.version_error = Some(error);
            }
            Err(error) => return Err(error),
        }
        Ok(self.snapshot.release)
    }

    /// What the cluster serves, for charts. If it will not say, they get Helm's own list.
    pub fn api_versions(&self) -> Vec<String> {
        let discovery = self.live().and_then(|live| live.discovery().ok());
        discovery.map(|discovery| discovery.api_versions().to_vec()).unwrap_or_default()
    }

    /// The names of Helm's Secrets. A user who may not list them gets none, so a chart is taken for a first install.
    pub fn helm_records(&self, namespace: &str) -> Vec<Name> {
        let mut names = Vec::new();
        if let Some((live, secrets)) = self.live().zip(kinds::stable("secrets")) {
            let query = Query::new(secrets.clone()).in_namespace(Some(namespace)).with_labels(Some("owner=helm"));
            let keep = |page: Vec<Object>| names.extend(page.into_iter().map(|secret| secret.meta.name));
            let _ = live.wait(async |_| live.cluster.list(&query, keep).await);
        }
        names
    }

    /// Reads all that bears on applying `input`, whose objects go to `namespace` if they name none. With no input, the
    /// namespace's own workloads are the subject.
    pub fn read_for(&mut self, input: &[Object], namespace: &str) -> anyhow::Result<Options> {
        if input.is_empty() {
            let scope = Scope::of([namespace]);
            let options = self.read_workloads(&scope, &["services".into()], &[])?;
            self.confirm_namespaces(&scope)?;
            self.read([Want::tentative(NODES, &Scope::All)])?;
            return Ok(Options { reviews_existing: true, ..options });
        }
        let custom = self.served(input.iter().map(|object| (object.group(), object.kind.as_str())))?;
        let homes = input.iter().filter_map(|object| {
            let served = custom.iter().find(|kind| kind.group == object.group() && kind.kind == object.kind);
            let known = Catalog::built_in().get(object.group(), &object.kind);
            let is_namespaced =
                served.map(|kind| kind.namespaced).or(known.map(|kind| kind.namespaced)).unwrap_or(true);
            let named = Some(object.meta.namespace.as_str()).filter(|name| !name.is_empty()).unwrap_or(namespace);
            if object.body == Body::Namespace {
                Some(object.meta.name.as_str())
            } else {
                is_namespaced.then_some(named)
            }
        });
        let mut homes: BTreeSet<Name> = homes.map(Name::from).collect();
        homes.extend(self.selected_by(input)?);
        let is_workload =
            |kind: &&Resource| input.iter().any(|object| object.kind == kind.kind && bears_on_pods(object));
        let workloads: Vec<_> = custom.iter().filter(is_workload).map(ToString::to_string).collect();
        self.learn_kinds(&custom);
        let options = self.read_workloads(&Scope::of(homes.iter().cloned()), &workloads, input)?;
        // Nodes tell whether a quota that is brought, or has yet to be written, promises more than there is.
        let is_quota = |object: &Object| object.quota().is_some();
        if input.iter().any(is_quota) || !self.snapshot.objects.iter().any(is_quota) {
            self.read([Want::tentative(NODES, &Scope::All)])?;
        }
        for namespace in self.snapshot.objects.iter().chain(input).filter(|object| object.body == Body::Namespace) {
            homes.remove(&namespace.meta.name);
        }
        homes.retain(|name| self.snapshot.coverage.has(NAMESPACES, Some(name)));
        if !homes.is_empty() {
            let what = format!("namespace {}", list_of(homes, 3));
            self.note_unread(&what, None, &"it does not exist yet, and is taken to be empty");
        }
        Ok(Options { is_openshift: self.is_openshift(input), ..options })
    }

    /// The namespaces that the input's cluster quotas and NamespaceDefaults select, or selected before it.
    fn selected_by(&mut self, input: &[Object]) -> anyhow::Result<Vec<Name>> {
        let bears_on_defaults = |it: &Object| matches!(it.body, Body::Namespace | Body::NamespaceDefaults(_));
        if input.iter().any(bears_on_defaults) {
            self.read([Want::useful(NAMESPACE_DEFAULTS, &Scope::All)])?;
        }
        let selecting: Vec<_> = input.iter().filter(|object| object.namespace_selector().is_some()).collect();
        if selecting.is_empty() {
            return Ok(Vec::new());
        }
        self.read([Want::required(NAMESPACES, &Scope::All)])?;
        let is_replaced = |stored: &&Object| selecting.iter().any(|new| new.meta.name == stored.meta.name);
        let stored = self.snapshot.objects.iter().filter(|object| object.namespace_defaults().is_some());
        let selecting: Vec<_> = stored.filter(is_replaced).chain(selecting.iter().copied()).collect();
        let namespaces = self.snapshot.objects.iter().filter(|object| object.body == Body::Namespace);
        let selected = namespaces.filter(|namespace| selecting.iter().any(|it| selects(it, &namespace.meta)));
        Ok(selected.map(|namespace| namespace.meta.name.clone()).collect())
    }

    /// It takes discovery, so it is only asked where the answer can matter.
    fn is_openshift(&self, input: &[Object]) -> bool {
        let serves_projects = |live: &Live| {
            live.discovery().is_ok_and(|discovery| discovery.by_plural("project.openshift.io", "projects").is_some())
        };
        input.iter().any(|object| object.namespace_selector().is_some()) && self.live().is_some_and(serves_projects)
    }

    /// Reads the policies and workloads of some namespaces, those of the `further` kinds too.
    pub fn read_workloads(&mut self, scope: &Scope, further: &[String], input: &[Object]) -> anyhow::Result<Options> {
        if let Some(error) = self.version_error.take() {
            self.note_unread("the cluster's version", None, &error);
        }
        let dumped = self.dumped_workloads();
        let mut kinds: BTreeSet<&str> =
            WORKLOADS.into_iter().chain(further.iter().chain(&dumped).map(String::as_str)).collect();
        kinds.retain(|kind| ![QUOTAS, LIMIT_RANGES, PODS].contains(kind));
        // A dump of a namespace in which every pod is refused has none.
        let pods = if self.live().is_some() { Want::required } else { Want::expected };
        let needed = [Want::required(QUOTAS, scope), Want::required(LIMIT_RANGES, scope), pods(PODS, scope)];
        self.read_cluster_quotas(
            scope,
            needed.into_iter().chain(kinds.iter().map(|kind| Want::useful(kind, scope))).collect(),
        )?;

        let makers = self.snapshot.objects.iter().filter(|object| object.pod().is_some() || bears_on_pods(object));
        let owners = self.served(
            makers.filter_map(|object| object.meta.controller()).map(|owner| (owner.group(), owner.kind.as_str())),
        )?;
        self.read(owners.iter().filter(|kind| kind.namespaced).map(|kind| Want::tentative(&kind.to_string(), scope)))?;

        self.read_operators_resources(scope, input)?;
        self.forget_other_cluster_quotas(scope, input);
        self.read(self.counted_and_classes(scope, input))?;
        self.read_counted(|_| true, Keys::WithoutStatus)?;

        let is_known = |kind| self.snapshot.coverage.has(kind, None);
        let specs = || self.snapshot.objects.iter().chain(input).flat_map(Object::pod_specs);
        let knows_all_classes = (is_known(PRIORITY_CLASSES) || specs().all(|spec| spec.priority_class_name.is_empty()))
            && (is_known(RUNTIME_CLASSES) || specs().all(|spec| spec.runtime_class_name.is_empty()));
        Ok(Options {
            release: self.snapshot.release,
            now: self.snapshot.taken,
            knows_all_classes,
            read_namespaces: if let Scope::Namespaces(names) = scope { Some(names.clone()) } else { None },
            ..Options::default()
        })
    }

    /// Keeps those that govern `scope`, that the input changes, or that its Namespaces would join.
    fn forget_other_cluster_quotas(&mut self, scope: &Scope, input: &[Object]) {
        let is_namespace = |object: &&Object| object.body == Body::Namespace;
        let existing: BTreeMap<_, _> =
            self.snapshot.objects.iter().filter(is_namespace).map(|o| (&o.meta.name, &o.meta)).collect();
        let applied = |new: &Object| {
            existing.get(&new.meta.name).map_or_else(|| new.meta.clone(), |old| new.meta.applied_over(old))
        };
        let relabelled: Vec<Meta> = input.iter().filter(is_namespace).map(applied).collect();
        let changed: BTreeSet<_> =
            input.iter().filter(|object| object.quota().is_some()).map(|quota| &quota.meta.name).collect();
        let governs_scope = self.quotas_over(scope);
        self.snapshot.objects.retain(|object| {
            !matches!(object.body, Body::ClusterQuota(_))
                || governs_scope(object)
                || changed.contains(&object.meta.name)
                || relabelled.iter().any(|namespace| selects(object, namespace))
        });
    }

    fn grows_a_claim(&self, input: &[Object]) -> bool {
        fn size(object: &Object) -> Option<(&Name, &Quantity)> {
            Some((&object.meta.name, object.claim()?.size()))
        }
        let asked: BTreeMap<_, _> = input.iter().filter_map(size).collect();
        self.snapshot.objects.iter().filter_map(size).any(|(name, stored)| asked.get(name) > Some(&stored))
    }

    /// The kinds that the quotas count, and the cluster-wide ones that could change a verdict.
    fn counted_and_classes(&self, scope: &Scope, input: &[Object]) -> Vec<Want> {
        let quotas: Vec<_> =
            self.snapshot.objects.iter().chain(input).filter_map(Object::quota).map(|quota| &quota.spec).collect();
        let keys = || quotas.iter().flat_map(|spec| spec.hard.names());
        let specs = || self.snapshot.objects.iter().chain(input).flat_map(Object::pod_specs);
        let is_by_priority =
            quotas.iter().flat_map(|spec| spec.scope_terms()).any(|(scope, ..)| scope == "PriorityClass");
        let names_a_priority = specs().any(|spec| !spec.priority_class_name.is_empty());
        let is_orphaned =
            |pod: &Object| pod.pod().is_some() && pod.meta.controller().is_none() && pod.meta.revision_hash().is_some();
        let conditional = [
            ("controllerrevisions.apps", self.snapshot.objects.iter().any(is_orphaned)),
            (
                PRIORITY_CLASSES,
                is_by_priority || names_a_priority || input.iter().any(Object::is_default_priority_class),
            ),
            (RUNTIME_CLASSES, specs().any(|spec| !spec.runtime_class_name.is_empty())),
            (
                "storageclasses.storage.k8s.io",
                keys().any(|key| key.contains(names::BY_STORAGE_CLASS)) || self.grows_a_claim(input),
            ),
            ("resourceclaimtemplates.resource.k8s.io", specs().any(|spec| !spec.resource_claims.is_empty())),
            (NODES, input.iter().flat_map(Object::pod_sets).any(|set| set.count == Count::PerNode)),
        ];
        let conditional = conditional.into_iter().filter(|(_, matters)| *matters).map(|(kind, _)| kind);
        let counted = keys().flat_map(|key| resources_counted_by(key, self.snapshot.release));
        let mut kinds: BTreeSet<&str> = counted.chain(conditional).collect();
        if kinds.contains(names::RESOURCE_CLAIMS) && self.snapshot.release.has_extended_resource_claims() {
            kinds.insert(kinds::DEVICE_CLASSES);
        }
        // An input of nothing but a PriorityClass has no namespace.
        let scope_of = |kind| if kind == PRIORITY_CLASSES { &Scope::All } else { scope };
        kinds.into_iter().map(|kind| Want::useful(kind, scope_of(kind)).only_to_count()).collect()
    }
}

/// Whether an object is a workload or an autoscaler, or a resource that a known operator acts on.
pub(super) fn bears_on_pods(object: &Object) -> bool {
    matches!(object.body, Body::Workload(_) | Body::Autoscaler(_)) || object.meta.document.is_some()
}

fn selects(object: &Object, namespace: &Meta) -> bool {
    object.namespace_selector().is_some_and(|selector| selector.selects(&namespace.labels, &namespace.annotations))
}

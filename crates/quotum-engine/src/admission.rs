//! All that happens to a pod or claim before quotas see it: defaults, validation and LimitRange.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;

use crate::model::{Claim, PodSpec, PriorityClass, RuntimeClass};
use crate::{Body, Cause, LimitRange, Name, Object, Release, Requirements, Violation, pod_defaults, validate};

const DEFAULT_CLASS_ANNOTATIONS: [&str; 2] =
    ["storageclass.kubernetes.io/is-default-class", "storageclass.beta.kubernetes.io/is-default-class"];

/// The cluster's PriorityClasses, RuntimeClasses and StorageClasses.
#[derive(Clone, Debug, Default)]
pub struct Classes {
    priorities: FxHashMap<Name, PriorityClass>,
    default_priority: Option<Name>,
    runtimes: FxHashMap<Name, RuntimeClass>,
    /// Whether each StorageClass lets its claims grow.
    expansion: FxHashMap<Name, bool>,
    /// The StorageClasses that are marked as default. The newest wins.
    default_storage: FxHashMap<Name, Age>,
    /// Whether these are all that the cluster has. If not, a pod that names another gets the benefit of the doubt.
    pub complete: bool,
}

/// Orders objects from the oldest to the newest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Age {
    /// A manifest is newer than all that a server has stored.
    is_manifest: bool,
    created: Option<jiff::Timestamp>,
}

impl Classes {
    /// Takes note of a class, or of its new version. Other objects are ignored.
    pub fn learn(&mut self, object: &Object) {
        let name = object.meta.name.clone();
        match &object.body {
            Body::PriorityClass(class) => {
                self.priorities.insert(name, class.clone());
                let defaults = self.priorities.iter().filter(|(_, class)| class.global_default);
                self.default_priority =
                    defaults.min_by_key(|(name, class)| (class.value, *name)).map(|(name, _)| name.clone());
            }
            Body::RuntimeClass(class) => {
                let mut class = class.clone();
                class.overhead.pod_fixed.store();
                self.runtimes.insert(name, class);
            }
            Body::StorageClass(class) => {
                // It is often patched in, and then outlasts a manifest that omits it.
                let allows = self.expansion.entry(name.clone()).or_default();
                *allows = class.allow_volume_expansion.unwrap_or(*allows);
                let earlier = self.default_storage.remove(&name);
                if DEFAULT_CLASS_ANNOTATIONS.iter().any(|key| object.meta.annotations.get(key) == Some("true")) {
                    let age = Age { is_manifest: object.meta.uid.is_empty(), created: object.meta.creation_timestamp };
                    self.default_storage.insert(name, earlier.unwrap_or(age));
                }
            }
            _ => {}
        }
    }

    /// Refuses a default PriorityClass beside the `stored` one. Two that are applied together can both get in.
    pub fn admit(&self, object: &Object, stored: Option<&Name>) -> Result<(), Cause> {
        let is_still_default = |name: &&Name| self.priorities.get(*name).is_some_and(|class| class.global_default);
        match stored.filter(is_still_default) {
            Some(stored) if object.is_default_priority_class() && *stored != object.meta.name => Err(Cause::Rejected(
                format!("PriorityClass {stored} is already marked as default. Only one default can exist"),
            )),
            _ => Ok(()),
        }
    }

    /// Whether the class was learned, or is one of Kubernetes' own two.
    pub fn has_priority_class(&self, name: &str) -> bool {
        self.priority_of(name).is_some()
    }

    fn priority_of(&self, class: &str) -> Option<i32> {
        match class {
            "system-cluster-critical" => Some(2_000_000_000),
            "system-node-critical" => Some(2_000_001_000),
            _ => self.priorities.get(class).map(|class| class.value),
        }
    }

    /// Whether the class was learned.
    pub fn has_runtime_class(&self, name: &str) -> bool {
        self.runtimes.contains_key(name)
    }

    /// The class that a claim gets if it names none.
    pub fn default_storage_class(&self) -> Option<&Name> {
        self.default_storage.iter().max_by_key(|(name, age)| (**age, Reverse(*name))).map(|(name, _)| name)
    }

    fn resolve_priority(&self, spec: &mut PodSpec) -> Result<(), Cause> {
        let name = &mut spec.priority_class_name;
        if name.is_empty() {
            *name = self.default_priority.clone().unwrap_or_default();
        } else if self.complete && !self.has_priority_class(name) {
            return Err(Cause::Rejected(format!("no PriorityClass with name {name} was found")));
        }
        match (spec.priority, if name.is_empty() { Some(0) } else { self.priority_of(name) }) {
            (Some(given), Some(computed)) if given != computed => Err(Cause::Rejected(format!(
                "the integer value of priority ({given}) must not be provided in pod spec; priority admission \
                 controller computed {computed} from the given PriorityClass name"
            ))),
            _ => Ok(()),
        }
    }

    /// An unknown class gets the benefit of the doubt, as does a manifest that leaves the class to the cluster.
    fn check_growth(&self, claim: &Claim, before: &Claim) -> Result<(), Cause> {
        let may_grow = match before.storage_class() {
            None => before.status.phase.is_empty(),
            Some(class) => !class.is_empty() && self.expansion.get(class) != Some(&false),
        };
        if may_grow || claim.size() <= before.size() {
            return Ok(());
        }
        Err(Cause::Rejected(
            "only dynamically provisioned pvc can be resized and the storageclass that provisions the pvc must support \
             resize"
                .into(),
        ))
    }

    fn resolve_runtime(&self, spec: &mut PodSpec) -> Result<(), Cause> {
        let class = self.runtimes.get(&spec.runtime_class_name);
        if let Some(class) = class {
            spec.schedule_by(&class.scheduling);
        }
        let rejected = |reason: &str| Err(Cause::Rejected(format!("pod rejected: {reason}")));
        let name = &spec.runtime_class_name;
        match class.map(|class| &class.overhead.pod_fixed) {
            None if !name.is_empty() && self.complete => rejected(&format!("RuntimeClass {name:?} not found")),
            None if !name.is_empty() => Ok(()),
            Some(overhead) if !overhead.is_empty() => {
                if !spec.overhead.is_empty() && spec.overhead != *overhead {
                    return rejected("Pod's Overhead doesn't match RuntimeClass's defined Overhead");
                }
                spec.overhead = overhead.clone();
                Ok(())
            }
            _ if spec.overhead.is_empty() => Ok(()),
            _ => rejected("Pod Overhead set without corresponding RuntimeClass defined Overhead"),
        }
    }
}

/// What a namespace does to pods and claims on their way to its quotas.
#[derive(Clone, Copy)]
pub struct Admission<'a> {
    /// The release whose defaults and validation apply.
    pub release: Release,
    /// The cluster's classes, which give priorities, overheads and the default StorageClass.
    pub classes: &'a Classes,
    /// By name, oldest first: the oldest usually wins when defaults disagree.
    pub ranges: &'a [(&'a str, &'a LimitRange)],
}

impl Admission<'_> {
    /// Turns a new pod's spec into what would be stored. It gets its defaults also when it is then refused.
    pub fn admit_pod(&self, spec: &mut PodSpec) -> Result<(), Cause> {
        self.admit_pod_through(spec, |_| false)
    }

    /// Like [`Admission::admit_pod`], in a cluster with mutating webhooks, which say whether they changed the pod.
    ///
    /// They see it with its defaults and those of the LimitRanges. What they add then gets both in turn.
    pub fn admit_pod_through(
        &self,
        spec: &mut PodSpec,
        webhooks: impl FnOnce(&mut PodSpec) -> bool,
    ) -> Result<(), Cause> {
        let release = self.release;
        let is_empty = spec.resources.as_ref().is_some_and(Requirements::is_empty);
        if !release.has_pod_level_resources() || (is_empty && release.ignores_empty_pod_level_resources()) {
            spec.resources = None;
        }
        self.fill_in_defaults(spec);
        if webhooks(spec) {
            self.fill_in_defaults(spec);
        }
        if release.defaults_pod_level_resources_last() {
            pod_defaults::default_pod_level(spec, release);
        }
        self.classes.resolve_priority(spec)?;
        self.classes.resolve_runtime(spec)?;
        validate::pod(spec, self.release)?;
        self.check_bounds(|range| range.pod_violations(spec))
    }

    fn fill_in_defaults(&self, spec: &mut PodSpec) {
        pod_defaults::default_containers(spec);
        if !self.release.defaults_pod_level_resources_last() {
            pod_defaults::default_pod_level(spec, self.release);
        }
        for (_, range) in self.ranges {
            range.apply_defaults(spec);
        }
    }

    /// Turns a claim into what would be stored. `before` is the claim that an update replaces.
    pub fn admit_claim(&self, claim: &mut Claim, before: Option<&Claim>) -> Result<(), Cause> {
        if !self.release.has_volume_attributes_classes() {
            claim.spec.volume_attributes_class_name = Name::default();
        }
        claim.status = before.map(|before| before.status.clone()).unwrap_or_default();
        if claim.storage_class().is_none() {
            claim.spec.storage_class_name =
                before.map_or(self.classes.default_storage_class(), Claim::storage_class).cloned();
        }
        validate::claim(claim, before, self.release)?;
        self.check_bounds(|range| range.claim_violations(claim))?;
        if let Some(before) = before {
            self.classes.check_growth(claim, before)?;
        }
        Ok(())
    }

    fn check_bounds(&self, violations_of: impl Fn(&LimitRange) -> Vec<Violation>) -> Result<(), Cause> {
        for (name, range) in self.ranges {
            let violations = violations_of(range);
            if !violations.is_empty() {
                return Err(Cause::OutOfBounds { range: (*name).into(), violations });
            }
        }
        Ok(())
    }
}

//! What mutating webhooks add to pods.

mod declared;
mod learned;
mod mesh;

use quotum_engine::model::{AddedContainer, ContainerList, PodSpec};
use quotum_engine::{Admission, Cause, Meta};

pub use declared::Injector;
pub use learned::Learned;
pub use mesh::Mesh;

/// Why a pod is taken to have more than its template says.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Source {
    Mesh(Mesh),
    /// By its position among the declared injectors.
    Declared(usize),
    /// The workload's existing pods have it.
    ExistingPods,
}

/// A pod on its way through admission, and what webhooks go by besides its spec.
pub struct NewPod<'a> {
    pub meta: &'a Meta,
    /// Its spec as it was written.
    pub template: &'a PodSpec,
    pub namespace: Option<&'a Meta>,
    pub learned: Option<&'a Learned>,
}

/// Admits a pod in the server's order: defaults, LimitRanges, webhooks, and both kinds of defaults again.
pub fn admit(
    spec: &mut PodSpec,
    pod: &NewPod,
    admission: Admission,
    declared: &[Injector],
) -> (Vec<Source>, Result<(), Cause>) {
    let mut sources = Vec::new();
    let verdict = admission.admit_pod_through(spec, |spec| {
        sources = inject(spec, pod, declared);
        !sources.is_empty()
    });
    (sources, verdict)
}

/// Istio merges a template's own proxy over the one that it would inject.
fn complete_istio_proxy(
    spec: &mut PodSpec,
    pod: &Meta,
    namespace: Option<&Meta>,
    declared: &[Injector],
) -> Option<Source> {
    let name = Mesh::Istio.proxy_name();
    let is_completed =
        !spec.host_network && Mesh::Istio.is_asked_for(pod, namespace) && mesh::completes_istio_proxy(pod);
    let own = spec.all_containers_mut().find(|container| is_completed && container.name == name)?;
    let index = declared
        .iter()
        .position(|injector| injector.added.container.name == name && injector.is_asked_for(pod, namespace));
    let injected =
        index.map_or_else(|| Mesh::Istio.proxy(pod, namespace), |index| declared[index].added.container.clone());
    own.resources.requests.fill_from(&injected.resources.requests);
    own.resources.limits.fill_from(&injected.resources.limits);
    Some(index.map_or(Source::Mesh(Mesh::Istio), Source::Declared))
}

/// Adds to a pod what webhooks would. What existing pods show goes before what is declared, and that
/// before what a mesh's defaults suggest.
fn inject(spec: &mut PodSpec, pod: &NewPod, declared: &[Injector]) -> Vec<Source> {
    let NewPod { meta: pod, template, namespace, learned } = *pod;
    let mut sources = Vec::new();
    if learned.is_none() {
        sources.extend(complete_istio_proxy(spec, pod, namespace, declared));
    }
    let declined: Vec<_> = Mesh::ALL.into_iter().filter(|mesh| mesh.is_declined(pod)).collect();
    if learned.is_some_and(|learned| learned.apply(spec, template, &declined)) {
        sources.push(Source::ExistingPods);
    }
    for (index, injector) in declared.iter().enumerate() {
        let name = &injector.added.container.name;
        if injector.is_asked_for(pod, namespace)
            && !spec.has_container(name)
            && !declined.iter().any(|mesh| mesh.owns(name))
        {
            spec.add(injector.added.clone());
            sources.push(Source::Declared(index));
        }
    }
    for mesh in Mesh::ALL {
        if !spec.host_network && mesh.is_asked_for(pod, namespace) && !spec.has_container(mesh.proxy_name()) {
            let proxy = mesh.proxy(pod, namespace);
            let list = if proxy.is_sidecar() { ContainerList::InitContainers } else { ContainerList::Containers };
            spec.add(AddedContainer { container: proxy, list });
            sources.push(Source::Mesh(mesh));
        }
    }
    sources
}

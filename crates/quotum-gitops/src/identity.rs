//! Telling whether two manifests are of one object, and whether they agree.

use quotum_engine::{Body, Catalog, Name, Object};
use quotum_manifest::{Origin, Sources};

/// What makes an object the same one in a cluster.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Identity {
    pub group: Name,
    pub kind: Name,
    /// Empty for a cluster-wide object.
    pub namespace: Name,
    pub name: Name,
}

impl Identity {
    /// `namespace` is where the object goes if it names none.
    pub fn of(object: &Object, namespace: &str) -> Identity {
        let is_namespaced = Catalog::built_in().get(object.group(), &object.kind).is_none_or(|kind| kind.namespaced);
        let namespace = match object.meta.namespace.as_str() {
            _ if !is_namespaced => "",
            "" => namespace,
            own => own,
        };
        let name = object.meta.display_name().clone();
        Identity { group: object.group().into(), kind: object.kind.clone(), namespace: namespace.into(), name }
    }
}

/// Whether two manifests of one object differ in a way that could change a verdict.
pub fn differ((a, here): (&Object, Origin), (b, there): (&Object, Origin), sources: &Sources) -> bool {
    if here == there {
        return false;
    }
    match a.body {
        Body::Pod(_) | Body::Workload(_) => {
            a.body != b.body || sources.value(here)["spec"] != sources.value(there)["spec"]
        }
        Body::Namespace | Body::Node(_) | Body::StorageClass(_) => a != b,
        Body::Claim(_)
        | Body::Service(_)
        | Body::DeviceClaim(_)
        | Body::Revision(_)
        | Body::Definition(_)
        | Body::PodMaker
        | Body::Other => false,
        _ => a.body != b.body,
    }
}

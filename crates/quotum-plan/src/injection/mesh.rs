//! The proxies of Istio and Linkerd, as their default installations inject them.

use quotum_engine::model::Container;
use quotum_engine::{Meta, Quantity, Requirements, Side};

/// Annotation, what it sets, and the mesh's default.
type Setting = (&'static str, Side, &'static str, Option<&'static str>);

const ISTIO_SETTINGS: [Setting; 4] = [
    ("sidecar.istio.io/proxyCPU", Side::Requests, "cpu", Some("100m")),
    ("sidecar.istio.io/proxyMemory", Side::Requests, "memory", Some("128Mi")),
    ("sidecar.istio.io/proxyCPULimit", Side::Limits, "cpu", Some("2")),
    ("sidecar.istio.io/proxyMemoryLimit", Side::Limits, "memory", Some("1Gi")),
];

const LINKERD_SETTINGS: [Setting; 6] = [
    ("config.linkerd.io/proxy-cpu-request", Side::Requests, "cpu", None),
    ("config.linkerd.io/proxy-memory-request", Side::Requests, "memory", None),
    ("config.linkerd.io/proxy-ephemeral-storage-request", Side::Requests, "ephemeral-storage", None),
    ("config.linkerd.io/proxy-cpu-limit", Side::Limits, "cpu", None),
    ("config.linkerd.io/proxy-memory-limit", Side::Limits, "memory", None),
    ("config.linkerd.io/proxy-ephemeral-storage-limit", Side::Limits, "ephemeral-storage", None),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Mesh {
    Istio,
    Linkerd,
}

impl Mesh {
    pub const ALL: [Mesh; 2] = [Mesh::Istio, Mesh::Linkerd];

    pub fn name(self) -> &'static str {
        match self {
            Mesh::Istio => "Istio",
            Mesh::Linkerd => "Linkerd",
        }
    }

    pub fn proxy_name(self) -> &'static str {
        match self {
            Mesh::Istio => "istio-proxy",
            Mesh::Linkerd => "linkerd-proxy",
        }
    }

    /// Whether the mesh injects a container of this name.
    pub fn owns(self, container: &str) -> bool {
        self.proxy_name().strip_suffix("proxy").is_some_and(|prefix| container.starts_with(prefix))
    }

    fn wish(self, pod: &Meta) -> Option<&str> {
        match self {
            Mesh::Istio => {
                pod.labels.get("sidecar.istio.io/inject").or_else(|| pod.annotations.get("sidecar.istio.io/inject"))
            }
            Mesh::Linkerd => pod.annotations.get("linkerd.io/inject"),
        }
    }

    pub fn is_declined(self, pod: &Meta) -> bool {
        matches!(self.wish(pod), Some("false" | "disabled"))
    }

    pub fn is_asked_for(self, pod: &Meta, namespace: Option<&Meta>) -> bool {
        let label = |key| namespace.and_then(|namespace| namespace.labels.get(key));
        let asked = match self {
            Mesh::Istio => label("istio-injection").map_or_else(
                || label("istio.io/rev").or(pod.labels.get("istio.io/rev")).is_some() || self.wish(pod) == Some("true"),
                |setting| setting == "enabled",
            ),
            Mesh::Linkerd => {
                let wish = self.wish(pod).or_else(|| self.wish(namespace?));
                matches!(wish, Some("enabled" | "ingress"))
                    && label("config.linkerd.io/admission-webhooks") != Some("disabled")
            }
        };
        asked && !self.is_declined(pod)
    }

    pub fn proxy(self, pod: &Meta, namespace: Option<&Meta>) -> Container {
        let (settings, native_switch, inherited): (&[Setting], _, _) = match self {
            Mesh::Istio => (&ISTIO_SETTINGS, "sidecar.istio.io/nativeSidecar", None),
            Mesh::Linkerd => (&LINKERD_SETTINGS, "config.alpha.linkerd.io/proxy-enable-native-sidecar", namespace),
        };
        let annotation = |key| pod.annotations.get(key).or_else(|| inherited?.annotations.get(key));
        // One annotation is enough for Istio to drop all four of its defaults.
        let is_annotated = settings.iter().any(|(key, ..)| annotation(key).is_some());
        let mut resources = Requirements::default();
        for (key, side, resource, default) in settings {
            if let Some(Ok(amount)) = annotation(key).or(default.filter(|_| !is_annotated)).map(str::parse::<Quantity>)
            {
                resources.side_mut(*side).insert(resource, amount.rounded_up_to_milli());
            }
        }
        let restart_policy = if annotation(native_switch) == Some("false") { "" } else { "Always" };
        Container {
            name: self.proxy_name().into(),
            resources,
            restart_policy: restart_policy.into(),
            ..Container::default()
        }
    }
}

/// Not for a pod that Istio has injected already, or that names another of its templates, as gateways do.
pub fn completes_istio_proxy(pod: &Meta) -> bool {
    ["sidecar.istio.io/status", "inject.istio.io/templates"].iter().all(|key| pod.annotations.get(key).is_none())
}

//! The pod of one virtual machine.

use serde_json::Value;

use super::SOFTWARE;
use crate::model::{Role, Scheduling};
use crate::operators::amounts::{Unit, amount, requirements};
use crate::operators::pod_builder::PodBuilder;
use crate::operators::{Context, Setting};
use crate::wire::Present;
use crate::{FieldPath, Meta, Name, Quantity, Requirements, ResourceList};

wire_struct! {
    /// The spec of a VirtualMachineInstance.
    pub(super) struct Instance {
        pub domain: Domain,
        pub eviction_strategy: Name,
        architecture: Name,
        priority_class_name: Name,
        #[serde(flatten)]
        scheduling: Scheduling,
        volumes: Vec<Volume>,
        liveness_probe: Probe,
        readiness_probe: Probe,
    }

    pub(super) struct Domain {
        pub cpu: Cpu,
        pub memory: Memory,
        pub resources: DomainResources,
        pub devices: Devices,
        io_threads: IoThreads,
        launch_security: LaunchSecurity,
    }

    pub(super) struct Cpu {
        pub sockets: u64,
        pub cores: u64,
        pub threads: u64,
        pub dedicated_cpu_placement: bool,
        pub isolate_emulator_thread: bool,
    }

    pub(super) struct Memory {
        pub guest: Option<Quantity>,
        pub hugepages: Option<HugePages>,
        reserved_overhead: ReservedOverhead,
    }

    pub(super) struct HugePages {
        page_size: Name,
    }

    struct ReservedOverhead {
        added_overhead: Option<Quantity>,
    }

    pub(super) struct DomainResources {
        pub requests: ResourceList,
        limits: ResourceList,
        overcommit_guest_overhead: bool,
    }

    pub(super) struct Devices {
        pub autoattach_graphics_device: Option<bool>,
        pub autoattach_serial_console: Option<bool>,
        pub autoattach_pod_interface: Option<bool>,
        #[serde(rename = "autoattachVSOCK")]
        autoattach_vsock: bool,
        log_serial_console: Option<bool>,
        interfaces: Vec<Interface>,
        pub gpus: Vec<Device>,
        pub host_devices: Vec<Device>,
        pub filesystems: Vec<Present>,
        pub tpm: Option<Tpm>,
    }

    struct Interface {
        model: Name,
        sriov: Option<Present>,
    }

    pub(super) struct Device {
        device_name: Name,
    }

    pub(super) struct Tpm {
        enabled: Option<bool>,
    }

    struct IoThreads {
        supplemental_pool_thread_count: u64,
    }

    struct LaunchSecurity {
        sev: Option<Present>,
    }

    struct Volume {
        name: Name,
        container_disk: Option<ContainerDisk>,
        downward_metrics: Option<Present>,
    }

    struct ContainerDisk {
        image: Box<str>,
    }

    struct Probe {
        exec: Option<Present>,
    }
}

/// `path` leads to the mapping that has the instance's `metadata` and `spec`.
pub(super) fn pod(context: &Context, instance: &Instance, metadata: &Meta, path: &FieldPath) -> PodBuilder {
    let mut pod = PodBuilder::new(&SOFTWARE).with_metadata(metadata, Some(path.key("metadata")));
    pod.template.spec.priority_class_name.clone_from(&instance.priority_class_name);
    pod.template.spec.schedule_by(&instance.scheduling);
    let (domain, is_guaranteed) = (&instance.domain, instance.domain.is_guaranteed());
    let add_support = |pod: &mut PodBuilder, role, name: &str, mut values: Requirements| {
        if is_guaranteed {
            for (resource, limit) in values.limits.clone().iter() {
                values.requests.insert(resource, limit.clone());
            }
        }
        pod.add(role, name, values, Setting::Elsewhere("`supportContainerResources` of the KubeVirt resource".into()));
    };

    let devices = &domain.devices;
    if devices.autoattach_serial_console != Some(false) && devices.log_serial_console != Some(false) {
        let name = "guest-console-log";
        add_support(&mut pod, Role::Sidecar, name, context.installed.values(&SOFTWARE, name));
    }
    // The container is there to learn the digest of the image.
    let lacks_digest = |disk: &ContainerDisk| !disk.image.contains("@sha256:");
    for volume in instance.volumes.iter().filter(|volume| volume.container_disk.as_ref().is_some_and(lacks_digest)) {
        let values = context.installed.values(&SOFTWARE, "container-disk");
        add_support(&mut pod, Role::Init, &format!("volume{}", volume.name), values);
    }
    // The values that are written there are not the container's, since the overhead comes on top.
    let setting = Setting::Elsewhere(format!("`{}`, to which the overhead is added", path.key("spec").key("domain")));
    let capped: Vec<&str> = LIMITED.into_iter().filter(|resource| has_quota_on_limits(context, resource)).collect();
    pod.add(Role::Container, "compute", compute(context, instance, &capped), setting);
    pod.limits_under_quota = compute(context, instance, &LIMITED).limits;

    let hooks = metadata.annotations.get("hooks.kubevirt.io/hookSidecars").unwrap_or_default();
    for index in 0..serde_json::from_str::<Vec<Value>>(hooks).map_or(0, |hooks| hooks.len()) {
        let values = requirements("", if is_guaranteed { "cpu=200m memory=64M" } else { "" });
        add_support(&mut pod, Role::Container, &format!("hook-sidecar-{index}"), values);
    }
    pod
}

impl Domain {
    /// A limit stands in for a request that is left out.
    fn request(&self, resource: &str) -> Option<&Quantity> {
        let DomainResources { requests, limits, .. } = &self.resources;
        [requests, limits].into_iter().filter_map(|values| values.get(resource)).find(|amount| !amount.is_zero())
    }

    fn is_guaranteed(&self) -> bool {
        let is_fixed = |resource| self.request(resource).is_some_and(|it| it == self.resources.limits.amount(resource));
        self.cpu.dedicated_cpu_placement || (is_fixed("cpu") && is_fixed("memory"))
    }

    fn virtual_cpus(&self) -> u64 {
        let topology = [self.cpu.sockets, self.cpu.cores, self.cpu.threads];
        let stated = self.resources.limits.get("cpu").or(self.request("cpu"));
        let product = topology.into_iter().filter(|count| *count > 0).reduce(u64::saturating_mul);
        product.or(stated.map(|cpus| Unit::Whole.count(cpus))).unwrap_or(1).max(1)
    }
}

/// What QEMU, libvirt and the launcher take beyond the guest's memory.
fn overhead(context: &Context, instance: &Instance) -> Quantity {
    let (domain, devices) = (&instance.domain, &instance.domain.devices);
    let has_vfio = !devices.gpus.is_empty()
        || !devices.host_devices.is_empty()
        || devices.interfaces.iter().any(|interface| interface.sriov.is_some());
    let probes = [&instance.liveness_probe, &instance.readiness_probe].map(|probe| probe.exec.is_some());
    let extras = [
        (32, devices.autoattach_graphics_device != Some(false)),
        (128, instance.architecture == "arm64"),
        (1024, has_vfio),
        (1, instance.volumes.iter().any(|volume| volume.downward_metrics.is_some())),
        (10, probes[0]),
        (10, probes[1]),
        (100, probes.contains(&true)),
        (256, domain.launch_security.sev.is_some()),
        (53, devices.tpm.as_ref().is_some_and(|tpm| tpm.enabled != Some(false))),
        (100, domain.is_guaranteed()),
    ];
    let mebibytes: u64 = extras.into_iter().filter(|(_, applies)| *applies).map(|(size, _)| size).sum();

    // Page tables go by the request as it is written, in whole kilobytes.
    let written = Unit::Whole.count(domain.resources.requests.amount("memory"));
    let mut overhead = Quantity::from(written.div_ceil(1000).saturating_mul(1000) / 512);
    overhead += context.installed.values(&SOFTWARE, "compute").requests.amount("memory");
    overhead += &amount("8Mi").times(domain.virtual_cpus());
    overhead += &amount("1Mi").times(mebibytes);
    if let Some(added) = &domain.memory.reserved_overhead.added_overhead {
        overhead += added;
    }
    overhead
}

/// `capped` are the resources whose limits a quota caps.
fn compute(context: &Context, instance: &Instance, capped: &[&str]) -> Requirements {
    let domain = &instance.domain;
    let mut values =
        Requirements { requests: domain.resources.requests.clone(), limits: domain.resources.limits.clone() };
    *values.requests.entry("ephemeral-storage") += &amount("50M");
    if let Some(limit) = values.limits.get_mut("ephemeral-storage") {
        *limit += &amount("50M");
    }
    set_cpu(context, domain, capped, &mut values);
    set_memory(context, instance, capped, &mut values);

    let devices = &domain.devices;
    let has_default_interface = devices.interfaces.is_empty() && devices.autoattach_pod_interface != Some(false);
    let has_virtio = devices.interfaces.iter().any(|interface| matches!(interface.model.as_str(), "" | "virtio"));
    let own_devices = [
        ("devices.kubevirt.io/kvm", true),
        ("devices.kubevirt.io/tun", has_default_interface || !devices.interfaces.is_empty()),
        ("devices.kubevirt.io/vhost-net", has_default_interface || has_virtio),
        ("devices.kubevirt.io/vhost-vsock", devices.autoattach_vsock),
        ("devices.kubevirt.io/sev", domain.launch_security.sev.is_some()),
    ];
    let own_devices = own_devices.into_iter().filter(|(_, is_needed)| *is_needed).map(|(name, _)| name);
    let passed_through = devices.gpus.iter().chain(&devices.host_devices).map(|device| device.device_name.as_str());
    for name in own_devices.chain(passed_through).filter(|name| !name.is_empty()) {
        *values.limits.entry(name) += &Quantity::from(1);
    }
    values
}

/// KubeVirt gives a pod a limit for these where a ResourceQuota would demand one.
const LIMITED: [&str; 2] = ["cpu", "memory"];

fn has_quota_on_limits(context: &Context, resource: &str) -> bool {
    let key = format!("limits.{resource}");
    let mut quotas = context.all("", "ResourceQuota").filter_map(|object| object.quota());
    quotas.any(|quota| quota.spec.hard.contains(&key))
}

fn set_cpu(context: &Context, domain: &Domain, capped: &[&str], values: &mut Requirements) {
    let cpus = domain.virtual_cpus().saturating_add(domain.io_threads.supplemental_pool_thread_count);
    if domain.cpu.dedicated_cpu_placement {
        let cpus = Quantity::from(cpus.saturating_add(domain.cpu.isolate_emulator_thread.into()));
        values.requests.insert("cpu", cpus.clone());
        values.limits.insert("cpu", cpus);
        return;
    }
    let shared = context.installed.values(&SOFTWARE, "compute").requests.amount("cpu").times(cpus);
    let stated = domain.request("cpu").or(domain.resources.requests.get("cpu"));
    values.requests.insert("cpu", stated.cloned().unwrap_or(shared));
    if capped.contains(&"cpu") && !domain.resources.limits.contains("cpu") {
        values.limits.insert("cpu", Quantity::from(cpus));
    }
}

fn set_memory(context: &Context, instance: &Instance, capped: &[&str], values: &mut Requirements) {
    let (domain, overhead) = (&instance.domain, overhead(context, instance));
    let Memory { guest, hugepages, .. } = &domain.memory;
    let page_size = hugepages.as_ref().and_then(|pages| pages.page_size.parse::<Quantity>().ok());
    let mut request = domain.request("memory").or(guest.as_ref()).or(page_size.as_ref()).cloned().unwrap_or_default();
    let mut limit = domain.resources.limits.get("memory").cloned();
    if domain.cpu.dedicated_cpu_placement {
        limit = Some(request.clone());
    }
    if let Some(pages) = hugepages {
        // The guest lives in huge pages, and only what is asked for beyond it is plain memory.
        let guest = guest.clone().unwrap_or_else(|| request.clone());
        let beyond = |amount: &Quantity| (amount - &guest).max(Quantity::ZERO);
        values.limits.insert(&format!("hugepages-{}", pages.page_size), guest.clone().min(request.clone()));
        (request, limit) = (beyond(&request), limit.as_ref().map(beyond));
    }
    if hugepages.is_some() || !domain.resources.overcommit_guest_overhead {
        request += &overhead;
    }
    if let Some(limit) = limit {
        values.limits.insert("memory", &limit + &overhead);
    } else if capped.contains(&"memory") {
        let label = context.namespace.and_then(|meta| meta.labels.get("alpha.kubevirt.io/auto-memory-limits-ratio"));
        let ratio = label.and_then(|ratio| ratio.parse().ok()).filter(|ratio| *ratio >= 1.0).unwrap_or(2.0);
        values.limits.insert("memory", Unit::Whole.scale_roughly(&request, ratio));
    }
    values.requests.insert("memory", request);
}

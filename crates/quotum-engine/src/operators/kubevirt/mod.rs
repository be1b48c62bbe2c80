//! KubeVirt: a `virt-launcher` pod for each running virtual machine.

mod launcher;

use self::launcher::{Cpu, Device, HugePages, Instance, Tpm};
use super::amounts::Unit;
use super::pod_builder::PodBuilder;
use super::{ContainerDefault, Context, Dependent, LaterPods, Operation, Software, Unknown};
use crate::model::{Claim, ClaimSpec};
use crate::{FieldPath, Meta, Name, Quantity};

pub const SOFTWARE: Software = Software {
    id: "kubevirt",
    name: "KubeVirt",
    release: "1.9.0",
    defaults: &[
        // The CPU is for each virtual one, and the memory is the overhead that every machine has.
        ContainerDefault::new("compute", "cpu=100m memory=228Mi", ""),
        ContainerDefault::new("guest-console-log", "cpu=5m memory=35M", "cpu=15m memory=60M"),
        ContainerDefault::new("container-disk", "cpu=1m memory=1M ephemeral-storage=50M", "cpu=10m memory=40M"),
    ],
};

wire_struct! {
    struct Machine {
        running: bool,
        run_strategy: Name,
        template: InstanceTemplate,
        instancetype: Option<Reference>,
        preference: Option<Reference>,
        data_volume_templates: Vec<DataVolume>,
    }

    struct InstanceTemplate {
        metadata: Meta,
        spec: Instance,
    }

    struct Reference {
        kind: Name,
        name: Name,
    }

    struct DataVolume {
        metadata: Meta,
        spec: DataVolumeSpec,
    }

    struct DataVolumeSpec {
        #[serde(alias = "pvc")]
        storage: ClaimSpec,
    }

    struct ReplicaSet {
        replicas: Option<u32>,
        paused: bool,
        template: InstanceTemplate,
        virtual_machine_template: MachineTemplate,
    }

    struct MachineTemplate {
        spec: Machine,
    }

    struct Instancetype {
        cpu: InstancetypeCpu,
        memory: InstancetypeMemory,
        gpus: Vec<Device>,
        host_devices: Vec<Device>,
    }

    struct InstancetypeCpu {
        guest: u64,
        #[serde(rename = "dedicatedCPUPlacement")]
        dedicated_cpu_placement: bool,
        isolate_emulator_thread: bool,
    }

    struct InstancetypeMemory {
        guest: Option<Quantity>,
        overcommit_percent: u8,
        hugepages: Option<HugePages>,
    }

    struct Preference {
        devices: PreferredDevices,
    }

    struct PreferredDevices {
        preferred_autoattach_graphics_device: Option<bool>,
        preferred_autoattach_serial_console: Option<bool>,
        preferred_autoattach_pod_interface: Option<bool>,
        #[serde(rename = "preferredTPM")]
        preferred_tpm: Option<Tpm>,
    }
}

pub fn instance(context: &Context) -> Result<Operation, Unknown> {
    let template = InstanceTemplate { metadata: context.object.meta.clone(), spec: context.spec()? };
    let has_ended = matches!(context.status("phase").as_str(), Some("Succeeded" | "Failed"));
    let pod = launcher::pod(context, &template.spec, &template.metadata, &FieldPath::ROOT);
    Ok(launch(context, &template.spec, pod, u32::from(!has_ended)))
}

pub fn replica_set(context: &Context) -> Result<Operation, Unknown> {
    let ReplicaSet { replicas, paused, template, .. } = context.spec()?;
    if paused {
        return Ok(Operation::of(&SOFTWARE));
    }
    let pod = launcher::pod(context, &template.spec, &template.metadata, &FieldPath::of("spec.template"));
    let count = replicas.unwrap_or(1);
    let mut operation = launch(context, &template.spec, pod.with_count_at(FieldPath::of("spec.replicas")), count);
    operation.dependents.push(instances(context, count));
    Ok(operation)
}

pub fn machine(context: &Context) -> Result<Operation, Unknown> {
    machines(context, context.spec()?, &FieldPath::of("spec.template"), 1)
}

pub fn pool(context: &Context) -> Result<Operation, Unknown> {
    let ReplicaSet { replicas, virtual_machine_template, .. } = context.spec()?;
    let (path, count) = (FieldPath::of("spec.virtualMachineTemplate.spec.template"), replicas.unwrap_or(1));
    let mut operation = machines(context, virtual_machine_template.spec, &path, count)?;
    let machine = Dependent::counted("VirtualMachine", "virtualmachines.kubevirt.io", &format!("{}-*", context.name()));
    operation.dependents.insert(0, machine.times(count.into()).beside_pods());
    Ok(operation)
}

fn machines(context: &Context, mut machine: Machine, path: &FieldPath, count: u32) -> Result<Operation, Unknown> {
    let InstanceTemplate { metadata, spec } = &mut machine.template;
    if let Some(reference) = &machine.instancetype {
        apply_instancetype(spec, reference.resolve(context, "Instancetype")?);
    }
    if let Some(reference) = &machine.preference {
        apply_preference(spec, reference.resolve(context, "Preference")?);
    }
    let is_running = match machine.run_strategy.as_str() {
        "" => machine.running,
        "Halted" => false,
        "Manual" => *context.status("created") == true,
        _ => true,
    };
    let pod = launcher::pod(context, spec, metadata, path);
    let running = if is_running { count } else { 0 };
    let mut operation = launch(context, spec, pod.clone(), running);
    if !is_running {
        let pod_sets = vec![pod.plain(&pod_name(context), count)];
        operation.later.push(LaterPods { occasion: "when it is started".into(), pod_sets, dependents: Vec::new() });
    }
    for volume in machine.data_volume_templates {
        if !volume.spec.storage.resources.requests.is_empty() {
            let claim = Claim { spec: volume.spec.storage, ..Claim::default() };
            operation.dependents.push(Dependent::claim(&volume.metadata.name, claim).times(count.into()));
        }
        if context.stored.is_none() {
            operation.unknown.push(Unknown("its DataVolumes are filled by pods and claims of CDI".into()));
        }
    }
    operation.dependents.push(instances(context, running));
    Ok(operation)
}

fn instances(context: &Context, count: u32) -> Dependent {
    let dependent =
        Dependent::counted("VirtualMachineInstance", "virtualmachineinstances.kubevirt.io", &context.name());
    Dependent { holds_up_pods: count == 1, ..dependent.times(count.into()) }
}

fn pod_name(context: &Context) -> String {
    format!("virt-launcher-{}", context.name())
}

fn launch(context: &Context, instance: &Instance, pod: PodBuilder, count: u32) -> Operation {
    let mut operation = Operation::of(&SOFTWARE);
    if count > 0 && instance.eviction_strategy.starts_with("LiveMigrate") {
        let pod_sets = vec![pod.clone().plain(&pod_name(context), 1)];
        let occasion = "when a machine migrates to a second pod".into();
        operation.later.push(LaterPods { occasion, pod_sets, dependents: Vec::new() });
    }
    if !instance.domain.devices.filesystems.is_empty() {
        operation.unknown.push(Unknown("its filesystems get containers that are not known".into()));
    }
    operation.pod_sets.push(pod.plain(&pod_name(context), count));
    operation
}

impl Reference {
    /// `end` is how the name of the kind ends. The cluster-wide kind is the default.
    fn resolve<T: serde::de::DeserializeOwned + Default>(&self, context: &Context, end: &str) -> Result<T, Unknown> {
        let is_cluster_wide = self.kind.is_empty() || self.kind.to_lowercase().contains("cluster");
        let kind = format!("VirtualMachine{}{end}", if is_cluster_wide { "Cluster" } else { "" });
        context.referred("instancetype.kubevirt.io", &kind, &self.name)
    }
}

fn apply_instancetype(instance: &mut Instance, instancetype: Instancetype) {
    let (Instancetype { cpu, memory, gpus, host_devices }, domain) = (instancetype, &mut instance.domain);
    domain.cpu = Cpu {
        sockets: cpu.guest,
        dedicated_cpu_placement: cpu.dedicated_cpu_placement,
        isolate_emulator_thread: cpu.isolate_emulator_thread,
        ..Cpu::default()
    };
    if let Some(guest) = &memory.guest
        && memory.overcommit_percent > 0
    {
        // KubeVirt multiplies in single precision, which shows in the last digits.
        #[allow(clippy::cast_possible_truncation, clippy::cast_precision_loss, clippy::cast_sign_loss)]
        let bytes = (Unit::Whole.count(guest) as f32 * (1.0 - f32::from(memory.overcommit_percent) / 100.0)) as u64;
        domain.resources.requests.insert("memory", Unit::Whole.times(bytes, guest.notation()));
    }
    domain.memory.guest = memory.guest;
    domain.memory.hugepages = memory.hugepages;
    domain.devices.gpus.extend(gpus);
    domain.devices.host_devices.extend(host_devices);
}

fn apply_preference(instance: &mut Instance, Preference { devices: preferred }: Preference) {
    let devices = &mut instance.domain.devices;
    for (own, preferred) in [
        (&mut devices.autoattach_graphics_device, preferred.preferred_autoattach_graphics_device),
        (&mut devices.autoattach_serial_console, preferred.preferred_autoattach_serial_console),
        (&mut devices.autoattach_pod_interface, preferred.preferred_autoattach_pod_interface),
    ] {
        *own = own.or(preferred);
    }
    devices.tpm = devices.tpm.take().or(preferred.preferred_tpm);
}

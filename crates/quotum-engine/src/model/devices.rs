//! The devices that a ResourceClaim asks for.

use serde::Deserializer;

use crate::wire::spec;
use crate::{Name, Quantity, ResourceList};

/// What a quota charges for `allocationMode: All`: the most that one claim can get.
const ALL_DEVICES: u64 = 32;

/// The number of devices by DeviceClass.
pub type Devices = ResourceList;

wire_struct! {
    /// A DeviceClass's spec.
    pub struct DeviceClass {
        /// The extended resource that its devices count as. Empty if it has none.
        pub extended_resource_name: Name,
    }

    struct TemplateSpec {
        spec: ClaimSpec,
    }

    struct ClaimSpec {
        devices: DeviceRequests,
    }

    struct DeviceRequests {
        requests: Vec<DeviceRequest>,
    }

    /// A request or one of its alternatives. Before `v1beta2` a request named its class itself.
    struct DeviceRequest {
        device_class_name: Name,
        allocation_mode: Name,
        count: Option<u64>,
        exactly: Option<Box<DeviceRequest>>,
        first_available: Vec<DeviceRequest>,
    }
}

impl DeviceRequest {
    fn devices(&self) -> Devices {
        if let Some(exactly) = &self.exactly {
            return exactly.devices();
        }
        let mut devices = Devices::new();
        if self.first_available.is_empty() {
            let count = if self.allocation_mode == "All" { ALL_DEVICES } else { self.count.unwrap_or(1).max(1) };
            devices.insert(&self.device_class_name, Quantity::from(count));
        }
        for alternative in &self.first_available {
            devices.raise_to(&alternative.devices());
        }
        devices
    }
}

impl ClaimSpec {
    fn total(&self) -> Devices {
        let mut total = Devices::new();
        for request in &self.devices.requests {
            total.add(&request.devices());
        }
        total
    }
}

pub(crate) fn read_claim<'de, D: Deserializer<'de>>(document: D) -> Result<Devices, D::Error> {
    Ok(spec::<ClaimSpec, D>(document)?.total())
}

pub(crate) fn read_template<'de, D: Deserializer<'de>>(document: D) -> Result<Devices, D::Error> {
    Ok(spec::<TemplateSpec, D>(document)?.spec.total())
}

//! The Lease as it is stored: who leads, where, and what a successor must count as used.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::time::Duration;

use jiff::Timestamp;
use k8s_openapi::api::coordination::v1 as coordination;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{MicroTime, ObjectMeta};
use quotum_cluster::Error;
use serde_json::json;

use crate::election::{LEASE, Record};
use crate::home::{self, Home};
use crate::ledger::{Bounds, Handover};

const ADDRESS: &str = "quotum.internal/address";
const ESCROW: &str = "quotum.internal/escrow";
const VERSIONS: &str = "quotum.internal/versions";
/// The holder that tells running replicas to stop.
const UNINSTALLED: &str = "uninstalled";
/// An object's annotations may hold 256 KiB.
const MAX_ESCROW_BYTES: usize = 200 << 10;
/// A request that hangs must leave time for another within the lease.
const TIMEOUT: Duration = Duration::from_secs(3);

/// The Lease as it was read.
pub struct Lease {
    pub record: Record,
    /// Where its holder listens, if a replica holds it.
    pub leader: Option<SocketAddr>,
}

/// A replica in one of its terms.
pub struct Holder {
    pub identity: String,
    pub address: SocketAddr,
}

impl Lease {
    /// Whether `quotum uninstall` has told the replicas to stop.
    pub fn says_uninstalled(&self) -> bool {
        self.record.holder.as_deref() == Some(UNINSTALLED)
    }

    fn decode(stored: coordination::Lease) -> Self {
        let annotation = |key| home::annotation(&stored.metadata, key).unwrap_or_default();
        let holder = stored.spec.and_then(|spec| spec.holder_identity).filter(|holder| !holder.is_empty());
        let handover = Handover {
            escrow: serde_json::from_str(annotation(ESCROW)).map_or(Bounds::Unknown, Bounds::Known),
            versions: serde_json::from_str(annotation(VERSIONS)).unwrap_or_default(),
        };
        let leader = if holder.is_some() { annotation(ADDRESS).parse().ok() } else { None };
        let version = stored.metadata.resource_version.unwrap_or_default();
        Self { record: Record { version, holder, handover }, leader }
    }
}

/// `None` if there is no Lease.
pub async fn read(home: &Home) -> Result<Option<Lease>, Error> {
    let path = format!("{}/{}", home.leases(), home::NAME);
    Ok(home.cluster.within(TIMEOUT, home.find(&path)).await?.map(Lease::decode))
}

/// Replaces revision `version`, or creates the Lease, and returns the new revision. No holder releases it.
pub async fn write(
    home: &Home,
    version: Option<&str>,
    holder: Option<&Holder>,
    handover: &Handover,
) -> Result<String, Error> {
    let escrow = match &handover.escrow {
        Bounds::Known(bounds) => Some(json!(bounds).to_string()).filter(|text| text.len() <= MAX_ESCROW_BYTES),
        Bounds::Unknown => None,
    };
    let annotations = BTreeMap::from([
        (ADDRESS.into(), holder.map(|holder| holder.address.to_string()).unwrap_or_default()),
        (ESCROW.into(), escrow.unwrap_or_else(|| "unknown".into())),
        (VERSIONS.into(), json!(handover.versions).to_string()),
    ]);
    store(home, version, holder.map(|holder| holder.identity.as_str()), annotations).await
}

/// Tells running replicas to stop. Returns whether there may be any.
pub async fn retire(home: &Home) -> Result<bool, Error> {
    loop {
        let Some(lease) = read(home).await?.filter(|lease| lease.record.holder.is_some()) else { return Ok(false) };
        match store(home, Some(&lease.record.version), Some(UNINSTALLED), BTreeMap::new()).await {
            Err(error) if home::is_conflict(&error) => {}
            stored => return stored.map(|_| true),
        }
    }
}

async fn store(
    home: &Home,
    version: Option<&str>,
    holder: Option<&str>,
    annotations: BTreeMap<String, String>,
) -> Result<String, Error> {
    let lease = coordination::Lease {
        metadata: ObjectMeta { annotations: Some(annotations), ..home.metadata(home::NAME, version) },
        spec: Some(coordination::LeaseSpec {
            holder_identity: holder.map(String::from),
            lease_duration_seconds: LEASE.as_secs().try_into().ok(),
            // No replica reads the time, but it makes each renewal a new revision.
            renew_time: Some(MicroTime(Timestamp::now())),
            ..coordination::LeaseSpec::default()
        }),
    };
    Ok(home.cluster.within(TIMEOUT, home.store(&home.leases(), &lease)).await?.resource_version)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with_escrow(escrow: &str) -> Lease {
        let stored = json!({
            "metadata": {"resourceVersion": "7", "annotations": {
                "quotum.internal/address": "127.0.0.1:8443",
                "quotum.internal/escrow": escrow,
            }},
            "spec": {"holderIdentity": "a"},
        });
        Lease::decode(serde_json::from_value(stored).unwrap())
    }

    #[test]
    fn the_stored_form_opens() {
        let stored = r#"{"team":{"pods":"4","requests.memory":"2Gi"}}"#;
        let lease = with_escrow(stored);
        assert_eq!(lease.leader, "127.0.0.1:8443".parse().ok());
        assert!(
            matches!(lease.record.handover.escrow, Bounds::Known(bounds) if json!(bounds).to_string().as_str() == stored)
        );
    }

    #[test]
    fn an_escrow_that_cannot_be_read_is_unknown_not_empty() {
        for escrow in ["unknown", "", r#"{"team":{"pods":"many"}}"#] {
            assert_eq!(with_escrow(escrow).record.handover.escrow, Bounds::Unknown);
        }
    }
}

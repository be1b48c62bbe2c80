//! The Lease as it is stored: who leads, where, and what a successor must count as used.

use std::net::SocketAddr;
use std::time::Duration;

use jiff::Timestamp;
use quotum_cluster::Error;
use serde_json::{Value, json};

use crate::election::{LEASE, Record};
use crate::home::{self, Home};
use crate::ledger::Bounds;

const ADDRESS: &str = "quotum.internal/address";
const ESCROW: &str = "quotum.internal/escrow";
/// The holder that tells running replicas to stop.
const UNINSTALLED: &str = "uninstalled";
/// An object's annotations may hold 256 KiB.
const MAX_ESCROW_BYTES: usize = 200 << 10;
/// A request that hangs must leave time for another within the lease.
const TIMEOUT: Duration = Duration::from_secs(3);

pub struct Lease {
    pub record: Record,
    pub leader: Option<SocketAddr>,
}

pub struct Holder {
    pub identity: String,
    pub address: SocketAddr,
}

impl Lease {
    pub fn says_uninstalled(&self) -> bool {
        self.record.holder.as_deref() == Some(UNINSTALLED)
    }

    fn decode(stored: &Value) -> Self {
        let annotation = |key| stored["metadata"]["annotations"][key].as_str();
        let holder = stored["spec"]["holderIdentity"].as_str().filter(|holder| !holder.is_empty());
        let escrow = annotation(ESCROW).and_then(|text| serde_json::from_str(text).ok());
        Self {
            record: Record {
                version: stored["metadata"]["resourceVersion"].as_str().unwrap_or_default().into(),
                holder: holder.map(Into::into),
                escrow: escrow.map_or(Bounds::Unknown, Bounds::Known),
            },
            leader: holder.and(annotation(ADDRESS)).and_then(|address| address.parse().ok()),
        }
    }
}

pub async fn read(home: &Home) -> Result<Option<Lease>, Error> {
    let path = format!("{}/{}", home.leases(), home::NAME);
    Ok(home.cluster.within(TIMEOUT, home.find(&path)).await?.as_ref().map(Lease::decode))
}

/// Replaces revision `version`, or creates the Lease, and returns the new revision. No holder releases it.
pub async fn write(
    home: &Home,
    version: Option<&str>,
    holder: Option<&Holder>,
    escrow: &Bounds,
) -> Result<String, Error> {
    let escrow = match escrow {
        Bounds::Known(bounds) => Some(json!(bounds).to_string()).filter(|text| text.len() <= MAX_ESCROW_BYTES),
        Bounds::Unknown => None,
    };
    let annotations = json!({
        ADDRESS: holder.map(|holder| holder.address.to_string()).unwrap_or_default(),
        ESCROW: escrow.as_deref().unwrap_or("unknown"),
    });
    store(home, version, holder.map(|holder| holder.identity.as_str()), &annotations).await
}

/// Tells running replicas to stop for good. Returns whether there may be any.
pub async fn retire(home: &Home) -> Result<bool, Error> {
    loop {
        let Some(lease) = read(home).await?.filter(|lease| lease.record.holder.is_some()) else { return Ok(false) };
        match store(home, Some(&lease.record.version), Some(UNINSTALLED), &json!({})).await {
            Err(error) if home::is_conflict(&error) => {}
            stored => return stored.map(|_| true),
        }
    }
}

async fn store(home: &Home, version: Option<&str>, holder: Option<&str>, annotations: &Value) -> Result<String, Error> {
    let lease = json!({
        "apiVersion": "coordination.k8s.io/v1",
        "kind": "Lease",
        "metadata": home.metadata(home::NAME, version, annotations),
        "spec": {
            "holderIdentity": holder,
            "leaseDurationSeconds": LEASE.as_secs(),
            // Nobody reads the time, but it makes each renewal a new revision.
            "renewTime": format!("{:.6}", Timestamp::now()),
        },
    });
    Ok(home.cluster.within(TIMEOUT, home.store(&home.leases(), &lease)).await?.resource_version)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with_escrow(escrow: &str) -> Lease {
        Lease::decode(&json!({
            "metadata": {"resourceVersion": "7", "annotations": {
                "quotum.internal/address": "127.0.0.1:8443",
                "quotum.internal/escrow": escrow,
            }},
            "spec": {"holderIdentity": "a"},
        }))
    }

    #[test]
    fn the_stored_form_opens() {
        let stored = r#"{"team":{"pods":"4","requests.memory":"2Gi"}}"#;
        let lease = with_escrow(stored);
        assert_eq!(lease.leader, "127.0.0.1:8443".parse().ok());
        assert!(matches!(lease.record.escrow, Bounds::Known(bounds) if json!(bounds).to_string().as_str() == stored));
    }

    #[test]
    fn an_escrow_that_cannot_be_read_is_unknown_not_empty() {
        for escrow in ["unknown", "", r#"{"team":{"pods":"many"}}"#] {
            assert_eq!(with_escrow(escrow).record.escrow, Bounds::Unknown);
        }
    }
}

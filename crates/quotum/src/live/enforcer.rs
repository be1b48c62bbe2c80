//! Whether `quotum serve` still stands behind the statuses that it wrote.

use jiff::{SignedDuration, Timestamp};
use quotum_cluster::{Cluster, Error, Resource};
use quotum_engine::model::Condition;
use quotum_engine::{Body, Meta, Object, Quota, QuotaStatus};
use quotum_plan::survey::Notice;
use serde::Deserialize;

use super::Reader;

/// Of the enforcer's webhook configuration, and of its Lease.
const NAME: &str = "quotum";
const NAMESPACE_ANNOTATION: &str = "quotum.internal/namespace";
/// Several times as long as a leader takes to renew its Lease, or another to take over.
const LONGEST_SILENCE: SignedDuration = SignedDuration::from_secs(30);

const UNINSTALLED: &str = "quotum serve is not installed, so its status is frozen and nothing is refused";
const DOWN: &str = "quotum serve is not running, so its status is frozen, and creates fail unless it is in warn mode";

#[derive(Deserialize)]
struct WebhookConfiguration {
    metadata: Meta,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Lease {
    spec: LeaseSpec,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct LeaseSpec {
    holder_identity: Option<String>,
    renew_time: Option<Timestamp>,
}

impl Reader {
    /// Takes the figures out of each cluster quota's status that nobody enforces, so that the objects are counted
    /// instead. OpenShift writes no conditions, so its statuses stay.
    pub(super) fn distrust_unenforced_quotas(&mut self) {
        let mut quotas = self.snapshot.objects.iter().filter_map(Object::quota);
        let absence = match self.live() {
            Some(live) if quotas.any(|quota| !quota.conditions.is_empty()) => {
                live.wait(async |_| absence_of_enforcer(&live.cluster).await)
            }
            _ => None,
        };
        for object in &mut self.snapshot.objects {
            if let (Body::ClusterQuota(quota) | Body::AppliedQuota(quota), Some(absence)) = (&mut object.body, absence)
            {
                mark_unenforced(quota, absence);
            }
            match (Notice::of_unenforced(object), &mut object.body) {
                // A tenant cannot count the other namespaces, and an enforcer that only warns keeps the status current.
                (Some(Notice::OnlyWarns | Notice::OnTrial(_)), Body::AppliedQuota(_)) => {}
                (Some(_), Body::ClusterQuota(quota) | Body::AppliedQuota(quota)) => {
                    (quota.status, quota.shares) = (QuotaStatus::default(), Vec::new());
                }
                _ => {}
            }
        }
    }
}

/// An enforcer that was uninstalled properly has left its own account, with the way back.
fn mark_unenforced(quota: &mut Quota, absence: &str) {
    let enforced = quota.conditions.iter_mut().find(|it| it.r#type == "Enforced" && it.reason != "Uninstalled");
    if let Some(Condition { status, reason, message, .. }) = enforced {
        (*status, *reason, *message) = ("False".into(), "NoEnforcer".into(), absence.into());
    }
}

/// Why no enforcer is at work, if that can be seen. What this user may not read is no evidence.
async fn absence_of_enforcer(cluster: &Cluster) -> Option<&'static str> {
    let kind = "ValidatingWebhookConfiguration";
    let webhooks = Resource::cluster_wide("admissionregistration.k8s.io/v1", kind, "validatingwebhookconfigurations");
    let configuration: WebhookConfiguration = match cluster.get_metadata(&webhooks.path(None, Some(NAME)).ok()?).await {
        Err(Error::NotFound(_)) => return Some(UNINSTALLED),
        read => read.ok()?,
    };
    let namespace = configuration.metadata.annotations.get(NAMESPACE_ANNOTATION)?;
    let leases = Resource::namespaced("coordination.k8s.io/v1", "Lease", "leases");
    let lease: Lease = match cluster.get(&leases.path(Some(namespace), Some(NAME)).ok()?).await {
        Err(Error::NotFound(_)) => Lease::default(),
        read => read.ok()?,
    };
    let is_silent = lease.spec.renew_time.is_none_or(|time| Timestamp::now().duration_since(time) > LONGEST_SILENCE);
    (is_silent || lease.spec.holder_identity.as_deref() == Some("uninstalled")).then_some(DOWN)
}

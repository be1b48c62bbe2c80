//! Where a quota does not do what its spec says, or its status does not match the objects.

use std::fmt;

use quotum_engine::{Body, Name, Object, Quota, ResourceList};
use serde::ser::{Serialize, SerializeStruct, Serializer};

use super::Survey;
use crate::list_of;

/// How many keys a notice spells out.
const MOST_KEYS: usize = 4;

/// Something about a quota that its figures alone would hide. It prints as what follows the quota's name.
#[derive(Clone, Debug, PartialEq)]
pub enum Notice {
    /// A stored ResourceQuota has no status yet, and the server enforces only that.
    EmptyStatus,
    /// `status.hard` has yet to follow the spec. Each list has the keys on which the two differ.
    StaleHard {
        /// What was asked for.
        spec: ResourceList,
        /// What the server enforces.
        status: ResourceList,
    },
    /// `status.hard` has these keys and `status.used` does not.
    MissingUsed(Vec<Name>),
    /// What `status.used` counts beyond the objects, of the kinds that were read in full.
    StaleUsed(ResourceList),
    /// Nothing refuses what exceeds this cluster quota, for this reason.
    NotEnforced(String),
    /// `quotum serve` runs in warn mode.
    OnlyWarns,
    /// This one cluster quota only warns. The enforcer may have said what it would have refused.
    OnTrial(Option<String>),
    /// A cluster quota over its namespace allows less.
    Unreachable {
        /// That quota's name.
        above: Name,
        /// Each key with both limits.
        keys: Vec<String>,
    },
}

impl Notice {
    /// The notice of a quota that refuses nothing at present. A manifest has no status, and binds by its spec.
    pub fn of_unenforced(object: &Object) -> Option<Notice> {
        let quota = object.quota()?;
        let condition = |kind: &str| quota.conditions.iter().find(|condition| condition.r#type == kind);
        let unenforced = condition("Enforced").filter(|enforced| enforced.status != "True");
        if let Some(unenforced) = unenforced.filter(|unenforced| unenforced.reason != "WarnMode") {
            return Some(Notice::NotEnforced(unenforced.message.to_string()));
        }
        if Notice::is_on_trial(object) {
            return Some(Notice::OnTrial(condition("WouldRefuse").map(|condition| condition.message.to_string())));
        }
        if unenforced.is_some() {
            return Some(Notice::OnlyWarns);
        }
        let has_status = !quota.status.hard.is_empty() || !quota.status.used.is_empty();
        if has_status || object.meta.uid.is_empty() || quota.spec.hard.is_empty() {
            return None;
        }
        Some(match object.body {
            Body::Quota(_) => Notice::EmptyStatus,
            _ => Notice::NotEnforced("it has no status, so no enforcer has seen it".into()),
        })
    }

    /// Whether a quota's annotation puts it on trial. OpenShift, whose statuses have no conditions, does not read it.
    pub(crate) fn is_on_trial(object: &Object) -> bool {
        object.is_on_trial() && !object.quota().is_some_and(binds_by_status)
    }

    fn type_name(&self) -> &'static str {
        match self {
            Notice::EmptyStatus => "EmptyStatus",
            Notice::StaleHard { .. } => "StaleHard",
            Notice::MissingUsed(_) => "MissingUsed",
            Notice::StaleUsed(_) => "StaleUsed",
            Notice::NotEnforced(_) => "NotEnforced",
            Notice::OnlyWarns => "OnlyWarns",
            Notice::OnTrial(_) => "OnTrial",
            Notice::Unreachable { .. } => "Unreachable",
        }
    }
}

impl fmt::Display for Notice {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        const CONTROLLER: &str = "so see whether the quota controller is running";
        match self {
            Notice::EmptyStatus => write!(
                f,
                "has an empty status, and enforces nothing yet. Filling it in takes seconds, {CONTROLLER} if this lasts"
            ),
            Notice::StaleHard { spec, status } => {
                let (spec, status) = (amounts(spec), amounts(status));
                write!(f, "has a stale status.hard: the server enforces {status} where the spec has {spec}. ")?;
                write!(f, "Copying it takes seconds, {CONTROLLER} if this lasts")
            }
            Notice::MissingUsed(keys) => {
                let keys = list_of(keys, MOST_KEYS);
                write!(f, "has no {keys} in status.used, so the server refuses all that it would count as ")?;
                write!(f, "`status unknown`. The next count clears that, {CONTROLLER} if this lasts")
            }
            Notice::StaleUsed(extra) => {
                write!(f, "has a stale status.used: no object explains {}. ", amounts(extra))?;
                f.write_str(
                    "A create that fails after admission stays charged until the quota controller counts again: ",
                )?;
                f.write_str("within 5 minutes, or at once when spec.hard changes or such an object is deleted")
            }
            Notice::NotEnforced(reason) => write!(f, "is not enforced: {reason}"),
            Notice::OnTrial(None) => f.write_str("is on trial: it warns, and admits what does not fit"),
            Notice::OnTrial(Some(refused)) => write!(f, "is on trial, and admits what does not fit: {refused}"),
            Notice::Unreachable { above, keys } => write!(
                f,
                "can never be reached, because ClusterResourceQuota {above} allows less: {}",
                list_of(keys, MOST_KEYS)
            ),
            Notice::OnlyWarns => {
                f.write_str("only warns: quotum serve runs in warn mode, and admits what does not fit")
            }
        }
    }
}

impl Serialize for Notice {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        let mut fields = to.serialize_struct("Notice", 2)?;
        fields.serialize_field("type", self.type_name())?;
        fields.serialize_field("message", &self.to_string())?;
        fields.end()
    }
}

fn amounts(list: &ResourceList) -> String {
    if list.is_empty() {
        return "no limit".into();
    }
    list_of(list.iter().map(|(key, amount)| format!("{key}={amount}")), MOST_KEYS)
}

/// Whether the limits in force are those of the status. Only quotum's enforcer, which writes conditions, goes by the spec.
pub(super) fn binds_by_status(quota: &Quota) -> bool {
    !quota.status.hard.is_empty() && quota.conditions.is_empty()
}

impl<'a> Survey<'a> {
    /// Of a ResourceQuota, or of one of [`Survey::cluster_quotas`].
    pub fn notices(&self, object: &'a Object) -> Vec<Notice> {
        if let Some(notice) = Notice::of_unenforced(object) {
            return vec![notice];
        }
        let Some(quota) = object.quota() else { return Vec::new() };
        let (spec, status) = (&quota.spec.hard, &quota.status.hard);
        let mut notices = Vec::new();
        if binds_by_status(quota) && spec != status {
            notices.push(Notice::StaleHard { spec: differing(spec, status), status: differing(status, spec) });
        }
        if !matches!(object.body, Body::Quota(_)) {
            return notices;
        }
        let missing: Vec<Name> = status.names().filter(|key| self.is_status_unknown(quota, key)).cloned().collect();
        if !missing.is_empty() {
            notices.push(Notice::MissingUsed(missing));
        }
        let unexplained = self.unexplained(quota, &object.meta.namespace);
        if !unexplained.is_empty() {
            notices.push(Notice::StaleUsed(unexplained));
        }
        notices
    }

    /// For a ResourceQuota, one notice for each cluster quota above it that is smaller.
    pub(super) fn unreachable(&self, object: &Object) -> Vec<Notice> {
        let Body::Quota(quota) = &object.body else { return Vec::new() };
        let mut notices = Vec::new();
        for above in self.cluster_quotas_over(&object.meta.namespace).filter(|above| !Notice::is_on_trial(above)) {
            let keys = above.quota().map(|above| quota.spec.unreachable_under(&above.spec)).unwrap_or_default();
            if !keys.is_empty() {
                let keys = keys.iter().map(ToString::to_string).collect();
                notices.push(Notice::Unreachable { above: above.meta.name.clone(), keys });
            }
        }
        notices
    }

    /// Whether the server needs a figure for this key, and has none.
    pub(super) fn is_status_unknown(&self, quota: &Quota, key: &str) -> bool {
        quota.status.hard.contains(key)
            && !quota.status.used.contains(key)
            && self.index.catalog().counts(key, self.evaluator.release())
    }

    fn unexplained(&self, quota: &Quota, namespace: &str) -> ResourceList {
        let mut rest = quota.status.used.clone();
        rest.retain(|key, used| {
            used.is_positive() && quota.spec.hard.contains(key) && self.can_count(key, &[namespace])
        });
        if !rest.is_empty() {
            rest.subtract(&self.count(&quota.spec, namespace));
            rest.retain(|_, rest| rest.is_positive());
        }
        rest
    }
}

/// The entries of `list` that `other` lacks, or has with another amount.
fn differing(list: &ResourceList, other: &ResourceList) -> ResourceList {
    let mut list = list.clone();
    list.retain(|key, amount| other.get(key) != Some(amount));
    list
}

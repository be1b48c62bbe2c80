//! A recorded ResourceQuota case as a ClusterResourceQuota case.
//!
//! OpenShift judges a cluster quota with Kubernetes' own evaluator, so objects dealt out over three selected namespaces
//! must get the verdicts, messages and totals that they got in one. No OpenShift server produced these expectations.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::Case;
use crate::api::text;
use crate::objects::{cluster_quota, namespace, pod};

const MEMBERS: [&str; 3] = ["shop-dev", "shop-test", "shop-live"];
const LABEL: &str = "budget=shop";
/// Their counts depend on the number of namespaces.
const PER_NAMESPACE: [&str; 4] = ["configmaps", "serviceaccounts", "limitranges", "resourcequotas"];

impl Case {
    /// `None` where more namespaces could change the outcome.
    pub fn as_cluster_quota(&self) -> Option<Self> {
        if !self.can_spread() {
            return None;
        }
        let outsider = [namespace("elsewhere", "budget=other"), pod("elsewhere", "bystander", "cpu=999", "")];
        let scene = MEMBERS.map(|name| namespace(name, LABEL)).into_iter().chain(outsider);
        let mut steps: Vec<_> = scene.map(with_admission).collect();

        let mut next_member = MEMBERS.chunks(1).cycle();
        for (object, verdict) in self.steps() {
            if object["kind"] == "ResourceQuota" {
                let mut quota = cluster_quota(text(&verdict["name"]), LABEL, "");
                quota["spec"]["quota"] = object["spec"].clone();
                steps.push(with_admission(quota));
            } else if namespace_of(object).is_none() {
                steps.push((object.clone(), verdict.clone()));
            } else {
                for &member in if object["kind"] == "LimitRange" { &MEMBERS } else { next_member.next()? } {
                    let (mut object, mut verdict) = (object.clone(), verdict.clone());
                    (object["metadata"]["namespace"], verdict["namespace"]) = (member.into(), member.into());
                    steps.push((object, verdict));
                }
            }
        }

        let (apply, objects): (_, Vec<_>) = steps.into_iter().unzip();
        let mut quotas = self.quotas().to_vec();
        for quota in &mut quotas {
            quota["kind"] = "ClusterResourceQuota".into();
            quota["namespace"] = Value::Null;
        }
        let expect = json!({"objects": objects, "quotas": quotas, "exit": self.expect["exit"]});
        Some(Self { apply, expect, ..self.clone() })
    }

    fn steps(&self) -> impl Iterator<Item = (&Value, &Value)> {
        self.apply.iter().zip(self.expect["objects"].as_array().unwrap())
    }

    fn quotas(&self) -> &[Value] {
        self.expect["quotas"].as_array().unwrap()
    }

    fn can_spread(&self) -> bool {
        let names = |kinds: &'static [&str]| {
            let objects = self.apply.iter().filter(|object| kinds.contains(&text(&object["kind"])));
            objects.map(|object| text(&object["metadata"]["name"]))
        };
        // A StatefulSet takes over pods and claims that bear its name, but only in its own namespace.
        let adopts = |set| names(&["Pod", "PersistentVolumeClaim"]).any(|name| name.contains(&format!("{set}-")));
        let mut limited = self.quotas().iter().flat_map(|quota| quota["hard"].as_object().unwrap().keys());

        !self.quotas().is_empty()
            && self.state.iter().all(|object| namespace_of(object).is_none())
            && self.apply.iter().filter_map(namespace_of).collect::<BTreeSet<_>>().len() == 1
            && self.steps().all(|(object, verdict)| object["kind"] != "ResourceQuota" || verdict["admitted"] == true)
            && !limited.any(|resource| PER_NAMESPACE.iter().any(|kind| resource.ends_with(kind)))
            && !names(&["StatefulSet"]).any(adopts)
    }
}

fn namespace_of(object: &Value) -> Option<&str> {
    object["metadata"]["namespace"].as_str()
}

fn with_admission(object: Value) -> (Value, Value) {
    let (kind, name) = (&object["kind"], &object["metadata"]["name"]);
    let verdict =
        json!({"apiVersion": object["apiVersion"], "kind": kind, "name": name, "admitted": true, "message": null});
    (object, verdict)
}

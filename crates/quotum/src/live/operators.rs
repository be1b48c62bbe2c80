//! The custom resources that say what operators make, and what their webhooks add.

use std::collections::BTreeSet;
use std::sync::Arc;

use quotum_cluster::Query;
use quotum_engine::operators::referenced_kinds;
use quotum_engine::{Name, Object};
use serde_json::Value;
use serde_json::value::RawValue;

use super::{Reader, Scope, Want};

impl Reader {
    /// Reads what operators' resources refer to, and what bears on other workloads' pods, where the cluster has it.
    pub(super) fn read_operators_resources(&mut self, scope: &Scope, input: &[Object]) -> anyhow::Result<()> {
        let objects = || self.snapshot.objects.iter().chain(input);
        let groups: BTreeSet<&str> = objects().filter(|it| it.meta.document.is_some()).map(Object::group).collect();
        let has_telemetry = objects().any(|object| {
            let templates = object.pod_sets().iter().map(|set| &set.template.metadata);
            let mut keys = templates.chain([&object.meta]).flat_map(|meta| meta.annotations.iter());
            keys.any(|(key, _)| key.contains("opentelemetry.io/inject"))
        });
        let is_wanted = |group: &str| match group {
            "autoscaling.k8s.io" => true,
            "opentelemetry.io" => has_telemetry,
            "cert-manager.io" => groups.contains(group) || groups.contains("networking.k8s.io"),
            _ => groups.iter().any(|present| group.ends_with(present)),
        };
        // A gateway may pass on no discovery, and then there is no such kind to read.
        let served = self.served(referenced_kinds().filter(|(group, _)| is_wanted(group))).unwrap_or_default();
        self.learn_kinds(&served);
        let scope_of = |is_namespaced: bool| if is_namespaced { scope } else { &Scope::All };
        self.read(served.iter().map(|kind| Want::tentative(&kind.to_string(), scope_of(kind.namespaced))))?;
        Ok(())
    }

    /// Reads the whole of the stored resources that these input objects update, since quotum.toml names fields of them.
    pub fn read_declared<'a>(
        &mut self,
        declared: impl Iterator<Item = &'a Object>,
        namespace: &str,
    ) -> anyhow::Result<()> {
        let home = |object: &Object| {
            if object.meta.namespace.is_empty() { namespace.into() } else { object.meta.namespace.clone() }
        };
        let wanted: BTreeSet<(&str, &str, Name)> =
            declared.map(|it| (it.group(), it.kind.as_str(), home(it))).collect();
        for (group, kind, namespace) in wanted {
            let (Some(resource), Some(live)) = (self.served([(group, kind)].into_iter())?.pop(), self.live()) else {
                continue;
            };
            let (api_version, mut documents) = (resource.api_version(), Vec::new());
            let query = Query::new(resource).in_namespace(Some(&namespace));
            let decode = |item: &RawValue| serde_json::from_str::<Value>(item.get());
            let listed =
                live.wait(async |_| live.cluster.list_with(&query, decode, |page| documents.extend(page)).await);
            if let Err(error) = listed {
                self.note_unread(&format!("the stored {kind} objects"), Some(&namespace), &error);
            }
            for document in documents {
                let mut stored = Object::read(&api_version, kind, &document)?;
                stored.meta.document = Some(Arc::new(document));
                self.snapshot.objects.retain(|object| object.meta.uid != stored.meta.uid);
                self.snapshot.objects.push(stored);
            }
        }
        Ok(())
    }
}

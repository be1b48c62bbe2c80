//! What `why` reads beyond the workloads: what their controllers were told, and what neighbours will give back.

use quotum_engine::{Body, Object};

use super::kinds::{EVENTS, JOBS, PODS};
use super::{Reader, Scope, Want};

impl Reader {
    /// Jobs, CronJobs and StatefulSets report a refusal in events alone, as the kubelet does a volume that is missing.
    pub fn read_warnings(&mut self, scope: &Scope) -> anyhow::Result<()> {
        self.read([Want::useful(EVENTS, scope).with_fields("type=Warning")])
    }

    /// Reads the terminating pods and running Jobs in the other namespaces of each cluster quota that has refused
    /// something. A tenant may not, and then all their room counts as taken for good.
    pub fn read_neighbours(&mut self, scope: &Scope) -> anyhow::Result<()> {
        let survey = self.snapshot.survey();
        let refusals: Vec<&str> = self.snapshot.objects.iter().flat_map(messages).collect();
        let mut neighbours = Vec::new();
        for (quota, members) in survey.cluster_quotas() {
            let refusal = format!("exceeded quota: {},", quota.meta.name);
            let shares = quota.quota().into_iter().flat_map(|quota| &quota.shares);
            let members = members.iter().copied().chain(shares.map(|(namespace, _)| namespace.as_str()));
            if *scope != Scope::All && refusals.iter().any(|message| message.contains(&refusal)) {
                neighbours.extend(members.filter(|member| !scope.contains(member)));
            }
        }
        let neighbours = Scope::of(neighbours);
        drop(survey);
        let mut passing = Vec::new();
        self.stream([PODS, JOBS].map(|kind| Want::tentative(kind, &neighbours)), |object| {
            if is_passing(&object) {
                passing.push(object);
            }
        })?;
        self.snapshot.objects.append(&mut passing);
        Ok(())
    }
}

fn messages(object: &Object) -> Vec<&str> {
    match &object.body {
        Body::Event(event) => vec![&event.message],
        Body::Workload(workload) => workload.status.conditions.iter().map(|it| it.message.as_ref()).collect(),
        _ => Vec::new(),
    }
}

fn is_passing(object: &Object) -> bool {
    match &object.body {
        Body::Pod(pod) => {
            let is_of_a_job = object.meta.controller().is_some_and(|owner| owner.kind == "Job");
            object.meta.deletion_timestamp.is_some() || (is_of_a_job && !pod.status.is_finished())
        }
        Body::Workload(job) => job.status.active > 0,
        _ => false,
    }
}

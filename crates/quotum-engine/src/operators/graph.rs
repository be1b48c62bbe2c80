//! Tasks that wait for each other, as in a pipeline: which pods come first, and which may run together later.

use std::collections::BTreeSet;

use super::{LaterPods, Unknown};
use crate::Name;
use crate::model::PodSet;

/// Finding what may run together takes time with the cube of this.
const MOST_TASKS: usize = 300;

/// Positions of tasks, always with all that those wait for.
pub(super) type Finished = BTreeSet<usize>;

struct Task {
    name: Name,
    pods: Option<PodSet>,
    after: Finished,
}

#[derive(Default)]
pub(super) struct Graph(Vec<Task>);

impl Graph {
    /// Adds a task that starts when `after` have ended, and returns what has ended once it has.
    pub fn add(&mut self, name: &str, pods: PodSet, after: &Finished) -> Result<Finished, Unknown> {
        self.push(Task { name: name.into(), pods: Some(pods), after: after.clone() })
    }

    /// Adds a task that others may wait for, and that has no pods or unknown ones.
    pub fn add_without_pods(&mut self, after: &Finished) -> Result<Finished, Unknown> {
        self.push(Task { name: Name::default(), pods: None, after: after.clone() })
    }

    fn push(&mut self, task: Task) -> Result<Finished, Unknown> {
        if self.0.len() == MOST_TASKS {
            return Err(Unknown(format!("it has more than {MOST_TASKS} tasks")));
        }
        let finished = task.after.iter().copied().chain([self.0.len()]).collect();
        self.0.push(task);
        Ok(finished)
    }

    /// Calls `add` with the position of each task, after those that it names. Returns what has ended once all have.
    pub fn add_in_order(
        &mut self,
        tasks: &[(&str, Vec<&str>)],
        before: &Finished,
        mut add: impl FnMut(&mut Graph, usize, &Finished) -> Result<Finished, Unknown>,
    ) -> Result<Finished, Unknown> {
        if tasks.len() > MOST_TASKS {
            return Err(Unknown(format!("it has more than {MOST_TASKS} tasks")));
        }
        let awaited: Vec<Vec<usize>> = tasks
            .iter()
            .map(|(_, names)| (0..tasks.len()).filter(|other| names.contains(&tasks[*other].0)).collect())
            .collect();
        let mut finished: Vec<Option<Finished>> = vec![None; tasks.len()];
        for _ in tasks {
            let is_ready = |task: &usize| {
                finished[*task].is_none() && awaited[*task].iter().all(|other| finished[*other].is_some())
            };
            let task =
                (0..tasks.len()).find(is_ready).ok_or_else(|| Unknown("its tasks wait for each other".into()))?;
            let mut after = before.clone();
            after.extend(awaited[task].iter().flat_map(|other| finished[*other].iter().flatten()));
            finished[task] = Some(add(self, task, &after)?);
        }
        Ok(before.iter().copied().chain(finished.into_iter().flatten().flatten()).collect())
    }

    /// The pods that wait for nothing.
    pub fn first(&self) -> Vec<PodSet> {
        self.0.iter().filter(|task| task.after.is_empty()).filter_map(|task| task.pods.clone()).collect()
    }

    /// Each task that waits, with others that neither wait for it nor are waited for.
    pub fn later(&self) -> Vec<LaterPods> {
        let are_in_sequence = |a: usize, b: usize| self.0[a].after.contains(&b) || self.0[b].after.contains(&a);
        let mut is_covered: Vec<bool> =
            self.0.iter().map(|task| task.after.is_empty() || task.pods.is_none()).collect();
        let mut later = Vec::new();
        for (position, task) in self.0.iter().enumerate() {
            if is_covered[position] {
                continue;
            }
            let mut together = vec![position];
            for other in (position + 1..self.0.len()).chain((0..position).rev()) {
                if together.iter().all(|member| !are_in_sequence(*member, other)) {
                    together.push(other);
                    is_covered[other] = true;
                }
            }
            let pod_sets = together.iter().filter_map(|member| self.0[*member].pods.clone()).collect();
            let occasion = format!("when its task {} runs", task.name);
            later.push(LaterPods { occasion, pod_sets, dependents: Vec::new() });
        }
        later
    }
}

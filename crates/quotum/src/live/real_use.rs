//! What pods and nodes really use. Either source may be missing, which is noted and is no error.

use futures::{StreamExt, stream};
use quotum_cluster::{Error, Query, Reading, Throttling};

use super::source::MOST_REQUESTS;
use super::{Reader, Scope, Selector, kinds};

const USE: &str = "real use";
const THROTTLING: &str = "CPU throttling";
const NOT_IN_DUMP: &str = "a dump does not hold it";

impl Reader {
    /// From the metrics API, for `pods` or `nodes`.
    pub fn read_use(&mut self, kind: &str, scope: &Scope, selector: Option<&Selector>, mut each: impl FnMut(Reading)) {
        let (Some(live), Some(resource)) = (self.live(), kinds::stable(kind)) else {
            return self.note_unread(USE, None, &NOT_IN_DUMP);
        };
        let namespace = if let Scope::Namespaces(names) = scope { names.first() } else { None };
        let query = Query::new(resource.clone()).in_namespace(namespace.map(|name| &**name));
        let query = query.with_labels(selector.map(|selector| selector.text.as_str()));
        let outcome = live.wait(async |progress| {
            let on_page = |page: Vec<Reading>| {
                progress.advance(USE, page.len());
                page.into_iter().for_each(&mut each);
            };
            live.cluster.readings(&query, on_page).await
        });
        match outcome {
            Ok(()) => {}
            Err(Error::NotFound(_)) => self.note_unread(USE, None, &"the cluster has no metrics API (metrics.k8s.io)"),
            Err(error) => self.note_unread(USE, None, &format_args!("from the metrics API, {error}")),
        }
    }

    /// From the kubelets of these nodes. With more than `most` of them, it reads none.
    pub fn read_throttling(&mut self, nodes: &[&str], most: usize, mut each: impl FnMut(Throttling)) {
        let Some(live) = self.live() else { return self.note_unread(THROTTLING, None, &NOT_IN_DUMP) };
        if nodes.len() > most {
            let cause = format!("it takes one large read for each of {} nodes; pass --throttling=always", nodes.len());
            return self.note_unread(THROTTLING, None, &cause);
        }
        let cause = live.wait(async |progress| {
            let read = async |node| (node, live.cluster.throttling(node).await);
            let mut answers = stream::iter(nodes.iter().copied()).map(read).buffered(MOST_REQUESTS);
            let mut failures = Vec::new();
            while let Some((node, answer)) = answers.next().await {
                progress.advance("kubelets", 1);
                match answer {
                    Ok(counters) => counters.into_iter().for_each(&mut each),
                    Err(error @ Error::Forbidden(_)) => return Some(error.to_string()),
                    Err(error) => failures.push((node, error)),
                }
            }
            let (node, error) = failures.first()?;
            Some(format!("{} of {} kubelets gave no counters; {node}: {error}", failures.len(), nodes.len()))
        });
        if let Some(cause) = cause {
            self.note_unread(THROTTLING, None, &cause);
        }
    }
}

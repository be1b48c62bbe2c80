//! `quotum uninstall`

use std::io::Write;

use quotum_cluster::{Access, Cluster};

use crate::Exit;
use crate::identity::dns_label;

/// Remove the webhooks and state of `quotum serve`, and keep every quota
#[derive(clap::Args)]
pub struct Uninstall {
    /// The namespace that `serve` was given [default: as its webhook records, else quotum-system]
    #[arg(long, short, env = "QUOTUM_NAMESPACE", value_parser = dns_label)]
    namespace: Option<String>,
    /// Remove nothing: once the webhook is gone, have each quota's status say that it is not enforced
    #[arg(long)]
    status_only: bool,
    #[command(flatten)]
    access: Access,
}

impl Uninstall {
    pub fn run(self, out: &mut dyn Write) -> anyhow::Result<Exit> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let cluster = runtime.block_on(Cluster::connect(&self.access))?;
        if self.status_only {
            if runtime.block_on(quotum_server::correct_statuses(cluster))? {
                writeln!(out, "The cluster quotas now say that they are not enforced.")?;
            } else {
                writeln!(out, "The webhook is still registered, so nothing was changed.")?;
            }
            return Ok(Exit::Clean);
        }
        let removal = runtime.block_on(quotum_server::uninstall(cluster, self.namespace))?;
        for object in &removal.deleted {
            writeln!(out, "{object} deleted")?;
        }
        if removal.deleted.is_empty() {
            writeln!(out, "Nothing to remove.")?;
        } else {
            writeln!(out, "The cluster quotas are kept, and no longer enforced.")?;
        }
        if removal.retired_replicas {
            writeln!(
                out,
                "Any replica of `quotum serve` that still runs is idle now. Stop them all to be done, or restart one to enforce again."
            )?;
        }
        Ok(Exit::Clean)
    }
}

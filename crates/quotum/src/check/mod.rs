//! What `quotum check` does, as one call.
//!
//! ```text
//! Repository ─► a Model for each cluster ─► plan ─► findings ─► those that are new or worse ─► Report
//!               (with --base: `change`)                         (`comparison`, then `authorship`)
//! ```

mod authorship;
mod change;
mod comparison;
mod quota_changes;
mod report;
mod trial;

use quotum_gitops::Cluster;
use quotum_plan::{Outcome, Severity};
use rayon::prelude::*;

use self::change::Change;
pub(crate) use self::change::Removal;
pub(crate) use self::quota_changes::{Amounts, QuotaChange};
pub use self::report::{ClusterReport, Report};
use crate::config::FailOn;
use crate::input::{Draft, InputArgs, Loaded, Repository};
use crate::{oddities, unknown_fields};

/// What to check. Each field is a flag of `quotum check`.
#[derive(Clone, Default, clap::Args)]
#[command(about = None, long_about = None)]
pub struct CheckOptions {
    /// The paths, and what exists already.
    #[command(flatten)]
    pub input: InputArgs,
    /// A Git revision to compare the working tree with; only findings that are new or worse then fail the check
    #[arg(long, value_name = "REF")]
    pub base: Option<String>,
    /// The mildest finding that gives exit code 1 [default: error]
    #[arg(long, value_enum, value_name = "LEVEL")]
    pub fail_on: Option<FailOn>,
    /// Shows every finding and quota of a long text or Markdown report
    #[arg(long)]
    pub all: bool,
}

/// Applies what the paths deploy to a model of each cluster, and reports what would be refused.
///
/// It reads the nearest `quotum.toml`, and may run `helm`, `kustomize` and `git`. A file that cannot be read is one of
/// the report's [failures](Report::failures). An error means that nothing could be checked.
///
/// ```no_run
/// let mut options = quotum::CheckOptions::default();
/// options.input.paths.push("deploy".into());
/// let report = quotum::check(options)?;
/// for cluster in report.clusters() {
///     for finding in &cluster.outcome.findings {
///         println!("{}: {}", cluster.name, finding.message);
///     }
/// }
/// # anyhow::Ok(())
/// ```
pub fn check(options: CheckOptions) -> anyhow::Result<Report> {
    let CheckOptions { input, base, fail_on, all } = options;
    let (repository, drafts) = Repository::read(input, base.as_deref())?;
    let models = each(drafts, |draft| Model::new(&repository, draft)).into_iter().collect::<anyhow::Result<_>>()?;
    let fails_at = fail_on.or(repository.config.fail_on).unwrap_or_default().into();
    Ok(Report::new(Checked { repository, models, base, fails_at, shows_all: all }))
}

/// Threads take longer to start than one small cluster takes to check.
fn each<T: Send, R: Send>(items: Vec<T>, work: impl Fn(T) -> R + Sync + Send) -> Vec<R> {
    if items.len() > 1 { items.into_par_iter().map(work).collect() } else { items.into_iter().map(work).collect() }
}

/// All that a report refers to.
pub(crate) struct Checked {
    pub repository: Repository,
    models: Vec<Model>,
    /// The revision, as the user named it.
    pub base: Option<String>,
    /// The mildest finding that fails the command.
    pub fails_at: Severity,
    /// Whether a report for people is never cut short.
    pub shows_all: bool,
}

/// One cluster, ready to be planned.
pub(crate) struct Model {
    pub cluster: Cluster,
    pub loaded: Loaded,
    /// With a base, what the working tree changes in this cluster.
    pub change: Option<Change>,
}

impl Model {
    fn new(repository: &Repository, draft: Draft) -> anyhow::Result<Model> {
        let cluster = draft.cluster.clone();
        if let Some(base) = &repository.base {
            let (loaded, change) = change::apply(repository, base, draft)?;
            return Ok(Model { cluster, loaded, change: Some(change) });
        }
        Ok(Model {
            cluster,
            loaded: repository.assemble(draft.existing, draft.parts, &repository.current)?,
            change: None,
        })
    }
}

/// Plans one scenario, and adds the findings of every rule.
fn find_all(loaded: &Loaded) -> Outcome<'_> {
    let Loaded { scenario, options, files, .. } = loaded;
    let mut outcome = quotum_plan::plan(scenario, options);
    let of_text =
        files.unread().chain(oddities::findings(files, scenario)).chain(unknown_fields::findings(files, scenario));
    outcome.add_findings(of_text.chain(quotum_plan::lint(&outcome)));
    outcome
}

//! `quotum size`: the quota that workloads need.

use std::io::{self, Write};

use anyhow::ensure;
use quotum_history::Prometheus;
use quotum_plan::size::{SizedQuota, Sizing, Subject, size_observed};
use quotum_plan::{Options, Scenario, Severity, list_of};

use crate::config::Config;
use crate::input::{Files, InputArgs};
use crate::live::{Selector, Target};
use crate::output::write_finding;
use crate::sizing::{Choice, Headroom, Histories, Tenancy};
use crate::views::size::SizeView;
use crate::{Exit, stderr};

/// Work out the quota that these workloads need, and print it
///
/// With no PATH it sizes what exists: one namespace, those of -l, or all of them. With --prometheus the need is the larger
/// of the modelled and the observed peak.
#[derive(clap::Args)]
pub struct Size {
    #[command(flatten)]
    input: InputArgs,
    /// Size every namespace but the system's, with --live or --state
    #[arg(short = 'A', long, conflicts_with_all = ["paths", "namespace"])]
    all_namespaces: bool,
    /// Size the namespaces that have these labels, such as team=shop, with --live or --state
    #[arg(short = 'l', long, value_name = "SELECTOR", conflicts_with_all = ["paths", "namespace"])]
    selector: Option<Selector>,
    /// `text` shows the arithmetic too; `yaml` is ready to apply
    #[arg(short, long, value_enum, default_value = "text")]
    output: Format,
    #[command(flatten)]
    headroom: Headroom,
    /// The name of the cluster quota over several namespaces; with -A or -l, over those in no team [default: team; none]
    #[arg(long, value_name = "NAME")]
    team: Option<String>,
    /// The label that gives a namespace its team, with -A or -l
    #[arg(long, value_name = "KEY", default_value = "team")]
    team_label: String,
    #[command(flatten)]
    history: quotum_history::Flags,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    Text,
    Yaml,
}

/// A sizing with what it was made from.
struct Answer<'a> {
    sizing: Sizing,
    histories: Option<Histories>,
    scenario: &'a Scenario,
    options: &'a Options,
    files: &'a Files,
    remarks: Vec<String>,
}

impl Size {
    pub fn run(self, out: &mut dyn Write) -> anyhow::Result<Exit> {
        let prometheus = Prometheus::connect(&self.history)?;
        let config = Config::find(self.input.config.as_deref())?;
        let has_paths = !self.input.paths.is_empty() || !config.paths.is_empty();
        // One namespace may be empty now and have a past, which only a sizing of what exists looks for.
        let is_of_existing = !has_paths && (!self.input.state.is_empty() || (self.input.live && prometheus.is_some()));
        if self.all_namespaces || self.selector.is_some() || is_of_existing {
            self.size_existing(&config, prometheus, out)
        } else {
            self.size_input(prometheus, out)
        }
    }

    fn size_input(&self, prometheus: Option<Prometheus>, out: &mut dyn Write) -> anyhow::Result<Exit> {
        let loaded = self.input.clone().load()?;
        let (scenario, options) = (&loaded.scenario, &loaded.options);
        let mut histories = None;
        let observe = |quotas: &mut [SizedQuota]| {
            if let Some(mut prometheus) = prometheus {
                histories = Some(Histories::observe(&mut prometheus, scenario, quotas, &[])?);
            }
            anyhow::Ok(())
        };
        let subject = Subject::Input { team: self.team.as_deref().unwrap_or("team") };
        let mut sizing = size_observed(scenario, options, subject, self.headroom.percent, observe)?;
        sizing.findings.extend(loaded.files.unread());
        let remarks =
            histories.iter().flat_map(|histories| &histories.warnings).map(|text| format!("{text}.")).collect();
        self.print(Answer { sizing, histories, scenario, options, files: &loaded.files, remarks }, out)
    }

    fn size_existing(
        &self,
        config: &Config,
        prometheus: Option<Prometheus>,
        out: &mut dyn Write,
    ) -> anyhow::Result<Exit> {
        let InputArgs { namespace, mut state, live, nodes, kube_version, access, .. } = self.input.clone();
        if !live {
            ensure!(!access.names_a_cluster(), "the cluster's flags need --live");
            if state.is_empty() {
                state.clone_from(&config.state);
            }
            ensure!(!state.is_empty(), "-A and -l size what exists: pass --live or --state");
        }
        let (all_namespaces, selector) = (self.all_namespaces, self.selector.clone());
        let target = Target { namespace, all_namespaces, selector, state, kube_version, config: None, access };
        let (mut reader, scope) = target.open_with(config)?;
        let choice = Choice::read(&mut reader, &target, scope, &self.team_label)?;
        let mut tenancy = Tenancy::read(reader, choice, &target, config)?;
        tenancy.options.nodes = nodes.or(tenancy.options.nodes);

        let teams = tenancy.whole_teams(self.team.as_deref());
        let (mut sizing, histories) = tenancy.size(&teams, self.headroom, prometheus)?;
        sizing.findings.extend(tenancy.snapshot.unread.iter().map(|gap| gap.finding(&tenancy.snapshot.source)));
        let mut remarks: Vec<String> =
            tenancy.caveats(histories.as_ref()).iter().map(|it| format!("Note: {it}.")).collect();
        for (reason, namespaces) in tenancy.left_alone() {
            remarks.push(format!("Not sized, since {reason}: {}.", list_of(namespaces, 10)));
        }
        let (scenario, options) = (&tenancy.scenario, &tenancy.options);
        self.print(Answer { sizing, histories, scenario, options, files: &Files::default(), remarks }, out)
    }

    fn print(&self, answer: Answer, out: &mut dyn Write) -> anyhow::Result<Exit> {
        let Answer { mut sizing, histories, scenario, options, files, remarks } = answer;
        sizing.findings.retain_mut(|finding| options.settings.apply(finding, scenario));
        let view = SizeView {
            sizing: &sizing,
            scenario,
            headroom: self.headroom.percent,
            histories: histories.as_ref(),
            remarks,
        };
        crate::unless_closed(self.output.write(&view, files, out))?;
        ensure!(!sizing.quotas.is_empty(), "there is nothing to size: no pod, claim or Service could be counted");
        let fails = sizing.findings.iter().any(|finding| finding.severity == Severity::Error);
        Ok(if fails { Exit::Findings } else { Exit::Clean })
    }
}

impl Format {
    /// Beside YAML, findings go to standard error.
    fn write(self, view: &SizeView, files: &Files, out: &mut dyn Write) -> io::Result<()> {
        for finding in &view.sizing.findings {
            if self == Format::Text {
                write_finding(finding, view.scenario, files, out)?;
            } else {
                // A full or closed standard error must not cost the manifests.
                let _ = write_finding(finding, view.scenario, files, &mut anstream::stderr());
            }
        }
        if view.sizing.quotas.is_empty() {
            view.remarks.iter().for_each(stderr::line);
            return Ok(());
        }
        if self == Format::Text {
            view.write_arithmetic(out)?;
        }
        view.write_manifests(out)
    }
}

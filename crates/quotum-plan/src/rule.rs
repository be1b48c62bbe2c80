//! The kinds of finding.

use std::str::FromStr;

use crate::{Severity, nearest};

macro_rules! rules {
    ($($name:ident $id:literal $severity:ident $summary:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub enum Rule {
            $($name,)*
        }

        impl Rule {
            pub const ALL: &[Rule] = &[$(Rule::$name,)*];

            pub fn id(self) -> &'static str {
                match self {
                    $(Rule::$name => $id,)*
                }
            }

            pub fn summary(self) -> &'static str {
                match self {
                    $(Rule::$name => $summary,)*
                }
            }

            /// Unless a project sets another.
            pub fn severity(self) -> Severity {
                match self {
                    $(Rule::$name => Severity::$severity,)*
                }
            }
        }
    };
}

rules! {
    // Applying the input is refused or stuck.
    QuotaExceeded "quota-exceeded" Error "A quota has no room for an object, or for the pods of a workload",
    MustSpecify "must-specify" Error "A container lacks a request or limit that a quota makes compulsory",
    OutOfBounds "out-of-bounds" Error "A pod or claim is outside the bounds of a LimitRange",
    Invalid "invalid" Error "The server's validation refuses an object, or the pods of a workload",
    UnknownField "unknown-field" Error "A field is misspelt or in the wrong place, so kubectl refuses its object",
    RolloutStuck "rollout-stuck" Error "The update in the input cannot finish",
    // What lies ahead.
    RolloutSlowed "rollout-slowed" Warning "A rollout finishes, but waits for quota on the way",
    NextRolloutStuck "next-rollout-stuck" Warning "A workload fits now, but its next update cannot finish",
    AutoscalerStalls "autoscaler-stalls" Warning "An autoscaler cannot reach its maximum",
    AutoscalersCompete "autoscalers-compete" Warning "Each autoscaler can reach its maximum, but not all at once",
    CronJobRefused "cron-job-refused" Warning "The Job or the pods of a CronJob will be refused when it fires",
    CronJobsCompete "cron-jobs-compete" Warning "Each CronJob fits when it fires, but not those whose schedules meet",
    HistoryFillsQuota "history-fills-quota" Warning "Old revisions, finished Jobs or Helm's Secrets will fill a count",
    NextPodRefused "next-pod-refused" Warning "A changed policy will refuse the next pod of a running workload",
    HooksOverlap "hooks-overlap" Warning "A chart fits only because its hooks never run together",
    // What could not be counted, or was assumed.
    OperatorPods "operator-pods" Warning "The pods that an operator makes are not counted",
    UnknownNodes "unknown-nodes" Warning "A DaemonSet is not counted, for want of nodes",
    UnknownClass "unknown-class" Warning "A pod names a PriorityClass, RuntimeClass or ResourceClaimTemplate that is not known",
    UnknownNamespace "unknown-namespace" Warning "A cluster quota may select a namespace whose labels are not known",
    UnknownScaleTarget "unknown-scale-target" Warning "An autoscaler scales a workload that is not known",
    Ungoverned "ungoverned" Warning "A workload is checked against no quota and no LimitRange",
    SkippedFile "skipped-file" Warning "A template or patch in a folder was not checked",
    NotFollowed "not-followed" Warning "What an application deploys could not be followed",
    Unread "unread" Warning "Some objects could not be read from the cluster",
    UnknownRelease "unknown-release" Warning "The Kubernetes release is newer than quotum knows",
    InjectedSidecar "injected-sidecar" Note "Pods are counted with a container that a webhook adds",
    // Quotas that do not do what they say.
    IneffectiveKey "ineffective-key" Warning "A quota's key is accepted, and enforces nothing",
    LimitsNothing "limits-nothing" Warning "A quota or LimitRange has no bound in it",
    EmptyScope "empty-scope" Warning "A quota's scopes match nothing that it counts",
    LoadBalancerPorts "load-balancer-ports" Warning "Load balancers are allowed, but their node ports are not",
    UncappedLimits "uncapped-limits" Note "A quota caps requests, but not limits",
    StaleStatus "stale-status" Warning "A quota's status, which the server enforces, has not caught up with its spec",
    NotEnforced "not-enforced" Warning "A cluster quota has no enforcer, or one that only warns",
    QuotaOverdrawn "quota-overdrawn" Warning "More is in use than a quota allows",
    QuotaNearlyFull "quota-nearly-full" Note "More than 85% of a quota is in use",
    QuotasExceedNodes "quotas-exceed-nodes" Note "Quotas promise more than the nodes have",
    SelectsNothing "selects-nothing" Warning "A cluster quota selects no namespace",
    NoOwnQuota "no-own-quota" Note "A namespace with no quota of its own can take its team's whole budget",
    // The values that containers get.
    NoDefaults "no-defaults" Note "A quota makes values compulsory, and no LimitRange gives defaults",
    ConflictingBounds "conflicting-bounds" Warning "The `min` of one LimitRange is above the `max` of another",
    ConflictingDefaults "conflicting-defaults" Warning "Several LimitRanges give different defaults",
    DefaultsRefused "defaults-refused" Warning "A LimitRange's defaults break a bound or a ratio",
    DefaultDevices "default-devices" Warning "A maximum on GPUs or huge pages hands them to every container",
    ContainerTakesQuota "container-takes-quota" Note "One container may take a whole quota",
    QosPolicy "qos-policy" Warning "Pods have a lower QoS class than quotum.toml asks for",
    // Text that does not say what it seems to.
    WrongUnit "wrong-unit" Warning "Memory is in `m` or in bare bytes, or CPU is in `M`",
    MixedUnits "mixed-units" Note "`256M` stands beside `256Mi`",
    DuplicateKey "duplicate-key" Warning "A key is set twice, and the first value is lost",
    DroppedText "dropped-text" Warning "Text after the end of a document is ignored",
    UnknownRule "unknown-rule" Warning "An annotation silences a rule that does not exist",
}

impl Rule {
    pub fn named(id: &str) -> Option<Rule> {
        Rule::ALL.iter().copied().find(|rule| rule.id() == id)
    }

    /// The rule that this is a slip for, if one is near enough.
    pub fn nearest(id: &str) -> Option<Rule> {
        Rule::named(nearest(id, Rule::ALL.iter().map(|rule| rule.id()))?)
    }
}

impl FromStr for Rule {
    type Err = String;

    fn from_str(id: &str) -> Result<Rule, String> {
        Rule::named(id).ok_or_else(|| {
            let likeness = |rule: &Rule| strsim::sorensen_dice(rule.id(), id);
            let most_alike = || Rule::ALL.iter().copied().max_by(|a, b| likeness(a).total_cmp(&likeness(b)));
            let meant = Rule::nearest(id).or_else(most_alike).map_or("", Rule::id);
            format!(
                "unknown rule `{}`; the nearest is `{meant}`, and `quotum explain` lists them all",
                id.escape_debug()
            )
        })
    }
}

//! The kinds of finding.

use crate::Severity;

macro_rules! rules {
    ($($name:ident $id:literal $severity:ident,)*) => {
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
    QuotaExceeded "quota-exceeded" Error,
    MustSpecify "must-specify" Error,
    OutOfBounds "out-of-bounds" Error,
    Invalid "invalid" Error,
    RolloutStuck "rollout-stuck" Error,
    // What lies ahead.
    RolloutSlowed "rollout-slowed" Warning,
    NextRolloutStuck "next-rollout-stuck" Warning,
    AutoscalerStalls "autoscaler-stalls" Warning,
    AutoscalersCompete "autoscalers-compete" Warning,
    CronJobRefused "cron-job-refused" Warning,
    NextPodRefused "next-pod-refused" Warning,
    HooksOverlap "hooks-overlap" Warning,
    // What could not be counted, or was assumed.
    OperatorPods "operator-pods" Warning,
    UnknownNodes "unknown-nodes" Warning,
    UnknownClass "unknown-class" Warning,
    UnknownNamespace "unknown-namespace" Warning,
    UnknownScaleTarget "unknown-scale-target" Warning,
    Ungoverned "ungoverned" Warning,
    SkippedFile "skipped-file" Warning,
    Unread "unread" Warning,
    InjectedSidecar "injected-sidecar" Note,
}

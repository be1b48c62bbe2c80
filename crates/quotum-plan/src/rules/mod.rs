//! The kinds of finding. A rule is one file, with its page and its check, and one line in the list below.

mod amounts;
mod context;
mod defaults;
mod dry_runs;
mod fullness;
mod gaps;
mod rule;
pub(crate) mod silencing;

use rayon::prelude::*;

use self::context::Context;
pub use self::rule::Chapter;
use self::rule::{Check, Definition};
use crate::simulation::RestingState;
use crate::{Finding, Outcome};

/// Declares each rule's module, in the folder of its chapter, and its variant of `Rule`.
macro_rules! rules {
    ($($chapter:ident $title:literal { $($module:ident::$name:ident,)* })*) => {
        $(mod $chapter {
            $(pub mod $module;)*
        })*

        /// A kind of finding. docs/rules.md has the page of each.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        #[allow(missing_docs, reason = "each rule has its page")]
        pub enum Rule {
            $($($name,)*)*
        }

        impl Rule {
            /// In the order of the manual.
            pub const ALL: &[Rule] = &[$($(Rule::$name,)*)*];
            /// The same, under their headings.
            pub const CHAPTERS: &[Chapter] = &[$(Chapter { title: $title, rules: &[$(Rule::$name,)*] },)*];

            fn definition(self) -> &'static Definition {
                match self {
                    $($(Rule::$name => &$chapter::$module::DEFINITION,)*)*
                }
            }
        }
    };
}

rules! {
    refusals "Applying the input is refused or stuck" {
        quota_exceeded::QuotaExceeded,
        must_specify::MustSpecify,
        out_of_bounds::OutOfBounds,
        invalid::Invalid,
        unknown_field::UnknownField,
        rollout_stuck::RolloutStuck,
    }
    ahead "What lies ahead" {
        rollout_slowed::RolloutSlowed,
        next_rollout_stuck::NextRolloutStuck,
        autoscaler_stalls::AutoscalerStalls,
        autoscalers_compete::AutoscalersCompete,
        cron_job_refused::CronJobRefused,
        cron_jobs_compete::CronJobsCompete,
        history_fills_quota::HistoryFillsQuota,
        next_pod_refused::NextPodRefused,
        later_pods_refused::LaterPodsRefused,
        recommendation_refused::RecommendationRefused,
        hooks_overlap::HooksOverlap,
    }
    uncounted "What could not be counted, or was assumed" {
        operator_pods::OperatorPods,
        unknown_nodes::UnknownNodes,
        unknown_class::UnknownClass,
        unknown_namespace::UnknownNamespace,
        unknown_scale_target::UnknownScaleTarget,
        ungoverned::Ungoverned,
        skipped_file::SkippedFile,
        not_followed::NotFollowed,
        unread::Unread,
        unknown_release::UnknownRelease,
        other_quota_system::OtherQuotaSystem,
        dry_run_refused::DryRunRefused,
        no_dry_run::NoDryRun,
        injected_sidecar::InjectedSidecar,
    }
    quotas "Quotas that do not do what they say" {
        ineffective_key::IneffectiveKey,
        limits_nothing::LimitsNothing,
        empty_scope::EmptyScope,
        load_balancer_ports::LoadBalancerPorts,
        uncapped_limits::UncappedLimits,
        stale_status::StaleStatus,
        not_enforced::NotEnforced,
        trial_exceeded::TrialExceeded,
        unreachable_quota::UnreachableQuota,
        leaves_quota::LeavesQuota,
        quota_overdrawn::QuotaOverdrawn,
        quota_nearly_full::QuotaNearlyFull,
        quotas_exceed_nodes::QuotasExceedNodes,
        selects_nothing::SelectsNothing,
        no_own_quota::NoOwnQuota,
        not_on_openshift::NotOnOpenshift,
    }
    containers "The values that containers get" {
        no_defaults::NoDefaults,
        conflicting_bounds::ConflictingBounds,
        conflicting_defaults::ConflictingDefaults,
        defaults_refused::DefaultsRefused,
        default_devices::DefaultDevices,
        container_takes_quota::ContainerTakesQuota,
        qos_policy::QosPolicy,
    }
    text "Text that does not say what it seems to" {
        wrong_unit::WrongUnit,
        mixed_units::MixedUnits,
        duplicate_key::DuplicateKey,
        dropped_text::DroppedText,
        unknown_rule::UnknownRule,
    }
}

/// Finds what could not be counted or had to be assumed, so that no verdict says more than it knows.
pub fn find_gaps(resting: &RestingState) -> Vec<Finding> {
    let mut all = Vec::new();
    for rule in Rule::ALL {
        if let Check::Gap(findings) = rule.definition().check {
            all.extend(findings(resting));
        }
    }
    all
}

/// Finds what the server accepts, but what does not do what its author meant. It repeats nothing that the outcome says.
pub fn lint(outcome: &Outcome) -> Vec<Finding> {
    let context = Context::new(outcome);
    let mut checks = Vec::new();
    for rule in Rule::ALL {
        if let Check::Lint(findings) = rule.definition().check {
            checks.push(findings);
        }
    }
    if outcome.scenario.is_large() {
        checks.into_par_iter().with_max_len(1).flat_map_iter(|findings| findings(&context)).collect()
    } else {
        checks.into_iter().flat_map(|findings| findings(&context)).collect()
    }
}

//! The words for a need and for its history, which `size` and the page share.

use quotum_history::{KeyHistory, Peak, RealUse, Seconds, Window};
use quotum_plan::size::{Line, Stage, Unseen};
use quotum_plan::{Scenario, list_of, title, units};

use super::amount::Rounded;

/// When the modelled need is greatest: `Deployment web rolls out`.
fn modelled_moment(line: &Line, scenario: &Scenario) -> String {
    match (line.peak.0, line.peak.1.map(|id| title(&scenario[id]))) {
        (Stage::AtRest, _) => "at rest".into(),
        (Stage::Maximum, _) => "autoscalers at their maximum".into(),
        (Stage::History, _) => "history is full".into(),
        (Stage::CronJob, Some(cron_job)) => format!("{cron_job} fires"),
        (Stage::CronJob, None) => "CronJobs fire together".into(),
        (Stage::Later, workload) => format!("{} gets later pods", workload.as_deref().unwrap_or("a workload")),
        (Stage::Rollout, workload) => format!("{} rolls out", workload.as_deref().unwrap_or("the update")),
    }
}

/// The step that holds a peak: `Tue 2026-12-29 14:00-15:00 UTC`.
pub fn observed_moment(peak: &Peak) -> String {
    format!("{}-{} UTC", peak.from.strftime("%a %Y-%m-%d %H:%M"), peak.until.strftime("%H:%M"))
}

/// When the need is greatest. Beside a history it also says which of the two sets the need.
pub fn reason_for(line: &Line, history: Option<&KeyHistory>, scenario: &Scenario) -> String {
    match history.map(|history| &history.peak) {
        None => modelled_moment(line, scenario),
        Some(Some(peak)) if line.is_set_by_observation() => format!("observed {}", observed_moment(peak)),
        Some(_) => format!("modelled: {}", modelled_moment(line, scenario)),
    }
}

/// `6`, or `at least 4` when a quota was full at the time.
pub fn peak_amount(key: &str, peak: &Peak) -> String {
    format!("{}{}", if peak.touched_hard { "at least " } else { "" }, units::exact(key, &peak.amount))
}

/// What is missing of a history, if anything is.
pub fn gap(history: &KeyHistory, window: Window) -> Option<String> {
    if history.peak.is_none() {
        Some("no history".into())
    } else if history.recorded < window.length {
        Some(format!("history of only {} in {}", history.recorded, window.length))
    } else if history.is_short {
        Some("history may be incomplete".into())
    } else {
        None
    }
}

/// How long a key was above 85%. `None` when its limit was not recorded.
pub fn time_high(history: &KeyHistory) -> Option<String> {
    history.hard.max()?;
    Some(match history.high {
        None => "never".into(),
        Some(Seconds(0)) => "briefly".into(),
        Some(time) => time.to_string(),
    })
}

/// `450m of 1.5 (30%)`
pub fn real_use(key: &str, RealUse { requested, used }: &RealUse) -> String {
    let percent = used.percent_of(requested).map(|percent| format!(" ({percent}%)")).unwrap_or_default();
    let [used, requested] = [used, requested].map(|amount| Rounded(key, amount));
    format!("{used} of {requested}{percent}")
}

/// Why a cluster quota stays as it is.
pub fn reason_to_keep(unseen: &Unseen) -> String {
    match unseen {
        Unseen::Namespaces(names) => {
            let names = names.iter().map(|name| if name.is_empty() { "other namespaces" } else { name });
            format!("it also holds {}", list_of(names, 5))
        }
        Unseen::Siblings => "it may hold other namespaces too".into(),
    }
}

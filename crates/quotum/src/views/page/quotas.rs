//! A quota in an opened row: each key with its history and the value that it should have, and the command to set them.

use quotum_engine::Quantity;
use quotum_history::HIGH_PERCENT;
use quotum_plan::survey::QuotaView;

use super::chart::Chart;
use super::{Facts, Line, text};
use crate::sizing::{KeyAdvice, QuotaAdvice};
use crate::views::history;

pub struct QuotaSection {
    pub title: String,
    pub keys: Vec<Key>,
    /// Why it gets no values.
    pub note: String,
    pub command: String,
}

pub struct Key {
    pub name: String,
    /// `None` in a quota that has yet to be made.
    pub now: Option<Line>,
    pub chart: Option<Chart>,
    /// Such as `Raise to`. Empty when no value is suggested.
    pub verb: &'static str,
    pub suggested: String,
    pub need: String,
    /// What was recorded, in phrases.
    pub past: Vec<String>,
}

impl QuotaSection {
    pub fn in_place(quota: &QuotaView, facts: &Facts) -> QuotaSection {
        let advice = facts.advice.of(quota);
        let mut title = format!("{} {}", quota.kind, quota.name);
        for term in quota.selector.iter().chain(&quota.scopes) {
            title.extend([" · ", term]);
        }
        let mut keys = Vec::new();
        for gauge in &quota.resources {
            let key_advice = advice.and_then(|advice| advice.resources.get(gauge.resource));
            keys.push(Key {
                now: Some(Line::of(gauge)),
                ..Key::new(gauge.resource, Some(gauge.hard), key_advice, facts)
            });
        }
        let reason = advice.and_then(|advice| advice.unsized_because.as_ref());
        QuotaSection {
            title: text(title),
            keys,
            note: reason.map(|reason| text(format_args!("Not sized, since {reason}."))).unwrap_or_default(),
            command: advice.and_then(|advice| advice.command.as_ref()).map(text).unwrap_or_default(),
        }
    }

    pub fn proposed(advice: &QuotaAdvice, facts: &Facts) -> QuotaSection {
        QuotaSection {
            title: text(format_args!("A new ResourceQuota, {}", advice.name)),
            keys: advice.resources.iter().map(|(name, key)| Key::new(name, None, Some(key), facts)).collect(),
            note: String::new(),
            command: advice.command.as_ref().map(text).unwrap_or_default(),
        }
    }
}

impl Key {
    fn new(name: &str, hard: Option<&Quantity>, advice: Option<&KeyAdvice>, facts: &Facts) -> Key {
        let suggested = advice.and_then(|advice| advice.suggested);
        let verb = match (suggested, hard) {
            (None, _) => "",
            (Some(_), None) => "Set to",
            (Some(suggested), Some(hard)) if suggested > hard => "Raise to",
            (Some(suggested), Some(hard)) if suggested < hard => "Lower to",
            _ => "Keep",
        };
        let need = match advice {
            Some(KeyAdvice { need: Some(need), .. }) if need.is_zero() => "unused here".into(),
            Some(KeyAdvice { need: Some(need), reason: Some(reason), .. }) => {
                text(format_args!("needs {need}, {reason}"))
            }
            _ => String::new(),
        };
        let suggested_text = suggested.map(text).unwrap_or_default();
        let mut key =
            Key { name: text(name), now: None, chart: None, verb, suggested: suggested_text, need, past: Vec::new() };
        let (Some(recorded), Some(histories)) = (advice.and_then(|advice| advice.history), facts.histories) else {
            return key;
        };
        key.chart = Chart::new(recorded, suggested, histories.window);
        if let Some(peak) = &recorded.peak {
            key.past.push(format!("peak {} on {}", history::peak_amount(name, peak), history::observed_moment(peak)));
        }
        key.past.extend(history::time_high(recorded).map(|time| format!("above {HIGH_PERCENT}%: {time}")));
        key.past
            .extend(recorded.real_use.as_ref().map(|real| format!("really used: {}", history::real_use(name, real))));
        key.past.extend(history::gap(recorded, histories.window));
        key
    }
}

//! Cron expressions, as the CronJob controller reads them.

use jiff::civil::Date;

const MONTHS: [&str; 12] = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];
const WEEKDAYS: [&str; 7] = ["sun", "mon", "tue", "wed", "thu", "fri", "sat"];

/// The values that one field of an expression allows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Field {
    values: u64,
    /// Whether it was written as `*` or `?`, which decides how the two fields for days combine.
    is_wildcard: bool,
}

impl Field {
    /// `names` stand for the values from `lowest` up.
    fn parse(text: &str, lowest: u8, highest: u8, names: &[&str]) -> Option<Field> {
        let value = |word: &str| match names.iter().position(|name| name.eq_ignore_ascii_case(word)) {
            Some(position) => Some(lowest + u8::try_from(position).ok()?),
            None => word.parse::<u8>().ok(),
        };
        let mut field = Field { values: 0, is_wildcard: false };
        for item in text.split(',').filter(|item| !item.is_empty()) {
            let (range, step) = match item.split_once('/') {
                Some((range, step)) => (range, Some(step.parse::<usize>().ok()?)),
                None => (item, None),
            };
            let is_wildcard = matches!(range, "*" | "?");
            let (first, last) = match range.split_once('-') {
                _ if is_wildcard => (lowest, highest),
                Some((first, last)) => (value(first)?, value(last)?),
                None if step.is_some() => (value(range)?, highest),
                None => (value(range)?, value(range)?),
            };
            let step = step.unwrap_or(1);
            if step == 0 || first < lowest || last > highest || first > last {
                return None;
            }
            field.is_wildcard |= is_wildcard && step == 1;
            for allowed in (first..=last).step_by(step) {
                field.values |= 1 << allowed;
            }
        }
        Some(field)
    }

    fn allows(self, value: i8) -> bool {
        self.values >> value & 1 == 1
    }
}

/// The local times at which a CronJob fires.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Expression {
    minutes: Field,
    hours: Field,
    days: Field,
    months: Field,
    weekdays: Field,
}

impl Expression {
    /// `None` for an interval such as `@every 5m`, and for what the server refuses.
    pub fn parse(text: &str) -> Option<Expression> {
        let text = match text.trim() {
            "@yearly" | "@annually" => "0 0 1 1 *",
            "@monthly" => "0 0 1 * *",
            "@weekly" => "0 0 * * 0",
            "@daily" | "@midnight" => "0 0 * * *",
            "@hourly" => "0 * * * *",
            other => other,
        };
        let fields: Vec<&str> = text.split_whitespace().collect();
        let [minutes, hours, days, months, weekdays] = fields[..] else { return None };
        Some(Expression {
            minutes: Field::parse(minutes, 0, 59, &[])?,
            hours: Field::parse(hours, 0, 23, &[])?,
            days: Field::parse(days, 1, 31, &[])?,
            months: Field::parse(months, 1, 12, &MONTHS)?,
            weekdays: Field::parse(weekdays, 0, 6, &WEEKDAYS)?,
        })
    }

    /// When both fields for days are restricted, either of them is enough.
    pub fn fires_on(&self, date: Date) -> bool {
        let is_day = self.days.allows(date.day());
        let is_weekday = self.weekdays.allows(date.weekday().to_sunday_zero_offset());
        let needs_both = self.days.is_wildcard || self.weekdays.is_wildcard;
        self.months.allows(date.month()) && if needs_both { is_day && is_weekday } else { is_day || is_weekday }
    }

    /// Whether every week is like every other.
    pub fn is_weekly(&self) -> bool {
        self.days.is_wildcard && self.months.is_wildcard
    }

    /// The minutes after midnight at which it fires, in order.
    pub fn minutes_of_day(&self) -> Vec<i32> {
        let mut minutes = Vec::new();
        for hour in (0..24).filter(|hour| self.hours.allows(*hour)) {
            for minute in (0..60).filter(|minute| self.minutes.allows(*minute)) {
                minutes.push(i32::from(hour) * 60 + i32::from(minute));
            }
        }
        minutes
    }
}

use jiff::civil::{Date, date};
use jiff::fmt::strtime::BrokenDownTime;

use crate::DateOrder;

/// Dates with one reading. Points are used only where the day comes first.
const CLEAR: [&str; 11] = [
    "%Y-%m-%d",
    "%Y/%m/%d",
    "%Y.%m.%d",
    "%d.%m.%Y",
    "%d %B %Y",
    "%d %b %Y",
    "%d-%b-%Y",
    "%d-%b-%y",
    "%B %d, %Y",
    "%b %d, %Y",
    "%b %d %Y",
];
const DAY_FIRST: [&str; 3] = ["%d/%m/%Y", "%d-%m-%Y", "%d/%m/%y"];
const MONTH_FIRST: [&str; 3] = ["%m/%d/%Y", "%m-%d-%Y", "%m/%d/%y"];
const TIMES: [&str; 4] = ["%I:%M:%S %p", "%I:%M %p", "%H:%M:%S%.f", "%H:%M"];
const EPOCH: Date = date(1970, 1, 1);

/// Reads a date, with any time of day and offset, as days since 1970. A time without an offset is UTC.
pub(crate) fn parse_date(text: &str, order: Option<DateOrder>) -> Option<f64> {
    // A format that fails costs an allocated error, so those that cannot fit are not tried.
    let first_mark = text.bytes().find(|byte| !byte.is_ascii_digit())?;
    let may_fit = |format: &&&str| match format.as_bytes() {
        [_, b'b' | b'B', ..] => text.starts_with(char::is_alphabetic),
        [_, _, b' ', ..] => !first_mark.is_ascii_punctuation(),
        format => format[2] == first_mark,
    };
    let first_of =
        |formats: &[&str]| formats.iter().filter(may_fit).find_map(|format| parse_as(format, text));
    first_of(&CLEAR).or_else(|| match order {
        Some(DateOrder::DayFirst) => first_of(&DAY_FIRST),
        Some(DateOrder::MonthFirst) => first_of(&MONTH_FIRST),
        None => match (first_of(&DAY_FIRST), first_of(&MONTH_FIRST)) {
            (Some(one), Some(other)) if one != other => None,
            (one, other) => one.or(other),
        },
    })
}

/// The days since 1970 of a Unix time. Its size tells its unit, for any time from 1974 to the year 5000.
pub(crate) fn from_unix_time(time: f64) -> f64 {
    let per_second = [1.0, 1e3, 1e6].into_iter().find(|per_second| time.abs() < 1e11 * per_second);
    time / per_second.unwrap_or(1e9) / 86_400.0
}

/// The days since 1970 of a date as spreadsheets count it, from the end of 1899.
pub(crate) fn from_serial(serial: f64) -> f64 {
    serial - 25_569.0
}

/// The calendar year of a number of days since 1970, or NaN.
pub(crate) fn year_of(days: f64) -> f64 {
    let since = jiff::SignedDuration::try_from_secs_f64(days.floor() * 86_400.0);
    since.and_then(|since| EPOCH.checked_add(since)).map_or(f64::NAN, |day| day.year().into())
}

fn parse_as(format: &str, text: &str) -> Option<f64> {
    let (parts, length) = BrokenDownTime::parse_prefix(format, text).ok()?;
    // `%Y` also takes the 1 of "1.2.3".
    let day = parts.to_date().ok().filter(|day| day.year() >= 1000)?;
    let seconds = match text.get(length..)? {
        "" => 0.0,
        rest => seconds_into_day(rest.strip_prefix(['T', ' ', ','])?.trim_start())?,
    };
    Some((day.duration_since(EPOCH).as_secs() as f64 + seconds) / 86_400.0)
}

fn seconds_into_day(text: &str) -> Option<f64> {
    let mut formats = TIMES.iter().filter(|format| !format.ends_with("%p") || text.contains(['m', 'M']));
    let (parts, length) = formats.find_map(|format| BrokenDownTime::parse_prefix(format, text).ok())?;
    let offset = match text.get(length..)?.trim_start() {
        "" | "Z" | "UTC" | "GMT" => 0,
        zone => {
            let parts =
                ["%:z", "%z", "%:::z"].iter().find_map(|format| BrokenDownTime::parse(format, zone).ok());
            parts?.offset()?.seconds()
        }
    };
    Some(
        parts.to_time().ok()?.duration_since(jiff::civil::Time::midnight()).as_secs_f64() - f64::from(offset),
    )
}

//! Times and ages, to and from text. Text that could mean two things is refused.

use std::time::Duration;

use jiff::civil::{Date, DateTime, Time};
use jiff::tz::TimeZone;
use jiff::{Span, SpanRelativeTo, Timestamp, ZonedDateTime};

type Parsed<T> = Result<T, &'static str>;

const EXPECTED: &str = "expected an age such as 2h or 7d, yesterday, a date such as 2026-03-01 or \
                        \"2026-03-01 18:30\", or a Unix time";
const UNCLEAR_NUMBER: &str =
    "this number is not clearly a date or a Unix time; write a date such as \"2026-03-01 18:30\"";

/// A time as it was typed, in Unix milliseconds.
struct Moment {
    first: u64,
    /// It names a whole second, as the dates that we print do.
    is_second: bool,
}

impl Moment {
    fn exactly(time: Timestamp) -> Self {
        Self { first: time.as_millisecond().try_into().unwrap_or(0), is_second: false }
    }

    fn second(time: Timestamp) -> Self {
        Self { is_second: true, ..Self::exactly(time) }
    }
}

/// Unix milliseconds from an age, a date or a Unix time. A date without an offset is local.
pub fn parse_time(text: &str) -> Parsed<u64> {
    Ok(parse_moment(text)?.first)
}

/// The same for choosing a checkpoint: a whole second takes in all that was made during it.
pub fn parse_latest_time(text: &str) -> Parsed<u64> {
    parse_moment(text).map(|time| if time.is_second { time.first + 999 } else { time.first })
}

fn parse_moment(text: &str) -> Parsed<Moment> {
    let text = text.trim();
    if is_number(text) {
        return parse_number(text);
    } else if let Some(time) = parse_words(&text.to_lowercase()) {
        return Ok(time);
    }
    match parse_span(text)? {
        Some(_) if text.contains(':') => Err("a time of day needs its day: \"today 18:30\""),
        Some(span) => Ok(Moment::exactly(ago(span))),
        None => parse_date(text).ok_or(EXPECTED),
    }
}

fn is_number(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// A date as `date +%Y%m%d%H%M%S` writes it, or Unix seconds or milliseconds.
fn parse_number(digits: &str) -> Parsed<Moment> {
    let number: u64 = digits.parse().map_err(|_| UNCLEAR_NUMBER)?;
    let starts_with_date = digits.starts_with("20")
        && digits.get(..8).is_some_and(|date| date.parse::<Date>().is_ok());
    let is_past = number <= Moment::exactly(Timestamp::now()).first;
    match digits.len() {
        8 | 12 | 14 if digits.starts_with("20") => {
            date_of_digits(digits, &TimeZone::system()).ok_or(UNCLEAR_NUMBER)
        }
        14 => date_of_digits(digits, &TimeZone::system()).ok_or(UNCLEAR_NUMBER),
        10 if !starts_with_date => Ok(Moment { first: number * 1000, is_second: true }),
        13 if is_past || !starts_with_date => Ok(Moment { first: number, is_second: false }),
        ..=12 if !starts_with_date => Ok(Moment { first: number, is_second: false }),
        _ => Err(UNCLEAR_NUMBER),
    }
}

/// `now`, `yesterday`, or `today` or `yesterday` with a time of day.
fn parse_words(text: &str) -> Option<Moment> {
    let today = || ZonedDateTime::now().date();
    let (day, clock) = match text.split_once(' ') {
        None if text == "now" => return Some(Moment::exactly(Timestamp::now())),
        None if text == "yesterday" => return Some(Moment::exactly(ago(Span::new().days(1)))),
        Some(("today", clock)) => (today(), clock),
        Some(("yesterday", clock)) => (today().yesterday().ok()?, clock),
        _ => return None,
    };
    parse_date(&format!("{day} {}", clock.trim()))
}

/// `None` if the text is no length of time.
fn parse_span(text: &str) -> Parsed<Option<Span>> {
    let span = text.trim().to_lowercase().parse::<Span>().ok();
    // Other programs mean months by it, and taking those for minutes would prune a whole world.
    if span.is_some() && has_unit(text, "M") {
        return Err("M could be minutes or months; write m or mo");
    }
    Ok(span)
}

fn has_unit(span: &str, unit: &str) -> bool {
    let is_iso = span.contains(['P', 'p']);
    !is_iso && span.split(|c: char| !c.is_alphabetic()).any(|it| it == unit)
}

fn ago(span: Span) -> Timestamp {
    let then = length_of(span).and_then(|age| Timestamp::now().checked_sub(age).ok());
    then.unwrap_or(Timestamp::UNIX_EPOCH)
}

/// "2h ago" is a negative span, and means the same as "2h".
fn length_of(span: Span) -> Option<Duration> {
    // A day is 24 hours, whatever the clocks did. Only months and years need a calendar.
    if let Ok(length) = span.to_duration(SpanRelativeTo::days_are_24_hours()) {
        return Some(length.unsigned_abs());
    }
    let now = ZonedDateTime::now();
    let then = now.checked_sub(span.abs()).ok()?;
    Some(now.timestamp().duration_since(then.timestamp()).unsigned_abs())
}

fn parse_date(text: &str) -> Option<Moment> {
    // As `show_time` prints it.
    let (text, zone) = match text.strip_suffix("UTC").or(text.strip_suffix(['Z', 'z'])) {
        Some(rest) => (rest.trim_end(), TimeZone::UTC),
        None => (text, TimeZone::system()),
    };
    if let Some((_, rest)) = text.split_once(':').or(text.split_once('+'))
        && (text.contains('+') || rest.contains(['-', '.', ',', '[']))
    {
        // Only here is a dash an offset, and a dot a fraction. In a file's name they part fields.
        let local = || zone.to_timestamp(text.parse::<DateTime>()?);
        let time = text.parse().or_else(|_| local()).ok()?;
        let is_second = rest.get(2..3) == Some(":") && !rest.contains(['.', ',']);
        return Some(Moment { is_second, ..Moment::exactly(time) });
    }
    let fields: Vec<_> = text.split(['-', '/', '.', '_', ':', ' ', 'T', 't']).collect();
    // Only the year may come first: 03/02/2001 is in March or in February.
    if !fields.iter().all(|field| is_number(field)) || !matches!(fields[0].len(), 4 | 8 | 14) {
        return None;
    }
    date_of_digits(&fields.iter().map(|field| format!("{field:0>2}")).collect::<String>(), &zone)
}

/// The year, the month and the day, and then perhaps the hour, the minute and the second.
fn date_of_digits(digits: &str, zone: &TimeZone) -> Option<Moment> {
    let (date, clock) = digits.split_at_checked(8)?;
    let time =
        if clock.is_empty() { Time::midnight() } else { format!("T{clock}").parse().ok()? };
    let time = zone.to_timestamp(date.parse::<Date>().ok()?.to_datetime(time)).ok()?;
    Some(if clock.len() == 6 { Moment::second(time) } else { Moment::exactly(time) })
}

pub fn parse_duration(text: &str) -> Parsed<Duration> {
    let length = parse_span(text)?.filter(|_| !text.contains(':')).and_then(length_of);
    length.or((text == "0").then_some(Duration::ZERO)).ok_or("expected a time such as 30s or 2h")
}

/// How long to keep checkpoints. To restic and borg, whose option this is, `m` means months.
pub fn parse_keeping_time(text: &str) -> Parsed<Duration> {
    if has_unit(&text.to_lowercase(), "m") {
        return Err("m could be minutes or months; write min or mo");
    }
    parse_duration(text)
}

pub fn show_time(milliseconds: u64) -> String {
    show(milliseconds, "%Y-%m-%d %H:%M:%S UTC")
}

/// For a time that has to be told from a later one in the same second.
pub fn show_exact_time(milliseconds: u64) -> String {
    show(milliseconds, "%Y-%m-%d %H:%M:%S%.3f UTC")
}

fn show(milliseconds: u64, format: &str) -> String {
    match i64::try_from(milliseconds).map(Timestamp::from_millisecond) {
        Ok(Ok(time)) => time.strftime(format).to_string(),
        _ => format!("{milliseconds} in Unix milliseconds"),
    }
}

//! Times and ages, to and from text.

use std::time::Duration;

use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use jiff::{Span, SpanRelativeTo, Timestamp, ZonedDateTime};

/// Unix milliseconds from those, from an age, or from a date. A date without an offset is local.
pub fn parse_time(text: &str) -> Result<u64, &'static str> {
    let text = text.trim();
    let time = if let Ok(milliseconds) = text.parse() {
        return Ok(milliseconds);
    } else if let Some(span) = parse_span(text)? {
        ago(span)
    } else {
        parse_date(text).ok_or(
            "expected an age such as 2h or 7d, a date such as 2026-03-01 or \"2026-03-01 18:30\", \
             or Unix milliseconds",
        )?
    };
    Ok(time.as_millisecond().try_into().unwrap_or(0))
}

/// `None` if the text is no length of time.
fn parse_span(text: &str) -> Result<Option<Span>, &'static str> {
    let span = text.trim().to_lowercase().parse::<Span>().ok();
    let is_iso = text.contains(['P', 'p']);
    // Other programs mean months by it, and taking those for minutes would prune a whole world.
    if span.is_some() && !is_iso && text.split(|c: char| !c.is_alphabetic()).any(|it| it == "M") {
        return Err("M could be minutes or months; write m or mo");
    }
    Ok(span)
}

fn ago(span: Span) -> Timestamp {
    // "2h ago" is a negative span, and means the same.
    let age = span.abs();
    // A day is 24 hours, whatever the clocks did. Only months and years need a calendar.
    let then = match age.to_duration(SpanRelativeTo::days_are_24_hours()) {
        Ok(age) => Timestamp::now().checked_sub(age),
        Err(_) => ZonedDateTime::now().checked_sub(age).map(|then| then.timestamp()),
    };
    then.unwrap_or(Timestamp::UNIX_EPOCH)
}

fn parse_date(text: &str) -> Option<Timestamp> {
    // As `show_time` prints it.
    let text = text.strip_suffix(" UTC").map_or(text.into(), |utc| format!("{utc}Z"));
    let local = || TimeZone::system().to_timestamp(text.parse::<DateTime>()?);
    text.parse().or_else(|_| local()).ok()
}

pub fn parse_duration(text: &str) -> Result<Duration, &'static str> {
    let length = |span: Span| span.to_duration(SpanRelativeTo::days_are_24_hours())?.try_into();
    let length = parse_span(text)?.and_then(|span| length(span).ok());
    length.ok_or("expected a time such as 30s, 5m or 1h")
}

pub fn show_time(milliseconds: u64) -> String {
    match i64::try_from(milliseconds).map(Timestamp::from_millisecond) {
        Ok(Ok(time)) => time.strftime("%Y-%m-%d %H:%M:%S UTC").to_string(),
        _ => format!("{milliseconds} in Unix milliseconds"),
    }
}

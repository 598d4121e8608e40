//! The columns of `kubectl get`, and the wording that their cells share.

use std::fmt::Display;
use std::ops::Deref;

use itertools::Itertools;
use jiff::Timestamp;
use serde_json::Value;

use super::Json;
use crate::resource;

pub const NAME: Column =
    Column { format: "name", ..Column::text("Name", "The object's name.", |row| row.text("metadata.name").into()) };

pub const AGE: Column =
    Column::text("Age", "How long ago the object was created.", |row| row.age(row.at("metadata.creationTimestamp")));

pub const CREATED_AT: Column = Column {
    kind: "date",
    ..Column::text("Created At", "When the object was created.", |row| row.text("metadata.creationTimestamp").into())
};

/// A column's heading, with the function that computes its cell.
#[derive(Clone, Copy)]
pub struct Column {
    name: &'static str,
    kind: &'static str,
    format: &'static str,
    description: &'static str,
    priority: i32,
    cell: Cell,
}

#[derive(Clone, Copy)]
enum Cell {
    Text(fn(&Row<'_>) -> String),
    Integer(fn(&Row<'_>) -> i64),
    Boolean(fn(&Row<'_>) -> bool),
}

impl Column {
    pub const fn text(name: &'static str, description: &'static str, cell: fn(&Row<'_>) -> String) -> Self {
        Self { name, kind: "string", format: "", description, priority: 0, cell: Cell::Text(cell) }
    }

    pub const fn integer(name: &'static str, description: &'static str, cell: fn(&Row<'_>) -> i64) -> Self {
        Self { name, kind: "integer", format: "", description, priority: 0, cell: Cell::Integer(cell) }
    }

    /// Upstream declares many columns of numbers as strings.
    pub const fn count(name: &'static str, description: &'static str, cell: fn(&Row<'_>) -> i64) -> Self {
        Self { kind: "string", ..Self::integer(name, description, cell) }
    }

    pub const fn boolean(name: &'static str, description: &'static str, cell: fn(&Row<'_>) -> bool) -> Self {
        Self { name, kind: "boolean", format: "", description, priority: 0, cell: Cell::Boolean(cell) }
    }

    /// Declares another type than that of the cells, as upstream sometimes does.
    pub const fn declared(self, kind: &'static str, format: &'static str) -> Self {
        Self { kind, format, ..self }
    }

    /// Shows the column only with `-o wide`.
    pub const fn wide(self) -> Self {
        Self { priority: 1, ..self }
    }

    pub(super) fn definition(&self) -> resource::Column {
        resource::Column {
            name: self.name.into(),
            kind: self.kind.into(),
            format: self.format.into(),
            description: self.description.into(),
            priority: self.priority,
        }
    }

    pub(super) fn cell(&self, row: &Row<'_>) -> Value {
        match self.cell {
            Cell::Text(cell) => cell(row).into(),
            Cell::Integer(cell) => cell(row).into(),
            Cell::Boolean(cell) => cell(row).into(),
        }
    }
}

/// An object that is being printed.
pub struct Row<'v> {
    pub object: &'v Value,
    pub now: Timestamp,
}

impl Deref for Row<'_> {
    type Target = Value;

    fn deref(&self) -> &Value {
        self.object
    }
}

impl Row<'_> {
    /// The time since a timestamp.
    pub fn age(&self, time: &Value) -> String {
        match time.as_str().and_then(|time| time.parse::<Timestamp>().ok()) {
            Some(time) => duration(self.now.duration_since(time).as_secs()),
            None => "<unknown>".into(),
        }
    }
}

/// Two or three significant figures, as in `5m3s`, `47h` and `2y10d`.
pub fn duration(seconds: i64) -> String {
    let (minutes, hours, days) = (seconds / 60, seconds / 3600, seconds / 86400);
    let pair = |major: i64, major_unit: char, minor: i64, minor_unit: char| match minor {
        0 => format!("{major}{major_unit}"),
        _ => format!("{major}{major_unit}{minor}{minor_unit}"),
    };
    match seconds {
        ..-1 => "<invalid>".into(),
        -1..120 => format!("{}s", seconds.max(0)),
        _ if minutes < 10 => pair(minutes, 'm', seconds % 60, 's'),
        _ if hours < 3 => format!("{minutes}m"),
        _ if hours < 8 => pair(hours, 'h', minutes % 60, 'm'),
        _ if hours < 48 => format!("{hours}h"),
        _ if days < 8 => pair(days, 'd', hours % 24, 'h'),
        _ if days < 2 * 365 => format!("{days}d"),
        _ if days < 8 * 365 => pair(days / 365, 'y', days % 365, 'd'),
        _ => format!("{}y", days / 365),
    }
}

pub fn or(text: impl Into<String>, fallback: &str) -> String {
    Some(text.into()).filter(|text| !text.is_empty()).unwrap_or_else(|| fallback.into())
}

pub fn or_none(text: impl Into<String>) -> String {
    or(text, "<none>")
}

/// The first three items, and a count of the others.
pub fn first_few(mut items: impl Iterator<Item = impl Display>) -> String {
    let shown = items.by_ref().take(3).join(",");
    match items.count() {
        0 => shown,
        more => format!("{shown} + {more} more..."),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_lose_precision_as_they_grow() {
        let (minute, hour, day) = (60, 3600, 86400);
        for (seconds, want) in [
            (-2, "<invalid>"),
            (-1, "0s"),
            (119, "119s"),
            (120, "2m"),
            (9 * minute + 59, "9m59s"),
            (10 * minute + 59, "10m"),
            (3 * hour - 1, "179m"),
            (3 * hour + minute, "3h1m"),
            (48 * hour - 1, "47h"),
            (2 * day + hour, "2d1h"),
            (729 * day, "729d"),
            (731 * day, "2y1d"),
            (3000 * day, "8y"),
        ] {
            assert_eq!(duration(seconds), want);
        }
    }

    #[test]
    fn long_lists_are_cut() {
        assert_eq!(first_few(1..=3), "1,2,3");
        assert_eq!(first_few(1..=5), "1,2,3 + 2 more...");
    }
}

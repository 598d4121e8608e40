//! A tree as text for a terminal.

mod cause;
mod outline;
#[cfg(test)]
mod tests;

use std::fmt::Write;

use itertools::Itertools;
use outline::{Row, outline};

use crate::{
    HealthStatus, Node, Tree,
    object::{RESTART_COUNT, STATUS_REASON},
};

/// Deeper rows are indented no further, so a long chain of owners still fits.
const DEEPEST_INDENT: usize = 12;

impl Tree {
    /// A line an object, and for an unhealthy application a last one with the deepest cause.
    pub fn draw(&self, coloured: bool) -> String {
        let rows = outline(&self.nodes);
        let mut text =
            if rows.is_empty() { "The application has no objects.\n".into() } else { table(&rows, coloured) };
        if !self.orphaned_nodes.is_empty() {
            let _ = write!(text, "\nOrphans:\n{}", table(&outline(&self.orphaned_nodes), coloured));
        }
        if let Some(node) = cause::deepest(&rows) {
            let place = if node.namespace.is_empty() { String::new() } else { format!(" in {}", node.namespace) };
            let status = node.status().map(|status| status.to_string()).unwrap_or_default();
            let sentence = format!("Cause: {}/{}{place} is {status}", node.kind, node.name);
            let parts = [sentence, detail(node)].into_iter().filter(|part| !part.is_empty()).join(": ");
            let _ = writeln!(text, "\n{}", printable(&parts));
        }
        text
    }
}

impl Node {
    fn status(&self) -> Option<HealthStatus> {
        self.health.as_ref().map(|health| health.status)
    }

    fn info_value(&self, name: &str) -> Option<&str> {
        self.info.iter().find(|item| item.name == name).map(|item| &*item.value)
    }
}

fn table(rows: &[Row<'_>], coloured: bool) -> String {
    let titles: Vec<_> = branches(rows).zip(rows).map(|(branch, row)| branch + &title(row.node)).collect();
    let width = titles.iter().map(|title| title.chars().count()).max().unwrap_or(0);
    let namespaces: Vec<_> = rows.iter().map(|row| printable(&row.node.namespace)).collect();
    let namespace_width = namespaces.iter().map(|name| name.chars().count()).max().unwrap_or(0);
    let mut text = String::new();
    for (row, title, namespace) in itertools::izip!(rows, titles, namespaces) {
        let (health, detail) = (health_cell(row.node.status(), coloured), printable(&detail(row.node)));
        let line = format!("{}  {}  {health}  {detail}", padded(title, width), padded(namespace, namespace_width));
        let _ = writeln!(text, "{}", line.trim_end());
    }
    text
}

fn title(node: &Node) -> String {
    printable(&format!("{}/{}", node.kind, node.name))
}

fn padded(text: String, width: usize) -> String {
    let padding = " ".repeat(width.saturating_sub(text.chars().count()));
    text + &padding
}

/// The lines that lead to each row.
fn branches(rows: &[Row<'_>]) -> impl Iterator<Item = String> {
    let mut open: Vec<bool> = Vec::new();
    rows.iter().map(move |row| {
        let Some(above) = row.depth.checked_sub(1) else { return String::new() };
        open.truncate(above);
        let trunk: String = open.iter().take(DEEPEST_INDENT).map(|open| if *open { "│  " } else { "   " }).collect();
        open.push(!row.is_last);
        trunk + if row.is_last { "└─ " } else { "├─ " }
    })
}

fn health_cell(status: Option<HealthStatus>, coloured: bool) -> String {
    let cell = format!("{:11}", status.map(|status| status.to_string()).unwrap_or_default());
    let colour = match status.filter(|_| coloured) {
        None => return cell,
        Some(HealthStatus::Healthy) => 32,
        Some(HealthStatus::Suspended) => 35,
        Some(HealthStatus::Progressing) => 36,
        Some(HealthStatus::Missing | HealthStatus::Unknown) => 33,
        Some(HealthStatus::Degraded) => 31,
    };
    format!("\x1b[{colour}m{cell}\x1b[0m")
}

/// A pod's reason, and the message of anything that is not healthy.
fn detail(node: &Node) -> String {
    let reason = node.info_value(STATUS_REASON).map(|reason| match node.info_value(RESTART_COUNT) {
        Some(count) => format!("{reason} (restarts: {count})"),
        None => reason.into(),
    });
    let health = node.health.as_ref().filter(|health| health.status != HealthStatus::Healthy);
    let message = health.map(|health| health.message.trim()).filter(|message| !message.is_empty());
    reason.as_deref().into_iter().chain(message).join(": ")
}

/// Text from the cluster, on one line and with no say over the terminal: no escapes, and no change of direction.
pub fn printable(text: &str) -> String {
    let clean = |character: char| match character {
        _ if character.is_whitespace() => ' ',
        '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => char::REPLACEMENT_CHARACTER,
        _ if character.is_control() => char::REPLACEMENT_CHARACTER,
        _ => character,
    };
    text.chars().map(clean).collect()
}

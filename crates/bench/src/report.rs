//! The figures as Markdown tables, each with its aim.

use std::fmt::Write;

use crate::Figures;

/// The figure's name, what it is, its unit, and its aim.
pub struct Row(&'static str, &'static str, &'static str, Aim);

enum Aim {
    /// The peer needs at least so many times as much.
    Ratio(f64),
    Below(f64),
    /// At most a tenth above this other figure.
    Level(&'static str),
    None,
}

pub const CONTROL_PLANE: &[Row] = &[
    Row("idle_mib", "Idle PSS", "MiB", Aim::Ratio(10.0)),
    Row("stored_mib", "PSS with 5,000 Pods stored", "MiB", Aim::Ratio(8.0)),
    Row("create_ms", "CPU to create a Pod", "ms", Aim::Ratio(10.0)),
    Row("get_ms", "CPU to get a Pod", "ms", Aim::Ratio(10.0)),
    Row("patch_ms", "CPU to patch a Pod", "ms", Aim::Ratio(10.0)),
    Row("apply_ms", "CPU to apply a Deployment, with its controllers", "ms", Aim::Ratio(10.0)),
    Row("list_ms", "CPU to list 5,000 Pods", "ms", Aim::Ratio(15.0)),
    Row("lists_mib", "Memory that 16 such lists at once add", "MiB", Aim::Below(32.0)),
    Row("event_us", "CPU for each watch event, with 200 watchers", "µs", Aim::Ratio(5.0)),
    Row("bind_s", "2,000 Pods created and bound on 100 nodes", "s", Aim::Ratio(10.0)),
];

pub const NODE: &[Row] = &[
    Row("start_ms", "Cold start to a Ready node", "ms", Aim::Ratio(10.0)),
    Row("idle_mib", "Idle PSS", "MiB", Aim::Ratio(10.0)),
    Row("idle_percent", "Idle CPU", "% of a core", Aim::Ratio(20.0)),
    Row("one_ms", "One pod, from the request to Ready", "ms", Aim::Ratio(8.0)),
    Row("crowd_ms", "Fifty pods Ready", "ms", Aim::Ratio(5.0)),
    Row("pod_mib", "PSS for each running pod", "MiB", Aim::Below(2.0)),
];

pub const INGRESS: &[Row] = &[Row("request_us", "CPU for each proxied request", "µs", Aim::Ratio(0.8))];

pub const LARGEST: &[Row] = &[
    Row("mib", "PSS with 5,000 nodes and 150,000 pods", "MiB", Aim::Below(4096.0)),
    Row("fill_s", "Creating and binding those pods", "s", Aim::None),
    Row("create_ms", "p99 to create a Pod", "ms", Aim::Below(100.0)),
    Row("get_ms", "p99 to get a Pod", "ms", Aim::Below(100.0)),
    Row("patch_ms", "p99 to patch a Pod", "ms", Aim::Below(100.0)),
    Row("delete_ms", "p99 to delete a Pod", "ms", Aim::Below(100.0)),
    Row("restart_s", "A restart after SIGKILL", "s", Aim::Below(30.0)),
];

pub const CHURN: &[Row] = &[
    Row("mib_2", "PSS after 2 minutes", "MiB", Aim::None),
    Row("mib_6", "PSS after 6 minutes", "MiB", Aim::None),
    Row("mib_10", "PSS after 10 minutes", "MiB", Aim::Level("mib_6")),
    Row("file_2", "The data file after 2 minutes", "MiB", Aim::None),
    Row("file_6", "The data file after 6 minutes", "MiB", Aim::None),
    Row("file_10", "The data file after 10 minutes", "MiB", Aim::Level("file_6")),
];

/// The figure's name, what it is, and by how much more work it stands for at ten times the size.
const GROWING: [(&str, &str, f64); 8] = [
    ("stored_mib", "PSS for each stored Pod", 10.0),
    ("create_ms", "CPU to create a Pod", 1.0),
    ("get_ms", "CPU to get a Pod", 1.0),
    ("patch_ms", "CPU to patch a Pod", 1.0),
    ("apply_ms", "CPU to apply a Deployment", 1.0),
    ("list_ms", "CPU for each listed Pod", 10.0),
    ("event_us", "CPU for each watch event", 1.0),
    ("bind_ms", "CPU to create and bind a Pod", 1.0),
];
const MOST_GROWTH: f64 = 1.5;

pub fn beside(peer_name: &str, rows: &[Row], peer: &Figures, own: &Figures) -> String {
    rows.iter().fold(
        format!("| Work | {peer_name} | Skerry | Ratio | Aim |\n|---|---|---|---|---|\n"),
        |mut table, row| {
            let (Row(name, what, unit, _), ratio) = (row, peer[row.0] / own[row.0]);
            let [theirs, ours] = [peer, own].map(|figures| format!("{} {unit}", round(figures[*name])));
            let shown = if ratio.is_finite() { round(ratio) } else { String::new() };
            let _ = writeln!(table, "| {what} | {theirs} | {ours} | {shown} | {} |", row.verdict(own, ratio));
            table
        },
    )
}

pub fn alone(rows: &[Row], own: &Figures) -> String {
    let line = |row @ Row(name, what, unit, _): &Row| {
        format!("| {what} | {} {unit} | {} |\n", round(own[*name]), row.verdict(own, 0.0))
    };
    format!("| Work | Skerry | Aim |\n|---|---|---|\n{}", String::from_iter(rows.iter().map(line)))
}

pub fn growth(small: &Figures, large: &Figures) -> String {
    let line = |(name, what, work): (&str, &str, f64)| {
        let factor = large[name] / work / small[name];
        format!("| {what} | {} | {} |\n", round(factor), judge(format!("Under {MOST_GROWTH}"), factor <= MOST_GROWTH))
    };
    format!("| Work | At ten times the size | Aim |\n|---|---|---|\n{}", String::from_iter(GROWING.map(line)))
}

impl Row {
    fn verdict(&self, own: &Figures, ratio: f64) -> String {
        match self.3 {
            Aim::Ratio(least) => judge(least.to_string(), ratio >= least),
            Aim::Below(limit) => judge(format!("Under {limit} {}", self.2), own[self.0] < limit),
            Aim::Level(earlier) => judge("Level".into(), own[self.0] <= own[earlier] * 1.1),
            Aim::None => String::new(),
        }
    }
}

fn judge(aim: String, is_met: bool) -> String {
    if is_met { aim } else { format!("{aim}: **missed**") }
}

/// To three digits, or to a whole number.
fn round(value: f64) -> String {
    let decimals = [100.0, 10.0, 1.0].iter().take_while(|&&bound| value < bound).count();
    format!("{value:.decimals$}")
}

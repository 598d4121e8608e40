//! Why an apply was refused.

use std::fmt;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ApplyError {
    /// Grouped by manager.
    #[error("{}", summarize(.0))]
    Conflicts(Vec<Conflict>),
    /// The configuration cannot be applied to any object.
    #[error("cannot apply the configuration: {0}")]
    Invalid(String),
}

/// A field that an apply would change, and that somebody else owns. It prints as the message of a Status's cause.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Conflict {
    pub manager: String,
    pub api_version: String,
    pub subresource: String,
    /// Whether the owner applied the field, as opposed to updating it.
    pub is_apply: bool,
    /// Such as `.spec.containers[name="web"].image`.
    pub path: String,
}

impl Conflict {
    fn owner(&self) -> String {
        let mut owner = format!("{:?}", self.manager);
        if !self.subresource.is_empty() {
            owner += &format!(" with subresource {:?}", self.subresource);
        }
        if !self.is_apply {
            owner += &format!(" using {}", self.api_version);
        }
        owner
    }
}

impl fmt::Display for Conflict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "conflict with {}", self.owner())
    }
}

fn summarize(conflicts: &[Conflict]) -> String {
    if let [only] = conflicts {
        return format!("Apply failed with 1 conflict: {only}: {}", only.path);
    }
    let mut lines = Vec::new();
    for group in conflicts.chunk_by(|a, b| a.owner() == b.owner()) {
        lines.push(format!("conflicts with {}:", group[0].owner()));
        lines.extend(group.iter().map(|conflict| format!("- {}", conflict.path)));
    }
    format!("Apply failed with {} conflicts: {}", conflicts.len(), lines.join("\n"))
}

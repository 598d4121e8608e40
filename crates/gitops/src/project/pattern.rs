//! The glob patterns of projects.

use globset::{GlobBuilder, GlobMatcher};
use serde::Deserialize;

/// A glob. One that begins with `!` matches what the rest does not.
#[derive(Default, Deserialize)]
#[serde(from = "String")]
pub struct Pattern {
    is_negated: bool,
    text: String,
    /// `None` where comparing the text is enough.
    matcher: Option<GlobMatcher>,
}

impl Pattern {
    /// For a repository, `*` stops at a slash unless it stands alone.
    pub fn for_urls(text: &str) -> Self {
        let (sign, url) = text.strip_prefix('!').map_or(("", text), |url| ("!", url));
        let url = if url == "*" { url.to_owned() } else { skerry_sources::normalize_url(url) };
        Self::new(&format!("{sign}{url}"), true)
    }

    fn new(pattern: &str, stops_at_slash: bool) -> Self {
        let text = pattern.strip_prefix('!').unwrap_or(pattern);
        let glob = Some(text).filter(|text| *text != "*" && text.contains(['*', '?', '[', '{']));
        let glob = glob.and_then(|text| GlobBuilder::new(text).literal_separator(stops_at_slash).build().ok());
        Self { is_negated: text != pattern, text: text.into(), matcher: glob.map(|glob| glob.compile_matcher()) }
    }

    pub fn matches(&self, text: &str) -> bool {
        let is_named = match &self.matcher {
            Some(matcher) => matcher.is_match(text),
            None => self.text == "*" || self.text == text,
        };
        is_named != self.is_negated
    }

    /// An empty pattern sets no condition.
    pub fn admits(&self, text: &str) -> bool {
        self.text.is_empty() || self.matches(text)
    }

    /// Whether this is a `!` pattern that names `text`.
    pub fn excludes(&self, text: &str) -> bool {
        self.is_negated && !self.matches(text)
    }

    pub fn is_anything(&self) -> bool {
        !self.is_negated && self.text == "*"
    }
}

impl From<String> for Pattern {
    fn from(pattern: String) -> Self {
        Self::new(&pattern, false)
    }
}

/// Whether one of the patterns matches, and none excludes.
pub fn allows(patterns: &[Pattern], text: &str) -> bool {
    patterns.iter().any(|pattern| pattern.matches(text)) && !patterns.iter().any(|pattern| pattern.excludes(text))
}

//! Version ranges as Helm and Argo CD write them, which is looser than Cargo does.

use semver::{Comparator, Version, VersionReq};

/// Alternatives, of which a version must meet one.
pub struct Range(Vec<Alternative>);

#[derive(Default)]
struct Alternative {
    required: VersionReq,
    excluded: Vec<Comparator>,
}

impl Range {
    /// Nothing for text that is no range, as a single version is not.
    pub fn parse(text: &str) -> Option<Self> {
        if version_of(text).is_some() {
            return None;
        }
        text.split("||").map(Alternative::parse).collect::<Option<_>>().map(Self)
    }

    /// The version that a tag names, if it is within the range.
    pub fn admit(&self, tag: &str) -> Option<Version> {
        version_of(tag).filter(|version| self.0.iter().any(|alternative| alternative.matches(version)))
    }
}

impl Alternative {
    fn parse(text: &str) -> Option<Self> {
        let text = text.split_once(" - ").map_or_else(|| text.to_owned(), |(low, high)| format!(">={low} <={high}"));
        let mut words = text.split([' ', ',']).filter(|word| !word.is_empty()).peekable();
        words.peek()?;
        let mut parsed = Self::default();
        while let Some(word) = words.next() {
            let attached = word.trim_start_matches(['<', '>', '=', '!', '~', '^']);
            let operator = &word[..word.len() - attached.len()];
            let version = if attached.is_empty() { words.next()? } else { attached }.trim_start_matches('v');
            let comparators = |operator: &str| VersionReq::parse(&format!("{operator}{version}")).ok();
            match operator {
                "" if matches!(version, "*" | "x" | "X") => {}
                "!=" => parsed.excluded.extend(comparators("=")?.comparators),
                "" => parsed.required.comparators.extend(comparators("=")?.comparators),
                "~>" => parsed.required.comparators.extend(comparators("~")?.comparators),
                _ => parsed.required.comparators.extend(comparators(operator)?.comparators),
            }
        }
        Some(parsed)
    }

    fn matches(&self, version: &Version) -> bool {
        // A range that names any pre-release, as in `>=1.0.0-0`, admits those of all versions.
        let takes_previews = self.required.comparators.iter().any(|bound| !bound.pre.is_empty());
        let release = Version::new(version.major, version.minor, version.patch);
        let meets = |bound: &Comparator| {
            let names_release =
                (bound.major, bound.minor, bound.patch) == (version.major, Some(version.minor), Some(version.patch));
            bound.matches(if names_release && !bound.pre.is_empty() { version } else { &release })
        };
        (takes_previews || version.pre.is_empty())
            && self.required.comparators.iter().all(meets)
            && !self.excluded.iter().any(meets)
    }
}

/// Reads `1.2.3`, and also `v1.2` or `1`.
fn version_of(text: &str) -> Option<Version> {
    let text = text.strip_prefix('v').unwrap_or(text);
    let (numbers, suffix) = text.split_at(text.find(['-', '+']).unwrap_or(text.len()));
    let padding = ".0".repeat(2_usize.saturating_sub(numbers.matches('.').count()));
    Version::parse(&format!("{numbers}{padding}{suffix}")).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_highest_version_within_a_range_is_found() {
        let tags = ["v1.0.0", "1.2", "v1.2.5", "v1.10.0", "v2.0.0", "v2.1.0-rc.1", "latest"];
        let cases = [
            ("*", Some("v2.0.0")),
            ("v1.2.*", Some("v1.2.5")),
            ("1.x", Some("v1.10.0")),
            (">= 1.0.0 <1.2.5", Some("1.2")),
            ("^1.0, !=1.10.0", Some("v1.2.5")),
            ("~1.0 || ~1.2", Some("v1.2.5")),
            ("1.0 - 1.2", Some("v1.2.5")),
            (">=1.0.0-0", Some("v2.1.0-rc.1")),
            (">3", None),
        ];
        for (text, expected) in cases {
            let range = Range::parse(text).unwrap_or_else(|| panic!("{text}"));
            let highest = tags.iter().filter_map(|tag| Some((range.admit(tag)?, *tag))).max();
            assert_eq!(highest.map(|(_, tag)| tag), expected, "{text}");
        }
        for text in ["main", "v1.2", "", ">="] {
            assert!(Range::parse(text).is_none(), "{text}");
        }
    }
}

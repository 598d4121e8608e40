//! Which of an index's images this machine runs.

use std::collections::BTreeSet;
use std::fmt;

use serde::Deserialize;

use crate::error::{Error, Result};
use crate::manifest::Descriptor;

/// This machine's architecture, by the name that images use.
pub(crate) fn architecture() -> &'static str {
    normalise(std::env::consts::ARCH)
}

fn normalise(architecture: &str) -> &str {
    match architecture {
        "x86_64" => "amd64",
        "aarch64" => "arm64",
        "x86" | "i386" => "386",
        "powerpc64" => "ppc64le",
        "loongarch64" => "loong64",
        other => other,
    }
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub(crate) struct Platform {
    os: String,
    architecture: String,
    variant: Option<String>,
}

impl Platform {
    /// How well the platform suits a Linux machine of architecture `host`; lower is better. Variants that need a
    /// recent processor come after the baseline.
    fn rank(&self, host: &str) -> Option<u8> {
        if !matches!(self.os.as_str(), "linux" | "") {
            return None;
        }
        match (host, normalise(&self.architecture), self.variant.as_deref().unwrap_or_default()) {
            ("amd64", "amd64", "" | "v1") | ("arm64", "arm64", "" | "v8") | ("arm", "arm", "" | "v7") => Some(0),
            _ if host == normalise(&self.architecture) => Some(1),
            ("amd64", "386", _) | ("arm64", "arm", _) => Some(2),
            (_, "", _) => Some(UNSTATED),
            _ => None,
        }
    }

    pub fn check_runnable(&self) -> Result<()> {
        self.rank(architecture()).map(drop).ok_or_else(|| mismatch(architecture(), self.to_string()))
    }
}

const UNSTATED: u8 = 3;

impl fmt::Display for Platform {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}/{}", self.os.escape_debug(), self.architecture.escape_debug())?;
        self.variant.iter().try_for_each(|variant| write!(formatter, "/{}", variant.escape_debug()))
    }
}

/// The entry that best suits a machine of architecture `host`.
pub(crate) fn select<'a>(entries: &'a [Descriptor], host: &str) -> Result<&'a Descriptor> {
    let rank = |entry: &Descriptor| entry.platform.as_ref().map_or(Some(UNSTATED), |platform| platform.rank(host));
    let best = entries.iter().filter_map(|entry| Some((rank(entry)?, entry))).min_by_key(|(rank, _)| *rank);
    best.map(|(_, entry)| entry).ok_or_else(|| {
        // Attestations pose as images for unknown/unknown.
        let platforms = entries.iter().filter_map(|entry| entry.platform.as_ref()).filter(|it| it.os != "unknown");
        let offered: Vec<_> = platforms.map(Platform::to_string).collect::<BTreeSet<_>>().into_iter().collect();
        if offered.is_empty() {
            return Error::Invalid("the image index leads to no image".to_owned());
        }
        mismatch(host, offered.join(", "))
    })
}

fn mismatch(host: &str, offered: String) -> Error {
    Error::Platform { wanted: format!("linux/{host}"), offered }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::digest::Digest;

    fn choice(host: &str, platforms: &str) -> String {
        let entry = |platform: &str| {
            let parts: Vec<_> = platform.split('/').collect();
            let platform = json!({"os": parts[0], "architecture": parts[1], "variant": parts.get(2)});
            serde_json::from_value(json!({"digest": Digest::of(b""), "size": 0, "platform": platform})).unwrap()
        };
        let entries: Vec<Descriptor> = platforms.split(' ').map(entry).collect();
        select(&entries, host).map_or_else(|error| error.to_string(), |it| it.platform.as_ref().unwrap().to_string())
    }

    #[test]
    fn the_baseline_of_the_own_architecture_wins() {
        for (host, platforms, chosen) in [
            ("amd64", "windows/amd64 linux/386 linux/amd64/v3 linux/amd64", "linux/amd64"),
            ("amd64", "linux/arm64 linux/386", "linux/386"),
            ("arm64", "linux/arm/v7 linux/amd64 linux/arm64/v8", "linux/arm64/v8"),
            ("arm", "linux/arm/v5 linux/arm/v7", "linux/arm/v7"),
            (
                "arm64",
                "linux/amd64 unknown/unknown",
                "the image is not available for linux/arm64, only for linux/amd64",
            ),
        ] {
            assert_eq!(choice(host, platforms), chosen);
        }
    }
}

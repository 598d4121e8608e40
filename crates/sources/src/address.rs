//! The spellings of a repository's URL. They are handled as text, since a project's patterns are no valid URLs.

/// The form in which two URLs of one repository are equal.
pub fn normalize_url(url: &str) -> String {
    let url = redact_url(url.trim()).to_lowercase();
    let url = scp_parts(&url).map_or_else(|| url.clone(), |(host, path)| format!("{host}/{path}"));
    let url = url.strip_prefix("ssh://").unwrap_or(&url).trim_end_matches('/');
    url.strip_suffix(".git").unwrap_or(url).to_owned()
}

/// The URL without a password. Over HTTP the user goes too, since it is often a token.
pub fn redact_url(url: &str) -> String {
    let (scheme, rest) = url.split_at(url.find("://").map_or(0, |at| at + "://".len()));
    let authority = rest.split(['/', '?', '#', '\\']).next().unwrap_or_default();
    let Some(at) = authority.rfind('@') else { return url.to_owned() };
    if scheme.to_lowercase().contains("http") {
        return format!("{scheme}{}", &rest[at + 1..]);
    }
    format!("{scheme}{}{}", rest[..at].split(':').next().unwrap_or_default(), &rest[at..])
}

/// Splits `user@host:path`.
pub(crate) fn scp_parts(url: &str) -> Option<(&str, &str)> {
    url.split_once(':').filter(|(host, _)| host.contains('@') && !host.contains('/'))
}

/// The host and path alone, which a repository's web, HTTP and SSH addresses share.
pub(crate) fn host_and_path(url: &str) -> String {
    let url = normalize_url(url);
    let address = url.split_once("://").map_or(url.as_str(), |(_, address)| address);
    let (authority, path) = address.split_once('/').unwrap_or((address, ""));
    let host = authority.rsplit('@').next().unwrap_or_default();
    let host = host.rsplit_once(':').filter(|(_, port)| port.parse::<u16>().is_ok()).map_or(host, |(host, _)| host);
    format!("{host}/{}", path.trim_start_matches('/'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_one_repository_are_equal() {
        assert_eq!(normalize_url(" https://u:p@Example.com/A.git/ "), "https://example.com/a");
        assert_eq!(normalize_url("git@example.com:org/a.git"), normalize_url("ssh://git@example.com/org/a"));
        assert_eq!(normalize_url("https://example.com/org/*"), "https://example.com/org/*");
        assert_eq!(host_and_path("ssh://git@example.com:22/org/a.git"), host_and_path("https://example.com/org/a"));
    }

    #[test]
    fn passwords_and_tokens_are_removed() {
        let cases = [
            ("https://u:p@ss@example.com/a@b", "https://example.com/a@b"),
            ("https://token@example.com/a", "https://example.com/a"),
            ("ssh://git:p@example.com/a", "ssh://git@example.com/a"),
            ("git@example.com:a", "git@example.com:a"),
        ];
        for (url, redacted) in cases {
            assert_eq!(redact_url(url), redacted);
        }
    }
}

//! The shapes of names. Each check says in its error what the name must look like.

const MAX_LABEL_BYTES: usize = 63;
const MAX_SUBDOMAIN_BYTES: usize = 253;
const MAX_PORT_NAME_BYTES: usize = 15;

const WORD_SHAPE: &str = "must consist of alphanumeric characters, '-', '_' or '.', \
                          and must start and end with an alphanumeric character";

/// One part of a host name, such as a namespace or a container.
pub fn dns_label(name: &str) -> Result<(), String> {
    at_most(name, MAX_LABEL_BYTES)?;
    ensure(
        is_label(name),
        "a lowercase RFC 1123 label must consist of lower case alphanumeric characters or '-', \
         and must start and end with an alphanumeric character",
    )
}

/// A DNS label that starts with a letter, such as a Service.
pub fn dns1035_label(name: &str) -> Result<(), String> {
    at_most(name, MAX_LABEL_BYTES)?;
    ensure(
        is_label(name) && name.starts_with(|first: char| first.is_ascii_lowercase()),
        "a DNS-1035 label must consist of lower case alphanumeric characters or '-', \
         start with an alphabetic character, and end with an alphanumeric character",
    )
}

/// Labels joined by dots: the name of most objects.
pub fn dns_subdomain(name: &str) -> Result<(), String> {
    at_most(name, MAX_SUBDOMAIN_BYTES)?;
    ensure(
        name.split('.').all(is_label),
        "a lowercase RFC 1123 subdomain must consist of lower case alphanumeric characters, '-' or '.', \
         and must start and end with an alphanumeric character",
    )
}

/// `*.` and a subdomain.
pub fn wildcard_dns_subdomain(name: &str) -> Result<(), String> {
    at_most(name, MAX_SUBDOMAIN_BYTES)?;
    ensure(
        name.strip_prefix("*.").is_some_and(|rest| rest.split('.').all(is_label)),
        "a wildcard DNS-1123 subdomain must start with '*.', followed by a valid DNS subdomain",
    )
}

/// The key of a label or an annotation: a name, after an optional `subdomain/`.
pub fn qualified_name(key: &str) -> Result<(), String> {
    let name = match key.split_once('/') {
        Some((prefix, name)) => {
            ensure(!prefix.is_empty(), "prefix part must be non-empty")?;
            dns_subdomain(prefix).map_err(|problem| format!("prefix part {problem}"))?;
            name
        }
        None => key,
    };
    ensure(!name.is_empty(), "name part must be non-empty")?;
    word(name).map_err(|problem| format!("name part {problem}"))
}

pub fn label_value(value: &str) -> Result<(), String> {
    if value.is_empty() { Ok(()) } else { word(value).map_err(|problem| format!("a label value {problem}")) }
}

/// An IANA service name, by which a container's port is known.
pub fn port_name(name: &str) -> Result<(), String> {
    at_most(name, MAX_PORT_NAME_BYTES)?;
    ensure(is_label(name), "must consist of a-z, 0-9 or '-', and must not begin or end with a hyphen")?;
    ensure(name.bytes().any(|byte| byte.is_ascii_lowercase()), "must contain at least one letter (a-z)")?;
    ensure(!name.contains("--"), "must not contain consecutive hyphens")
}

/// A key of a ConfigMap or a Secret, which becomes a file's name in a volume.
pub fn config_key(key: &str) -> Result<(), String> {
    at_most(key, MAX_SUBDOMAIN_BYTES)?;
    ensure(
        !key.is_empty() && key.bytes().all(is_word_byte),
        "a valid config key must consist of alphanumeric characters, '-', '_' or '.'",
    )?;
    ensure(key != "." && !key.starts_with(".."), "must not be '.' or start with '..'")
}

pub fn env_var_name(name: &str) -> Result<(), String> {
    ensure(
        !name.is_empty() && name.bytes().all(|byte| matches!(byte, b' '..=b'~') && byte != b'='),
        "a valid environment variable name must consist only of printable ASCII characters other than '='",
    )
}

/// Anything that can be one segment of a URL's path: the name of a Role, for example.
pub fn path_segment(name: &str) -> Result<(), String> {
    ensure(name != "." && name != "..", "may not be '.' or '..'")?;
    ensure(!name.contains(['/', '%']), "may not contain '/' or '%'")
}

fn word(text: &str) -> Result<(), String> {
    at_most(text, MAX_LABEL_BYTES)?;
    ensure(has_alphanumeric_ends(text) && text.bytes().all(is_word_byte), WORD_SHAPE)
}

fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_' | b'.')
}

fn is_label(text: &str) -> bool {
    has_alphanumeric_ends(text) && text.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'))
}

fn has_alphanumeric_ends(text: &str) -> bool {
    let is_alphanumeric = |letter: char| letter.is_ascii_alphanumeric();
    text.starts_with(is_alphanumeric) && text.ends_with(is_alphanumeric)
}

fn at_most(text: &str, max_bytes: usize) -> Result<(), String> {
    if text.len() <= max_bytes { Ok(()) } else { Err(format!("must be no more than {max_bytes} characters")) }
}

fn ensure(holds: bool, problem: &str) -> Result<(), String> {
    if holds { Ok(()) } else { Err(problem.to_owned()) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(rule: fn(&str) -> Result<(), String>, good: &[&str], bad: &[&str]) {
        good.iter().for_each(|name| assert_eq!(rule(name), Ok(()), "{name:?}"));
        bad.iter().for_each(|name| assert!(rule(name).is_err(), "{name:?}"));
    }

    #[test]
    fn host_names() {
        let (longest, too_long) = (&"a".repeat(63), &"a".repeat(64));
        check(dns_label, &["a", "1-a", longest], &["", "A", "-a", "a-", "a.b", "a\n", "é", too_long]);
        check(dns1035_label, &["a-1"], &["1-a", ""]);
        check(dns_subdomain, &["a.b-c.1", too_long], &["", "a..b", "a.", "a.-b", "a_b", &"a".repeat(254)]);
        check(wildcard_dns_subdomain, &["*.a.b"], &["*", "*.", "a.b", "*.*.a"]);
    }

    #[test]
    fn labels() {
        check(qualified_name, &["a", "A_b.c", "a.io/B"], &["", "/a", "a/", "a/b/c", "A/b", "_a", &"a".repeat(64)]);
        check(label_value, &["", "A_b.c-1"], &["a/b", "-a", "a b", &"a".repeat(64)]);
    }

    #[test]
    fn other_names() {
        check(port_name, &["http", "8-a"], &["", "80", "a--b", "-a", "HTTP", "abcdefghijklmnop"]);
        check(config_key, &[".env", "A_b-c", "a..b"], &["", ".", "..", "..a", "a/b"]);
        check(env_var_name, &["1 a.b"], &["", "a=b", "a\n", "é"]);
        check(path_segment, &["system:a b", "..."], &[".", "..", "a/b", "a%2f"]);
    }
}

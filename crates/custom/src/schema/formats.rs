//! The `format`s of strings. One that is not listed here allows anything.

use std::net::{Ipv4Addr, Ipv6Addr};
use std::sync::OnceLock;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use ipnet::IpNet;
use regex::Regex;
use skerry_schema::names;

/// Whether `text` matches a pattern, which is compiled on first use.
macro_rules! fits {
    ($text:expr, $pattern:expr) => {{
        static REGEX: OnceLock<Regex> = OnceLock::new();
        REGEX.get_or_init(|| Regex::new(concat!("^(?i-u:", $pattern, ")$")).expect("a fixed pattern")).is_match($text)
    }};
}

pub fn conforms(format: &str, text: &str) -> bool {
    match format {
        "byte" => STANDARD.decode(text).is_ok(),
        "date" => is_date(text),
        "date-time" | "datetime" => is_date_time(text),
        "duration" => text == "0" || has_duration(text),
        "ipv4" => text.parse::<Ipv4Addr>().is_ok(),
        "ipv6" => text.parse::<Ipv6Addr>().is_ok(),
        "cidr" => text.parse::<IpNet>().is_ok(),
        "mac" => fits!(
            text,
            r"[0-9a-f]{2}([:-][0-9a-f]{2}){5}(([:-][0-9a-f]{2}){2}(([:-][0-9a-f]{2}){12})?)?|[0-9a-f]{4}(\.[0-9a-f]{4}){2,3}"
        ),
        "hostname" => text.len() <= 255 && text.split('.').all(is_host_label),
        "uri" => is_uri(text),
        "email" => is_email(text),
        "uuid" => is_uuid(text, None),
        "uuid3" => is_uuid(text, Some(b'3')),
        "uuid4" => is_uuid(text, Some(b'4')),
        "uuid5" => is_uuid(text, Some(b'5')),
        "bsonobjectid" => fits!(text, "[0-9a-f]{24}"),
        "hexcolor" => fits!(text, "#?([0-9a-f]{3}){1,2}"),
        "rgbcolor" => is_rgb(text),
        "ssn" => fits!(text, r"\d{3}[- ]?\d{2}[- ]?\d{4}"),
        "isbn" => is_isbn10(text) || is_isbn13(text),
        "isbn10" => is_isbn10(text),
        "isbn13" => is_isbn13(text),
        "creditcard" => is_card_number(text),
        "k8s-short-name" => names::dns_label(text).is_ok(),
        "k8s-long-name" => names::dns_subdomain(text).is_ok(),
        _ => true,
    }
}

fn is_date(text: &str) -> bool {
    fits!(text, r"\d{4}-\d\d-\d\d") && text.parse::<jiff::civil::Date>().is_ok()
}

fn is_date_time(text: &str) -> bool {
    text.split_once(['T', 't']).is_some_and(|(date, time)| {
        is_date(date) && fits!(time, r"([01]\d|2[0-3])(:[0-5]\d){2}(\.\d+)?(z|[+-]\d\d:\d\d)")
    })
}

/// Both `1h30m` and `3 days` are durations.
fn has_duration(text: &str) -> bool {
    const UNITS: [&str; 9] = ["ns", "us", "µs", "ms", "s", "m", "h", "d", "w"];
    const WORDS: [&str; 10] = ["nano", "micro", "milli", "sec", "min", "hr", "hour", "day", "wk", "week"];
    text.split(|letter: char| letter.is_ascii_digit()).skip(1).any(|after| {
        let unit =
            after.trim_start().split(|letter: char| !letter.is_alphabetic()).next().unwrap_or_default().to_lowercase();
        UNITS.contains(&unit.as_str()) || WORDS.iter().any(|word| unit.starts_with(word))
    })
}

fn is_host_label(label: &str) -> bool {
    (1..=63).contains(&label.len())
        && !label.starts_with('-')
        && !label.ends_with('-')
        && label.chars().all(|letter| letter.is_alphanumeric() || letter == '-')
}

/// An absolute URI or an absolute path.
fn is_uri(text: &str) -> bool {
    let has_scheme = text.split_once(':').is_some_and(|(scheme, _)| fits!(scheme, "[a-z][a-z0-9+.-]*"));
    (has_scheme || text.starts_with('/')) && !text.contains(|letter: char| letter.is_ascii_control())
}

fn is_email(text: &str) -> bool {
    let address = text.strip_suffix('>').and_then(|named| named.rsplit_once('<')).map_or(text, |(_, address)| address);
    let is_atom =
        |atom: &str| !atom.is_empty() && !atom.contains(|it: char| it <= ' ' || "()<>[]:;@\\,\"".contains(it));
    address.split_once('@').is_some_and(|(user, host)| user.split('.').chain(host.split('.')).all(is_atom))
}

fn is_uuid(text: &str, version: Option<u8>) -> bool {
    fits!(text, "[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}")
        && version.is_none_or(|version| text.bytes().filter(|&byte| byte != b'-').nth(12) == Some(version))
}

fn is_rgb(text: &str) -> bool {
    let parts = text.strip_prefix("rgb(").and_then(|rest| rest.strip_suffix(')'));
    parts.is_some_and(|parts| parts.split(',').map(|part| part.trim().parse::<u8>().is_ok()).eq([true; 3]))
}

/// The digits from the last to the first, if there are only as many as wanted. `X` is ten.
fn digits(text: &str, count: std::ops::RangeInclusive<usize>) -> Option<impl Iterator<Item = (u32, u32)>> {
    let letters = text.chars().rev().filter(|letter| !matches!(letter, ' ' | '-'));
    let digits: Vec<u32> =
        letters.map(|it| if it == 'X' { Some(10) } else { it.to_digit(10) }).collect::<Option<_>>()?;
    count.contains(&digits.len()).then(|| (0..).zip(digits))
}

fn is_isbn10(text: &str) -> bool {
    digits(text, 10..=10).is_some_and(|digits| digits.map(|(place, digit)| (place + 1) * digit).sum::<u32>() % 11 == 0)
}

fn is_isbn13(text: &str) -> bool {
    digits(text, 13..=13)
        .is_some_and(|digits| digits.map(|(place, digit)| (1 + place % 2 * 2) * digit).sum::<u32>() % 10 == 0)
}

fn is_card_number(text: &str) -> bool {
    let luhn = |(place, digit): (u32, u32)| if place % 2 == 0 { digit } else { digit * 2 % 10 + digit / 5 };
    digits(text, 13..=16).is_some_and(|digits| digits.map(luhn).sum::<u32>() % 10 == 0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_format_tells_good_from_bad() {
        for (format, good, bad) in [
            ("byte", "aGk=", "a"),
            ("date", "2024-02-29", "2023-02-29"),
            ("date-time", "2024-01-01T10:00:00.5+01:00", "2024-01-01T10:00:00"),
            ("duration", "1h30m", "90"),
            ("duration", "3 days", "3 apples"),
            ("ipv4", "10.0.0.1", "::1"),
            ("ipv6", "::1", "10.0.0.1"),
            ("cidr", "10.0.0.0/8", "10.0.0.0"),
            ("mac", "00:11:22:AA:bb:cc", "00:11"),
            ("hostname", "a.example.com", "a_b"),
            ("uri", "https://example.com/a", "example"),
            ("email", "A <a@example.com>", "a.example.com"),
            ("uuid4", "6ba7b810-9dad-41d1-80b4-00c04fd430c8", "6ba7b810-9dad-11d1-80b4-00c04fd430c8"),
            ("bsonobjectid", "507f1f77bcf86cd799439011", "507f"),
            ("hexcolor", "#fff", "#ffff"),
            ("rgbcolor", "rgb(1, 2, 255)", "rgb(1,2,256)"),
            ("ssn", "111-11-1111", "111"),
            ("isbn", "0-306-40615-2", "0-306-40615-3"),
            ("isbn", "978-0-306-40615-7", "978-0-306-40615-8"),
            ("creditcard", "4111 1111 1111 1111", "4111 1111 1111 1112"),
            ("k8s-short-name", "a", "a.b"),
        ] {
            assert!(conforms(format, good) && !conforms(format, bad), "{format}");
        }
    }
}

//! The `Warning` headers of an answer.

use http::{HeaderMap, HeaderValue, header};
use parking_lot::Mutex;

/// Clients and proxies limit the size of headers.
const MAX_WARNINGS: usize = 32;
const MAX_WARNING_BYTES: usize = 512;

#[derive(Default)]
pub struct Warnings(Mutex<Vec<String>>);

impl Warnings {
    /// Adds a warning, unless an earlier attempt at the same write gave it already.
    pub fn add(&self, mut text: String) {
        text.truncate(text.floor_char_boundary(MAX_WARNING_BYTES));
        let mut warnings = self.0.lock();
        if warnings.len() < MAX_WARNINGS && !warnings.contains(&text) {
            warnings.push(text);
        }
    }

    pub fn write(&self, headers: &mut HeaderMap) {
        for text in self.0.lock().iter() {
            let quoted = text.replace(char::is_control, " ").replace('\\', r"\\").replace('"', "\\\"");
            if let Ok(value) = HeaderValue::from_bytes(format!("299 - \"{quoted}\"").as_bytes()) {
                headers.append(header::WARNING, value);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_warning_stays_one_quoted_header() {
        let (warnings, mut headers) = (Warnings::default(), HeaderMap::new());
        (0..2).for_each(|_| warnings.add("unknown field \"a\\\r\nb\"".into()));
        warnings.write(&mut headers);
        assert_eq!(Vec::from_iter(headers.get_all(header::WARNING)), [r#"299 - "unknown field \"a\\  b\"""#]);
    }
}

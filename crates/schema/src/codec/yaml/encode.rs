//! Writes block-style YAML that means the same to readers of YAML 1.1 and 1.2.

use serde_json::Value;

use super::scalar;

/// Readers look only this far ahead for the colon that ends a key.
const MAX_IMPLICIT_KEY_BYTES: usize = 1000;

pub fn encode(value: &Value) -> Vec<u8> {
    let mut writer = Writer(String::new());
    writer.node(value, 0);
    writer.0.into_bytes()
}

struct Writer(String);

impl Writer {
    /// Continues the current line with `value`, and ends its last line. Its further lines start at `indent`.
    fn node(&mut self, value: &Value, indent: usize) {
        match value {
            Value::Object(fields) if !fields.is_empty() => {
                for (index, (key, field)) in fields.iter().enumerate() {
                    self.indent(if index == 0 { 0 } else { indent });
                    self.key(key, indent);
                    self.field(field, indent);
                }
            }
            Value::Array(items) if !items.is_empty() => {
                for (index, item) in items.iter().enumerate() {
                    self.indent(if index == 0 { 0 } else { indent });
                    self.0.push_str("- ");
                    self.node(item, indent + 2);
                }
            }
            Value::String(text) if indent > 0 && suits_block(text) => self.block(text, indent),
            Value::String(text) => {
                self.inline(text);
                self.0.push('\n');
            }
            other => {
                self.0.push_str(&other.to_string());
                self.0.push('\n');
            }
        }
    }

    fn key(&mut self, key: &str, indent: usize) {
        let start = self.0.len();
        self.inline(key);
        if self.0.len() - start > MAX_IMPLICIT_KEY_BYTES {
            self.0.insert_str(start, "? ");
            self.0.push('\n');
            self.indent(indent);
        }
        self.0.push(':');
    }

    fn field(&mut self, value: &Value, indent: usize) {
        let below = match value {
            Value::Object(fields) if !fields.is_empty() => indent + 2,
            Value::Array(items) if !items.is_empty() => indent,
            _ => {
                self.0.push(' ');
                return self.node(value, indent + 2);
            }
        };
        self.0.push('\n');
        self.indent(below);
        self.node(value, below);
    }

    fn block(&mut self, text: &str, indent: usize) {
        self.0.push_str(if text.ends_with('\n') { "|\n" } else { "|-\n" });
        for line in text.lines() {
            self.indent(if line.is_empty() { 0 } else { indent });
            self.0.push_str(line);
            self.0.push('\n');
        }
    }

    fn inline(&mut self, text: &str) {
        if suits_plain(text) {
            return self.0.push_str(text);
        }
        self.0.push('"');
        for letter in text.chars() {
            match letter {
                '"' | '\\' | '\n' | '\r' | '\t' => self.0.extend(letter.escape_default()),
                _ if is_printable(letter) => self.0.push(letter),
                _ => self.0.push_str(&format!("\\u{:04X}", u32::from(letter))),
            }
        }
        self.0.push('"');
    }

    fn indent(&mut self, width: usize) {
        self.0.extend(std::iter::repeat_n(' ', width));
    }
}

fn is_printable(letter: char) -> bool {
    !letter.is_control() && !matches!(letter, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
}

fn suits_plain(text: &str) -> bool {
    // Other readers also find dates, base-60 numbers and integers of any length.
    let may_be_number = text.starts_with(|first: char| first.is_ascii_digit())
        && text.chars().all(|letter| letter.is_ascii_hexdigit() || "_:.+- TtZxo".contains(letter));
    text.starts_with(|first: char| first.is_alphanumeric() || first == '/')
        && text.chars().all(is_printable)
        && !text.ends_with([' ', ':'])
        && !text.contains(": ")
        && !text.contains(" #")
        && !may_be_number
        && scalar::resolve(text).is_none()
}

/// Whether the text has several lines, and needs no indicator for leading space or trailing blank lines.
fn suits_block(text: &str) -> bool {
    text.contains('\n')
        && !text.starts_with([' ', '\n'])
        && !text.ends_with("\n\n")
        && !text.ends_with(' ')
        && !text.contains(" \n")
        && text.chars().all(|letter| letter == '\n' || is_printable(letter))
}

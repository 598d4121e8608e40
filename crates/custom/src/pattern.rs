//! Regular expressions in the syntax of RE2, which definitions are written in.

use regex::{Regex, RegexBuilder};

use crate::budget::{Budget, text_steps};

/// The compiled sizes that are tried in turn. Compiling and matching cost in proportion to the one that sufficed.
const SIZES: [usize; 3] = [32 << 10, 256 << 10, 2 << 20];
const COMPILED_BYTES_PER_STEP: usize = 32;
const MAX_CACHE_BYTES: usize = 256 << 10;

pub struct Pattern {
    regex: Regex,
    weight: usize,
}

impl Pattern {
    /// Charges the budget, but compiles even beyond it, so that the outcome can be kept.
    pub fn compile(source: &str, budget: &Budget) -> Result<Self, String> {
        let mut builder = RegexBuilder::new(&translate(source));
        builder.octal(true).dfa_size_limit(MAX_CACHE_BYTES);
        for size in SIZES {
            budget.spend(source.len() + size / COMPILED_BYTES_PER_STEP);
            match builder.size_limit(size).build() {
                Ok(regex) => return Ok(Self { regex, weight: size / SIZES[0] }),
                Err(regex::Error::CompiledTooBig(_)) => {}
                Err(error) => {
                    return Err(error
                        .to_string()
                        .lines()
                        .last()
                        .unwrap_or_default()
                        .trim_start_matches("error: ")
                        .into());
                }
            }
        }
        Err("the expression is too large".into())
    }

    /// The expression, if the budget allows a search through `text`.
    pub fn paid_for(&self, text: &str, budget: &Budget) -> Option<&Regex> {
        budget.spend(text_steps(text.len()) * self.weight).then_some(&self.regex)
    }
}

/// In RE2, `\d` and its kin are ASCII, classes do not nest or combine, and a stray brace stands for itself.
fn translate(pattern: &str) -> String {
    let (mut out, mut rest, mut in_class) = (String::new(), pattern, false);
    while let Some(letter) = rest.chars().next() {
        rest = &rest[letter.len_utf8()..];
        match letter {
            '\\' => rest = translate_escape(rest, &mut out),
            '[' if !in_class => {
                in_class = true;
                out.push('[');
                for opening in ["^", "]"] {
                    rest = rest.strip_prefix(opening).inspect(|_| out.push_str(opening)).unwrap_or(rest);
                }
            }
            '[' if let Some(length) = named_class(rest) => {
                out.extend(["[", &rest[..length]]);
                rest = &rest[length..];
            }
            ']' => {
                in_class = false;
                out.push(']');
            }
            '[' | '&' | '~' => out.extend(['\\', letter]),
            '-' if in_class && out.ends_with('-') => out.push_str(r"\-"),
            '{' if !in_class && !is_repetition(rest) => out.push_str(r"\{"),
            _ => out.push(letter),
        }
    }
    out
}

/// Translates what follows a backslash, and gives the rest.
fn translate_escape<'p>(rest: &'p str, out: &mut String) -> &'p str {
    let mut letters = rest.chars();
    let (letter, after) = (letters.next(), letters.as_str());
    match letter {
        Some('d') => out.push_str("[0-9]"),
        Some('D') => out.push_str("[^0-9]"),
        Some('w') => out.push_str("[0-9A-Za-z_]"),
        Some('W') => out.push_str("[^0-9A-Za-z_]"),
        Some('s') => out.push_str(r"[\t\n\f\r ]"),
        Some('S') => out.push_str(r"[^\t\n\f\r ]"),
        Some('b') => out.push_str(r"(?-u:\b)"),
        Some('B') => out.push_str(r"(?-u:\B)"),
        Some(angle @ ('<' | '>')) => out.push(angle),
        Some('Q') => {
            let (quoted, after) = after.split_once(r"\E").unwrap_or((after, ""));
            out.push_str(&regex::escape(quoted));
            return after;
        }
        Some(braced @ ('p' | 'P' | 'x')) if after.starts_with('{') => {
            out.extend(['\\', braced, '{']);
            return &after[1..];
        }
        _ => out.extend(std::iter::once('\\').chain(letter)),
    }
    after
}

/// The length of a leading `:alpha:]`.
fn named_class(rest: &str) -> Option<usize> {
    let name = rest.strip_prefix(':')?;
    let after =
        name.trim_start_matches(|letter: char| letter.is_ascii_lowercase() || letter == '^').strip_prefix(":]")?;
    Some(rest.len() - after.len())
}

fn is_repetition(rest: &str) -> bool {
    rest.starts_with(|letter: char| letter.is_ascii_digit())
        && rest.trim_start_matches(|letter: char| letter.is_ascii_digit() || letter == ',').starts_with('}')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn patterns_mean_what_they_do_in_re2() {
        for (pattern, matching, other) in [
            (r"^\d+$", "42", "٤٢"),
            (r"^[\w-.]{1,253}$", "a-b.c", "é"),
            (r"^[^\s[]+$", "a]", "a["),
            (r"^[]a&&b]+$", "]&a", "c"),
            (r"^[+--]$", ",", "."),
            (r"^[[:alpha:]]\p{Greek}$", "aβ", "ab"),
            (r"^\${[a-z]+}$", "${a}", "$a"),
            (r"^\Qa.b\E\<$", "a.b<", "axb<"),
        ] {
            let regex = Pattern::compile(pattern, &Budget::new(0)).unwrap().regex;
            assert!(regex.is_match(matching) && !regex.is_match(other), "{pattern}");
        }
    }

    #[test]
    fn bad_and_huge_patterns_are_refused() {
        for pattern in ["(", "a\\", "(?=a)", "((a{1000}){1000}){1000}"] {
            assert!(Pattern::compile(pattern, &Budget::new(0)).is_err(), "{pattern}");
        }
    }
}

//! Field selectors, such as `spec.nodeName=a,status.phase!=Failed`.

use super::SelectorError;

/// Requirements that must all hold. Which fields can be selected depends on the kind.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct FieldSelector {
    requirements: Vec<FieldRequirement>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FieldRequirement {
    pub field: String,
    pub value: String,
    pub negated: bool,
}

impl FieldSelector {
    /// In a value, a backslash escapes `\`, `,` and `=`.
    pub fn parse(text: &str) -> Result<Self, SelectorError> {
        let mut escaped = false;
        let terms = text.split(|letter| {
            let separates = letter == ',' && !escaped;
            escaped = letter == '\\' && !escaped;
            separates
        });
        let requirements = terms.filter(|term| !term.is_empty()).map(|term| {
            FieldRequirement::parse(term).map_err(|problem| SelectorError::FieldTerm { term: term.into(), problem })
        });
        Ok(Self { requirements: requirements.collect::<Result<_, _>>()? })
    }

    pub fn requirements(&self) -> &[FieldRequirement] {
        &self.requirements
    }

    pub fn is_empty(&self) -> bool {
        self.requirements.is_empty()
    }

    /// `field` looks up one of the candidate's fields; an absent one counts as empty.
    pub fn matches<'a>(&self, field: impl Fn(&str) -> Option<&'a str>) -> bool {
        self.requirements.iter().all(|wanted| (field(&wanted.field).unwrap_or("") == wanted.value) != wanted.negated)
    }
}

impl FieldRequirement {
    fn parse(term: &str) -> Result<Self, &'static str> {
        let (left, right) = term.split_once('=').ok_or("has no =, == or !=")?;
        let (field, value, negated) = match left.strip_suffix('!') {
            Some(field) => (field, right, true),
            None => (left, right.strip_prefix('=').unwrap_or(right), false),
        };
        Ok(Self { field: field.to_owned(), value: unescape(value)?, negated })
    }
}

fn unescape(text: &str) -> Result<String, &'static str> {
    let mut value = String::with_capacity(text.len());
    let mut letters = text.chars();
    while let Some(letter) = letters.next() {
        value.push(match letter {
            '\\' => letters.next().filter(|next| "\\,=".contains(*next)).ok_or("has an invalid escape sequence")?,
            '=' => return Err("has an unescaped = in its value"),
            _ => letter,
        });
    }
    Ok(value)
}

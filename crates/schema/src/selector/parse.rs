//! The grammar of label selectors in URLs.

use super::{LabelRequirement, Operator, SelectorError};

const SPACE: [char; 4] = [' ', '\t', '\r', '\n'];
const SYMBOLS: [char; 7] = ['=', '!', '(', ')', ',', '<', '>'];

pub fn requirements(text: &str) -> Result<Vec<LabelRequirement>, SelectorError> {
    let mut tokens = Tokens(text);
    let mut requirements = Vec::new();
    while !tokens.eat(END) {
        if !requirements.is_empty() && !tokens.eat(",") {
            return Err(tokens.unexpected("',' or the end"));
        }
        requirements.push(requirement(&mut tokens)?);
    }
    Ok(requirements)
}

fn requirement(tokens: &mut Tokens<'_>) -> Result<LabelRequirement, SelectorError> {
    let negated = tokens.eat("!");
    let key = tokens.word();
    if key.is_empty() {
        return Err(tokens.unexpected("a label key"));
    }
    let operator = if negated { Operator::DoesNotExist } else { operator(tokens)? };
    let values = match operator {
        Operator::Exists | Operator::DoesNotExist => Vec::new(),
        Operator::In | Operator::NotIn => value_list(tokens)?,
        _ => vec![tokens.word()],
    };
    LabelRequirement::new(key, operator, values)
}

fn operator(tokens: &mut Tokens<'_>) -> Result<Operator, SelectorError> {
    let operator = match tokens.peek() {
        END | "," => return Ok(Operator::Exists),
        "=" | "==" => Operator::Equals,
        "!=" => Operator::NotEquals,
        "in" => Operator::In,
        "notin" => Operator::NotIn,
        ">" => Operator::GreaterThan,
        "<" => Operator::LessThan,
        _ => return Err(tokens.unexpected("in, notin, =, ==, !=, > or <")),
    };
    tokens.advance();
    Ok(operator)
}

/// An omitted value, as in `()` or `(a,)`, is the empty string.
fn value_list(tokens: &mut Tokens<'_>) -> Result<Vec<String>, SelectorError> {
    if !tokens.eat("(") {
        return Err(tokens.unexpected("'('"));
    }
    let mut values = vec![tokens.word()];
    while tokens.eat(",") {
        values.push(tokens.word());
    }
    if tokens.eat(")") { Ok(values) } else { Err(tokens.unexpected("',' or ')'")) }
}

/// The token after the last.
const END: &str = "";

/// The text that is still to be read.
struct Tokens<'a>(&'a str);

impl<'a> Tokens<'a> {
    fn peek(&mut self) -> &'a str {
        self.0 = self.0.trim_start_matches(SPACE);
        let length = match self.0.find(|letter| SYMBOLS.contains(&letter) || SPACE.contains(&letter)) {
            Some(0) if self.0.starts_with("==") || self.0.starts_with("!=") => 2,
            Some(0) => 1,
            Some(end) => end,
            None => self.0.len(),
        };
        &self.0[..length]
    }

    fn advance(&mut self) -> &'a str {
        let token = self.peek();
        self.0 = &self.0[token.len()..];
        token
    }

    fn eat(&mut self, token: &str) -> bool {
        let found = self.peek() == token;
        if found {
            self.advance();
        }
        found
    }

    /// Takes a key or a value; it is empty if none comes next.
    fn word(&mut self) -> String {
        if self.peek().starts_with(SYMBOLS) { String::new() } else { self.advance().to_owned() }
    }

    fn unexpected(&mut self, expected: &'static str) -> SelectorError {
        SelectorError::Unexpected { found: self.peek().to_owned(), expected }
    }
}

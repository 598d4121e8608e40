//! Builds a value from the parser's events.

use std::borrow::Cow;
use std::fmt::Display;

use foldhash::{HashMap, HashSet};
use serde_json::{Map, Value};
use serde_saphyr::granit_parser::{ErrorKind, Event, Options, Parser, ScalarStyle, ScanError, Span, StrInput, Tag};

use super::scalar;
use crate::codec::{Census, DecodeError, Decoded, Duplicates, Extent, MAX_DEPTH};
use crate::field::Path;

/// Reads the first document that is not empty. A stream without one is null.
pub fn decode(bytes: &[u8]) -> Result<Decoded, DecodeError> {
    let text = str::from_utf8(bytes).map_err(|error| DecodeError::Yaml(error.to_string()))?;
    let mut reader = Reader::new(text);
    let value = reader.first_document()?;
    Ok(reader.duplicates.attach_to(value))
}

/// Reads every document that is not empty, each with the line on which it starts.
pub fn decode_all(text: &str) -> Result<Vec<(usize, Value)>, DecodeError> {
    // Files that were joined into one keep their byte-order marks.
    let text = text.replace("\n\u{feff}", "\n");
    let mut reader = Reader::new(&text);
    let mut documents = Vec::new();
    loop {
        match reader.next()? {
            Event::StreamStart | Event::DocumentEnd => {}
            // Aliases stay limited for the stream as a whole, since they cost memory that its length does not show.
            Event::DocumentStart(..) => reader.census = Census::default(),
            Event::StreamEnd => return Ok(documents),
            event => {
                let line = reader.span.start.line();
                let value = reader.node(event, &Path::Root, 0)?;
                documents.extend((!value.is_null()).then_some((line, value)));
            }
        }
    }
}

struct Reader<'a> {
    parser: Parser<'a, StrInput<'a>>,
    /// Where the latest event was.
    span: Span,
    anchors: HashMap<usize, Value>,
    copied_bytes: usize,
    census: Census,
    duplicates: Duplicates,
}

impl<'a> Reader<'a> {
    fn new(text: &'a str) -> Self {
        let mut options = Options::default();
        options.emit_comments = false;
        options.block_scalar_eof_without_line_feed = true;
        Self {
            parser: Parser::new_from_str_with_options(text, options),
            span: Span::default(),
            anchors: HashMap::default(),
            copied_bytes: 0,
            census: Census::default(),
            duplicates: Duplicates::default(),
        }
    }

    fn first_document(&mut self) -> Result<Value, DecodeError> {
        loop {
            match self.next()? {
                Event::StreamStart | Event::DocumentStart(..) | Event::DocumentEnd => {}
                Event::StreamEnd => return Ok(Value::Null),
                event => match self.node(event, &Path::Root, 0)? {
                    Value::Null => {}
                    // Reading past the document's end reveals stray text after its root.
                    value => return self.next().and_then(|_| self.next()).map(|_| value),
                },
            }
        }
    }

    fn next(&mut self) -> Result<Event<'a>, DecodeError> {
        let Some(parsed) = self.parser.next_event() else { return Err(self.error("unexpected end of input")) };
        let (event, span) = parsed.map_err(syntax_error)?;
        self.span = span;
        Ok(event)
    }

    fn error(&self, problem: impl Display) -> DecodeError {
        DecodeError::Yaml(format!("line {}: {problem}", self.span.start.line()))
    }

    fn node(&mut self, first: Event<'a>, at: &Path<'_>, depth: usize) -> Result<Value, DecodeError> {
        let (anchor, value) = match first {
            Event::Alias(anchor) => return self.alias(anchor, depth),
            Event::Scalar(text, style, anchor, tag) => (anchor, self.scalar(text, style, tag.as_deref())?),
            Event::SequenceStart(..) | Event::MappingStart(..) if depth == MAX_DEPTH => {
                return Err(DecodeError::TooDeep);
            }
            Event::SequenceStart(_, anchor, _) => (anchor, self.sequence(at, depth + 1)?),
            Event::MappingStart(_, anchor, _) => (anchor, self.mapping(at, depth + 1)?),
            _ => return Err(self.error("expected a value")),
        };
        if anchor != 0 {
            self.charge(Extent::of(&value))?;
            self.anchors.insert(anchor, value.clone());
        }
        Ok(value)
    }

    fn alias(&mut self, anchor: usize, depth: usize) -> Result<Value, DecodeError> {
        let extent =
            self.anchors.get(&anchor).map(Extent::of).ok_or_else(|| self.error("an anchor contains itself"))?;
        if depth + extent.depth > MAX_DEPTH {
            return Err(DecodeError::TooDeep);
        }
        self.charge(extent)?;
        Ok(self.anchors[&anchor].clone())
    }

    fn charge(&mut self, copy: Extent) -> Result<(), DecodeError> {
        self.copied_bytes += copy.bytes;
        if self.copied_bytes > Extent::MAX_COPIED_BYTES { Err(DecodeError::ExcessiveAliasing) } else { Ok(()) }
    }

    fn scalar(&self, text: Cow<'_, str>, style: ScalarStyle, tag: Option<&Tag>) -> Result<Value, DecodeError> {
        let is_plain = style == ScalarStyle::Plain;
        match tag.map(|tag| tag.suffix_in_namespace("tag:yaml.org,2002:")) {
            Some(Some(tag)) => scalar::resolve_tagged(&tag, &text)
                .ok_or_else(|| self.error(format!("the value is not a valid !!{tag}"))),
            None if is_plain && scalar::is_not_finite(&text) => Err(self.error(format!("{text} has no form in JSON"))),
            None if is_plain => Ok(scalar::resolve(&text).unwrap_or_else(|| text.into())),
            _ => Ok(text.into()),
        }
    }

    fn sequence(&mut self, at: &Path<'_>, depth: usize) -> Result<Value, DecodeError> {
        let mut items = Vec::new();
        loop {
            match self.next()? {
                Event::SequenceEnd => return Ok(Value::Array(items)),
                event => {
                    let item = self.node(event, &at.index(items.len()), depth)?;
                    self.census.count_item(&item)?;
                    items.push(item);
                }
            }
        }
    }

    fn mapping(&mut self, at: &Path<'_>, depth: usize) -> Result<Value, DecodeError> {
        self.census.count_object()?;
        let mut fields = Map::new();
        // Overriding a merged key is what merges are for, so it is no duplicate.
        let mut inherited = HashSet::default();
        loop {
            let key = match self.next()? {
                Event::MappingEnd => return Ok(Value::Object(fields)),
                Event::Scalar(text, ScalarStyle::Plain, _, None) if text == "<<" => {
                    let merged = self.merged_fields(at, depth)?;
                    inherited.extend(merged.keys().cloned());
                    fields.extend(merged);
                    continue;
                }
                event => self.key(event, at, depth)?,
            };
            if fields.contains_key(&key) && !inherited.remove(&key) {
                self.duplicates.note(&at.field(&key));
            }
            let first = self.next()?;
            let value = self.node(first, &at.field(&key), depth)?;
            fields.insert(key, value);
        }
    }

    fn key(&mut self, first: Event<'a>, at: &Path<'_>, depth: usize) -> Result<String, DecodeError> {
        match self.node(first, at, depth)? {
            Value::String(key) => Ok(key),
            key @ (Value::Bool(_) | Value::Number(_)) => Ok(key.to_string()),
            _ => Err(self.error("a key must be a string, a number or a boolean")),
        }
    }

    /// The fields that follow `<<`. Of several maps, the earlier ones win.
    fn merged_fields(&mut self, at: &Path<'_>, depth: usize) -> Result<Map<String, Value>, DecodeError> {
        let first = self.next()?;
        let sources = match self.node(first, at, depth)? {
            Value::Array(sources) => sources,
            source => vec![source],
        };
        let mut merged = Map::new();
        for source in sources.into_iter().rev() {
            let Value::Object(fields) = source else { return Err(self.error("`<<` needs a map or a list of maps")) };
            merged.extend(fields);
        }
        Ok(merged)
    }
}

fn syntax_error(error: ScanError) -> DecodeError {
    match error.kind() {
        ErrorKind::RecursionLimitExceeded => DecodeError::TooDeep,
        _ => DecodeError::Yaml(format!("line {}: {}", error.marker().line(), error.info())),
    }
}

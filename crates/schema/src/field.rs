//! Field paths, and the validation errors that point at them.

use std::fmt;

use serde_json::Value;

/// A position in an object, such as `spec.containers[0].env[KEY]`.
///
/// Paths borrow their parents, so descending costs nothing until an error is reported.
#[derive(Clone, Copy, Debug)]
pub enum Path<'a> {
    Root,
    Field(&'a Path<'a>, &'a str),
    Index(&'a Path<'a>, usize),
    Key(&'a Path<'a>, &'a str),
}

impl<'a> Path<'a> {
    /// A path that starts at the top of the object. `name` may hold dots.
    pub const fn new(name: &'a str) -> Self {
        Path::Field(&Path::Root, name)
    }

    pub fn field(&'a self, name: &'a str) -> Self {
        Path::Field(self, name)
    }

    pub fn index(&'a self, index: usize) -> Self {
        Path::Index(self, index)
    }

    pub fn key(&'a self, key: &'a str) -> Self {
        Path::Key(self, key)
    }
}

impl fmt::Display for Path<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Path::Root => Ok(()),
            Path::Field(Path::Root, name) => f.write_str(name),
            Path::Field(parent, name) => write!(f, "{parent}.{name}"),
            Path::Index(parent, index) => write!(f, "{parent}[{index}]"),
            Path::Key(parent, key) => write!(f, "{parent}[{key}]"),
        }
    }
}

/// Why a field was refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Reason {
    Required,
    Invalid,
    TypeInvalid,
    NotSupported,
    Forbidden,
    Duplicate,
    NotFound,
    TooLong,
    TooMany,
}

impl Reason {
    /// The `reason` of a cause in a Status.
    pub fn code(self) -> &'static str {
        match self {
            Reason::Required => "FieldValueRequired",
            Reason::Invalid => "FieldValueInvalid",
            Reason::TypeInvalid => "FieldValueTypeInvalid",
            Reason::NotSupported => "FieldValueNotSupported",
            Reason::Forbidden => "FieldValueForbidden",
            Reason::Duplicate => "FieldValueDuplicate",
            Reason::NotFound => "FieldValueNotFound",
            Reason::TooLong => "FieldValueTooLong",
            Reason::TooMany => "FieldValueTooMany",
        }
    }

    fn label(self) -> &'static str {
        match self {
            Reason::Required => "Required value",
            Reason::Invalid | Reason::TypeInvalid => "Invalid value",
            Reason::NotSupported => "Unsupported value",
            Reason::Forbidden => "Forbidden",
            Reason::Duplicate => "Duplicate value",
            Reason::NotFound => "Not found",
            Reason::TooLong => "Too long",
            Reason::TooMany => "Too many",
        }
    }
}

/// One refused field.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FieldError {
    pub field: String,
    pub reason: Reason,
    /// Starts with the reason in words: `Invalid value: "x": must be …`.
    pub message: String,
}

impl fmt::Display for FieldError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.field, self.message)
    }
}

/// Collects what is wrong with an object, so that a user sees it all at once.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct FieldErrors(Vec<FieldError>);

/// Together these keep a refusal small, however wrong the object is.
const MAX_ERRORS: usize = 500;
const MAX_QUOTED_BYTES: usize = 1024;

impl FieldErrors {
    pub fn required(&mut self, at: &Path<'_>, detail: &str) {
        self.push(at, Reason::Required, None, detail);
    }

    pub fn invalid(&mut self, at: &Path<'_>, value: &Value, detail: &str) {
        self.push(at, Reason::Invalid, Some(value), detail);
    }

    pub fn forbidden(&mut self, at: &Path<'_>, detail: &str) {
        self.push(at, Reason::Forbidden, None, detail);
    }

    pub fn duplicate(&mut self, at: &Path<'_>, value: &Value) {
        self.push(at, Reason::Duplicate, Some(value), "");
    }

    pub fn not_found(&mut self, at: &Path<'_>, value: &Value) {
        self.push(at, Reason::NotFound, Some(value), "");
    }

    pub fn not_supported(&mut self, at: &Path<'_>, value: &Value, supported: &[&str]) {
        let quoted: Vec<String> = supported.iter().map(|name| format!("{name:?}")).collect();
        self.push(at, Reason::NotSupported, Some(value), &format!("supported values: {}", quoted.join(", ")));
    }

    pub fn too_long(&mut self, at: &Path<'_>, max_bytes: usize) {
        self.push(at, Reason::TooLong, None, &format!("may not be more than {max_bytes} bytes"));
    }

    pub fn too_many(&mut self, at: &Path<'_>, count: usize, max: usize) {
        self.push(at, Reason::TooMany, Some(&count.into()), &format!("must have at most {max} items"));
    }

    pub fn push(&mut self, at: &Path<'_>, reason: Reason, value: Option<&Value>, detail: &str) {
        if self.0.len() == MAX_ERRORS {
            return;
        }
        let mut message = reason.label().to_owned();
        if let Some(quoted) = value.map(Value::to_string) {
            message.push_str(": ");
            message.push_str(&quoted[..quoted.floor_char_boundary(MAX_QUOTED_BYTES)]);
        }
        if !detail.is_empty() {
            message.push_str(": ");
            message.push_str(detail);
        }
        self.0.push(FieldError { field: at.to_string(), reason, message });
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn as_slice(&self) -> &[FieldError] {
        &self.0
    }
}

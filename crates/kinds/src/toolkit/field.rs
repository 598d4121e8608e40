//! A cursor that pairs a value with its path, and reports what is wrong there.

use std::cell::RefCell;
use std::hash::Hash;

use serde_json::Value;
use skerry_schema::field::{FieldErrors, Path, Reason};

use super::{Json, Seen};
use crate::resource::Change;

/// Judges a string, and says in its error what a good one looks like.
pub type NameRule = fn(&str) -> Result<(), String>;

static NULL: Value = Value::Null;
static EMPTY: Value = Value::String(String::new());

struct Report<'v> {
    change: Change<'v>,
    errors: RefCell<FieldErrors>,
}

/// A place in the object under validation.
///
/// Checks such as [`Field::one_of`] pass where the field is absent; put [`Field::required`] before them where it
/// must not be. Verdicts such as [`Field::invalid`] always report.
#[derive(Clone, Copy)]
pub struct Field<'v, 'p> {
    pub value: &'v Value,
    path: Path<'p>,
    report: &'p Report<'v>,
}

/// Moving about.
impl<'v, 'p> Field<'v, 'p> {
    /// Runs `check` on the whole of the new object.
    pub fn walk(change: Change<'v>, errors: &mut FieldErrors, check: impl FnOnce(Field<'v, '_>)) {
        let report = Report { change, errors: RefCell::new(std::mem::take(errors)) };
        check(Field { value: change.new, path: Path::Root, report: &report });
        *errors = report.errors.into_inner();
    }

    /// Descends by a name or a dotted path.
    pub fn field<'c>(&'c self, path: &'c str) -> Field<'v, 'c> {
        Field { value: self.value.at(path), path: self.path.field(path), report: self.report }
    }

    /// The field, if it is set.
    pub fn get<'c>(&'c self, path: &'c str) -> Option<Field<'v, 'c>> {
        Some(self.field(path)).filter(Field::is_set)
    }

    /// Checks a field if it is set.
    pub fn with(&self, path: &str, check: impl FnOnce(Field<'v, '_>)) {
        if let Some(field) = self.get(path) {
            check(field);
        }
    }

    /// Checks each item of the list at `path`.
    pub fn each(&self, path: &str, check: impl FnMut(Field<'v, '_>)) {
        self.field(path).items().for_each(check);
    }

    pub fn key<'c>(&'c self, key: &'c str) -> Field<'v, 'c> {
        Field { value: &self.value[key], path: self.path.key(key), report: self.report }
    }

    pub fn index(&self, index: usize) -> Field<'v, '_> {
        Field { value: &self.value[index], path: self.path.index(index), report: self.report }
    }

    pub fn items(&self) -> impl DoubleEndedIterator<Item = Field<'v, '_>> {
        (0..self.value.as_array().map_or(0, Vec::len)).map(|index| self.index(index))
    }

    pub fn entries(&self) -> impl Iterator<Item = (&'v str, Field<'v, '_>)> {
        self.value
            .as_object()
            .into_iter()
            .flatten()
            .map(|(key, value)| (key.as_str(), Field { value, path: self.path.key(key), report: self.report }))
    }

    /// Judges another value under this path, where upstream names a field other than the one at fault.
    pub fn holding(self, value: &'v Value) -> Self {
        Field { value, ..self }
    }

    /// Has the checks that follow judge an absent string as an empty one.
    pub fn or_empty(self) -> Self {
        if self.is_set() { self } else { self.holding(&EMPTY) }
    }
}

/// Reading.
impl<'v> Field<'v, '_> {
    pub fn is_set(&self) -> bool {
        !self.value.is_null()
    }

    /// Absent, or an empty string, list or map.
    pub fn is_empty(&self) -> bool {
        self.len() == 0 && !self.value.is_number() && !self.value.is_boolean()
    }

    /// The bytes of a string, or the items of a list or map.
    pub fn len(&self) -> usize {
        match self.value {
            Value::String(text) => text.len(),
            Value::Array(items) => items.len(),
            Value::Object(entries) => entries.len(),
            _ => 0,
        }
    }

    pub fn str(&self) -> &'v str {
        self.value.as_str().unwrap_or_default()
    }

    pub fn error_count(&self) -> usize {
        self.report.errors.borrow().as_slice().len()
    }

    pub fn change(&self) -> Change<'v> {
        self.report.change
    }

    /// What stood here before the update, which may be null. `None` on a create.
    pub fn old(&self) -> Option<&'v Value> {
        self.report.change.old.map(|old| resolve(old, &self.path))
    }

    pub fn is_changed(&self) -> bool {
        self.old().is_some_and(|old| old != self.value)
    }
}

fn resolve<'v>(root: &'v Value, path: &Path<'_>) -> &'v Value {
    match *path {
        Path::Root => root,
        Path::Field(parent, name) => resolve(root, parent).at(name),
        Path::Index(parent, index) => &resolve(root, parent)[index],
        Path::Key(parent, key) => &resolve(root, parent)[key],
    }
}

/// Verdicts.
impl Field<'_, '_> {
    pub fn missing(&self, detail: &str) {
        self.report.errors.borrow_mut().required(&self.path, detail);
    }

    pub fn invalid(&self, detail: &str) {
        self.invalid_value(self.or_empty().value, detail);
    }

    /// Quotes `shown` in place of the field's value: a map's key, say, or a stand-in for a secret.
    pub fn invalid_value(&self, shown: &Value, detail: &str) {
        self.report.errors.borrow_mut().invalid(&self.path, shown, detail);
    }

    pub fn forbidden(&self, detail: &str) {
        self.report.errors.borrow_mut().forbidden(&self.path, detail);
    }

    pub fn duplicate(&self) {
        self.report.errors.borrow_mut().duplicate(&self.path, self.or_empty().value);
    }

    pub fn not_found(&self) {
        self.report.errors.borrow_mut().not_found(&self.path, self.or_empty().value);
    }

    pub fn unsupported(&self, supported: &[&str]) {
        self.report.errors.borrow_mut().not_supported(&self.path, self.or_empty().value, supported);
    }

    pub fn too_long(&self, max_bytes: usize) {
        self.refuse(Reason::TooLong, &format!("may not be more than {max_bytes} bytes"));
    }

    fn refuse(&self, reason: Reason, detail: &str) {
        self.report.errors.borrow_mut().push(&self.path, reason, None, detail);
    }
}

/// Checks. Each gives the field back, so that they chain.
impl Field<'_, '_> {
    /// Refuses an empty field, which the checks that follow then skip.
    pub fn required(self) -> Self {
        if self.is_empty() {
            self.missing("");
        }
        self.unless_empty()
    }

    /// Has the checks that follow skip an empty field.
    pub fn unless_empty(self) -> Self {
        if self.is_empty() { self.holding(&NULL) } else { self }
    }

    pub fn forbid(self, detail: &str) -> Self {
        if self.is_set() {
            self.forbidden(detail);
        }
        self
    }

    pub fn format(self, rule: NameRule) -> Self {
        if let Some(Err(detail)) = self.value.as_str().map(rule) {
            self.invalid(&detail);
        }
        self
    }

    /// Judges a string that is not the field's value, such as one of its keys.
    pub fn format_of(self, text: &str, rule: NameRule) -> Self {
        if let Err(detail) = rule(text) {
            self.invalid_value(&text.into(), &detail);
        }
        self
    }

    pub fn one_of(self, supported: &[&str]) -> Self {
        if self.is_set() && !supported.contains(&self.str()) {
            self.unsupported(supported);
        }
        self
    }

    pub fn non_negative(self) -> Self {
        self.at_least(0)
    }

    pub fn at_least(self, min: i64) -> Self {
        if self.value.as_i64().is_some_and(|number| number < min) {
            self.invalid(&format!("must be greater than or equal to {min}"));
        }
        self
    }

    pub fn between(self, min: i64, max: i64) -> Self {
        if self.value.as_i64().is_some_and(|number| number < min || number > max) {
            self.invalid(&format!("must be between {min} and {max}, inclusive"));
        }
        self
    }

    pub fn port(self) -> Self {
        self.between(1, 65535)
    }

    pub fn max_bytes(self, max: usize) -> Self {
        if self.len() > max {
            self.too_long(max);
        }
        self
    }

    pub fn max_items(self, max: usize) -> Self {
        if self.len() > max {
            self.report.errors.borrow_mut().too_many(&self.path, self.len(), max);
        }
        self
    }

    /// Refuses the field if an earlier one had the same `identity`.
    pub fn unique_by<T: Copy + Eq + Hash>(self, seen: &mut Seen<T>, identity: T) -> Self {
        if self.is_set() && seen.repeats(identity) {
            self.duplicate();
        }
        self
    }

    pub fn immutable(self) -> Self {
        if self.is_changed() {
            self.invalid("field is immutable");
        }
        self
    }

    /// Requires each of several fields.
    pub fn require_all(self, names: &[&str]) -> Self {
        for name in names {
            self.field(name).required();
        }
        self
    }

    /// How many of the members of a union are set.
    pub fn count_set(&self, names: &[&str]) -> usize {
        names.iter().filter(|name| self.value.has(name)).count()
    }
}

impl<'v> Field<'v, '_> {
    pub fn unique(self, seen: &mut Seen<&'v str>) -> Self {
        self.unique_by(seen, self.str())
    }
}

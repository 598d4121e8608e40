//! JSON patch (RFC 6902), with the leniencies that Kubernetes clients rely on: `replace` may add a key, an absent
//! key tests equal to null, and a negative index counts from the end.

use serde_json::Value;

use super::{Allowance, MAX_OPERATIONS, PatchError};
use crate::codec::{Extent, MAX_DEPTH};

/// How many list items all insertions and removals together may shift.
const MAX_SHIFTED_ITEMS: usize = 50_000_000;
const MISSING: &str = "the path does not exist";

type Outcome<T = ()> = Result<T, &'static str>;

pub fn json(target: &mut Value, patch: &Value) -> Result<(), PatchError> {
    let operations = patch.as_array().filter(|operations| operations.iter().all(Value::is_object));
    let operations = operations.ok_or_else(|| PatchError::Malformed("it must be a list of operations".into()))?;
    if operations.len() > MAX_OPERATIONS {
        return Err(PatchError::TooManyOperations(operations.len()));
    }
    let mut editor =
        Editor { root: target, copies: Allowance(Extent::MAX_COPIED_BYTES), shifts: Allowance(MAX_SHIFTED_ITEMS) };
    operations.iter().enumerate().try_for_each(|(index, operation)| {
        editor.perform(operation).map_err(|problem| {
            let path = operation["path"].as_str().unwrap_or_default().to_owned();
            PatchError::Operation { index, path, problem }
        })
    })
}

struct Editor<'a> {
    root: &'a mut Value,
    copies: Allowance,
    shifts: Allowance,
}

impl Editor<'_> {
    fn perform(&mut self, operation: &Value) -> Outcome {
        let path = pointer(&operation["path"]).ok_or("\"path\" must be a JSON pointer")?;
        let from = || pointer(&operation["from"]).ok_or("\"from\" must be a JSON pointer");
        let value = &operation["value"];
        match operation["op"].as_str() {
            Some("add") => check_depth(&path, value).and_then(|_| self.add(&path, value.clone())),
            Some("replace") => check_depth(&path, value).and_then(|_| self.replace(&path, value.clone())),
            Some("remove") => self.remove(&path).map(drop),
            Some("move") => self.relocate(&from()?, &path),
            Some("copy") => self.copy(&from()?, &path),
            Some("test") => self.test(&path, value),
            _ => Err("\"op\" must be add, remove, replace, move, copy or test"),
        }
    }

    fn add(&mut self, path: &[String], value: Value) -> Outcome {
        let Some((last, parents)) = path.split_last() else { return self.replace(path, value) };
        let Value::Array(items) = find(self.root, parents)? else { return self.replace(path, value) };
        let index = if last == "-" { items.len() } else { position(last, items.len() + 1)? };
        shift(&mut self.shifts, items.len() - index)?;
        items.insert(index, value);
        Ok(())
    }

    fn replace(&mut self, path: &[String], value: Value) -> Outcome {
        if let Some((last, parents)) = path.split_last()
            && let Value::Object(fields) = find(self.root, parents)?
        {
            fields.insert(last.clone(), value);
        } else {
            *find(self.root, path)? = value;
        }
        Ok(())
    }

    fn remove(&mut self, path: &[String]) -> Outcome<Value> {
        let (last, parents) = path.split_last().ok_or("the whole object cannot be removed")?;
        match find(self.root, parents)? {
            Value::Object(fields) => fields.remove(last).ok_or(MISSING),
            Value::Array(items) => {
                let index = position(last, items.len())?;
                shift(&mut self.shifts, items.len() - index)?;
                Ok(items.remove(index))
            }
            _ => Err(MISSING),
        }
    }

    fn relocate(&mut self, from: &[String], to: &[String]) -> Outcome {
        let value = self.remove(from)?;
        if to.len() > from.len() {
            // Measuring a value takes as long as copying it.
            self.charge_copy(check_depth(to, &value)?)?;
        }
        self.add(to, value)
    }

    fn copy(&mut self, from: &[String], to: &[String]) -> Outcome {
        let extent = check_depth(to, find(self.root, from)?)?;
        self.charge_copy(extent)?;
        let value = find(self.root, from)?.clone();
        self.add(to, value)
    }

    fn test(&mut self, path: &[String], expected: &Value) -> Outcome {
        let (parents, last) = path.split_at(path.len().saturating_sub(1));
        let holds = match (find(self.root, parents)?, last) {
            (Value::Object(fields), [key]) => is_equal(fields.get(key).unwrap_or(&Value::Null), expected),
            (parent, _) => is_equal(find(parent, last)?, expected),
        };
        if holds { Ok(()) } else { Err("the test failed") }
    }

    fn charge_copy(&mut self, extent: Extent) -> Outcome {
        if self.copies.spend(extent.bytes) { Ok(()) } else { Err("the patch copies too much") }
    }
}

fn shift(shifts: &mut Allowance, items: usize) -> Outcome {
    if shifts.spend(items) { Ok(()) } else { Err("the patch edits long lists too many times") }
}

fn check_depth(path: &[String], value: &Value) -> Outcome<Extent> {
    let extent = Extent::of(value);
    if path.len() + extent.depth <= MAX_DEPTH { Ok(extent) } else { Err("the result would be nested too deeply") }
}

fn pointer(text: &Value) -> Option<Vec<String>> {
    // One step more than any object has is enough to fail.
    let mut steps = text.as_str()?.splitn(MAX_DEPTH + 2, '/');
    (steps.next() == Some("")).then(|| steps.map(|step| step.replace("~1", "/").replace("~0", "~")).collect())
}

fn find<'a>(root: &'a mut Value, path: &[String]) -> Outcome<&'a mut Value> {
    path.iter().try_fold(root, |parent, step| match parent {
        Value::Object(fields) => fields.get_mut(step).ok_or(MISSING),
        Value::Array(items) => position(step, items.len()).map(|index| &mut items[index]),
        _ => Err(MISSING),
    })
}

/// The index that `step` names among `count` positions.
fn position(step: &str, count: usize) -> Outcome<usize> {
    let index: isize = step.parse().map_err(|_| "a list's index must be a number")?;
    let origin = if index < 0 { count } else { 0 };
    origin.checked_add_signed(index).filter(|index| *index < count).ok_or("the index is outside the list")
}

/// Equality in which `1` is `1.0`.
fn is_equal(left: &Value, right: &Value) -> bool {
    match (left, right) {
        (Value::Number(a), Value::Number(b)) if a.is_f64() || b.is_f64() => a.as_f64() == b.as_f64(),
        (Value::Array(a), Value::Array(b)) => a.len() == b.len() && a.iter().zip(b).all(|(a, b)| is_equal(a, b)),
        (Value::Object(a), Value::Object(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| a.0 == b.0 && is_equal(a.1, b.1))
        }
        _ => left == right,
    }
}

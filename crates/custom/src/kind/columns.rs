//! The columns of `kubectl get`.

use jiff::Timestamp;
use serde_json::{Value, json};
use skerry_kinds::Column;
use skerry_kinds::toolkit::{Json, Row};

use crate::jsonpath::JsonPath;

pub struct Columns(Vec<(Column, Option<JsonPath>)>);

impl Columns {
    pub fn new(declared: &[Value]) -> Self {
        let name = json!({"name": "Name", "type": "string", "format": "name", "jsonPath": ".metadata.name", "description": "The object's name."});
        let age = json!({"name": "Age", "type": "date", "jsonPath": ".metadata.creationTimestamp"});
        let all = [&name].into_iter().chain(declared).chain(declared.is_empty().then_some(&age));
        Self(all.map(|column| (heading(column), JsonPath::parse(column.text("jsonPath")))).collect())
    }

    pub fn headings(&self) -> Vec<Column> {
        self.0.iter().map(|(column, _)| column.clone()).collect()
    }

    pub fn cells(&self, object: &Value, now: Timestamp) -> Vec<Value> {
        let row = Row { object, now };
        let cell =
            |(column, path): &(Column, Option<JsonPath>)| cell(&column.kind, path.as_ref()?.first(object)?, &row);
        self.0.iter().map(|column| cell(column).unwrap_or_default()).collect()
    }
}

fn heading(column: &Value) -> Column {
    let fallback = || format!("Custom resource definition column (in JSONPath format): {}", column.text("jsonPath"));
    Column {
        name: column.text("name").into(),
        kind: column.text("type").into(),
        format: column.text("format").into(),
        description: column["description"].as_str().map_or_else(fallback, Into::into),
        priority: column.int("priority").try_into().unwrap_or_default(),
    }
}

/// `None` where the value does not fit the column's type.
fn cell(kind: &str, value: &Value, row: &Row<'_>) -> Option<Value> {
    match (kind, value) {
        (_, Value::Null) => None,
        ("string", Value::String(_)) | ("boolean", Value::Bool(_)) | ("number", Value::Number(_)) => {
            Some(value.clone())
        }
        ("string", _) => Some(value.to_string().into()),
        ("integer", Value::Number(number)) => Some(number.as_i64().or(number.as_f64().map(|it| it as i64))?.into()),
        ("date", Value::String(text)) if text.parse::<Timestamp>().is_err() => Some("<invalid>".into()),
        ("date", Value::String(_)) => Some(row.age(value).into()),
        _ => None,
    }
}

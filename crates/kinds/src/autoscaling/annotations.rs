//! The annotations in which older versions carry, as JSON, the fields that they lack.

use serde_json::Value;
use skerry_schema::Schema;
use skerry_schema::codec::json;

use super::KIND;
use crate::toolkit::Json;

pub struct Carried {
    key: &'static str,
    path: &'static str,
    /// The version whose form of the field the annotation holds.
    form: &'static str,
    /// Upstream writes one of them with capitals, and reads any case.
    is_capitalized: bool,
}

pub const METRICS: Carried = Carried {
    key: "autoscaling.alpha.kubernetes.io/metrics",
    path: "spec.metrics",
    form: "v2beta1",
    is_capitalized: false,
};
pub const CURRENT_METRICS: Carried =
    Carried { key: "autoscaling.alpha.kubernetes.io/current-metrics", path: "status.currentMetrics", ..METRICS };
pub const CONDITIONS: Carried =
    Carried { key: "autoscaling.alpha.kubernetes.io/conditions", path: "status.conditions", ..METRICS };
pub const BEHAVIOR: Carried = Carried {
    key: "autoscaling.alpha.kubernetes.io/behavior",
    path: "spec.behavior",
    form: "v2",
    is_capitalized: true,
};

impl Carried {
    /// Moves the field into its annotation.
    pub fn pack(&self, autoscaler: &mut Value) {
        let Some(mut value) = autoscaler.unset(self.path).filter(|value| !value.is_null()) else { return };
        if self.is_capitalized {
            change_initials(&mut value, str::make_ascii_uppercase);
        }
        autoscaler.set_entry("metadata.annotations", self.key, value.to_string());
    }

    /// Moves the annotation into its field. As upstream, drops one that cannot be read.
    pub fn unpack(&self, autoscaler: &mut Value) {
        if let Some(value) = autoscaler.unset_entry("metadata.annotations", self.key).and_then(|text| self.read(&text))
        {
            autoscaler.set(self.path, value);
        }
    }

    fn read(&self, text: &Value) -> Option<Value> {
        let mut value =
            json::decode(format!(r#"{{"field":{}}}"#, text.as_str()?).as_bytes()).ok()?.value.unset("field")?;
        if self.is_capitalized {
            change_initials(&mut value, str::make_ascii_lowercase);
        }
        let mut holder = Value::Null;
        holder.set(self.path, value);
        Schema::builtin("autoscaling", self.form, KIND)?.normalize(&mut holder).ok()?;
        holder.unset(self.path).filter(|value| !value.is_null())
    }
}

/// The stored form has the fields themselves, and copies could only contradict them.
pub fn remove_all(autoscaler: &mut Value) {
    for carried in [METRICS, CURRENT_METRICS, CONDITIONS, BEHAVIOR] {
        autoscaler.unset_entry("metadata.annotations", carried.key);
    }
}

fn change_initials(value: &mut Value, change: fn(&mut str)) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| change_initials(item, change)),
        Value::Object(fields) => {
            for (mut name, mut field) in std::mem::take(fields) {
                if let Some(initial) = name.get_mut(..1) {
                    change(initial);
                }
                change_initials(&mut field, change);
                fields.insert(name, field);
            }
        }
        _ => {}
    }
}

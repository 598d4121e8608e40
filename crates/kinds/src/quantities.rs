//! Lists of resources, such as a container's limits or a node's capacity.

use serde_json::Value;
use skerry_schema::Quantity;

use crate::toolkit::Field;

pub fn parse(value: &Value) -> Option<Quantity> {
    value.as_str()?.parse().ok()
}

/// In thousandths, and zero where absent.
pub fn milli(value: &Value) -> i128 {
    parse(value).map_or(0, |quantity| quantity.to_milli())
}

/// Rounds every quantity in a list up to a thousandth, the finest that anything is measured in.
pub fn round_up(list: &mut Value) {
    for value in list.as_object_mut().into_iter().flat_map(|list| list.values_mut()) {
        if let Some(quantity) = parse(value) {
            *value = quantity.round_up_to_milli().to_string().into();
        }
    }
}

/// Whether a resource is one that a device plugin or an operator adds.
pub fn is_extended(name: &str) -> bool {
    name.contains('/') && !name.contains("kubernetes.io/")
}

pub fn check_non_negative(quantity: Field) {
    if milli(quantity.value) < 0 {
        quantity.invalid("must be greater than or equal to 0");
    }
}

pub fn check_amount(name: &str, quantity: Field) {
    check_non_negative(quantity);
    if (name == "pods" || is_extended(name)) && milli(quantity.value) % 1000 != 0 {
        quantity.invalid("must be an integer");
    }
}

//! The standard form of `status.conditions`, which newer kinds share.

use skerry_schema::names;

use crate::formats::ensure;
use crate::toolkit::{Field, Seen};

pub fn check(status: Field) {
    let mut types = Seen::new();
    status.each("conditions", |condition| {
        condition.field("type").unique(&mut types).format(names::qualified_name);
        condition.field("status").one_of(&["False", "True", "Unknown"]);
        condition.field("observedGeneration").non_negative();
        condition.field("lastTransitionTime").required();
        condition.field("reason").required().format(reason).max_bytes(1024);
        condition.field("message").max_bytes(32 * 1024);
    });
}

fn reason(text: &str) -> Result<(), String> {
    ensure(
        text.starts_with(|first: char| first.is_ascii_alphabetic())
            && text.chars().all(|next| next.is_ascii_alphanumeric() || "_,:".contains(next))
            && !text.ends_with([',', ':']),
        "must start with a letter, hold only letters, digits, '_', ',' and ':', and not end with ',' or ':'",
    )
}

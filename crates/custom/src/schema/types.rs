//! Turns a schema into the type model, by which objects are pruned and their fields are owned.

use skerry_schema::model::{Field, List, Map, Presence, Struct, Type};

use super::{JsonType, Node};

impl Node {
    /// The type of a whole object, under its name in OpenAPI.
    pub fn root_type(&self, name: &str) -> Type {
        let mut root = self.struct_type(Struct::resource, false);
        root.name = name.into();
        root.into()
    }

    /// `preserve` is set for the items of a list that keeps unknown fields.
    pub fn value_type(&self, preserve: bool) -> Type {
        let preserve = preserve || self.preserve_unknown;
        match (self.ty, &self.additional, &self.items) {
            (JsonType::Boolean, ..) => Type::Bool,
            (JsonType::Integer, ..) => Type::Int64,
            (JsonType::Number, ..) => Type::Number,
            (JsonType::String, ..) => Type::String,
            (JsonType::IntOrString, ..) => Type::IntOrString,
            (_, _, Some(items)) => {
                List { item: items.value_type(preserve), list_type: self.list_type.clone(), nullable: items.nullable }
                    .into()
            }
            _ if self.embedded => self.struct_type(Struct::resource, preserve).into(),
            (_, Some(values), _) if self.properties.is_empty() => {
                // A null that has a default stays until it gets it.
                let nullable = values.nullable || values.default.is_some();
                Map { value: values.value_type(false), atomic: self.atomic, nullable }.into()
            }
            (JsonType::Any | JsonType::Array, ..) if preserve && self.properties.is_empty() => Type::Raw,
            _ => self.struct_type(Struct::new, preserve).into(),
        }
    }

    fn struct_type(&self, make: fn(Vec<Field>) -> Struct, preserve: bool) -> Struct {
        let fields = self.properties.iter().map(|(name, node)| Field {
            presence: if node.nullable { Presence::Nullable } else { Presence::Optional },
            default: node.default_value().filter(|value| !value.is_object() && !value.is_array()).cloned(),
            ..Field::new(name, node.value_type(false))
        });
        let mut made = make(fields.collect());
        made.atomic = self.atomic;
        made.lenient = true;
        made.preserve_unknown = preserve || self.preserve_unknown || self.additional.is_some();
        made
    }
}

//! The type model shared by built-in kinds and custom resources.

use std::ops::Deref;
use std::sync::{Arc, LazyLock};

use serde_json::Value;

use crate::builtin;

/// The type of a whole object. Cheap to clone.
#[derive(Clone, Debug)]
pub struct Schema {
    root: Root,
}

type Build = Box<dyn FnOnce() -> Type + Send>;

#[derive(Clone, Debug)]
enum Root {
    Built(Type),
    Lazy(Arc<LazyLock<Type, Build>>),
}

impl Schema {
    pub fn new(root: Type) -> Self {
        Self { root: Root::Built(root) }
    }

    /// A schema that is built on first use.
    pub fn lazy(build: Build) -> Self {
        Self { root: Root::Lazy(Arc::new(LazyLock::new(build))) }
    }

    /// The schema of a built-in kind. The core group is `""`.
    pub fn builtin(group: &str, version: &str, kind: &str) -> Option<Self> {
        builtin::kind(group, version, kind).map(|found| Self::new(Type::Struct(StructRef::builtin(found))))
    }

    pub fn root(&self) -> &Type {
        match &self.root {
            Root::Built(root) => root,
            Root::Lazy(root) => root,
        }
    }

    /// Whether the kind has a protobuf form. Custom resources and Tables have none.
    pub fn has_protobuf(&self) -> bool {
        matches!(&self.root, Root::Built(Type::Struct(root)) if !root.by_tag.is_empty())
    }

    /// The name in OpenAPI documents, such as `io.k8s.api.core.v1.Pod`. Empty for an anonymous type.
    pub fn definition_name(&self) -> &str {
        match self.root() {
            Type::Struct(root) => root.name(),
            _ => "",
        }
    }
}

/// The type of a value. Cheap to clone.
#[derive(Clone, Debug)]
pub enum Type {
    Bool,
    Int32,
    Int64,
    Number,
    String,
    /// A base64 string.
    Bytes,
    /// RFC 3339 with whole seconds.
    Time,
    /// RFC 3339 with six decimals.
    MicroTime,
    Quantity,
    IntOrString,
    /// Any JSON, kept as it is.
    Raw,
    List(Arc<List>),
    Map(Arc<Map>),
    Struct(StructRef),
    /// In JSON, the value of whichever of the struct's fields has the fitting type. It merges as one value.
    Union(StructRef),
}

impl Type {
    /// The built-in `ObjectMeta`.
    pub fn object_meta() -> Self {
        Self::builtin("io.k8s.apimachinery.pkg.apis.meta.v1.ObjectMeta")
    }

    /// The built-in `ListMeta`.
    pub fn list_meta() -> Self {
        Self::builtin("io.k8s.apimachinery.pkg.apis.meta.v1.ListMeta")
    }

    fn builtin(name: &str) -> Self {
        Type::Struct(StructRef::builtin(builtin::named(name).expect("the table holds the metadata types")))
    }

    /// The declared field `name`, if this is a struct.
    pub fn field(&self, name: &str) -> Option<&Field> {
        match self {
            Type::Struct(fields) => fields.field(name),
            _ => None,
        }
    }

    /// The type of the value under `key` of an object, or `None` where no such key can be.
    pub fn child(&self, key: &str) -> Option<&Type> {
        match self {
            Type::Struct(fields) => match fields.field(key) {
                Some(field) => Some(&field.ty),
                None => fields.preserve_unknown.then_some(&Type::Raw),
            },
            Type::Map(map) => Some(&map.value),
            Type::Raw => Some(&Type::Raw),
            _ => None,
        }
    }
}

#[derive(Clone, Debug)]
pub struct List {
    pub item: Type,
    pub list_type: ListType,
    /// Whether an item may be `null`.
    pub nullable: bool,
}

/// How server-side apply tells a list's items apart.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ListType {
    Atomic,
    Set,
    /// By these fields. An item that lacks one takes that field's [`Field::default`].
    Map(Vec<Box<str>>),
}

#[derive(Clone, Debug)]
pub struct Map {
    pub value: Type,
    /// Whether server-side apply gives the whole map one owner.
    pub atomic: bool,
    /// Whether a value may be `null`.
    pub nullable: bool,
}

/// An object with declared fields.
///
/// The fields of structs that upstream inlines are flattened. A built-in kind declares `apiVersion` and `kind`.
#[derive(Clone, Debug, Default)]
pub struct Struct {
    /// The name in OpenAPI documents. Empty for an anonymous type.
    pub name: Box<str>,
    /// Whether server-side apply gives the whole struct one owner.
    pub atomic: bool,
    /// Whether undeclared fields are kept.
    pub preserve_unknown: bool,
    /// Whether normalizing passes over values of the wrong type in the fields, and leaves them to validation.
    pub lenient: bool,
    fields: Box<[Field]>,
    /// The positions of the fields that have protobuf tags, in the order of those.
    by_tag: Box<[usize]>,
}

impl Struct {
    pub fn new(mut fields: Vec<Field>) -> Self {
        fields.sort_by(|a, b| a.name.cmp(&b.name));
        let mut by_tag: Vec<usize> = (0..fields.len()).filter(|&index| !fields[index].tags.is_empty()).collect();
        by_tag.sort_by_key(|&index| &fields[index].tags);
        Self { fields: fields.into(), by_tag: by_tag.into(), ..Self::default() }
    }

    /// A custom or embedded resource: `fields` beside the standard `apiVersion`, `kind` and `metadata`.
    pub fn resource(mut fields: Vec<Field>) -> Self {
        let header = [("apiVersion", Type::String), ("kind", Type::String), ("metadata", Type::object_meta())];
        fields.retain(|field| header.iter().all(|(name, _)| **name != *field.name));
        fields.extend(header.map(|(name, ty)| Field::new(name, ty)));
        Self::new(fields)
    }

    /// The fields, sorted by name.
    pub fn fields(&self) -> &[Field] {
        &self.fields
    }

    pub fn field(&self, name: &str) -> Option<&Field> {
        // Names differ within a byte or two, so a call of `memcmp` would be most of the work.
        self.fields.binary_search_by(|field| field.name.bytes().cmp(name.bytes())).ok().map(|index| &self.fields[index])
    }

    /// Positions in [`Struct::fields`], in the order of protobuf.
    pub(crate) fn by_tag(&self) -> &[usize] {
        &self.by_tag
    }

    /// The field of a union that can hold `value`.
    pub(crate) fn alternative(&self, value: &Value) -> Option<&Field> {
        self.fields.iter().find(|field| {
            matches!(
                (&field.ty, value),
                (Type::Struct(_), Value::Object(_)) | (Type::List(_), Value::Array(_)) | (Type::Bool, Value::Bool(_))
            )
        })
    }
}

/// A shared [`Struct`]. A built-in one is read from the table on first use, and may refer to itself.
#[derive(Clone)]
pub struct StructRef(Origin);

#[derive(Clone)]
enum Origin {
    Builtin(&'static builtin::Entry),
    Custom(Arc<Struct>),
}

impl StructRef {
    pub(crate) fn builtin(entry: &'static builtin::Entry) -> Self {
        Self(Origin::Builtin(entry))
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub(crate) fn is_builtin(&self) -> bool {
        matches!(self.0, Origin::Builtin(_))
    }
}

impl Deref for StructRef {
    type Target = Struct;

    fn deref(&self) -> &Struct {
        match &self.0 {
            Origin::Builtin(entry) => entry.get(),
            Origin::Custom(custom) => custom,
        }
    }
}

impl std::fmt::Debug for StructRef {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match &self.0 {
            Origin::Builtin(_) => f.write_str(self.name()),
            Origin::Custom(custom) => custom.fmt(f),
        }
    }
}

impl From<Struct> for Type {
    fn from(custom: Struct) -> Self {
        Type::Struct(StructRef(Origin::Custom(Arc::new(custom))))
    }
}

impl From<List> for Type {
    fn from(list: List) -> Self {
        Type::List(Arc::new(list))
    }
}

impl From<Map> for Type {
    fn from(map: Map) -> Self {
        Type::Map(Arc::new(map))
    }
}

#[derive(Clone, Debug)]
pub struct Field {
    pub name: Box<str>,
    pub ty: Type,
    pub presence: Presence,
    /// Whether OpenAPI lists the field as required. Validation enforces that, normalizing does not.
    pub required: bool,
    /// What an absent key of a [`ListType::Map`] counts as, such as `"TCP"`. Normalizing does not insert it.
    pub default: Option<Value>,
    /// Whether server-side apply gives this field one owner even though its struct type is granular elsewhere.
    pub atomic: bool,
    pub patch: PatchStrategy,
    /// The protobuf tags of the inlined messages around the field, then its own. Empty if protobuf lacks it.
    pub tags: Box<[u32]>,
}

impl Field {
    /// An optional field with no merge rules.
    pub fn new(name: &str, ty: Type) -> Self {
        Self {
            name: name.into(),
            ty,
            presence: Presence::Optional,
            required: false,
            default: None,
            atomic: false,
            patch: PatchStrategy::default(),
            tags: Box::default(),
        }
    }
}

/// What becomes of a field that is absent, `null` or zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Presence {
    /// `null` is dropped and a zero value is kept: a pointer with `omitempty`, or a custom resource's field.
    Optional,
    /// `null` and a zero value are dropped.
    OmitEmpty,
    /// Absence and `null` become the zero value, which is `null` for a list, a map or a time.
    Always,
    /// Absence becomes `null`: a pointer without `omitempty`.
    OrNull,
    /// Absence, `null` and a zero value all stay: a custom resource's `nullable` field.
    Nullable,
}

/// How a strategic merge patch treats a field.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct PatchStrategy {
    /// A list is merged instead of replaced: by `merge_key`, or without one as a set.
    pub merge: bool,
    pub merge_key: Option<Box<str>>,
    /// Patches of the struct, or of the list's items, may carry `$retainKeys`.
    pub retain_keys: bool,
    /// A struct is replaced instead of merged.
    pub replace: bool,
}

//! The built-in types, read lazily from the tables that `skerry-schemagen` writes and documents.

use std::sync::{LazyLock, OnceLock};

use crate::model::{Field, List, ListType, Map, Presence, Struct, StructRef, Type};

/// Each is sorted by name, and follows the one before in that order.
const TABLES: [&str; 3] = [include_str!("argocd.txt"), include_str!("table.txt"), include_str!("kubevirt.txt")];

static INDEX: LazyLock<Index> = LazyLock::new(|| Index::read(&TABLES));
/// Apart from the rest, so that it is read only once a client speaks Argo CD's API. No name in it starts with `io.`.
static MESSAGES: LazyLock<Index> = LazyLock::new(|| Index::read(&[include_str!("argocd_messages.txt")]));

struct Index {
    /// Sorted by name, as the table is.
    entries: Vec<Entry>,
    /// Sorted; each with its position in `entries`.
    kinds: Vec<(Kind, usize)>,
}

/// A group, a version and a kind.
pub(crate) type Kind = [&'static str; 3];

/// One struct of the table.
pub(crate) struct Entry {
    name: &'static str,
    attributes: &'static str,
    fields: &'static str,
    parsed: OnceLock<Struct>,
}

pub(crate) fn kind(group: &str, version: &str, kind: &str) -> Option<&'static Entry> {
    let found = INDEX.kinds.binary_search_by(|(known, _)| known[..].cmp(&[group, version, kind])).ok()?;
    Some(&INDEX.entries[INDEX.kinds[found].1])
}

pub(crate) fn named(name: &str) -> Option<&'static Entry> {
    if name.starts_with("io.") { INDEX.find(name) } else { message(name) }
}

pub(crate) fn message(name: &str) -> Option<&'static Entry> {
    MESSAGES.find(name)
}

#[cfg(test)]
pub(crate) fn entries() -> &'static [Entry] {
    &INDEX.entries
}

impl Index {
    fn read(tables: &[&'static str]) -> Self {
        // The first paragraph is a comment.
        let entries: Vec<Entry> = tables.iter().flat_map(|table| table.split("\n\n").skip(1)).map(Entry::new).collect();
        let mut kinds = Vec::new();
        for (position, entry) in entries.iter().enumerate() {
            kinds.extend(entry.kinds().map(|kind| (kind, position)));
        }
        kinds.sort_unstable();
        Self { entries, kinds }
    }

    fn find(&self, name: &str) -> Option<&Entry> {
        self.entries.binary_search_by(|entry| entry.name.cmp(name)).ok().map(|found| &self.entries[found])
    }
}

impl Entry {
    fn new(paragraph: &'static str) -> Self {
        let (heading, fields) = paragraph.split_once('\n').unwrap_or((paragraph, ""));
        let (name, attributes) = heading.split_once(' ').unwrap_or((heading, ""));
        Self { name, attributes, fields, parsed: OnceLock::new() }
    }

    pub(crate) fn kinds(&self) -> impl Iterator<Item = Kind> {
        self.attributes.split(' ').filter_map(|word| {
            let mut parts = word.strip_prefix("kind=")?.rsplit('/');
            let (kind, version) = (parts.next()?, parts.next()?);
            Some([parts.next().unwrap_or(""), version, kind])
        })
    }

    pub(crate) fn get(&self) -> &Struct {
        self.parsed.get_or_init(|| {
            let fields = self.fields.lines().map(parse_field).collect::<Option<_>>();
            let mut parsed = Struct::new(fields.expect("a test parses the whole table"));
            parsed.name = self.name.into();
            parsed.atomic = self.attributes.split(' ').any(|word| word == "atomic");
            parsed
        })
    }
}

fn parse_field(line: &str) -> Option<Field> {
    let mut words = line.split_ascii_whitespace();
    let (name, tags, ty) = (words.next()?, words.next()?, words.next()?);
    let mut field = Field::new(name, Type::Raw);
    if tags != "-" {
        field.tags = tags.split('.').map(|tag| tag.parse().ok()).collect::<Option<_>>()?;
    }
    field.presence = match words.next()? {
        "optional" => Presence::Optional,
        "omitempty" => Presence::OmitEmpty,
        "always" => Presence::Always,
        "ornull" => Presence::OrNull,
        _ => return None,
    };
    let mut list_type = ListType::Atomic;
    let mut granular = false;
    for word in words {
        match word.split_once('=').unwrap_or((word, "")) {
            ("required", _) => field.required = true,
            ("atomic", _) => field.atomic = true,
            ("granular", _) => granular = true,
            ("default", json) => field.default = Some(serde_json::from_str(json).ok()?),
            ("set", _) => list_type = ListType::Set,
            ("keys", keys) => list_type = ListType::Map(keys.split(',').map(Box::from).collect()),
            ("merge", _) => field.patch.merge = true,
            ("mergeKey", key) => field.patch.merge_key = Some(key.into()),
            ("retainKeys", _) => field.patch.retain_keys = true,
            ("replace", _) => field.patch.replace = true,
            _ => return None,
        }
    }
    field.ty = match parse_type(ty, list_type, field.atomic)? {
        Type::Struct(shared) if granular => {
            let mut own = Struct::clone(&shared);
            own.atomic = false;
            own.into()
        }
        ty => ty,
    };
    if field.presence == Presence::Always && field.default.is_none() {
        field.default = match field.ty {
            Type::String => Some("".into()),
            Type::Int32 | Type::Int64 => Some(0.into()),
            Type::Bool => Some(false.into()),
            _ => None,
        };
    }
    Some(field)
}

fn parse_type(text: &str, list_type: ListType, atomic: bool) -> Option<Type> {
    if let Some(item) = text.strip_prefix("[]") {
        return Some(List { item: parse_type(item, ListType::Atomic, false)?, list_type, nullable: false }.into());
    }
    if let Some(value) = text.strip_prefix("{}") {
        return Some(Map { value: parse_type(value, ListType::Atomic, false)?, atomic, nullable: false }.into());
    }
    if let Some(name) = text.strip_prefix("|") {
        return Some(Type::Union(StructRef::builtin(named(name)?)));
    }
    Some(match text {
        "bool" => Type::Bool,
        "int32" => Type::Int32,
        "int64" => Type::Int64,
        "number" => Type::Number,
        "string" => Type::String,
        "bytes" => Type::Bytes,
        "time" => Type::Time,
        "microtime" => Type::MicroTime,
        "quantity" => Type::Quantity,
        "intorstring" => Type::IntOrString,
        "raw" => Type::Raw,
        name => Type::Struct(StructRef::builtin(named(name)?)),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn field(owner: &str, name: &str) -> &'static Field {
        named(&format!("io.k8s.api.{owner}")).unwrap().get().field(name).unwrap()
    }

    #[test]
    fn the_whole_table_parses_and_its_keys_and_tags_are_sound() {
        assert!(entries().is_sorted_by_key(|entry| entry.name));
        assert!(MESSAGES.entries.is_sorted_by_key(|entry| entry.name));
        for entry in entries().iter().chain(&MESSAGES.entries) {
            let fields = entry.get().fields();
            for pair in entry.get().by_tag().windows(2) {
                assert!(!fields[pair[1]].tags.starts_with(&fields[pair[0]].tags), "{}", entry.name);
            }
            for field in fields {
                if let Type::List(list) = &field.ty
                    && let ListType::Map(keys) = &list.list_type
                {
                    assert!(keys.iter().all(|key| list.item.field(key).is_some()), "{}.{}", entry.name, field.name);
                }
            }
        }
    }

    #[test]
    fn merge_rules_are_read() {
        let ports = field("core.v1.Container", "ports");
        let Type::List(list) = &ports.ty else { panic!("{ports:?}") };
        assert_eq!(ports.patch.merge_key.as_deref(), Some("containerPort"));
        assert_eq!(list.list_type, ListType::Map(vec!["containerPort".into(), "protocol".into()]));
        assert_eq!(field("core.v1.ContainerPort", "protocol").default, Some("TCP".into()));
        assert!(field("extensions.v1beta1.DeploymentSpec", "strategy").patch.retain_keys);
        assert!(matches!(&field("core.v1.PodSpec", "nodeSelector").ty, Type::Map(map) if map.atomic));
        assert!(matches!(&field("core.v1.Binding", "target").ty, Type::Struct(target) if target.atomic));
        assert!(matches!(&field("core.v1.PersistentVolumeSpec", "claimRef").ty, Type::Struct(claim) if !claim.atomic));
    }
}

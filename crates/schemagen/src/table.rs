//! Joins Go types with OpenAPI definitions into the table's text.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, bail, ensure};

use crate::go::{Field, Program, Shape, TypeId};
use crate::openapi::Definitions;
use crate::packages;

const HEADER: &str = "# Written by `cargo xtask schemas`; crates/schemagen/src/main.rs describes the format.\n";
/// A field of a later Kubernetes, which the hosts in Argo CD's resource tree have.
const LATER_FIELD: (&str, &str) = ("io.k8s.api.core.v1.NodeSystemInfo", "  runningInUserNamespace 12 bool optional");

/// The table of every covered kind, and of every struct that those reach.
pub fn generate(program: &Program<'_>, definitions: &Definitions) -> Result<String> {
    let mut generator = Generator { program, definitions, pending: Vec::new() };
    let mut versions = BTreeSet::new();
    for ty in program.structs()? {
        if let Some(version) = generator.kind_version(ty)? {
            versions.insert(version);
            generator.pending.push(ty);
        }
    }
    let expected: usize = packages::GROUPS.iter().map(|(_, _, versions)| versions.len()).sum();
    ensure!(versions.len() == expected, "the binary has kinds of only these versions: {versions:?}");

    let mut paragraphs = BTreeMap::new();
    while let Some(ty) = generator.pending.pop() {
        let name = generator.definition_name(ty)?;
        if let Entry::Vacant(slot) = paragraphs.entry(name.clone()) {
            let paragraph = generator.paragraph(ty, &name).with_context(|| format!("cannot describe {name}"))?;
            slot.insert(paragraph);
        }
    }
    Ok(join(&paragraphs))
}

/// The text of a table, from its paragraphs by their names.
pub fn join(paragraphs: &BTreeMap<String, String>) -> String {
    paragraphs.values().fold(HEADER.to_owned(), |table, paragraph| table + "\n" + paragraph + "\n")
}

/// A type as the table writes it, with the structs in it as `struct_text` does.
pub fn type_text(
    program: &Program<'_>,
    ty: TypeId,
    struct_text: &mut dyn FnMut(TypeId) -> Result<String>,
) -> Result<String> {
    let scalar = match program.shape(ty)? {
        Shape::Bool => "bool",
        Shape::Int32 => "int32",
        Shape::Int64 => "int64",
        Shape::Float => "number",
        Shape::String => "string",
        Shape::Interface => "raw",
        Shape::Byte => bail!("a byte outside a slice has no type in the table"),
        Shape::Slice(item) if matches!(program.shape(item)?, Shape::Byte) => "bytes",
        Shape::Slice(item) => return Ok(format!("[]{}", type_text(program, item, struct_text)?)),
        Shape::Map(value) => return Ok(format!("{{}}{}", type_text(program, value, struct_text)?)),
        Shape::Pointer(target) => return type_text(program, target, struct_text),
        Shape::Struct => return struct_text(ty),
    };
    Ok(scalar.to_owned())
}

struct Generator<'a> {
    program: &'a Program<'a>,
    definitions: &'a Definitions,
    /// Structs that the table mentions, and so must describe.
    pending: Vec<TypeId>,
}

impl Generator<'_> {
    /// The `apiVersion` of a struct that is a covered kind.
    fn kind_version(&self, ty: TypeId) -> Result<Option<String>> {
        let package = self.program.package(ty)?;
        let Some(version) = packages::api_version(package) else { return Ok(None) };
        let is_kind = self.program.fields(ty)?.iter().any(|field| field.embedded && field.name == "TypeMeta")
            || (package.starts_with(packages::META) && self.program.name(ty)? == "WatchEvent");
        Ok(is_kind.then_some(version))
    }

    fn definition_name(&self, ty: TypeId) -> Result<String> {
        Ok(packages::definition_name(self.program.package(ty)?, self.program.name(ty)?))
    }

    fn paragraph(&mut self, ty: TypeId, name: &str) -> Result<String> {
        let mut heading = name.to_owned();
        if let Some(version) = self.kind_version(ty)? {
            heading += &format!(" kind={version}/{}", self.program.name(ty)?);
        }
        if self.definitions.is_atomic(name) {
            heading += " atomic";
        }
        let mut lines = self.field_lines(ty, name, Some(""))?;
        lines.extend((name == LATER_FIELD.0).then(|| LATER_FIELD.1.to_owned()));
        lines.sort();
        lines.insert(0, heading);
        Ok(lines.join("\n"))
    }

    /// `enclosing` is the tags of the inlined messages around `ty`, or `None` if protobuf leaves it out.
    fn field_lines(&mut self, ty: TypeId, owner: &str, enclosing: Option<&str>) -> Result<Vec<String>> {
        let mut lines = Vec::new();
        for field in self.program.fields(ty)? {
            let tags = enclosing.zip(field.tag("protobuf").get(1)).map(|(outer, own)| format!("{outer}{own}"));
            let name = match field.tag("json").first().copied().unwrap_or("") {
                "-" => continue,
                "" if field.embedded => {
                    ensure!(matches!(self.program.shape(field.ty)?, Shape::Struct), "cannot inline {}", field.name);
                    lines.extend(self.field_lines(field.ty, owner, tags.map(|tags| tags + ".").as_deref())?);
                    continue;
                }
                "" => field.name,
                name => name,
            };
            lines.push(self.field_line(&field, name, owner, tags).with_context(|| format!("in field {name}"))?);
        }
        Ok(lines)
    }

    fn field_line(&mut self, field: &Field<'_>, name: &str, owner: &str, tags: Option<String>) -> Result<String> {
        let mut tags = tags.unwrap_or_else(|| "-".to_owned());
        // Protobuf wraps this list in a message of its own.
        if self.program.name(field.ty)? == "Verbs" {
            tags += ".1";
        }
        let ty = type_text(self.program, field.ty, &mut |ty| self.struct_text(ty))?;
        let strategies = field.tag("patchStrategy");
        let merge_key = field.tag("patchMergeKey").first().copied();
        let merged = ty.starts_with("[]") && strategies.contains(&"merge");

        let mut words = vec![name.to_owned(), tags, ty, self.presence(field)?.to_owned()];
        words.extend(self.definitions.attributes(owner, name, merged, merge_key));
        words.extend(strategies.into_iter().map(str::to_owned));
        words.extend(merge_key.map(|key| format!("mergeKey={key}")));
        Ok(format!("  {}", words.join(" ")))
    }

    fn presence(&self, field: &Field<'_>) -> Result<&'static str> {
        let has = |option| field.tag("json").iter().skip(1).any(|part| *part == option);
        Ok(match (self.program.shape(field.ty)?, has("omitempty")) {
            (Shape::Pointer(_), true) => "optional",
            (Shape::Pointer(_), false) => "ornull",
            _ if has("omitzero") => "omitempty",
            // Go never counts a struct as empty.
            (Shape::Struct, _) | (_, false) => "always",
            (_, true) => "omitempty",
        })
    }

    fn struct_text(&mut self, ty: TypeId) -> Result<String> {
        let (package, name) = (self.program.package(ty)?, self.program.name(ty)?);
        if let Some(scalar) = packages::scalar(package, name) {
            return Ok(scalar.to_owned());
        }
        let marker = if packages::is_union(name) { "|" } else { "" };
        let has_json_tags = self.program.fields(ty)?.iter().all(|field| !field.tag("json").is_empty());
        ensure!(has_json_tags || packages::is_union(name), "{package}.{name} seems to have a JSON form of its own");
        self.pending.push(ty);
        Ok(format!("{marker}{}", self.definition_name(ty)?))
    }
}

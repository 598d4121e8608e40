//! Reads the run-time type data of a 64-bit little-endian Go program, laid out as in `internal/abi` of Go 1.24 to 1.26.

use anyhow::{Context, Result, bail};
use object::{Object, ObjectSection};

// Offsets in a type descriptor.
const FLAGS: u64 = 20;
const KIND: u64 = 23;
const NAME: u64 = 40;
const ELEMENT: u64 = 48;
const MAP_VALUE: u64 = 56;
const FIELDS: u64 = 56;
const FIELD_COUNT: u64 = 64;
const STRUCT_PACKAGE: u64 = 80;
const FIELD_BYTES: u64 = 24;

const KIND_MASK: u8 = 31;
const KIND_POINTER: u8 = 22;
const KIND_STRUCT: u8 = 25;
const TYPE_IS_NAMED: u8 = 4;
const NAME_HAS_TAG: u8 = 2;
const NAME_IS_EMBEDDED: u8 = 8;

/// The address of a type descriptor.
#[derive(Clone, Copy, Debug)]
pub struct TypeId(u64);

pub enum Shape {
    Bool,
    Byte,
    Int32,
    Int64,
    Float,
    String,
    Interface,
    Pointer(TypeId),
    Slice(TypeId),
    Map(TypeId),
    Struct,
}

pub struct Field<'a> {
    pub name: &'a str,
    pub ty: TypeId,
    pub embedded: bool,
    tags: &'a str,
}

impl<'a> Field<'a> {
    /// The comma-separated parts of the struct tag `key`.
    pub fn tag(&self, key: &str) -> Vec<&'a str> {
        let value = self.tags.split(' ').find_map(|pair| pair.strip_prefix(key)?.strip_prefix(':'));
        value.map_or_else(Vec::new, |quoted| quoted.trim_matches('"').split(',').collect())
    }
}

pub struct Program<'a> {
    /// Each section's address and content.
    sections: Vec<(u64, &'a [u8])>,
    /// What offsets of types and names count from.
    base: u64,
    links: &'a [u8],
}

impl<'a> Program<'a> {
    pub fn parse(bytes: &'a [u8]) -> Result<Self> {
        let file = object::File::parse(bytes)?;
        let (types, links) = match file.section_by_name(".typelink") {
            Some(links) => (".rodata", links),
            None => (".data.rel.ro", file.section_by_name(".data.rel.ro.typelink").context("no typelink section")?),
        };
        let base = file.section_by_name(types).with_context(|| format!("no {types} section"))?.address();
        let sections = file.sections().filter_map(|section| Some((section.address(), section.data().ok()?))).collect();
        Ok(Self { sections, base, links: links.data()? })
    }

    /// Every named struct that the program has a pointer type for, which includes all that have methods.
    pub fn structs(&self) -> Result<Vec<TypeId>> {
        let mut found = Vec::new();
        for offset in self.links.as_chunks().0 {
            let link = TypeId(self.base + u64::from(u32::from_le_bytes(*offset)));
            if self.kind(link)? == KIND_POINTER {
                let target = TypeId(self.word(link.0 + ELEMENT)?);
                if self.kind(target)? == KIND_STRUCT && self.byte(target.0 + FLAGS)? & TYPE_IS_NAMED != 0 {
                    found.push(target);
                }
            }
        }
        Ok(found)
    }

    pub fn shape(&self, ty: TypeId) -> Result<Shape> {
        let linked = |offset| self.word(ty.0 + offset).map(TypeId);
        Ok(match self.kind(ty)? {
            1 => Shape::Bool,
            2 | 6 => Shape::Int64,
            5 => Shape::Int32,
            8 => Shape::Byte,
            14 => Shape::Float,
            20 => Shape::Interface,
            21 => Shape::Map(linked(MAP_VALUE)?),
            KIND_POINTER => Shape::Pointer(linked(ELEMENT)?),
            23 => Shape::Slice(linked(ELEMENT)?),
            24 => Shape::String,
            KIND_STRUCT => Shape::Struct,
            kind => bail!("type {} is of the unsupported Go kind {kind}", self.name(ty)?),
        })
    }

    /// A named type's name, without its package.
    pub fn name(&self, ty: TypeId) -> Result<&'a str> {
        let qualified = self.name_at_offset(ty.0 + NAME)?;
        Ok(qualified.rsplit_once('.').map_or(qualified, |(_, name)| name))
    }

    /// The import path of a named struct's package.
    pub fn package(&self, ty: TypeId) -> Result<&'a str> {
        self.name_at_offset(ty.0 + STRUCT_PACKAGE)
    }

    pub fn fields(&self, ty: TypeId) -> Result<Vec<Field<'a>>> {
        let first = self.word(ty.0 + FIELDS)?;
        (0..self.word(ty.0 + FIELD_COUNT)?).map(|index| self.field(first + index * FIELD_BYTES)).collect()
    }

    fn field(&self, address: u64) -> Result<Field<'a>> {
        let label = self.word(address)?;
        let flags = self.byte(label)?;
        let (name, rest) = counted_text(self.bytes_from(label + 1)?)?;
        let tags = if flags & NAME_HAS_TAG == 0 { "" } else { counted_text(rest)?.0 };
        Ok(Field { name, tags, ty: TypeId(self.word(address + 8)?), embedded: flags & NAME_IS_EMBEDDED != 0 })
    }

    fn kind(&self, ty: TypeId) -> Result<u8> {
        Ok(self.byte(ty.0 + KIND)? & KIND_MASK)
    }

    fn name_at_offset(&self, address: u64) -> Result<&'a str> {
        match u32::from_le_bytes(self.array(address)?) {
            0 => Ok(""),
            offset => Ok(counted_text(self.bytes_from(self.base + u64::from(offset) + 1)?)?.0),
        }
    }

    fn byte(&self, address: u64) -> Result<u8> {
        self.array(address).map(u8::from_le_bytes)
    }

    fn word(&self, address: u64) -> Result<u64> {
        self.array(address).map(u64::from_le_bytes)
    }

    fn array<const N: usize>(&self, address: u64) -> Result<[u8; N]> {
        self.bytes_from(address)?.first_chunk().copied().with_context(|| format!("data ends at {address:#x}"))
    }

    fn bytes_from(&self, address: u64) -> Result<&'a [u8]> {
        let within = |&(start, data): &(u64, &'a [u8])| {
            data.get(usize::try_from(address.checked_sub(start)?).ok()?..).filter(|rest| !rest.is_empty())
        };
        self.sections.iter().find_map(within).with_context(|| format!("no section holds {address:#x}"))
    }
}

/// Splits off a string that follows its length as a varint.
fn counted_text(mut bytes: &[u8]) -> Result<(&str, &[u8])> {
    let length = prost::decode_length_delimiter(&mut bytes)?;
    let (text, rest) = bytes.split_at_checked(length).context("a name runs past its section")?;
    Ok((str::from_utf8(text)?, rest))
}

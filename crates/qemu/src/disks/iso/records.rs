//! The encodings of ISO 9660, Joliet and Rock Ridge.

pub const SECTOR: usize = 2048;

/// In the root's first record: `SP` says that records have extra entries, and `ER` that they are Rock Ridge's.
pub const ROCK_RIDGE: &[u8] = b"SP\x07\x01\xbe\xef\x00ER\x12\x01\x0a\x00\x00\x01RRIP_1991A";

/// The characters of a name that Windows reads.
const MAX_JOLIET_NAME: usize = 103;

#[derive(Clone, Copy, Default)]
pub struct Extent {
    pub sector: u32,
    pub length: u32,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Tree {
    Primary,
    Joliet,
}

impl Tree {
    /// A name that is valid in this tree, made unique by `number` where it cannot be the real one.
    pub fn identifier(self, name: &str, number: usize, is_folder: bool) -> Vec<u8> {
        match self {
            Self::Primary => format!("{number:08}{}", if is_folder { "" } else { ".;1" }).into_bytes(),
            Self::Joliet if name.len() <= MAX_JOLIET_NAME => utf16(name),
            Self::Joliet => utf16(&format!("{}~{number:08}", &name[..name.floor_char_boundary(MAX_JOLIET_NAME - 9)])),
        }
    }

    /// Text in a field of `length` bytes.
    pub fn text(self, text: &str, length: usize) -> Vec<u8> {
        let padded = format!("{text:length$}");
        let mut bytes = if self == Self::Joliet { utf16(&padded) } else { padded.into_bytes() };
        bytes.truncate(length);
        bytes
    }
}

fn utf16(text: &str) -> Vec<u8> {
    text.encode_utf16().flat_map(u16::to_be_bytes).collect()
}

pub fn both16(number: u16) -> Vec<u8> {
    [number.to_le_bytes(), number.to_be_bytes()].concat()
}

pub fn both32(number: u32) -> Vec<u8> {
    [number.to_le_bytes(), number.to_be_bytes()].concat()
}

/// One entry in a folder's listing.
pub fn directory(identifier: &[u8], extent: Extent, is_folder: bool, extra: &[u8]) -> Vec<u8> {
    const EPOCH: [u8; 7] = [70, 1, 1, 0, 0, 0, 0];
    let mut record = vec![0, 0];
    record.extend(both32(extent.sector));
    record.extend(both32(extent.length));
    record.extend(EPOCH);
    record.extend([if is_folder { 2 } else { 0 }, 0, 0]);
    record.extend(both16(1));
    record.push(identifier.len() as u8);
    for part in [identifier, extra] {
        record.extend(part);
        record.resize(record.len().next_multiple_of(2), 0);
    }
    record[0] = record.len() as u8;
    record
}

fn entry(signature: &[u8; 2], body: &[u8]) -> Vec<u8> {
    [signature.as_slice(), &[body.len() as u8 + 4, 1], body].concat()
}

/// The mode, the number of links, the owner and the group.
pub fn attributes(is_folder: bool) -> Vec<u8> {
    let fields = if is_folder { [0o40555, 2, 0, 0] } else { [0o100444, 1, 0, 0] };
    entry(b"PX", &fields.map(both32).concat())
}

/// Whether a name would take its record past 255 bytes.
pub fn is_long(name: &str) -> bool {
    name.len() > 160
}

/// A name, or for a long one a pointer to where its [`name_entries`] are.
pub fn name(name: &str, elsewhere: Extent) -> Vec<u8> {
    if is_long(name) {
        entry(b"CE", &[elsewhere.sector, 0, elsewhere.length].map(both32).concat())
    } else {
        name_entries(name)
    }
}

pub fn name_entries(name: &str) -> Vec<u8> {
    let parts = name.as_bytes().chunks(250);
    let count = parts.len();
    let continues = |index| [u8::from(index + 1 < count)];
    parts.enumerate().flat_map(|(index, part)| entry(b"NM", &[&continues(index), part].concat())).collect()
}

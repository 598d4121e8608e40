//! Writes small ISO 9660 images (ECMA-119).
//!
//! The files are listed twice. The primary tree has numbers for names, and Rock Ridge entries that give Unix the real
//! ones. The Joliet tree is for Windows. Nothing is dated, so equal contents make equal images.

mod records;

use std::collections::BTreeSet;

use self::records::{Extent, SECTOR, Tree, both16, both32};
use super::Contents;
use crate::Error;

/// After the system area, the two trees' descriptors and their terminator.
const FIRST_FREE_SECTOR: usize = 19;
/// Guests read ahead, and some fail when that runs past the end.
const PADDING: usize = 32 * SECTOR;

pub fn image(label: &str, contents: &Contents) -> Result<Vec<u8>, Error> {
    if label.len() > 32 || !label.is_ascii() {
        return Err(Error::invalid(format!("the volume label {label:?} must have at most 32 ASCII characters")));
    }
    let mut image = Image::new(contents);
    // Records have the same length wherever they point, so the first pass finds the places and the second fills them in.
    image.write(label);
    image.write(label);
    Ok(image.bytes)
}

/// A file or a folder.
struct Node<'a> {
    name: &'a str,
    parent: usize,
    data: Option<&'a [u8]>,
    /// Where it is in each tree.
    extents: [Extent; 2],
    /// Where its name is, if that is too long for its record.
    long_name: Extent,
}

struct Image<'a> {
    /// By depth and then by path, which is the order of the path tables. The root is the first.
    nodes: Vec<Node<'a>>,
    bytes: Vec<u8>,
}

impl<'a> Image<'a> {
    fn new(contents: &'a Contents) -> Self {
        let with_folders = contents
            .keys()
            .flat_map(|path| path.match_indices('/').map(|(end, _)| &path[..end]).chain([path.as_str()]));
        let ordered: BTreeSet<(usize, Vec<&str>, &str)> =
            with_folders.map(|path| (path.matches('/').count(), path.split('/').collect(), path)).collect();
        let paths: Vec<&str> = [""].into_iter().chain(ordered.into_iter().map(|(.., path)| path)).collect();
        let node = |path: &&'a str| {
            let (folder, name) = path.rsplit_once('/').unwrap_or(("", path));
            let parent = paths.iter().position(|path| *path == folder).unwrap_or_default();
            let data = contents.get(*path).map(Vec::as_slice);
            Node { name, parent, data, extents: Default::default(), long_name: Extent::default() }
        };
        Self { nodes: paths.iter().map(node).collect(), bytes: Vec::new() }
    }

    fn write(&mut self, label: &str) {
        self.bytes = vec![0; FIRST_FREE_SECTOR * SECTOR];
        let trees = [Tree::Primary, Tree::Joliet];
        let tables = trees.map(|tree| [false, true].map(|big_endian| self.append(&self.path_table(tree, big_endian))));
        for tree in trees {
            for folder in self.folders() {
                self.nodes[folder].extents[tree as usize] = self.append(&self.listing(tree, folder));
            }
        }
        for index in 0..self.nodes.len() {
            if records::is_long(self.nodes[index].name) {
                self.nodes[index].long_name = self.append(&records::name_entries(self.nodes[index].name));
            }
        }
        for index in 0..self.nodes.len() {
            if let Some(data) = self.nodes[index].data {
                self.nodes[index].extents = [self.append(data); 2];
            }
        }
        self.bytes.resize(self.bytes.len() + PADDING, 0);
        for tree in trees {
            self.describe(tree, label, tables[tree as usize]);
        }
        self.bytes[18 * SECTOR..][..7].copy_from_slice(b"\xffCD001\x01");
    }

    fn append(&mut self, data: &[u8]) -> Extent {
        let extent = Extent { sector: (self.bytes.len() / SECTOR) as u32, length: data.len() as u32 };
        self.bytes.extend(data);
        self.bytes.resize(self.bytes.len().next_multiple_of(SECTOR), 0);
        extent
    }

    fn folders(&self) -> Vec<usize> {
        (0..self.nodes.len()).filter(|index| self.nodes[*index].data.is_none()).collect()
    }

    fn identifier(&self, tree: Tree, index: usize) -> Vec<u8> {
        let node = &self.nodes[index];
        if index == 0 { vec![0] } else { tree.identifier(node.name, index, node.data.is_none()) }
    }

    fn listing(&self, tree: Tree, folder: usize) -> Vec<u8> {
        let record = |index: usize, identifier: &[u8], before: &[u8], after: &[u8]| {
            let Node { extents, data, .. } = &self.nodes[index];
            let rock_ridge = [before, &records::attributes(data.is_none()), after].concat();
            let extra = if tree == Tree::Primary { rock_ridge.as_slice() } else { &[] };
            records::directory(identifier, extents[tree as usize], data.is_none(), extra)
        };
        let announcement = if folder == 0 { records::ROCK_RIDGE } else { &[] };
        let mut listing =
            [record(folder, &[0], announcement, &[]), record(self.nodes[folder].parent, &[1], &[], &[])].concat();
        for (index, node) in self.nodes.iter().enumerate().skip(1).filter(|(_, node)| node.parent == folder) {
            let record = record(index, &self.identifier(tree, index), &[], &records::name(node.name, node.long_name));
            // No record may cross into the next sector.
            if listing.len() % SECTOR + record.len() > SECTOR {
                listing.resize(listing.len().next_multiple_of(SECTOR), 0);
            }
            listing.extend(record);
        }
        listing.resize(listing.len().next_multiple_of(SECTOR), 0);
        listing
    }

    fn path_table(&self, tree: Tree, big_endian: bool) -> Vec<u8> {
        let folders = self.folders();
        let mut table = Vec::new();
        for &index in &folders {
            let (node, identifier) = (&self.nodes[index], self.identifier(tree, index));
            let sector = node.extents[tree as usize].sector;
            let parent = folders.partition_point(|folder| *folder <= node.parent) as u16;
            table.extend([identifier.len() as u8, 0]);
            table.extend(if big_endian { sector.to_be_bytes() } else { sector.to_le_bytes() });
            table.extend(if big_endian { parent.to_be_bytes() } else { parent.to_le_bytes() });
            table.extend(identifier);
            table.resize(table.len().next_multiple_of(2), 0);
        }
        table
    }

    /// Writes a tree's volume descriptor.
    fn describe(&mut self, tree: Tree, label: &str, [little_endian, big_endian]: [Extent; 2]) {
        let sectors = (self.bytes.len() / SECTOR) as u32;
        let root = records::directory(&[0], self.nodes[0].extents[tree as usize], true, &[]);
        let descriptor = &mut self.bytes[(16 + tree as usize) * SECTOR..][..SECTOR];
        let mut put = |at: usize, bytes: &[u8]| descriptor[at..at + bytes.len()].copy_from_slice(bytes);
        put(0, &[1 + tree as u8]);
        put(1, b"CD001\x01");
        put(8, &tree.text("", 32));
        put(40, &tree.text(label, 32));
        put(80, &both32(sectors));
        if tree == Tree::Joliet {
            put(88, b"%/E");
        }
        // Volume 1 of 1, and the size of a block.
        put(120, &[both16(1), both16(1), both16(SECTOR as u16)].concat());
        put(132, &both32(little_endian.length));
        put(140, &little_endian.sector.to_le_bytes());
        put(148, &big_endian.sector.to_be_bytes());
        put(156, &root);
        // The publisher and the like, four dates that are not set, and the version of the structure.
        put(190, &tree.text("", 623));
        put(813, &b"0000000000000000\0".repeat(4));
        put(881, &[1]);
    }
}

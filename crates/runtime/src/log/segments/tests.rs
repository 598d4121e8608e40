use std::ops::Range;

use super::*;

/// Five records fill a block, and 1,024 a segment.
const RECORD_SIZE: usize = 10 * 1024;

fn append(log: &mut Appender, numbers: Range<u32>) {
    let padding = "x".repeat(RECORD_SIZE - "time stdout F 00000\n".len());
    numbers.for_each(|number| log.append(format!("time stdout F {number:05}{padding}\n").as_bytes()));
}

fn read_all(cursor: &mut Cursor) -> Vec<u8> {
    let mut records = Vec::new();
    while let Block::Records(block) = cursor.read().unwrap() {
        records.extend(block);
    }
    records
}

fn numbers(cursor: &mut Cursor) -> Vec<u32> {
    read_all(cursor)
        .chunks(RECORD_SIZE)
        .map(|record| str::from_utf8(&record[14..19]).unwrap().parse().unwrap())
        .collect()
}

fn open(dir: &Path, tail_lines: Option<u64>) -> Cursor {
    Cursor::open(dir.to_owned(), tail_lines).unwrap().0
}

#[test]
fn readers_cross_rotations_and_only_the_newest_files_stay() {
    let dir = tempfile::tempdir().unwrap();
    let mut log = Appender::open(dir.path()).unwrap();
    let (mut prompt, mut stalled) = (open(dir.path(), None), open(dir.path(), None));
    append(&mut log, 0..1024);
    assert_eq!(numbers(&mut prompt), Vec::from_iter(0..1024));
    append(&mut log, 1024..3000);
    assert_eq!(numbers(&mut prompt), Vec::from_iter(1024..3000));

    // As after a restart of the supervisor.
    let mut log = Appender::open(dir.path()).unwrap();
    append(&mut log, 3000..6150);
    assert_eq!(log.length(), 6150 * RECORD_SIZE as u64);
    assert_eq!(starts(dir.path()).unwrap(), [2, 3, 4, 5, 6].map(|index| index * SEGMENT_SIZE));
    assert_eq!(numbers(&mut stalled), Vec::from_iter((0..1024).chain(2048..6150)));
    for (lines, first) in [(0, 6150), (6, 6144), (7, 6143), (100, 6050)] {
        assert_eq!(numbers(&mut open(dir.path(), Some(lines))), Vec::from_iter(first..6150), "{lines} lines");
    }
}

#[test]
fn a_tail_is_counted_in_lines() {
    let dir = tempfile::tempdir().unwrap();
    let records = ["t stdout F one\n", "t stdout P t\n", "t stdout F wo\n", "t stdout P thr\n", "t stdout P ee\n"];
    fs::write(dir.path().join(NAME), records.concat() + "t stdout F tor").unwrap();
    for (lines, first) in [(0, 5), (1, 3), (2, 1), (3, 0), (u64::MAX, 0)] {
        assert_eq!(read_all(&mut open(dir.path(), Some(lines))), records[first..].concat().as_bytes(), "{lines} lines");
    }
}

use jiff::Timestamp;

/// A longer line is split, which bounds the memory of writers and readers alike.
const TEXT_LIMIT: usize = 16 * 1024;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stream {
    Stdout,
    Stderr,
}

impl Stream {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Stdout => "stdout",
            Self::Stderr => "stderr",
        }
    }
}

/// Cuts one stream into records.
pub(crate) struct LineWriter {
    stream: Stream,
    unfinished: Vec<u8>,
}

impl LineWriter {
    pub fn new(stream: Stream) -> Self {
        Self { stream, unfinished: Vec::new() }
    }

    pub fn write(&mut self, mut bytes: &[u8], now: Timestamp, records: &mut Vec<u8>) {
        let prefix = self.prefix(now);
        while !bytes.is_empty() {
            let fitting = &bytes[..bytes.len().min(TEXT_LIMIT - self.unfinished.len())];
            let newline = memchr::memchr(b'\n', fitting);
            let text = &fitting[..newline.unwrap_or(fitting.len())];
            self.unfinished.extend_from_slice(text);
            bytes = &bytes[text.len() + usize::from(newline.is_some())..];
            if newline.is_some() || self.unfinished.len() == TEXT_LIMIT {
                self.emit(&prefix, newline.is_some(), records);
            }
        }
    }

    /// Writes out a last line that has no newline.
    pub fn flush(&mut self, now: Timestamp, records: &mut Vec<u8>) {
        if !self.unfinished.is_empty() {
            self.emit(&self.prefix(now), false, records);
        }
    }

    fn prefix(&self, now: Timestamp) -> String {
        format!("{now:.9} {} ", self.stream.name())
    }

    fn emit(&mut self, prefix: &str, ends_line: bool, records: &mut Vec<u8>) {
        records.extend_from_slice(prefix.as_bytes());
        records.extend_from_slice(if ends_line { b"F " } else { b"P " });
        records.append(&mut self.unfinished);
        records.push(b'\n');
    }
}

pub(super) struct Record<'a> {
    pub time: &'a [u8],
    pub stream: Stream,
    pub ends_line: bool,
    /// With its newline, if it ends a line.
    pub text: &'a [u8],
}

impl<'a> Record<'a> {
    pub fn all(lines: &'a [u8]) -> impl Iterator<Item = Self> {
        lines.split_inclusive(|byte| *byte == b'\n').filter_map(Self::parse)
    }

    /// Takes one line of a log file, with its newline.
    pub fn parse(line: &'a [u8]) -> Option<Self> {
        let mut fields = line.splitn(4, |byte| *byte == b' ');
        let (time, stream, tag, text) = (fields.next()?, fields.next()?, fields.next()?, fields.next()?);
        let ends_line = tag == b"F";
        let stream = if stream == Stream::Stderr.name().as_bytes() { Stream::Stderr } else { Stream::Stdout };
        Some(Self { time, stream, ends_line, text: if ends_line { text } else { text.strip_suffix(b"\n")? } })
    }

    pub fn is_before(&self, moment: Timestamp) -> bool {
        str::from_utf8(self.time).ok().and_then(|time| time.parse::<Timestamp>().ok()).is_some_and(|time| time < moment)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn any_output_comes_back_unchanged(
            writes in prop::collection::vec((prop::sample::select(&b"\n\r a\xff"[..]), prop_oneof![0..4_usize, 16_382..16_387_usize]), 0..8),
        ) {
            let writes: Vec<_> = writes.into_iter().map(|(byte, count)| vec![byte; count]).collect();
            let (mut writer, mut file) = (LineWriter::new(Stream::Stdout), Vec::new());
            writes.iter().for_each(|bytes| writer.write(bytes, Timestamp::UNIX_EPOCH, &mut file));
            writer.flush(Timestamp::UNIX_EPOCH, &mut file);

            let texts: Vec<_> = file.split_inclusive(|byte| *byte == b'\n').map(|line| Record::parse(line).unwrap().text).collect();
            prop_assert!(texts.iter().all(|text| text.len() <= TEXT_LIMIT));
            prop_assert_eq!(texts.concat(), writes.concat());
        }
    }
}

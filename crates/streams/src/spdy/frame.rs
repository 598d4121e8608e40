//! The frames of SPDY/3.1.

use bytes::{Buf, BufMut, Bytes, BytesMut};
use tokio_util::codec::{Decoder, Encoder};

use super::Error;
use super::headers::{BLOCK_LIMIT, Headers, Packer, Unpacker};

const HEAD_SIZE: usize = 8;
const CONTROL: u32 = 1 << 31;
const VERSION: u32 = 3;
const FIN: u8 = 1;
const LONGEST_PAYLOAD: usize = (1 << 24) - 1;

const SYN_STREAM: u16 = 1;
const SYN_REPLY: u16 = 2;
const RST_STREAM: u16 = 3;
const PING: u16 = 6;
const HEADERS: u16 = 8;

#[derive(Clone, Debug, PartialEq)]
pub enum Frame {
    Open { stream: u32, headers: Headers, fin: bool },
    Accept { stream: u32 },
    Data { stream: u32, bytes: Bytes, fin: bool },
    Reset { stream: u32, status: u32 },
    Ping { id: u32 },
}

/// Yields a long data frame in pieces as it arrives, so that no frame needs a large buffer.
pub struct FrameDecoder {
    headers: Unpacker,
    unfinished: Option<DataHead>,
}

struct DataHead {
    stream: u32,
    left: usize,
    fin: bool,
}

impl FrameDecoder {
    pub fn new() -> Self {
        Self { headers: Unpacker::new(), unfinished: None }
    }

    fn data(&mut self, DataHead { stream, left, fin }: DataHead, input: &mut BytesMut) -> Option<Frame> {
        let bytes = input.split_to(left.min(input.len())).freeze();
        let left = left - bytes.len();
        self.unfinished = (left > 0).then_some(DataHead { stream, left, fin });
        (left == 0 || !bytes.is_empty()).then_some(Frame::Data { stream, bytes, fin: fin && left == 0 })
    }

    /// Nothing for the kinds that need no action, such as settings, and for unknown ones.
    fn control(&mut self, kind: u16, fin: bool, mut body: &[u8]) -> Result<Option<Frame>, Error> {
        if ![SYN_STREAM, SYN_REPLY, RST_STREAM, PING, HEADERS].contains(&kind) {
            return Ok(None);
        }
        let id = body.try_get_u32().map_err(|_| Error::Truncated)?;
        let stream = id & !CONTROL;
        Ok(Some(match kind {
            SYN_STREAM => {
                // The associated stream, the priority and the slot are of no use here.
                let headers = self.headers.unpack(body.get(6..).ok_or(Error::Truncated)?)?;
                Frame::Open { stream, headers, fin }
            }
            SYN_REPLY => self.headers.unpack(body).map(|_| Frame::Accept { stream })?,
            HEADERS => self.headers.unpack(body).map(|_| Frame::Data { stream, bytes: Bytes::new(), fin })?,
            RST_STREAM => Frame::Reset { stream, status: body.try_get_u32().map_err(|_| Error::Truncated)? },
            _ => Frame::Ping { id },
        }))
    }
}

impl Decoder for FrameDecoder {
    type Item = Frame;
    type Error = Error;

    fn decode(&mut self, input: &mut BytesMut) -> Result<Option<Frame>, Error> {
        if let Some(head) = self.unfinished.take() {
            return Ok(self.data(head, input));
        }
        while let Some(mut head) = input.get(..HEAD_SIZE) {
            let (word, fin, length) = (head.get_u32(), head.get_u8() & FIN != 0, head.get_uint(3) as usize);
            if word & CONTROL == 0 {
                input.advance(HEAD_SIZE);
                return Ok(self.data(DataHead { stream: word, left: length, fin }, input));
            }
            match (word & !CONTROL) >> 16 {
                VERSION if length > BLOCK_LIMIT => return Err(Error::TooLong),
                VERSION if input.len() < HEAD_SIZE + length => break,
                VERSION => {}
                version => return Err(Error::Version(version)),
            }
            if let Some(frame) = self.control(word as u16, fin, &input.split_to(HEAD_SIZE + length)[HEAD_SIZE..])? {
                return Ok(Some(frame));
            }
        }
        Ok(None)
    }
}

pub struct FrameEncoder(Packer);

impl FrameEncoder {
    pub fn new() -> Self {
        Self(Packer::new())
    }
}

impl Encoder<Frame> for FrameEncoder {
    type Error = Error;

    fn encode(&mut self, frame: Frame, output: &mut BytesMut) -> Result<(), Error> {
        let mut put = |word: u32, fin: bool, parts: &[&[u8]]| {
            let length = parts.iter().map(|part| part.len()).sum::<usize>();
            if length > LONGEST_PAYLOAD {
                return Err(Error::TooLong);
            }
            output.put_u32(word);
            output.put_u8(if fin { FIN } else { 0 });
            output.put_uint(length as u64, 3);
            parts.iter().for_each(|part| output.put_slice(part));
            Ok(())
        };
        let control = |kind| CONTROL | VERSION << 16 | u32::from(kind);
        match frame {
            Frame::Open { stream, headers, fin } => {
                put(control(SYN_STREAM), fin, &[&stream.to_be_bytes(), &[0; 6], &self.0.pack(&headers)?])
            }
            Frame::Accept { stream } => {
                put(control(SYN_REPLY), false, &[&stream.to_be_bytes(), &self.0.pack(&Headers::default())?])
            }
            Frame::Data { stream, bytes, fin } => put(stream, fin, &[&bytes]),
            Frame::Reset { stream, status } => {
                put(control(RST_STREAM), false, &[&stream.to_be_bytes(), &status.to_be_bytes()])
            }
            Frame::Ping { id } => put(control(PING), false, &[&id.to_be_bytes()]),
        }
    }
}

//! Header blocks. All those of one direction of a connection are a single zlib stream, with a preset dictionary.

use bytes::{Buf, BufMut};
use flate2::{Compress, Compression, Decompress, FlushCompress, FlushDecompress};

use super::Error;

/// For a block, both before and after decompression.
pub const BLOCK_LIMIT: usize = 16 * 1024;

/// The dictionary of section 2.6.10.1 of the specification: these words, each behind its length, and then this text.
const DICTIONARY_WORDS: &str = "options,head,post,put,delete,trace,accept,accept-charset,accept-encoding,\
    accept-language,accept-ranges,age,allow,authorization,cache-control,connection,content-base,content-encoding,\
    content-language,content-length,content-location,content-md5,content-range,content-type,date,etag,expect,expires,\
    from,host,if-match,if-modified-since,if-none-match,if-range,if-unmodified-since,last-modified,location,\
    max-forwards,pragma,proxy-authenticate,proxy-authorization,range,referer,retry-after,server,te,trailer,\
    transfer-encoding,upgrade,user-agent,vary,via,warning,www-authenticate,method,get,status,200 OK,version,HTTP/1.1,\
    url,public,set-cookie,keep-alive,origin";
const DICTIONARY_TEXT: &str = "100101201202205206300302303304305306307402405406407408409410411412413414415416417502\
    504505203 Non-Authoritative Information204 No Content301 Moved Permanently400 Bad Request401 Unauthorized\
    403 Forbidden404 Not Found500 Internal Server Error501 Not Implemented503 Service Unavailable\
    Jan Feb Mar Apr May Jun Jul Aug Sept Oct Nov Dec 00:00:00 Mon, Tue, Wed, Thu, Fri, Sat, Sun, GMT\
    chunked,text/html,image/png,image/jpg,image/gif,application/xml,application/xhtml+xml,text/plain,text/javascript,\
    publicprivatemax-age=gzip,deflate,sdchcharset=utf-8charset=iso-8859-1,utf-,*,enq=0.";

fn dictionary() -> Vec<u8> {
    let mut dictionary = Vec::new();
    DICTIONARY_WORDS.split(',').for_each(|word| put_text(&mut dictionary, word));
    dictionary.extend(DICTIONARY_TEXT.as_bytes());
    dictionary
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Headers(pub Vec<(String, String)>);

impl Headers {
    pub fn get(&self, wanted: &str) -> Option<&str> {
        self.0.iter().find(|(name, _)| name.eq_ignore_ascii_case(wanted)).map(|(_, value)| value.as_str())
    }

    fn parse(mut block: &[u8]) -> Option<Self> {
        let count = block.try_get_u32().ok()?;
        (0..count).map(|_| Some((take_text(&mut block)?, take_text(&mut block)?))).collect::<Option<_>>().map(Self)
    }
}

fn put_text(block: &mut Vec<u8>, text: &str) {
    block.put_u32(text.len() as u32);
    block.extend(text.as_bytes());
}

fn take_text(block: &mut &[u8]) -> Option<String> {
    let length = block.try_get_u32().ok()? as usize;
    Some(String::from_utf8_lossy(block.split_off(..length)?).into_owned())
}

pub struct Packer(Compress);

impl Packer {
    pub fn new() -> Self {
        let mut zlib = Compress::new(Compression::fast(), true);
        zlib.set_dictionary(&dictionary()).expect("a new compressor takes a dictionary");
        Self(zlib)
    }

    pub fn pack(&mut self, headers: &Headers) -> Result<Vec<u8>, Error> {
        let mut block = Vec::from((headers.0.len() as u32).to_be_bytes());
        headers.0.iter().flat_map(|(name, value)| [name, value]).for_each(|text| put_text(&mut block, text));
        // There is room for a block that compression makes longer.
        let mut packed = Vec::with_capacity(block.len() * 2 + 64);
        self.0.compress_vec(&block, &mut packed, FlushCompress::Sync).map_err(|_| Error::Headers)?;
        Ok(packed)
    }
}

pub struct Unpacker(Decompress);

impl Unpacker {
    pub fn new() -> Self {
        Self(Decompress::new(true))
    }

    pub fn unpack(&mut self, packed: &[u8]) -> Result<Headers, Error> {
        let (mut block, start) = (Vec::with_capacity(BLOCK_LIMIT + 1), self.0.total_in());
        if let Err(error) = self.0.decompress_vec(packed, &mut block, FlushDecompress::Sync) {
            error.needs_dictionary().and_then(|_| self.0.set_dictionary(&dictionary()).ok()).ok_or(Error::Headers)?;
            let rest = packed.get((self.0.total_in() - start) as usize..).ok_or(Error::Headers)?;
            self.0.decompress_vec(rest, &mut block, FlushDecompress::Sync).map_err(|_| Error::Headers)?;
        }
        if block.len() > BLOCK_LIMIT {
            return Err(Error::TooLong);
        }
        Headers::parse(&block).ok_or(Error::Headers)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_dictionary_has_the_checksum_by_which_peers_name_it() {
        assert_eq!(Packer::new().pack(&Headers::default()).unwrap()[2..6], [0xe3, 0xc6, 0xa7, 0xc2]);
    }

    #[test]
    fn a_small_block_may_not_unpack_to_a_large_one() {
        let packed = Packer::new().pack(&Headers(vec![("name".into(), "x".repeat(BLOCK_LIMIT))])).unwrap();
        assert!(packed.len() < 1024);
        assert!(matches!(Unpacker::new().unpack(&packed), Err(Error::TooLong)));
    }
}

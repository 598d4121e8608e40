//! Content digests.

use std::fmt;
use std::io::{self, Read};

use aws_lc_rs::digest::{Algorithm, Context, SHA256, SHA512};
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};

/// `sha256:` or `sha512:`, then a hash in lower-case hexadecimal. Safe to use in a path or a URL.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct Digest(String);

impl Digest {
    pub fn parse(text: &str) -> Option<Self> {
        let (name, hex) = text.split_once(':')?;
        let is_hex = hex.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'));
        (is_hex && matches!((name, hex.len()), ("sha256", 64) | ("sha512", 128))).then(|| Self(text.to_owned()))
    }

    pub fn of(bytes: &[u8]) -> Self {
        Self::from_hash("sha256", aws_lc_rs::digest::digest(&SHA256, bytes).as_ref())
    }

    fn from_hash(algorithm: &str, hash: &[u8]) -> Self {
        Self(format!("{algorithm}:{}", hex::encode(hash)))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn algorithm(&self) -> &str {
        &self.0[.."sha256".len()]
    }

    pub fn hex(&self) -> &str {
        &self.0["sha256:".len()..]
    }

    pub fn verify(&self, bytes: &[u8]) -> Result<()> {
        let mut verifier = Verifier::new((), self);
        verifier.context.update(bytes);
        verifier.compare()
    }
}

impl TryFrom<String> for Digest {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        Self::parse(&text).ok_or_else(|| format!("{text:.140?} is not a sha256 or sha512 digest"))
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

/// Hashes what is read through it.
pub(crate) struct Verifier<'a, R> {
    inner: R,
    expected: &'a Digest,
    context: Context,
}

impl<'a, R> Verifier<'a, R> {
    pub fn new(inner: R, expected: &'a Digest) -> Self {
        let algorithm: &Algorithm = if expected.algorithm() == "sha512" { &SHA512 } else { &SHA256 };
        Self { inner, expected, context: Context::new(algorithm) }
    }

    /// Checks the digest of all that has been read.
    pub fn compare(self) -> Result<()> {
        let actual = Digest::from_hash(self.expected.algorithm(), self.context.finish().as_ref());
        if actual != *self.expected {
            return Err(Error::DigestMismatch { expected: self.expected.to_string(), actual: actual.0 });
        }
        Ok(())
    }
}

impl<R: Read> Read for Verifier<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.inner.read(buffer)?;
        self.context.update(&buffer[..count]);
        Ok(count)
    }
}

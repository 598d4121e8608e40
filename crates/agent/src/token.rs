//! `skerry1:HASH:SECRET`: the hash shows the agent which cluster it has reached, and the secret lets it in.

use std::fmt;
use std::str::FromStr;

use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

const PREFIX: &str = "skerry1";

/// The SHA-256 of a cluster's certificate authority, in hexadecimal.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Authority(String);

#[derive(Clone, PartialEq, Eq)]
pub struct JoinToken {
    pub authority: Authority,
    pub secret: String,
}

impl Authority {
    pub fn of(certificate: &CertificateDer<'_>) -> Self {
        Self(hex::encode(Sha256::digest(certificate)))
    }

    pub fn of_pem(pem: &str) -> Option<Self> {
        Some(Self::of(&CertificateDer::from_pem_slice(pem.as_bytes()).ok()?))
    }
}

impl fmt::Display for JoinToken {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{PREFIX}:{}:{}", self.authority.0, self.secret)
    }
}

impl FromStr for JoinToken {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let is_secret = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_graphic());
        match text.trim_start_matches('\u{feff}').trim().split(':').collect::<Vec<_>>()[..] {
            [PREFIX, hash, secret] if hex::decode(hash).is_ok_and(|hash| hash.len() == 32) && is_secret(secret) => {
                Ok(Self { authority: Authority(hash.to_ascii_lowercase()), secret: secret.to_owned() })
            }
            _ => Err("the join token is malformed or incomplete; copy all of what `skerry token create` prints"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_token_is_read_as_it_is_pasted() {
        let token = JoinToken { authority: Authority::of(&b"ca"[..].into()), secret: "ab.cd".into() };
        let text = token.to_string();
        for pasted in [text.clone(), format!("\u{feff} {text}\r\n")] {
            assert!(pasted.parse() == Ok(token.clone()), "{pasted:?}");
        }
        for broken in ["", &text[1..], &text[..text.len() - 5], &text.replacen(':', ":0", 1), &format!("{text}\nx")] {
            assert!(broken.parse::<JoinToken>().is_err(), "{broken:?}");
        }
    }
}

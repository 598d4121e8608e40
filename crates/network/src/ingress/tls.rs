//! Chooses the certificate for a TLS client.

use std::sync::Arc;

use arc_swap::ArcSwap;
use base64::prelude::{BASE64_STANDARD, Engine};
use foldhash::HashMap;
use rcgen::{CertificateParams, DnType, KeyPair};
use rustls::ServerConfig;
use rustls::crypto::aws_lc_rs::default_provider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::server::{ClientHello, ResolvesServerCert};
use rustls::sign::CertifiedKey;
use tokio_rustls::TlsAcceptor;

use super::IngressError;
use super::routes::normal_host;

/// By `example.com`, by `.example.com` for a wildcard, and by the empty string for any other name.
pub(super) type ByHost = HashMap<Box<str>, Arc<CertifiedKey>>;

#[derive(Debug)]
pub(super) struct Certificates {
    pub by_host: ArcSwap<ByHost>,
    self_signed: Arc<CertifiedKey>,
}

impl Certificates {
    pub fn new() -> Result<Self, IngressError> {
        let key = KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256)?;
        let mut params = CertificateParams::new(["ingress.invalid".to_owned()])?;
        params.distinguished_name.push(DnType::CommonName, "Skerry ingress default certificate");
        let chain = vec![params.self_signed(&key)?.der().clone()];
        let key = PrivateKeyDer::Pkcs8(key.serialize_der().into());
        let self_signed = Arc::new(CertifiedKey::from_der(chain, key, &default_provider())?);
        Ok(Self { by_host: ArcSwap::default(), self_signed })
    }

    pub fn acceptor(self: Arc<Self>) -> Result<TlsAcceptor, IngressError> {
        let builder = ServerConfig::builder_with_provider(Arc::new(default_provider()));
        let mut config = builder.with_safe_default_protocol_versions()?.with_no_client_auth().with_cert_resolver(self);
        config.alpn_protocols = vec![b"h2".to_vec(), b"http/1.1".to_vec()];
        Ok(Arc::new(config).into())
    }
}

impl ResolvesServerCert for Certificates {
    fn resolve(&self, hello: ClientHello<'_>) -> Option<Arc<CertifiedKey>> {
        let (name, by_host) = (normal_host(hello.server_name().unwrap_or_default()), self.by_host.load());
        let wildcard = name.find('.').map(|dot| &name[dot..]);
        let found = [Some(&*name), wildcard, Some("")].into_iter().find_map(|name| by_host.get(name?));
        Some(found.unwrap_or(&self.self_signed).clone())
    }
}

/// Reads the two values of a TLS Secret, as the API encodes them. The error quotes neither.
pub(super) fn load(chain: &str, key: &str) -> Result<CertifiedKey, &'static str> {
    let [chain, key] = [chain, key].map(|value| BASE64_STANDARD.decode(value).unwrap_or_default());
    let chain: Vec<_> = CertificateDer::pem_slice_iter(&chain).collect::<Result<_, _>>().unwrap_or_default();
    if chain.is_empty() {
        return Err("tls.crt holds no PEM certificate");
    }
    let key = PrivateKeyDer::from_pem_slice(&key).map_err(|_| "tls.key holds no unencrypted PEM private key")?;
    let key = default_provider().key_provider.load_private_key(key);
    let key = key.map_err(|_| "tls.key is not an RSA key of at least 2048 bits, an ECDSA key or an Ed25519 key")?;
    let certified = CertifiedKey::new(chain, key);
    match certified.keys_match() {
        Ok(()) => Ok(certified),
        Err(rustls::Error::InconsistentKeys(_)) => Err("tls.key is not the key of the first certificate in tls.crt"),
        Err(_) => Err("the first certificate in tls.crt is not a valid X.509 version 3 certificate"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bad_secret_is_refused_with_the_cause() {
        let [one, other] = ["a", "b"].map(|name| rcgen::generate_simple_self_signed([name.to_owned()]).unwrap());
        let (certificate, key) = (one.cert.pem(), one.signing_key.serialize_pem());
        let junk = |label| format!("-----BEGIN {label}-----\nAAAA\n-----END {label}-----\n");
        for (chain, key, cause) in [
            (&certificate, &key, ""),
            (&key, &key, "no PEM certificate"),
            (&junk("CERTIFICATE"), &key, "not a valid X.509"),
            (&certificate, &String::new(), "no unencrypted PEM private key"),
            (&certificate, &junk("PRIVATE KEY"), "not an RSA key"),
            (&certificate, &other.signing_key.serialize_pem(), "not the key of"),
        ] {
            let error = load(&BASE64_STANDARD.encode(chain), &BASE64_STANDARD.encode(key)).err().unwrap_or_default();
            assert!(error.contains(cause) && error.is_empty() == cause.is_empty(), "{cause:?} is not {error:?}");
        }
    }
}

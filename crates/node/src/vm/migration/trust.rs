//! TLS 1.3 between two nodes. Each shows its bare public key, which must be the one that its Node names.

use std::sync::Arc;

use rustls::client::AlwaysResolvesClientRawPublicKeys;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{CryptoProvider, aws_lc_rs, verify_tls13_signature_with_raw_key};
use rustls::pki_types::{CertificateDer, PrivatePkcs8KeyDer, ServerName, UnixTime};
use rustls::server::AlwaysResolvesServerRawPublicKeys;
use rustls::server::danger::{ClientCertVerified, ClientCertVerifier};
use rustls::sign::CertifiedKey;
use rustls::version::TLS13;
use rustls::{ClientConfig, DigitallySignedStruct, DistinguishedName, Error, ServerConfig, SignatureScheme};
use sha2::{Digest, Sha256};
use tokio_rustls::{TlsAcceptor, TlsConnector};

/// This node's key, and the other node's.
#[derive(Debug)]
pub struct Trust {
    own: Arc<CertifiedKey>,
    /// As [`NodeSummary::identity`](skerry_reconcile::kinds::NodeSummary::identity) gives it.
    peer: String,
    provider: Arc<CryptoProvider>,
}

impl Trust {
    /// `key` is in PKCS #8.
    pub fn new(key: &[u8], peer: &str) -> Result<Arc<Self>, Error> {
        let provider = Arc::new(aws_lc_rs::default_provider());
        let key = provider.key_provider.load_private_key(PrivatePkcs8KeyDer::from(key.to_vec()).into())?;
        let public = key.public_key().ok_or(Error::General("the node's key has no public part".into()))?.to_vec();
        Ok(Arc::new(Self {
            own: Arc::new(CertifiedKey::new(vec![public.into()], key)),
            peer: peer.to_owned(),
            provider,
        }))
    }

    pub fn connector(self: Arc<Self>) -> Result<TlsConnector, Error> {
        let own = Arc::new(AlwaysResolvesClientRawPublicKeys::new(self.own.clone()));
        let builder = ClientConfig::builder_with_provider(self.provider.clone()).with_protocol_versions(&[&TLS13])?;
        Ok(Arc::new(builder.dangerous().with_custom_certificate_verifier(self).with_client_cert_resolver(own)).into())
    }

    pub fn acceptor(self: Arc<Self>) -> Result<TlsAcceptor, Error> {
        let own = Arc::new(AlwaysResolvesServerRawPublicKeys::new(self.own.clone()));
        let builder = ServerConfig::builder_with_provider(self.provider.clone()).with_protocol_versions(&[&TLS13])?;
        Ok(Arc::new(builder.with_client_cert_verifier(self).with_cert_resolver(own)).into())
    }

    fn check(&self, key: &[u8]) -> Result<(), Error> {
        let is_peer = hex::encode(Sha256::digest(key)) == self.peer;
        is_peer.then_some(()).ok_or_else(|| Error::General("the other side is not the expected node".into()))
    }
}

/// What both verifiers have in common.
macro_rules! verify_raw_keys {
    () => {
        fn verify_tls12_signature(
            &self,
            _: &[u8],
            _: &CertificateDer<'_>,
            _: &DigitallySignedStruct,
        ) -> Result<HandshakeSignatureValid, Error> {
            Err(rustls::PeerIncompatible::Tls12NotOfferedOrEnabled.into())
        }

        fn verify_tls13_signature(
            &self,
            message: &[u8],
            key: &CertificateDer<'_>,
            signature: &DigitallySignedStruct,
        ) -> Result<HandshakeSignatureValid, Error> {
            verify_tls13_signature_with_raw_key(
                message,
                &key.as_ref().into(),
                signature,
                &self.provider.signature_verification_algorithms,
            )
        }

        fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
            self.provider.signature_verification_algorithms.supported_schemes()
        }

        fn requires_raw_public_keys(&self) -> bool {
            true
        }
    };
}

impl ServerCertVerifier for Trust {
    verify_raw_keys!();

    fn verify_server_cert(
        &self,
        key: &CertificateDer<'_>,
        _: &[CertificateDer<'_>],
        _: &ServerName<'_>,
        _: &[u8],
        _: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        self.check(key).map(|()| ServerCertVerified::assertion())
    }
}

impl ClientCertVerifier for Trust {
    verify_raw_keys!();

    fn root_hint_subjects(&self) -> &[DistinguishedName] {
        &[]
    }

    fn verify_client_cert(
        &self,
        key: &CertificateDer<'_>,
        _: &[CertificateDer<'_>],
        _: UnixTime,
    ) -> Result<ClientCertVerified, Error> {
        self.check(key).map(|()| ClientCertVerified::assertion())
    }
}

#[cfg(test)]
mod tests {
    use rcgen::{KeyPair, PublicKeyData};

    use super::*;

    #[tokio::test]
    async fn each_side_takes_only_the_key_that_it_expects() {
        let [source, target, other] = [(); 3].map(|()| KeyPair::generate().unwrap());
        let trust = |own: &KeyPair, peer: &KeyPair| {
            Trust::new(&own.serialize_der(), &hex::encode(Sha256::digest(peer.subject_public_key_info()))).unwrap()
        };
        for (client, server, is_accepted) in
            [(&source, &target, true), (&other, &target, false), (&source, &other, false)]
        {
            let (near, far) = tokio::io::duplex(1 << 16);
            let connecting = trust(client, &target).connector().unwrap().connect("node".try_into().unwrap(), near);
            let (_client, accepted) = tokio::join!(connecting, trust(server, &source).acceptor().unwrap().accept(far));
            assert_eq!(accepted.is_ok(), is_accepted);
        }
    }
}

//! TLS connections to servers, with the node's certificate once it has one.

use std::fmt::Display;
use std::io;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use arc_swap::ArcSwap;
use axum::body::Body;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use http::{Request, Response};
use hyper::body::Incoming;
use hyper::client::conn::http1;
use hyper_util::rt::TokioIo;
use rcgen::{KeyPair, PublicKeyData};
use rustls::client::WantsClientCert;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivatePkcs8KeyDer};
use rustls::{CertificateError, ClientConfig, ConfigBuilder};
use tokio::net::TcpStream;
use tokio::time::timeout;
use tokio_rustls::TlsConnector;
use tokio_rustls::client::TlsStream;

use crate::trust::Pinned;
use crate::{Authority, Error, ServerAddress};

/// Every server's certificate has this name, and no other certificate of the cluster does. So any address will do.
pub const SERVER_NAME: &str = "kubernetes.default.svc";
const CONNECT_TIMEOUT: Duration = Duration::from_secs(3);
const ANSWER_TIMEOUT: Duration = Duration::from_secs(10);

/// It never leaves the machine.
pub struct NodeKey(KeyPair);

impl NodeKey {
    pub fn generate() -> Result<Self, Error> {
        KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256).map(Self).map_err(unusable)
    }

    pub fn from_pem(pem: &str) -> Result<Self, Error> {
        KeyPair::from_pem(pem).map(Self).map_err(unusable)
    }

    pub fn to_pem(&self) -> String {
        self.0.serialize_pem()
    }

    pub fn to_der(&self) -> Vec<u8> {
        self.0.serialize_der()
    }

    /// A SubjectPublicKeyInfo, in base64.
    pub fn public(&self) -> String {
        BASE64_STANDARD.encode(self.0.subject_public_key_info())
    }
}

/// Clones share the certificate.
#[derive(Clone)]
pub struct Dialer {
    trusting: ConfigBuilder<ClientConfig, WantsClientCert>,
    config: Arc<ArcSwap<ClientConfig>>,
}

impl Dialer {
    pub fn new(authority: Authority) -> Result<Self, Error> {
        let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
        let builder = ClientConfig::builder_with_provider(provider.clone());
        let builder = builder.with_protocol_versions(&[&rustls::version::TLS13]).map_err(unusable)?;
        let trusting = builder.dangerous().with_custom_certificate_verifier(Arc::new(Pinned { authority, provider }));
        Ok(Self { config: Arc::new(ArcSwap::from_pointee(trusting.clone().with_no_client_auth())), trusting })
    }

    /// For the connections from now on.
    pub fn present(&self, certificate: &str, key: &NodeKey) -> Result<(), Error> {
        let chain = vec![CertificateDer::from_pem_slice(certificate.as_bytes()).map_err(unusable)?];
        let key = PrivatePkcs8KeyDer::from(key.to_der()).into();
        self.config.store(Arc::new(self.trusting.clone().with_client_auth_cert(chain, key).map_err(unusable)?));
        Ok(())
    }

    pub(crate) async fn dial(&self, server: &ServerAddress, protocol: &str) -> Result<TlsStream<TcpStream>, Error> {
        let mut config = ClientConfig::clone(&self.config.load());
        config.alpn_protocols = vec![protocol.into()];
        let connecting = async {
            let stream = TcpStream::connect(server.socket()).await?;
            stream.set_nodelay(true)?;
            TlsConnector::from(Arc::new(config))
                .connect(SERVER_NAME.try_into().map_err(io::Error::other)?, stream)
                .await
        };
        let outcome =
            timeout(CONNECT_TIMEOUT, connecting).await.unwrap_or_else(|_| Err(io::ErrorKind::TimedOut.into()));
        outcome.map_err(|cause| classify(server, &cause))
    }

    /// One request on a connection of its own. Also gives this machine's address on it.
    pub(crate) async fn ask(
        &self,
        server: &ServerAddress,
        request: Request<Body>,
    ) -> Result<(Response<Incoming>, IpAddr), Error> {
        let stream = self.dial(server, "http/1.1").await?;
        let exchange = async {
            let local = stream.get_ref().0.local_addr()?.ip();
            let (mut sender, connection) = http1::handshake(TokioIo::new(stream)).await?;
            tokio::spawn(connection.with_upgrades());
            Ok::<_, axum::BoxError>((timeout(ANSWER_TIMEOUT, sender.send_request(request)).await??, local))
        };
        exchange.await.map_err(|cause| classify(server, &*cause))
    }
}

pub(crate) fn classify(server: &ServerAddress, error: &(dyn std::error::Error + 'static)) -> Error {
    let root = std::iter::successors(Some(error), |error| error.source()).last().unwrap_or(error);
    match root.downcast_ref::<io::Error>().and_then(|cause| cause.get_ref()?.downcast_ref()) {
        Some(rustls::Error::InvalidCertificate(CertificateError::UnknownIssuer)) => Error::Untrusted(server.clone()),
        Some(rustls::Error::AlertReceived(rustls::AlertDescription::CertificateExpired)) => {
            Error::Revoked("the node's certificate has expired".into())
        }
        _ => Error::Unreachable { server: server.clone(), cause: root.to_string() },
    }
}

fn unusable(cause: impl Display) -> Error {
    Error::Credentials(cause.to_string())
}

//! A lean client, so that the load costs little of the cores that it shares with the server: JSON over HTTP/2.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use bytes::{Bytes, BytesMut};
use futures::{StreamExt, TryStreamExt, stream};
use http::{Request, header};
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper::client::conn::http2;
use hyper_util::rt::{TokioExecutor, TokioIo};
use memchr::memmem;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::{ClientConfig, RootCertStore};
use serde_json::Value;
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;

/// Requests that are under way at once.
pub const WIDTH: usize = 32;
/// Go's, which most clients have.
const STREAM_WINDOW: u32 = 4 << 20;
const CONNECTION_WINDOW: u32 = 1 << 30;

/// Clones share one connection.
#[derive(Clone)]
pub struct Api {
    sender: http2::SendRequest<Full<Bytes>>,
    authorization: Arc<str>,
}

/// The lines of a watch.
pub struct Watch {
    body: Incoming,
    unread: BytesMut,
}

impl Api {
    /// Both subjects keep these two files in the same place.
    pub async fn connect() -> Result<Self> {
        let mut roots = RootCertStore::empty();
        roots.add(CertificateDer::from_pem_file("data/pki/ca.crt")?)?;
        let authorization = format!("Bearer {}", std::fs::read_to_string("data/pki/admin.token")?.trim()).into();
        let builder = ClientConfig::builder_with_provider(rustls::crypto::aws_lc_rs::default_provider().into());
        let mut tls =
            builder.with_safe_default_protocol_versions()?.with_root_certificates(roots).with_no_client_auth();
        tls.alpn_protocols = vec![b"h2".to_vec()];
        let socket = TcpStream::connect("127.0.0.1:6443").await?;
        socket.set_nodelay(true)?;
        let stream = TlsConnector::from(Arc::new(tls)).connect("localhost".try_into()?, socket).await?;
        let mut builder = http2::Builder::new(TokioExecutor::new());
        builder.initial_stream_window_size(STREAM_WINDOW).initial_connection_window_size(CONNECTION_WINDOW);
        let (sender, connection) = builder.handshake(TokioIo::new(stream)).await?;
        tokio::spawn(connection);
        Ok(Self { sender, authorization })
    }

    /// `APPLY` stands for that kind of PATCH. Any answer but a success is an error.
    async fn open(&self, verb: &str, path: &str, body: String) -> Result<Incoming> {
        let (method, media_type) = match verb {
            "APPLY" => ("PATCH", "application/apply-patch+yaml"),
            "PATCH" => (verb, "application/merge-patch+json"),
            _ => (verb, "application/json"),
        };
        let request = Request::builder().method(method).uri(format!("https://localhost{path}"));
        let request =
            request.header(header::AUTHORIZATION, &*self.authorization).header(header::CONTENT_TYPE, media_type);
        let (head, answer) = self.sender.clone().send_request(request.body(body.into())?).await?.into_parts();
        ensure!(head.status.is_success(), "{verb} {path}: {} {:?}", head.status, answer.collect().await?.to_bytes());
        Ok(answer)
    }

    pub async fn call(&self, verb: &str, path: &str, body: impl ToString) -> Result<Bytes> {
        Ok(self.open(verb, path, body.to_string()).await?.collect().await?.to_bytes())
    }

    /// A call whose answer must hold `mark`.
    pub async fn expect(&self, verb: &str, path: &str, body: impl ToString, mark: &str) -> Result<()> {
        ensure!(holds(&self.call(verb, path, body).await?, mark), "the answer to {verb} {path} lacks {mark}");
        Ok(())
    }

    pub async fn get(&self, path: &str) -> Result<Value> {
        Ok(serde_json::from_slice(&self.call("GET", path, "").await?)?)
    }

    /// How often `mark` is in an answer, which is not kept.
    pub async fn count(&self, path: &str, mark: &str) -> Result<usize> {
        let (mut body, mut window, mut count) = (self.open("GET", path, String::new()).await?, Vec::new(), 0);
        while let Some(frame) = body.frame().await {
            window.extend_from_slice(frame?.data_ref().map_or(&[][..], |data| data));
            count += memmem::find_iter(&window, mark).count();
            window.drain(..window.len().saturating_sub(mark.len() - 1));
        }
        Ok(count)
    }

    /// The changes from now on. `selector` is empty, or a query parameter.
    pub async fn watch(&self, collection: &str, selector: &str) -> Result<Watch> {
        let list = self.get(&format!("{collection}?limit=1")).await?;
        let version = list["metadata"]["resourceVersion"].as_str().context("a list has a version")?;
        let path = format!("{collection}?watch=true&resourceVersion={version}&{selector}");
        Ok(Watch { body: self.open("GET", &path, String::new()).await?, unread: BytesMut::new() })
    }
}

impl Watch {
    pub async fn next(&mut self) -> Result<Bytes> {
        loop {
            if let Some(end) = memchr::memchr(b'\n', &self.unread) {
                let line = self.unread.split_to(end + 1).freeze();
                ensure!(!line.starts_with(br#"{"type":"ERROR""#), "the watch has failed: {line:?}");
                return Ok(line);
            }
            let frame = self.body.frame().await.context("the watch has ended")??;
            self.unread.extend_from_slice(frame.data_ref().map_or(&[][..], |data| data));
        }
    }
}

pub fn holds(text: &[u8], mark: &str) -> bool {
    memmem::find(text, mark.as_bytes()).is_some()
}

/// Does the work for each number below `count`, `width` at a time, and returns how long each took, in order of that.
pub async fn repeat<F: Future<Output = Result<()>>>(
    count: usize,
    width: usize,
    work: impl Fn(usize) -> F,
) -> Result<Vec<Duration>> {
    let timed = |number| {
        let (began, work) = (Instant::now(), work(number));
        async move { work.await.map(|()| began.elapsed()) }
    };
    let mut times: Vec<_> = stream::iter(0..count).map(timed).buffer_unordered(width).try_collect().await?;
    times.sort();
    Ok(times)
}

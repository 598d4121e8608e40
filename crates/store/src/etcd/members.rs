//! Calls to whichever member of an etcd cluster answers.

use std::error::Error as _;
use std::path::{Path, PathBuf};
use std::time::Duration;

use futures::StreamExt;
use http::uri::PathAndQuery;
use prost::Message;
use tokio::sync::watch;
use tokio::time::{Instant, sleep, timeout};
use tonic::client::Grpc;
use tonic::metadata::MetadataValue;
use tonic::transport::{Certificate, Channel, ClientTlsConfig, Endpoint, Identity};
use tonic::{Code, Request, Status, Streaming};
use tonic_prost::ProstCodec;

use super::wire::{Compaction, Events, Page, Range, Transaction, Verdict, Watch, WatchRequest};
use crate::Error;

/// How long a read tries member after member. An election takes up to two seconds.
const READ_PATIENCE: Duration = Duration::from_millis(2500);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(1);
const READ_TIMEOUT: Duration = Duration::from_millis(1500);
const WRITE_TIMEOUT: Duration = Duration::from_secs(4);
const PAGE_TIMEOUT: Duration = Duration::from_secs(30);
pub const RETRY_PAUSE: Duration = Duration::from_millis(50);
/// etcd hangs up on a client that pings more often than every five seconds.
const PING_INTERVAL: Duration = Duration::from_secs(10);

#[derive(Clone, Debug, Default)]
pub struct EtcdConfig {
    /// The members' client URLs.
    pub endpoints: Vec<String>,
    /// The authority of the members' certificates, which `https` needs.
    pub ca_file: Option<PathBuf>,
    /// This client's certificate and key.
    pub identity_files: Option<(PathBuf, PathBuf)>,
}

pub struct Members {
    channels: Vec<(String, Channel)>,
    /// Counts the failures that led to another member. All calls go to the same one.
    turn: watch::Sender<usize>,
}

impl Members {
    pub fn new(config: &EtcdConfig) -> Result<Self, Error> {
        let channel = |url: &String| {
            let unusable = |cause| Error::Unavailable(format!("cannot use etcd at {url:?}: {cause}"));
            Ok((url.clone(), endpoint(url, config).map_err(unusable)?.connect_lazy()))
        };
        let channels: Vec<_> = config.endpoints.iter().map(channel).collect::<Result<_, Error>>()?;
        if channels.is_empty() {
            return Err(Error::Unavailable("no member of etcd is named".into()));
        }
        Ok(Self { channels, turn: watch::Sender::new(0) })
    }

    /// A linearizable read.
    pub async fn read(&self, range: Range) -> Result<Page, Error> {
        let limit = if range.end.is_empty() { READ_TIMEOUT } else { PAGE_TIMEOUT };
        let (deadline, mut members_left) = (Instant::now() + READ_PATIENCE, self.channels.len());
        loop {
            members_left = members_left.saturating_sub(1);
            match self.call("/etcdserverpb.KV/Range", range.clone(), limit).await {
                Err(_) if members_left > 0 || Instant::now() < deadline => sleep(RETRY_PAUSE).await,
                outcome => return outcome,
            }
        }
    }

    /// Sent once: a transaction whose answer is lost may have taken effect, and would then conflict with itself.
    pub async fn transact(&self, transaction: Transaction) -> Result<Verdict, Error> {
        self.call("/etcdserverpb.KV/Txn", transaction, WRITE_TIMEOUT).await
    }

    pub async fn compact(&self, revision: u64) -> Result<(), Error> {
        self.call("/etcdserverpb.KV/Compact", Compaction { revision }, PAGE_TIMEOUT).await
    }

    /// Hands events to `receive` until it gives an answer, or the member fails or is left.
    pub async fn watch<T>(&self, create: Watch, mut receive: impl FnMut(Events) -> Option<T>) -> Result<T, Error> {
        let mut turns = self.turn.subscribe();
        let turn = *turns.borrow_and_update();
        let watching = async {
            let requests = futures::stream::iter([WatchRequest { create }]).chain(futures::stream::pending());
            let (mut client, path) = (self.client(turn).await?, PathAndQuery::from_static("/etcdserverpb.Watch/Watch"));
            let mut stream: Streaming<Events> =
                client.streaming(needing_leader(requests), path, ProstCodec::default()).await?.into_inner();
            while let Some(events) = stream.message().await? {
                if let Some(answer) = receive(events) {
                    return Ok(answer);
                }
            }
            Err(Status::unavailable("the watch has ended"))
        };
        tokio::select! {
            outcome = watching => outcome.map_err(|status| self.failure(turn, &status)),
            _ = turns.changed() => Err(self.failure(turn, &Status::unavailable("it has failed another call"))),
        }
    }

    async fn call<A: Message + Default + 'static>(
        &self,
        path: &'static str,
        message: impl Message + 'static,
        limit: Duration,
    ) -> Result<A, Error> {
        let turn = *self.turn.borrow();
        let call = async {
            let (request, path) = (needing_leader(message), PathAndQuery::from_static(path));
            Ok(self.client(turn).await?.unary(request, path, ProstCodec::default()).await?.into_inner())
        };
        let late = |_| Err(Status::deadline_exceeded(format!("no answer within {limit:?}")));
        timeout(limit, call).await.unwrap_or_else(late).map_err(|status| self.failure(turn, &status))
    }

    async fn client(&self, turn: usize) -> Result<Grpc<Channel>, Status> {
        let mut client = Grpc::new(self.channels[turn % self.channels.len()].1.clone());
        client.ready().await.map_err(|cause| Status::from_error(cause.into()))?;
        Ok(client.max_decoding_message_size(usize::MAX))
    }

    /// Moves on to the next member, unless every member would have said the same.
    fn failure(&self, turn: usize, status: &Status) -> Error {
        if !matches!(status.code(), Code::InvalidArgument | Code::OutOfRange | Code::ResourceExhausted) {
            self.turn.send_if_modified(|current| std::mem::replace(current, (*current).max(turn + 1)) == turn);
        }
        let root = std::iter::successors(status.source(), |&cause| cause.source()).last();
        let cause = root.map_or_else(|| status.message().to_owned(), ToString::to_string);
        Error::Unavailable(format!("etcd at {}: {cause}", self.channels[turn % self.channels.len()].0))
    }
}

/// A member that has lost its leader then says so, instead of waiting for one.
fn needing_leader<T>(message: T) -> Request<T> {
    let mut request = Request::new(message);
    request.metadata_mut().insert("hasleader", MetadataValue::from_static("true"));
    request
}

fn endpoint(url: &str, config: &EtcdConfig) -> Result<Endpoint, String> {
    let endpoint = Endpoint::from_shared(url.trim().to_owned()).map_err(|_| "it is not a URL")?;
    let endpoint = endpoint.connect_timeout(CONNECT_TIMEOUT).http2_keep_alive_interval(PING_INTERVAL);
    let read = |path: &Path| std::fs::read(path).map_err(|cause| format!("{}: {cause}", path.display()));
    let mut tls = match (endpoint.uri().scheme_str(), &config.ca_file) {
        (Some("http"), None) if config.identity_files.is_none() => return Ok(endpoint),
        (Some("http"), _) => return Err("certificates are given, so it must start with https://".into()),
        (Some("https"), Some(file)) => ClientTlsConfig::new().ca_certificate(Certificate::from_pem(read(file)?)),
        (Some("https"), None) => return Err("https needs the file of etcd's certificate authority".into()),
        _ => return Err("it must start with http:// or https://".into()),
    };
    if let Some((certificate, key)) = &config.identity_files {
        tls = tls.identity(Identity::from_pem(read(certificate)?, read(key)?));
    }
    endpoint.tls_config(tls).map_err(|error| error.source().unwrap_or(&error).to_string())
}

//! Asks the machine's resolvers about names outside the cluster.

use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use hickory_proto::op::{Header, Message, MessageType, Query, ResponseCode};
use hickory_proto::serialize::binary::{BinDecodable, BinDecoder};
use tokio::net::{TcpStream, UdpSocket};
use tokio::sync::Semaphore;
use tokio::time::timeout;

use super::resolvers::Resolvers;
use super::transport::{MAX_DATAGRAM, Transport, read_message, write_message};

/// Shared among the resolvers, and less than the five seconds that clients wait.
const TIME_LIMIT: Duration = Duration::from_secs(4);
const MAX_QUERIES: usize = 512;

pub(super) struct Forwarder {
    resolvers: Resolvers,
    /// The position of the resolver that answered last, so that a dead one delays one query and not all.
    preferred: AtomicUsize,
    room: Semaphore,
}

impl Forwarder {
    pub fn new(resolvers: Resolvers) -> Self {
        Self { resolvers, preferred: AtomicUsize::new(0), room: Semaphore::new(MAX_QUERIES) }
    }

    /// The answer as a resolver sent it, but for its id. `None` if none gave a usable one.
    pub async fn ask(&self, request: &Message, transport: Transport) -> Option<Vec<u8>> {
        let _room = self.room.try_acquire().ok()?;
        // With a new socket for each query, a forger must guess both the id and the port.
        let mut query = request.clone();
        query.metadata.id = rand::random();
        let resolvers = self.resolvers.current();
        let share = TIME_LIMIT.checked_div(u32::try_from(resolvers.len()).ok()?)?;
        let first = self.preferred.load(Ordering::Relaxed);
        for (position, &resolver) in resolvers.iter().enumerate().cycle().skip(first).take(resolvers.len()) {
            match timeout(share, exchange(resolver, &query, transport)).await.unwrap_or_else(|late| Err(late.into())) {
                Ok((ResponseCode::ServFail | ResponseCode::Refused, _)) => {}
                Ok((_, mut answer)) => {
                    self.preferred.store(position, Ordering::Relaxed);
                    answer[..2].copy_from_slice(&request.metadata.id.to_be_bytes());
                    return Some(answer);
                }
                Err(error) => tracing::debug!("the resolver {resolver} did not answer: {error}"),
            }
        }
        None
    }
}

async fn exchange(resolver: SocketAddr, query: &Message, transport: Transport) -> io::Result<(ResponseCode, Vec<u8>)> {
    let bytes = query.to_vec().map_err(io::Error::other)?;
    if transport == Transport::Tcp {
        let mut stream = TcpStream::connect(resolver).await?;
        write_message(&mut stream, &bytes).await?;
        let answer = read_message(&mut stream).await?;
        return Ok((verdict(&answer, query).ok_or(io::ErrorKind::InvalidData)?, answer));
    }
    let any = if resolver.is_ipv4() { IpAddr::from(Ipv4Addr::UNSPECIFIED) } else { Ipv6Addr::UNSPECIFIED.into() };
    let socket = UdpSocket::bind((any, 0)).await?;
    socket.connect(resolver).await?;
    socket.send(&bytes).await?;
    // The spare byte shows that an answer was cut off.
    let mut answer = vec![0; usize::from(MAX_DATAGRAM) + 1];
    loop {
        let length = socket.recv(&mut answer).await?;
        if let Some(code) = verdict(&answer[..length], query) {
            answer.truncate(length);
            return Ok((code, answer));
        }
    }
}

/// The response code, if `answer` is an answer to `query`. Its records are the client's business.
fn verdict(answer: &[u8], query: &Message) -> Option<ResponseCode> {
    let mut decoder = BinDecoder::new(answer);
    let Header { metadata, counts } = Header::read(&mut decoder).ok()?;
    // A resolver that cannot read a query does not repeat it.
    let is_about_query = match counts.queries {
        0 => metadata.response_code != ResponseCode::NoError,
        _ => Query::read(&mut decoder).ok().as_ref() == query.queries.first(),
    };
    (metadata.id == query.metadata.id && metadata.message_type == MessageType::Response && is_about_query)
        .then_some(metadata.response_code)
}

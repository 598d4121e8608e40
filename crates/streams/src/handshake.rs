//! Turns an HTTP request into a connection of another protocol.

use std::io;

use futures::future::BoxFuture;
use http::header::{CONNECTION, SEC_WEBSOCKET_ACCEPT, SEC_WEBSOCKET_KEY, SEC_WEBSOCKET_PROTOCOL, UPGRADE};
use http::request::Parts;
use http::{HeaderMap, HeaderName, HeaderValue, StatusCode};
use hyper::upgrade::{OnUpgrade, Upgraded};
use hyper_util::rt::TokioIo;
use tokio_tungstenite::tungstenite::handshake::derive_accept_key;

const WEBSOCKET: &str = "websocket";
const SPDY: &str = "SPDY/3.1";
const SPDY_PROTOCOL: HeaderName = HeaderName::from_static("x-stream-protocol-version");

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Refusal {
    #[error("Upgrade request required")]
    NoUpgrade,
    #[error("unable to upgrade: the header {0} is required")]
    MissingHeader(HeaderName),
    #[error("unable to upgrade: the client supports {offered:?}, and the server accepts {supported:?}")]
    Protocol { offered: Vec<String>, supported: Vec<&'static str> },
    #[error("you must specify at least 1 of stdin, stdout, stderr")]
    NoStreams,
    #[error("a WebSocket forwards between 1 and {0} ports, which the query must name")]
    Ports(usize),
}

impl Refusal {
    pub fn status(&self) -> StatusCode {
        if matches!(self, Self::Protocol { .. }) { StatusCode::FORBIDDEN } else { StatusCode::BAD_REQUEST }
    }
}

/// `session` becomes ready once the client has been sent a 101 with these headers.
pub struct Accepted<Session> {
    pub headers: HeaderMap,
    pub session: BoxFuture<'static, io::Result<Session>>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Transport {
    WebSocket,
    Spdy,
}

pub(crate) struct Handshake {
    pub transport: Transport,
    offered: Vec<String>,
    answer: HeaderMap,
    upgrade: OnUpgrade,
}

fn list(headers: &HeaderMap, name: HeaderName) -> impl Iterator<Item = &str> {
    let values = headers.get_all(name).into_iter().filter_map(|value| value.to_str().ok());
    values.flat_map(|value| value.split(',')).map(str::trim).filter(|item| !item.is_empty())
}

impl Handshake {
    pub fn read(request: &mut Parts) -> Result<Self, Refusal> {
        let upgrade = request.extensions.remove().ok_or(Refusal::NoUpgrade)?;
        let asks_for = |name: &str| list(&request.headers, UPGRADE).any(|item| item.eq_ignore_ascii_case(name));
        let mut answer = HeaderMap::from_iter([(CONNECTION, HeaderValue::from_static("Upgrade"))]);
        let (transport, name) = if asks_for(WEBSOCKET) {
            let key = request.headers.get(SEC_WEBSOCKET_KEY).ok_or(Refusal::MissingHeader(SEC_WEBSOCKET_KEY))?;
            answer.extend(derive_accept_key(key.as_bytes()).try_into().map(|proof| (SEC_WEBSOCKET_ACCEPT, proof)));
            (Transport::WebSocket, WEBSOCKET)
        } else if asks_for(SPDY) {
            (Transport::Spdy, SPDY)
        } else {
            return Err(Refusal::NoUpgrade);
        };
        answer.insert(UPGRADE, HeaderValue::from_static(name));
        let offered = list(&request.headers, transport.protocol_header()).map(String::from).collect();
        Ok(Self { transport, offered, answer, upgrade })
    }

    /// Picks the client's favourite among `supported`. A WebSocket client that names none gets the first.
    pub fn choose<T: Copy>(&mut self, supported: &[(&'static str, T)]) -> Result<T, Refusal> {
        let header = self.transport.protocol_header();
        match (self.offered.as_slice(), self.transport, supported) {
            ([], Transport::WebSocket, [(_, first), ..]) => return Ok(*first),
            ([], ..) => return Err(Refusal::MissingHeader(header)),
            _ => {}
        }
        let chosen = self.offered.iter().find_map(|offer| supported.iter().find(|(name, _)| name == offer));
        let (name, protocol) = chosen.ok_or_else(|| Refusal::Protocol {
            // Browsers pass their token as a protocol.
            offered: self.offered.iter().filter(|offer| !offer.contains("bearer")).cloned().collect(),
            supported: supported.iter().map(|(name, _)| *name).collect(),
        })?;
        self.answer.insert(header, HeaderValue::from_static(name));
        Ok(*protocol)
    }

    pub fn accept<Session, Open>(
        self,
        open: impl FnOnce(TokioIo<Upgraded>) -> Open + Send + 'static,
    ) -> Accepted<Session>
    where
        Open: Future<Output = io::Result<Session>> + Send,
    {
        let Self { answer, upgrade, .. } = self;
        let session = async move { open(TokioIo::new(upgrade.await.map_err(io::Error::other)?)).await };
        Accepted { headers: answer, session: Box::pin(session) }
    }
}

impl Transport {
    fn protocol_header(self) -> HeaderName {
        match self {
            Self::WebSocket => SEC_WEBSOCKET_PROTOCOL,
            Self::Spdy => SPDY_PROTOCOL,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn negotiate(headers: &[(&str, &str)]) -> Result<(u8, HeaderMap), Refusal> {
        let request =
            headers.iter().fold(http::Request::builder(), |request, (name, value)| request.header(*name, *value));
        let mut request =
            request.extension(hyper::upgrade::on(http::Request::new(()))).body(()).unwrap().into_parts().0;
        let mut handshake = Handshake::read(&mut request)?;
        Ok((handshake.choose(&[("v1", 1), ("v2", 2), ("v3", 3)])?, handshake.answer))
    }

    #[test]
    fn the_clients_favourite_protocol_wins() {
        let offers = ["v9", "v2, v3"].map(|offer| ("X-Stream-Protocol-Version", offer));
        let (version, answer) = negotiate(&[("Upgrade", "spdy/3.1"), offers[0], offers[1]]).unwrap();
        assert_eq!((version, answer[SPDY_PROTOCOL].as_bytes()), (2, &b"v2"[..]));

        // The key and its proof are the example of RFC 6455.
        let key = ("Sec-WebSocket-Key", "dGhlIHNhbXBsZSBub25jZQ==");
        let (version, answer) = negotiate(&[("Upgrade", "WebSocket"), key]).unwrap();
        assert_eq!((version, answer.get(SEC_WEBSOCKET_PROTOCOL)), (1, None));
        assert_eq!(answer[SEC_WEBSOCKET_ACCEPT], "s3pPLMBiTxaQ9kYGzzhZRbK+xOo=");
    }

    #[test]
    fn a_refusal_names_its_cause() {
        let unknown = Refusal::Protocol { offered: vec!["v9".into()], supported: vec!["v1", "v2", "v3"] };
        for (headers, refusal) in [
            (vec![], Refusal::NoUpgrade),
            (vec![("Upgrade", "h2c")], Refusal::NoUpgrade),
            (vec![("Upgrade", WEBSOCKET)], Refusal::MissingHeader(SEC_WEBSOCKET_KEY)),
            (vec![("Upgrade", SPDY)], Refusal::MissingHeader(SPDY_PROTOCOL)),
            (vec![("Upgrade", SPDY), ("X-Stream-Protocol-Version", "v9, base64url.bearer.secret")], unknown),
        ] {
            assert_eq!(negotiate(&headers).unwrap_err(), refusal);
        }
    }
}

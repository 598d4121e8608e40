//! Answers one query.

#[cfg(test)]
mod tests;

use std::net::IpAddr;

use hickory_proto::op::{Edns, Header, Message, MessageType, Metadata, OpCode, Query, ResponseCode};
use hickory_proto::rr::{DNSClass, Name, RData, Record, RecordType};
use hickory_proto::serialize::binary::BinDecodable;
use ipnet::Ipv4Net;
use rand::seq::SliceRandom;

use super::forward::Forwarder;
use super::transport::{MAX_DATAGRAM, Transport};
use super::zone::{Lookup, Zone};

/// ExternalName Services may name each other, even in a circle.
const MAX_ALIASES: usize = 8;

pub(super) struct Resolver {
    zone: Zone,
    forwarder: Forwarder,
    /// The node is among them: its queries come from the bridge's address.
    clients: Ipv4Net,
}

impl Resolver {
    pub fn new(zone: Zone, forwarder: Forwarder, clients: Ipv4Net) -> Self {
        Self { zone, forwarder, clients }
    }

    pub fn serves(&self, client: IpAddr) -> bool {
        matches!(client, IpAddr::V4(client) if self.clients.contains(&client))
    }

    /// `None` for what is not a query. Answering an answer could start a loop.
    pub async fn answer(&self, query: &[u8], client: IpAddr, transport: Transport) -> Option<Vec<u8>> {
        let metadata = Header::from_bytes(query).ok()?.metadata;
        if metadata.message_type != MessageType::Query {
            return None;
        }
        let Ok(request) = Message::from_vec(query) else {
            return Message::error_msg(metadata.id, metadata.op_code, ResponseCode::FormErr).to_vec().ok();
        };
        let limit = usize::from(match transport {
            Transport::Udp => request.max_payload().min(MAX_DATAGRAM),
            Transport::Tcp => u16::MAX,
        });
        let mut response = blank_response(&request);
        match self.admit(&request, client) {
            Err(code) => response.metadata.response_code = code,
            Ok(question) => match self.zone.lookup(&question.name, question.query_type) {
                Lookup::Foreign => match Box::pin(self.forwarder.ask(&request, transport)).await {
                    Some(answer) if answer.len() <= limit => return Some(answer),
                    Some(_) => response.metadata.truncation = true,
                    None => response.metadata.response_code = ResponseCode::ServFail,
                },
                own => self.fill(&mut response, own, question.query_type, transport).await,
            },
        }
        encode(response, limit)
    }

    fn admit<'a>(&self, request: &'a Message, client: IpAddr) -> Result<&'a Query, ResponseCode> {
        match request.queries.as_slice() {
            _ if !self.serves(client) => Err(ResponseCode::Refused),
            _ if request.metadata.op_code != OpCode::Query => Err(ResponseCode::NotImp),
            _ if request.version() > 0 => Err(ResponseCode::BADVERS),
            [question] if question.query_class != DNSClass::IN => Err(ResponseCode::Refused),
            [question] if matches!(question.query_type, RecordType::AXFR | RecordType::IXFR) => {
                Err(ResponseCode::Refused)
            }
            [question] => Ok(question),
            _ => Err(ResponseCode::FormErr),
        }
    }

    /// Follows aliases too, since the C library expects that of its server.
    async fn fill(&self, response: &mut Message, mut lookup: Lookup, kind: RecordType, transport: Transport) {
        response.metadata.authoritative = true;
        loop {
            let mut records = match lookup {
                Lookup::Found(records) => records,
                Lookup::Missing(soa) => {
                    response.metadata.response_code = ResponseCode::NXDomain;
                    return response.authorities.push(soa);
                }
                Lookup::Empty(soa) => return response.authorities.push(soa),
                Lookup::Foreign => return Box::pin(self.follow_abroad(response, kind, transport)).await,
            };
            // Most clients use the first address.
            records.shuffle(&mut rand::rng());
            response.additionals.extend(self.addresses_of_targets(&records));
            response.answers.extend(records);
            let Some(target) = last_alias(response).filter(|_| kind != RecordType::CNAME) else { return };
            if response.answers.len() > MAX_ALIASES {
                response.answers.clear();
                response.metadata.response_code = ResponseCode::ServFail;
                return;
            }
            lookup = self.zone.lookup(target, kind);
        }
    }

    /// If the target cannot be resolved, the alias stands alone.
    async fn follow_abroad(&self, response: &mut Message, kind: RecordType, transport: Transport) {
        let Some(target) = last_alias(response) else { return };
        let mut request = Message::query();
        request.metadata.recursion_desired = true;
        request.queries.push(Query::query(target.clone(), kind));
        request.edns = Some(edns());
        let answer = self.forwarder.ask(&request, transport).await;
        if let Some(answer) = answer.and_then(|answer| Message::from_vec(&answer).ok()) {
            response.metadata.truncation = answer.metadata.truncation;
            response.answers.extend(answer.answers);
        }
    }

    /// Spares a client one query for each target of SRV records, unless there are more than a datagram could hold.
    fn addresses_of_targets(&self, records: &[Record]) -> Vec<Record> {
        const MAX_TARGETS: usize = 64;
        let mut targets: Vec<_> = records
            .iter()
            .filter_map(|record| if let RData::SRV(location) = &record.data { Some(&location.target) } else { None })
            .collect();
        targets.sort_unstable();
        targets.dedup();
        let addresses = |target| match self.zone.lookup(target, RecordType::A) {
            Lookup::Found(addresses) => addresses,
            _ => Vec::new(),
        };
        if targets.len() > MAX_TARGETS { Vec::new() } else { targets.into_iter().flat_map(addresses).collect() }
    }
}

fn last_alias(response: &Message) -> Option<&Name> {
    if let RData::CNAME(alias) = &response.answers.last()?.data { Some(&alias.0) } else { None }
}

fn edns() -> Edns {
    let mut edns = Edns::new();
    edns.set_max_payload(MAX_DATAGRAM);
    edns
}

fn blank_response(request: &Message) -> Message {
    let mut response = Message::response(request.metadata.id, request.metadata.op_code);
    response.metadata = Metadata::response_from_request(&request.metadata);
    response.metadata.recursion_available = true;
    response.queries.extend(request.queries.first().cloned());
    response.edns = request.edns.as_ref().map(|_| edns());
    response
}

/// Drops the additional records if that is enough. Otherwise it keeps as many answers as fit and says that there are
/// more: some clients cannot ask again over TCP, and need only one.
fn encode(mut response: Message, limit: usize) -> Option<Vec<u8>> {
    loop {
        let bytes = response.to_vec().ok()?;
        if bytes.len() <= limit {
            return Some(bytes);
        }
        if std::mem::take(&mut response.additionals).is_empty() {
            if response.answers.is_empty() && std::mem::take(&mut response.authorities).is_empty() {
                return None;
            }
            response.metadata.truncation = true;
            response.answers.truncate(response.answers.len() * limit / bytes.len());
        }
    }
}

use std::net::{Ipv4Addr, SocketAddr};

use hickory_proto::rr::rdata::A;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use tokio::net::UdpSocket;

use super::*;
use crate::Config;
use crate::dns::catalog::fixture::shop;
use crate::dns::resolvers::Resolvers;

const POD: IpAddr = IpAddr::V4(Ipv4Addr::new(10, 42, 0, 9));

fn resolver(upstreams: &[SocketAddr]) -> Resolver {
    let (config, file) = (Config::default(), tempfile::NamedTempFile::new().unwrap());
    let lines: Vec<_> = upstreams.iter().map(|address| format!("nameserver {address}")).collect();
    std::fs::write(&file, lines.join("\n")).unwrap();
    let forwarder = Forwarder::new(Resolvers::open(file.path(), config.dns_address()).unwrap());
    Resolver::new(Zone::new(shop(), config), forwarder, config.cluster_cidr)
}

/// Gives every name the address 192.0.2.7 with this code, after a forged answer with another id.
async fn upstream(code: ResponseCode) -> SocketAddr {
    let socket = UdpSocket::bind("127.0.0.1:0").await.unwrap();
    let address = socket.local_addr().unwrap();
    tokio::spawn(async move {
        let mut buffer = [0; 512];
        while let Ok((length, client)) = socket.recv_from(&mut buffer).await {
            for (id_change, host) in [(1, 66), (0, 7)] {
                let mut answer = Message::from_vec(&buffer[..length]).unwrap().into_response();
                answer.metadata.id ^= id_change;
                answer.metadata.response_code = code;
                let name = answer.queries[0].name.clone();
                answer.answers.push(Record::from_rdata(name, 60, RData::A(A::new(192, 0, 2, host))));
                socket.send_to(&answer.to_vec().unwrap(), client).await.unwrap();
            }
        }
    });
    address
}

fn query(name: &str, kind: RecordType) -> Message {
    let mut message = Message::query();
    message.queries.push(Query::query(Name::from_ascii(name).unwrap(), kind));
    message
}

async fn ask(resolver: &Resolver, request: &Message, client: IpAddr, transport: Transport) -> Message {
    let answer = resolver.answer(&request.to_vec().unwrap(), client, transport).await.unwrap();
    assert!(transport == Transport::Tcp || answer.len() <= request.max_payload().into());
    let answer = Message::from_vec(&answer).unwrap();
    assert_eq!(answer.metadata.id, request.metadata.id);
    answer
}

async fn addresses(resolver: &Resolver, name: &str) -> (ResponseCode, String) {
    let answer = ask(resolver, &query(name, RecordType::A), POD, Transport::Udp).await;
    let data: Vec<_> = answer.answers.iter().map(|record| record.data.to_string()).collect();
    (answer.metadata.response_code, data.join(" "))
}

#[tokio::test]
async fn aliases_are_followed_and_foreign_names_go_to_a_resolver_that_works() {
    let connected = resolver(&[upstream(ResponseCode::Refused).await, upstream(ResponseCode::NoError).await]);
    let alone = resolver(&[]);
    for (resolver, name, code, data) in [
        (&connected, "example.test.", ResponseCode::NoError, "192.0.2.7"),
        (&connected, "outer.shop.svc.cluster.local.", ResponseCode::NoError, "example.test. 192.0.2.7"),
        (&connected, "absent.shop.svc.cluster.local.", ResponseCode::NXDomain, ""),
        (&alone, "example.test.", ResponseCode::ServFail, ""),
        (&alone, "outer.shop.svc.cluster.local.", ResponseCode::NoError, "example.test."),
        (&alone, "inner.shop.svc.cluster.local.", ResponseCode::NoError, "web.shop.svc.cluster.local. 10.43.0.5"),
        (&alone, "circle.shop.svc.cluster.local.", ResponseCode::ServFail, ""),
    ] {
        assert_eq!(addresses(resolver, name).await, (code, data.into()), "{name}");
    }
}

#[tokio::test]
async fn a_long_answer_is_truncated_unless_the_client_can_take_it() {
    let (resolver, mut request) = (resolver(&[]), query("many.shop.svc.cluster.local.", RecordType::A));
    let short = ask(&resolver, &request, POD, Transport::Udp).await;
    assert!(short.metadata.truncation && short.edns.is_none() && (20..60).contains(&short.answers.len()), "{short}");
    let over_tcp = ask(&resolver, &request, POD, Transport::Tcp).await;
    request.edns = Some(edns());
    let extended = ask(&resolver, &request, POD, Transport::Udp).await;
    assert!(extended.edns.is_some());
    for whole in [over_tcp, extended] {
        assert_eq!((whole.metadata.truncation, whole.answers.len()), (false, 60));
    }
    let located = ask(&resolver, &query("db.shop.svc.cluster.local.", RecordType::SRV), POD, Transport::Udp).await;
    assert_eq!((located.answers.len(), located.additionals.len()), (2, 2));
}

#[tokio::test]
async fn other_machines_and_odd_queries_are_turned_away() {
    let resolver = resolver(&[upstream(ResponseCode::NoError).await]);
    let code = async |client, change: fn(&mut Message)| {
        let mut request = query("example.test.", RecordType::A);
        change(&mut request);
        u16::from(ask(&resolver, &request, client, Transport::Udp).await.metadata.response_code)
    };
    assert_eq!(code([192, 0, 2, 2].into(), |_| {}).await, u16::from(ResponseCode::Refused));
    let cases: [(fn(&mut Message), _); 5] = [
        (|_| {}, ResponseCode::NoError),
        (|request| request.queries.clear(), ResponseCode::FormErr),
        (|request| request.metadata.op_code = OpCode::Notify, ResponseCode::NotImp),
        (|request| request.queries[0].query_type = RecordType::AXFR, ResponseCode::Refused),
        (|request| _ = request.edns.insert(edns()).set_version(1), ResponseCode::BADVERS),
    ];
    for (change, expected) in cases {
        assert_eq!(code(POD, change).await, u16::from(expected));
    }
}

#[tokio::test]
async fn a_damaged_query_gets_a_readable_answer_unless_it_is_no_query() {
    let (resolver, mut random) = (resolver(&[]), StdRng::seed_from_u64(53));
    let intact = query("_sql._tcp.db.shop.svc.cluster.local.", RecordType::SRV).to_vec().unwrap();
    for _ in 0..2000 {
        let mut bytes = intact.clone();
        bytes[random.random_range(0..intact.len())] = random.random();
        bytes.truncate(random.random_range(0..intact.len() * 4));
        let is_query = bytes.len() >= 12 && bytes[2] & 0x80 == 0;
        let answer = resolver.answer(&bytes, POD, Transport::Udp).await;
        assert_eq!(answer.map(|answer| Message::from_vec(&answer).is_ok()), is_query.then_some(true), "{bytes:?}");
    }
}

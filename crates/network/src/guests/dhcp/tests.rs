use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::Config;
use crate::guests::Binding;

const MAC: [u8; 6] = [2, 0, 0, 0, 0, 1];
const GUEST: [u8; 4] = [10, 0, 2, 2];
const SERVER: [u8; 4] = [10, 0, 2, 1];
const OTHER: [u8; 4] = [192, 168, 0, 9];
const NONE: [u8; 4] = [0; 4];
const EVERYONE: [u8; 4] = [255; 4];

fn lease(hostname: &str, searches: Vec<String>) -> Lease {
    let binding = Binding::Masquerade { range: None, ports: Vec::new() };
    let addressing = Addressing::of(&binding, &Config::default(), Ipv4Addr::new(10, 42, 0, 2)).unwrap();
    let nameservers = vec![Ipv4Addr::new(10, 43, 0, 10)];
    Lease {
        guest: Guest { binding, mac: MAC, hostname: hostname.into(), nameservers, searches },
        addressing,
        mtu: 1400,
    }
}

fn request(kind: u8, current: [u8; 4], options: &[(u8, [u8; 4])]) -> Vec<u8> {
    let mut message = [&[1, 1, 6, 0][..], b"txid", &[0, 0, 0x80, 0], &current, &[0; 12], &MAC, &[0; 202]].concat();
    message.extend([99, 130, 83, 99, code::PAD, code::KIND, 1, kind]);
    message.extend(options.iter().flat_map(|(code, value)| [&[*code, 4][..], value].concat()));
    message.push(code::END);
    message
}

#[test]
fn an_offer_holds_the_lease_and_the_settings() {
    let lease = lease("vm", vec!["a.svc.local".into(), "not..valid".into(), "svc.local.".into()]);
    let (offer, _) = lease.answer(&request(kind::DISCOVER, NONE, &[])).unwrap();
    let expected = [
        &[2, 1, 6, 0][..],
        b"txid",
        &[0, 0, 0x80, 0],
        &[NONE, GUEST, NONE, NONE].concat(),
        &MAC,
        &[0; 202],
        &[99, 130, 83, 99],
        &[53, 1, 2],
        &[54, 4, 10, 0, 2, 1],
        &[51, 4, 255, 255, 255, 255],
        &[1, 4, 255, 255, 255, 0],
        &[3, 4, 10, 0, 2, 1],
        &[26, 2, 0x05, 0x78],
        &[6, 4, 10, 43, 0, 10],
        b"\x0c\x02vm",
        b"\x77\x0f\x01a\x03svc\x05local\x00\xc0\x02",
        b"\x0f\x0ba.svc.local",
        &[255],
    ];
    assert_eq!(offer, expected.concat());
}

#[test]
fn only_the_guests_own_address_is_granted() {
    let (wants, from) = (|address| (code::REQUESTED_ADDRESS, address), |server| (code::SERVER, server));
    let (granted, refused) = (Some((kind::ACK, GUEST, EVERYONE)), Some((kind::NAK, NONE, EVERYONE)));
    let mut stranger = request(kind::DISCOVER, NONE, &[]);
    stranger[33] ^= 1;
    for (case, message, expected) in [
        ("a wish", request(kind::DISCOVER, NONE, &[wants(OTHER)]), Some((kind::OFFER, GUEST, EVERYONE))),
        ("the offer", request(kind::REQUEST, NONE, &[wants(GUEST), from(SERVER)]), granted),
        ("another's offer", request(kind::REQUEST, NONE, &[wants(OTHER), from(OTHER)]), None),
        ("a reboot", request(kind::REQUEST, NONE, &[wants(GUEST)]), granted),
        ("a reboot with an old lease", request(kind::REQUEST, NONE, &[wants(OTHER)]), refused),
        ("a renewal", request(kind::REQUEST, GUEST, &[]), Some((kind::ACK, GUEST, GUEST))),
        ("a renewal of an old lease", request(kind::REQUEST, OTHER, &[]), refused),
        ("settings alone", request(kind::INFORM, GUEST, &[]), Some((kind::ACK, NONE, GUEST))),
        ("a release", request(7, GUEST, &[from(SERVER)]), None),
        ("another machine", stranger, None),
    ] {
        let answer = lease("vm", Vec::new()).answer(&message);
        let answer = answer.map(|(reply, to)| (reply[242], *reply[16..].first_chunk().unwrap(), to.octets()));
        assert_eq!(answer, expected, "{case}");
    }
}

#[test]
fn a_long_search_list_loses_its_last_domains() {
    let domains = ["one.test".into(), "two.test".into(), "three.test".into()];
    assert_eq!(search_list(&domains, 23), b"\x03one\x04test\x00\x03two\xc0\x04");
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_damaged_request_gets_no_reply_or_one_that_any_client_can_take(
        damage in prop::collection::vec((0..256_usize, any::<u8>()), 0..4),
        length in 230..260_usize,
        tail in prop::collection::vec(any::<u8>(), 0..40),
        hostname in "[a-z]{0,300}",
        searches in prop::collection::vec("[a-zé.]{0,90}", 0..8),
    ) {
        let mut message = request(kind::REQUEST, GUEST, &[(code::REQUESTED_ADDRESS, GUEST), (code::SERVER, SERVER)]);
        damage.into_iter().for_each(|(position, byte)| message[position] = byte);
        message.truncate(length);
        message.extend(tail);
        if let Some((reply, _)) = lease(&hostname, searches).answer(&message) {
            prop_assert!((300..=548).contains(&reply.len()));
        }
    }
}

//! The little of DHCP's wire format (RFC 2131 and 2132) that a server of one fixed lease needs.

use std::net::Ipv4Addr;

/// Message types.
pub(super) mod kind {
    pub const DISCOVER: u8 = 1;
    pub const OFFER: u8 = 2;
    pub const REQUEST: u8 = 3;
    pub const ACK: u8 = 5;
    pub const NAK: u8 = 6;
    pub const INFORM: u8 = 8;
}

/// Option codes.
pub(super) mod code {
    pub const PAD: u8 = 0;
    pub const MASK: u8 = 1;
    pub const ROUTER: u8 = 3;
    pub const NAMESERVERS: u8 = 6;
    pub const HOSTNAME: u8 = 12;
    pub const DOMAIN: u8 = 15;
    pub const MTU: u8 = 26;
    pub const REQUESTED_ADDRESS: u8 = 50;
    pub const LEASE_TIME: u8 = 51;
    pub const KIND: u8 = 53;
    pub const SERVER: u8 = 54;
    pub const SEARCHES: u8 = 119;
    pub const END: u8 = 255;
}

// Where the header's fields start.
const TRANSACTION: usize = 4;
const FLAGS: usize = 10;
const CLIENT_ADDRESS: usize = 12;
const YOUR_ADDRESS: usize = 16;
const MAC: usize = 28;
const COOKIE: usize = 236;
const OPTIONS: usize = 240;

/// The operation, then the type and length of an Ethernet address.
const FROM_CLIENT: [u8; 3] = [1, 1, 6];
const FROM_SERVER: [u8; 3] = [2, 1, 6];
const MAGIC_COOKIE: [u8; 4] = [99, 130, 83, 99];
/// Some clients drop what is shorter than a BOOTP message.
const SHORTEST: usize = 300;
/// What every client must accept: 576 bytes, less the headers of IP and UDP.
const LONGEST: usize = 548;

pub(super) struct Request<'a> {
    pub kind: u8,
    pub mac: [u8; 6],
    /// The address that the client already uses.
    pub current: Option<Ipv4Addr>,
    pub requested: Option<Ipv4Addr>,
    /// The server whose offer the client takes.
    pub server: Option<Ipv4Addr>,
    header: &'a [u8; OPTIONS],
}

impl<'a> Request<'a> {
    pub fn parse(message: &'a [u8]) -> Option<Self> {
        let (header, options) = message.split_first_chunk::<OPTIONS>()?;
        if !header.starts_with(&FROM_CLIENT) || !header.ends_with(&MAGIC_COOKIE) {
            return None;
        }
        let address = |bytes: &[u8]| bytes.first_chunk::<4>().map(|&octets| Ipv4Addr::from(octets));
        Some(Self {
            kind: *find_option(options, code::KIND)?.first()?,
            mac: *header[MAC..].first_chunk()?,
            current: address(&header[CLIENT_ADDRESS..]).filter(|address| !address.is_unspecified()),
            requested: find_option(options, code::REQUESTED_ADDRESS).and_then(address),
            server: find_option(options, code::SERVER).and_then(address),
            header,
        })
    }

    pub fn reply(&self, kind: u8, your_address: Ipv4Addr) -> Reply {
        let current = self.current.filter(|_| kind == kind::ACK).unwrap_or(Ipv4Addr::UNSPECIFIED);
        let mut message = vec![0; OPTIONS];
        for (start, field) in [
            (0, FROM_SERVER.as_slice()),
            (TRANSACTION, &self.header[TRANSACTION..][..4]),
            (FLAGS, &self.header[FLAGS..][..2]),
            (CLIENT_ADDRESS, &current.octets()),
            (YOUR_ADDRESS, &your_address.octets()),
            (MAC, &self.mac),
            (COOKIE, &MAGIC_COOKIE),
        ] {
            message[start..][..field.len()].copy_from_slice(field);
        }
        let mut reply = Reply(message);
        reply.add(code::KIND, &[kind]);
        reply
    }
}

fn find_option(mut options: &[u8], wanted: u8) -> Option<&[u8]> {
    loop {
        options = match *options {
            [code::PAD, ref rest @ ..] => rest,
            [] | [_] | [code::END, ..] => return None,
            [code, length, ref rest @ ..] => match rest.split_at_checked(length.into())? {
                (value, _) if code == wanted => return Some(value),
                (_, rest) => rest,
            },
        };
    }
}

pub(super) struct Reply(Vec<u8>);

impl Reply {
    /// The longest value that another option can have.
    pub fn room(&self) -> usize {
        // Its code and length take two bytes, and the end one.
        LONGEST.saturating_sub(self.0.len() + 3).min(u8::MAX.into())
    }

    /// Leaves out a value that is empty or has no room.
    pub fn add(&mut self, code: u8, value: &[u8]) {
        if (1..=self.room()).contains(&value.len()) {
            self.0.extend([code, value.len() as u8]);
            self.0.extend(value);
        }
    }

    pub fn finish(mut self) -> Vec<u8> {
        self.0.push(code::END);
        self.0.resize(self.0.len().max(SHORTEST), code::PAD);
        self.0
    }
}

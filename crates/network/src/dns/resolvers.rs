//! The machine's resolvers, as its resolv.conf lists them.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};
use std::{fs, io};

use parking_lot::Mutex;

use super::PORT;

/// A machine need not have this file.
const SYSTEM_FILE: &str = "/etc/resolv.conf";
/// As many as the C library uses.
const MAX_RESOLVERS: usize = 3;
/// DHCP and VPN clients rewrite the file.
const FRESH_FOR: Duration = Duration::from_secs(5);

pub(super) struct Resolvers {
    path: PathBuf,
    own_address: Ipv4Addr,
    latest: Mutex<(Instant, Vec<SocketAddr>)>,
}

impl Resolvers {
    pub fn open(path: &Path, own_address: Ipv4Addr) -> io::Result<Self> {
        let listed = match read(path, own_address) {
            Err(_) if path == Path::new(SYSTEM_FILE) => Vec::new(),
            listed => listed?,
        };
        Ok(Self { path: path.into(), own_address, latest: Mutex::new((Instant::now(), listed)) })
    }

    pub fn current(&self) -> Vec<SocketAddr> {
        let (read_at, listed) = &mut *self.latest.lock();
        if read_at.elapsed() > FRESH_FOR {
            *read_at = Instant::now();
            if let Ok(fresh) = read(&self.path, self.own_address) {
                *listed = fresh;
            }
        }
        listed.clone()
    }
}

fn read(path: &Path, own_address: Ipv4Addr) -> io::Result<Vec<SocketAddr>> {
    Ok(parse(&String::from_utf8_lossy(&fs::read(path)?), own_address))
}

/// Leaves out the cluster's own server, which a machine may list to resolve Services.
fn parse(text: &str, own_address: Ipv4Addr) -> Vec<SocketAddr> {
    let resolver = |line: &str| {
        let mut words = line.split(['#', ';']).next()?.split_whitespace();
        let address = words.next().filter(|word| *word == "nameserver").and(words.next())?;
        address.parse().or_else(|_| address.parse().map(|ip: IpAddr| SocketAddr::new(ip, PORT))).ok()
    };
    text.lines().filter_map(resolver).filter(|resolver| resolver.ip() != own_address).take(MAX_RESOLVERS).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_three_usable_resolvers_count() {
        let text = "# nameserver 192.0.2.9\nsearch 192.0.2.8\nnameserver\nnameserver x\nnameserver 10.43.0.10\n\
                    nameserver\t127.0.0.53# stub\r\n nameserver ::1\nnameserver 192.0.2.1:5353\nnameserver 192.0.2.2";
        let listed: Vec<_> = parse(text, [10, 43, 0, 10].into()).iter().map(ToString::to_string).collect();
        assert_eq!(listed, ["127.0.0.53:53", "[::1]:53", "192.0.2.1:5353"]);
    }
}

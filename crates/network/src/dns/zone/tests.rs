use hickory_proto::rr::RecordType::{A, AAAA, NS, PTR, SOA, SRV, TXT};

use super::{Lookup, Zone, constant};
use crate::Config;
use crate::dns::catalog::fixture::shop;

#[test]
fn names_have_the_records_of_the_specification() {
    let zone = Zone::new(shop(), Config::default());
    for (name, kind, expected) in [
        ("web.shop.svc.@", A, "10.43.0.5"),
        ("WEB.Shop.SVC.Cluster.LOCAL", A, "10.43.0.5"),
        ("web.shop.svc.@", AAAA, "empty in @."),
        ("web.shop.svc.@", SRV, "0 50 80 web.shop.svc.@., 0 50 443 web.shop.svc.@."),
        ("_http._tcp.web.shop.svc.@", SRV, "0 100 80 web.shop.svc.@."),
        ("_http._udp.web.shop.svc.@", SRV, "missing in @."),
        ("_udp.web.shop.svc.@", SRV, "empty in @."),
        ("db.shop.svc.@", A, "10.42.0.2, 10.42.0.3"),
        ("db-0.db.shop.svc.@", A, "10.42.0.2"),
        ("db-0.db.shop.svc.@", AAAA, "empty in @."),
        ("db-2.db.shop.svc.@", A, "missing in @."),
        ("10-42-0-3.db.shop.svc.@", A, "10.42.0.3"),
        ("10-42-0-9.db.shop.svc.@", A, "missing in @."),
        ("_sql._tcp.db.shop.svc.@", SRV, "0 50 5433 10-42-0-3.db.shop.svc.@., 0 50 5433 db-0.db.shop.svc.@."),
        ("empty.shop.svc.@", A, "missing in @."),
        ("outer.shop.svc.@", AAAA, "example.test."),
        ("x.outer.shop.svc.@", A, "missing in @."),
        ("10-42-7-7.shop.pod.@", A, "10.42.7.7"),
        ("10-42-7.shop.pod.@", A, "missing in @."),
        ("10-42-7-7.other.pod.@", A, "missing in @."),
        ("shop.svc.@", A, "empty in @."),
        ("other.svc.@", A, "missing in @."),
        ("example.com.shop.svc.@", A, "missing in @."),
        ("example.com.@", A, "missing in @."),
        ("@", NS, "ns.dns.@."),
        ("@", SOA, "ns.dns.@. hostmaster.@. 1 7200 1800 86400 5"),
        ("ns.dns.@", A, "10.43.0.10"),
        ("dns-version.@", TXT, "1.1.0"),
        ("5.0.43.10.in-addr.arpa", PTR, "web.shop.svc.@."),
        ("2.0.42.10.in-addr.arpa", PTR, "db-0.db.shop.svc.@."),
        ("4.0.42.10.in-addr.arpa", PTR, "missing in in-addr.arpa."),
        ("1.2.0.192.in-addr.arpa", PTR, "foreign"),
        ("notcluster.local", A, "foreign"),
        ("local", A, "foreign"),
    ] {
        let asked = constant(&name.replace('@', "cluster.local"));
        let found = match zone.lookup(&asked, kind) {
            Lookup::Foreign => "foreign".into(),
            Lookup::Missing(soa) => format!("missing in {}", soa.name),
            Lookup::Empty(soa) => format!("empty in {}", soa.name),
            Lookup::Found(records) => {
                assert!(records.iter().all(|record| record.name.eq_case(&asked)), "{records:?}");
                records.iter().map(|record| record.data.to_string()).collect::<Vec<_>>().join(", ")
            }
        };
        assert_eq!(found.replace("cluster.local", "@"), expected, "{name} {kind}");
    }
}

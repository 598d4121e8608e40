//! The flags of `skerry server`.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

use clap::builder::{BoolishValueParser, RangedI64ValueParser};
use clap::{Args, ValueEnum};
use skerry_node::{ImageCollection, Thresholds};
use skerry_reconcile::Key;

#[derive(Args)]
pub struct Options {
    /// Where the API listens; port 0 picks a free one
    #[arg(long, env = "SKERRY_LISTEN", default_value = "0.0.0.0:6443", value_name = "ADDR:PORT")]
    pub listen: SocketAddr,
    /// A further host name or address that clients reach the API by
    #[arg(long, env = "SKERRY_TLS_SAN", value_delimiter = ',', value_name = "NAME")]
    pub tls_san: Vec<String>,
    /// How long an Event is kept after its last write
    #[arg(long, env = "SKERRY_EVENT_TTL", default_value = "1h", value_parser = lifetime, value_name = "DURATION")]
    pub event_ttl: Duration,
    /// Run only the control plane, which needs no root
    #[arg(long, env = "SKERRY_NO_NODE", value_parser = BoolishValueParser::new())]
    pub no_node: bool,
    /// A built-in part to switch off, for those who bring their own
    #[arg(long, env = "SKERRY_DISABLE", value_delimiter = ',', value_name = "PART")]
    pub disable: Vec<Part>,
    /// The folder below which Applications may name local git repositories [default: none may]
    #[arg(long, env = "SKERRY_LOCAL_REPOSITORIES", value_parser = folder, value_name = "DIR")]
    pub local_repositories: Option<PathBuf>,
    /// The node's name [default: the host name]
    #[arg(long, env = "SKERRY_NODE_NAME", value_name = "NAME")]
    pub node_name: Option<String>,
    /// The cgroup that workloads live under
    #[arg(long, env = "SKERRY_CGROUP_PARENT", value_name = "PATH")]
    pub cgroup_parent: Option<String>,
    /// The host's resolver settings, for the cluster's DNS and for pods
    #[arg(long, env = "SKERRY_RESOLV_CONF", default_value = "/etc/resolv.conf", value_name = "PATH")]
    pub resolv_conf: PathBuf,
    /// The port, on every address, where Ingresses are served over HTTP
    #[arg(long, env = "SKERRY_INGRESS_HTTP_PORT", default_value_t = 80, value_name = "PORT")]
    pub ingress_http_port: u16,
    /// The port, on every address, where Ingresses are served over HTTPS
    #[arg(long, env = "SKERRY_INGRESS_HTTPS_PORT", default_value_t = 443, value_name = "PORT")]
    pub ingress_https_port: u16,
    /// The TLS Secret for hosts that have no certificate of their own [default: a self-signed one]
    #[arg(long, env = "SKERRY_INGRESS_DEFAULT_CERTIFICATE", value_parser = object_key, value_name = "NAMESPACE/NAME")]
    pub ingress_default_certificate: Option<Key>,
    /// How little memory and disk may be left before pods are evicted; empty for never
    #[arg(long, env = "SKERRY_EVICTION_HARD", default_value = Thresholds::DEFAULT, value_name = "SIGNAL<AMOUNT,…")]
    pub eviction_hard: Thresholds,
    /// How long the node reports pressure after it has ended
    #[arg(long, env = "SKERRY_EVICTION_PRESSURE_TRANSITION_PERIOD", default_value = "5m", value_parser = duration, value_name = "DURATION")]
    pub eviction_pressure_transition_period: Duration,
    /// How full the disk must be for unused images to be removed; 100 for never
    #[arg(long, env = "SKERRY_IMAGE_GC_HIGH_THRESHOLD", default_value_t = 85, value_parser = percent(), value_name = "PERCENT")]
    pub image_gc_high_threshold: u8,
    /// How full the removal of unused images leaves the disk
    #[arg(long, env = "SKERRY_IMAGE_GC_LOW_THRESHOLD", default_value_t = 80, value_parser = percent(), value_name = "PERCENT")]
    pub image_gc_low_threshold: u8,
    /// How long an image must have been unused to be removed
    #[arg(long, env = "SKERRY_MINIMUM_IMAGE_TTL_DURATION", default_value = "2m", value_parser = duration, value_name = "DURATION")]
    pub minimum_image_ttl_duration: Duration,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Part {
    /// Argo CD's kinds, controller and API
    Applications,
}

impl Options {
    pub fn image_collection(&self) -> anyhow::Result<ImageCollection> {
        let (high_percent, low_percent) = (self.image_gc_high_threshold, self.image_gc_low_threshold);
        anyhow::ensure!(
            low_percent <= high_percent,
            "--image-gc-low-threshold ({low_percent}) must not be above --image-gc-high-threshold ({high_percent})"
        );
        Ok(ImageCollection { high_percent, low_percent, minimum_age: self.minimum_image_ttl_duration })
    }
}

fn folder(text: &str) -> std::io::Result<PathBuf> {
    std::fs::read_dir(text)?;
    std::fs::canonicalize(text)
}

fn percent() -> RangedI64ValueParser<u8> {
    clap::value_parser!(u8).range(0..=100)
}

/// Such as `90s` or `1h30m`.
fn duration(text: &str) -> Result<Duration, jiff::Error> {
    text.parse::<jiff::SignedDuration>()?.try_into()
}

fn object_key(text: &str) -> Result<Key, &'static str> {
    match text.split('/').collect::<Vec<_>>()[..] {
        [namespace, name] if !namespace.is_empty() && !name.is_empty() => Ok(Key::new(namespace, name)),
        _ => Err("write it as NAMESPACE/NAME"),
    }
}

fn lifetime(text: &str) -> Result<Duration, &'static str> {
    let allowed = Duration::from_secs(1)..=Duration::from_secs(8760 * 3600);
    duration(text).ok().filter(|lifetime| allowed.contains(lifetime)).ok_or("expected a duration from 1s to 8760h")
}

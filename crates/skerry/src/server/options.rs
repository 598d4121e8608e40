//! The flags of `skerry server`.

use std::net::SocketAddr;

use clap::Args;
use clap::builder::BoolishValueParser;

#[derive(Args)]
pub struct Options {
    /// Where the API listens; port 0 picks a free one
    #[arg(long, env = "SKERRY_LISTEN", default_value = "0.0.0.0:6443", value_name = "ADDR:PORT")]
    pub listen: SocketAddr,
    /// A further host name or address that clients reach the API by
    #[arg(long, env = "SKERRY_TLS_SAN", value_delimiter = ',', value_name = "NAME")]
    pub tls_san: Vec<String>,
    /// Run only the control plane, which needs no root
    #[arg(long, env = "SKERRY_NO_NODE", value_parser = BoolishValueParser::new())]
    pub no_node: bool,
    /// The node's name [default: the host name]
    #[arg(long, env = "SKERRY_NODE_NAME", value_name = "NAME")]
    pub node_name: Option<String>,
    /// The cgroup that workloads live under
    #[arg(long, env = "SKERRY_CGROUP_PARENT", value_name = "PATH")]
    pub cgroup_parent: Option<String>,
    /// The port, on every address, where Ingresses are served over HTTP
    #[arg(long, env = "SKERRY_INGRESS_HTTP_PORT", default_value_t = 80, value_name = "PORT")]
    pub ingress_http_port: u16,
}

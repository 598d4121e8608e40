//! The node that runs beside the control plane, with its network.

use std::net::{Ipv4Addr, SocketAddr, SocketAddrV4};
use std::path::Path;

use skerry_apiserver::{Component, KUBERNETES_VERSION, Server};
use skerry_images::ImageStore;
use skerry_network::{Dns, Ingress, IngressConfig, PodNetwork, ServicesConfig};
use skerry_node::Node;
use skerry_reconcile::Informers;
use tokio::net::TcpListener;

use super::components::{Components, client};
use super::{Options, bind};

/// What the node needs of this machine. It is claimed first, so that a start that cannot work fails early.
pub struct Machine {
    pub name: String,
    network: PodNetwork,
    dns: Dns,
    ingress: Ingress,
    /// Where pods reach the API, and a listener for it unless the main one covers it.
    api: (SocketAddrV4, Option<TcpListener>),
}

impl Machine {
    pub fn check() -> anyhow::Result<()> {
        skerry_node::check_host()?;
        Ok(skerry_network::check_host()?)
    }

    pub async fn claim(options: &Options, ranges: skerry_network::Config, api: SocketAddr) -> anyhow::Result<Self> {
        let network = PodNetwork::set_up(ranges).await?;
        let dns = Dns::bind(ranges, &options.resolv_conf).await?;
        let ingress = Ingress::bind(IngressConfig {
            http_port: options.ingress_http_port,
            https_port: options.ingress_https_port,
            default_certificate: options.ingress_default_certificate.clone(),
            node_address: network.node_address(),
        })?;
        let for_pods = SocketAddrV4::new(network.gateway(), api.port());
        let is_covered = api.ip().is_unspecified() || api == for_pods.into();
        let listener = if is_covered { None } else { Some(bind(for_pods.into()).await?) };
        let name = options.node_name.clone().unwrap_or_else(skerry_node::default_name);
        Ok(Self { name, network, dns, ingress, api: (for_pods, listener) })
    }

    pub fn addresses(&self) -> [Ipv4Addr; 2] {
        [self.network.node_address(), self.network.gateway()]
    }

    pub fn api_endpoint(&self) -> SocketAddrV4 {
        self.api.0
    }

    pub fn ingress_port(&self) -> u16 {
        self.ingress.config().http_port
    }

    /// Returns once the node is Ready.
    pub async fn start(
        self,
        options: &Options,
        data_dir: &Path,
        server: &Server,
        informers: &Informers,
        components: &mut Components,
    ) -> anyhow::Result<()> {
        if let Some(listener) = self.api.1 {
            components.start("API for pods", server.serve(listener));
        }
        let (network_client, ranges) = (client(server, Component::Network), self.network.config());
        skerry_network::create_builtin_objects(network_client.clone(), ranges).await;
        let services = ServicesConfig {
            ranges,
            node_name: self.name.clone(),
            node_address: self.network.node_address(),
            dns: self.dns.endpoints(),
        };
        components
            .start("Service proxy", skerry_network::services::run(network_client.clone(), informers.clone(), services));
        components.start("DNS server", self.dns.run(informers.clone()));
        components.start("ingress", self.ingress.run(network_client, informers.clone()));
        let config = skerry_node::Config {
            name: self.name.clone(),
            data_dir: data_dir.to_owned(),
            cgroup_parent: options.cgroup_parent.clone(),
            resolv_conf: options.resolv_conf.clone(),
            version: KUBERNETES_VERSION.to_owned(),
            eviction_hard: options.eviction_hard.clone(),
            pressure_transition_period: options.eviction_pressure_transition_period,
            image_collection: options.image_collection()?,
        };
        let images = ImageStore::open(&data_dir.join("images"))?;
        let node =
            Node::start(config, client(server, Component::Node(&self.name)), informers, images, self.network).await?;
        server.connect_node(&self.name, node.router());
        components.start("node", node.run());
        Ok(())
    }
}

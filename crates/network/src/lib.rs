//! Pod links, Service rules and the ingress proxy.

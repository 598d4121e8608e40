//! The Kubernetes API: identity, authorisation, the write pipeline, watches and discovery.

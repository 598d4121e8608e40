//! Argo CD's API, as REST, gRPC and gRPC-web.
#![forbid(unsafe_code)]

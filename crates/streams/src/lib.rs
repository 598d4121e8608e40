//! Byte streams over WebSocket and SPDY/3.1, as `exec`, `attach`, `port-forward` and virtctl use them. Nothing here
//! knows of containers or guests.
//!
//! Both transports carry several streams on one connection, and neither has flow control of its own. Every queue is
//! short, so a stream that is not read stalls its connection, and TCP passes that on to the sender.
#![forbid(unsafe_code)]

pub mod command;
mod connection;
mod handshake;
pub mod plain;
pub mod port_forward;
mod spdy;
mod stream;
pub mod websocket;

pub use handshake::{Accepted, Refusal};
pub use stream::{Closed, Reader, Writer};

//! Byte streams over WebSocket and SPDY/3.1.

//! Revisioned bytes: conditional commits, a snapshot and a change feed.

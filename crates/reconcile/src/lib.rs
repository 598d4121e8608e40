//! Shared informers, work queues and Events for controllers.

//! Container images: the local store, archives and registries.

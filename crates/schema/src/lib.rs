//! Values and their schemas: codecs, pruning, patches and server-side apply.

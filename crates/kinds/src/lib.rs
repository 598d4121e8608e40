//! The built-in kinds: defaults, validation, table columns and conversions.

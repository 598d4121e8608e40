//! Generates the table of built-in schemas.

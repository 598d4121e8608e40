//! CustomResourceDefinitions, and the kinds that they define.
#![forbid(unsafe_code)]

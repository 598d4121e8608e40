//! Turning credentials into an identity.

use std::sync::Arc;

use aws_lc_rs::constant_time::verify_slices_are_equal;
use http::{HeaderMap, header};
use x509_parser::prelude::{FromDer, X509Certificate};

use super::User;
use crate::error::{ApiError, Result};

pub struct Authenticator {
    admin_token: String,
}

impl Authenticator {
    pub fn new(admin_token: String) -> Self {
        Self { admin_token }
    }

    /// The holder of a client certificate that TLS has verified.
    pub fn certificate_holder(der: &[u8]) -> Option<User> {
        let (_, certificate) = X509Certificate::from_der(der).ok()?;
        let subject = certificate.subject();
        let groups: Vec<&str> = subject.iter_organization().filter_map(|group| group.as_str().ok()).collect();
        Some(User::authenticated(subject.iter_common_name().next()?.as_str().ok()?, &groups))
    }

    /// The bearer of a request's token.
    pub fn bearer(&self, headers: &HeaderMap) -> Result<Arc<User>> {
        let header = headers.get(header::AUTHORIZATION).and_then(|value| value.to_str().ok());
        match header.and_then(|header| header.trim().split_once(' ')) {
            Some((scheme, token)) if scheme.eq_ignore_ascii_case("bearer") => self.token_holder(token.trim()),
            _ => None,
        }
        .map(Arc::new)
        .ok_or_else(ApiError::unauthorized)
    }

    fn token_holder(&self, token: &str) -> Option<User> {
        verify_slices_are_equal(token.as_bytes(), self.admin_token.as_bytes()).ok().map(|()| User::admin())
    }
}

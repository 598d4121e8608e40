//! Turning credentials into an identity.

use std::sync::Arc;

use aws_lc_rs::constant_time::verify_slices_are_equal;
use http::{HeaderMap, header};
use x509_parser::prelude::{FromDer, X509Certificate};

use super::{ISSUER, Sessions, Tokens, User};
use crate::error::{ApiError, Result};

pub struct Authenticator {
    admin_token: String,
    pub tokens: Tokens,
    /// Only with built-in applications: otherwise the password is that of some other Argo CD.
    pub sessions: Option<Sessions>,
}

impl Authenticator {
    pub fn new(admin_token: String, tokens: Tokens, sessions: Option<Sessions>) -> Self {
        Self { admin_token, tokens, sessions }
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
        let credentials = header.and_then(|header| header.trim().split_once(' '));
        let token =
            credentials.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")).map(|(_, token)| token.trim());
        token
            .and_then(|token| self.token_holder(token, &[ISSUER]).ok())
            .map(|(user, _)| user)
            .map(Arc::new)
            .ok_or_else(ApiError::unauthorized)
    }

    /// The holder of a token and which of `audiences` it is for, or why it is not valid.
    pub fn token_holder(&self, token: &str, audiences: &[&str]) -> Result<(User, Vec<String>), String> {
        if audiences.contains(&ISSUER) && verify_slices_are_equal(token.as_bytes(), self.admin_token.as_bytes()).is_ok()
        {
            return Ok((User::admin(), vec![ISSUER.to_owned()]));
        }
        if let Some(sessions) = &self.sessions
            && audiences.contains(&ISSUER)
            && Sessions::is_session(token)
        {
            return Ok((sessions.verify(token)?, vec![ISSUER.to_owned()]));
        }
        self.tokens.verify(token, audiences, jiff::Timestamp::now())
    }
}

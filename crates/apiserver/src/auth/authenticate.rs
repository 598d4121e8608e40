//! Turning credentials into an identity.

use std::sync::Arc;

use aws_lc_rs::constant_time::verify_slices_are_equal;
use http::{HeaderMap, header};
use jiff::Timestamp;
use parking_lot::Mutex;
use x509_parser::prelude::{FromDer, X509Certificate};

use super::throttle::Throttle;
use super::{Delegations, ISSUER, Sessions, Tokens, User};
use crate::error::{ApiError, Result};
use crate::fleet::{IDENTITY, fingerprint};

pub struct Authenticator {
    admin_token: String,
    pub tokens: Tokens,
    /// Only with built-in applications: otherwise the password is that of some other Argo CD.
    pub sessions: Option<Sessions>,
    pub delegations: Delegations,
    pub logins: Mutex<Throttle>,
}

/// A client certificate that TLS has verified.
#[derive(Clone)]
pub struct Certificate {
    pub holder: Arc<User>,
    pub expiry: Timestamp,
}

impl Certificate {
    pub fn parse(der: &[u8]) -> Option<Self> {
        let (_, certificate) = X509Certificate::from_der(der).ok()?;
        let subject = certificate.subject();
        let groups: Vec<&str> = subject.iter_organization().filter_map(|group| group.as_str().ok()).collect();
        let mut holder = User::authenticated(subject.iter_common_name().next()?.as_str().ok()?, &groups);
        if holder.node().is_some() {
            holder.extra.insert(IDENTITY.to_owned(), vec![fingerprint(certificate.public_key().raw)]);
        }
        // "Never" is written as the last second of 9999, which is past the last timestamp.
        let expiry = Timestamp::from_second(certificate.validity().not_after.timestamp()).unwrap_or(Timestamp::MAX);
        Some(Self { holder: Arc::new(holder), expiry })
    }
}

/// The token in `Authorization`.
pub fn bearer_token(headers: &HeaderMap) -> Option<&str> {
    let (scheme, token) = headers.get(header::AUTHORIZATION)?.to_str().ok()?.trim().split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim())
}

impl Authenticator {
    pub fn new(admin_token: String, tokens: Tokens, sessions: Option<Sessions>, delegations: Delegations) -> Self {
        Self { admin_token, tokens, sessions, delegations, logins: Mutex::default() }
    }

    /// The bearer of a request's token.
    pub fn bearer(&self, token: Option<&str>) -> Result<Arc<User>> {
        let holder = token.and_then(|token| self.token_holder(token, &[ISSUER]).ok());
        holder.map(|(user, _)| Arc::new(user)).ok_or_else(ApiError::unauthorized)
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
        if audiences.contains(&ISSUER) && Delegations::is_delegation(token) {
            return Ok((self.delegations.verify(token)?, vec![ISSUER.to_owned()]));
        }
        self.tokens.verify(token, audiences, Timestamp::now())
    }
}

//! Where a request carries its token, and what a browser may do with one that it adds by itself.

use http::HeaderMap;
use http::request::Parts;
use skerry_apiserver::bearer_token;
use skerry_apiserver::browser::{FOREIGN_PAGE, SESSION, cookie, is_foreign};

use crate::status::{Code, Result};

/// Where Argo CD's own login puts the token. The console's cookie counts too.
pub const COOKIE: &str = "argocd.token";

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Credential {
    /// gRPC's `token` metadata, or a bearer token.
    Token(String),
    Cookie(String),
    /// A client certificate, or nothing.
    Connection,
}

impl Credential {
    pub fn of(headers: &HeaderMap) -> Self {
        match text(headers, "token").filter(|token| !token.is_empty()).or_else(|| bearer_token(headers)) {
            Some(token) => Self::Token(token.into()),
            None => cookie(headers, SESSION)
                .or_else(|| cookie(headers, COOKIE))
                .map_or(Self::Connection, |token| Self::Cookie(token.into())),
        }
    }

    pub fn token(&self) -> Option<&str> {
        match self {
            Self::Token(token) | Self::Cookie(token) => Some(token),
            Self::Connection => None,
        }
    }

    /// A browser sends cookies and certificates on behalf of any page, so these count only from this server's own.
    pub fn check_origin(&self, request: &Parts) -> Result<()> {
        if matches!(self, Self::Cookie(_) | Self::Connection) && is_foreign(request) {
            return Err(Code::PermissionDenied.because(FOREIGN_PAGE));
        }
        Ok(())
    }

    /// A form cannot send JSON, and a foreign script cannot without a preflight request, which is never granted.
    pub fn check_media_type(&self, headers: &HeaderMap) -> Result<()> {
        if matches!(self, Self::Cookie(_)) && media_type(headers) != "application/json" {
            return Err(Code::PermissionDenied.because("a write with a cookie must have the type application/json"));
        }
        Ok(())
    }
}

/// The content type without its parameters.
pub fn media_type(headers: &HeaderMap) -> &str {
    text(headers, "content-type").and_then(|value| value.split(';').next()).unwrap_or_default().trim()
}

fn text<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn request(headers: &[(&str, &str)]) -> Parts {
        let builder = http::Request::post("/api/v1/applications").header("host", "cd.example:6443");
        let builder = headers.iter().fold(builder, |builder, (name, value)| builder.header(*name, *value));
        builder.body(()).unwrap().into_parts().0
    }

    #[test]
    fn an_explicit_token_wins_over_a_cookie() {
        let cookie = ("cookie", "theme=dark; argocd.token=c");
        for (headers, expected) in [
            (&[cookie, ("authorization", "Bearer b"), ("token", "t")][..], Credential::Token("t".into())),
            (&[cookie, ("authorization", "Bearer b"), ("token", "")], Credential::Token("b".into())),
            (&[("cookie", "a=b"), cookie], Credential::Cookie("c".into())),
            (&[("cookie", "xargocd.token=c; argocd.token=")], Credential::Connection),
        ] {
            assert_eq!(Credential::of(&request(headers).headers), expected, "{headers:?}");
        }
    }

    #[test]
    fn a_browser_writes_only_json_from_the_same_origin() {
        let (cookie, json) = (("cookie", "argocd.token=c"), ("content-type", "application/json; charset=utf-8"));
        for (headers, allowed) in [
            (&[cookie, json][..], true),
            (&[cookie, json, ("origin", "https://cd.example:6443"), ("sec-fetch-site", "same-origin")], true),
            (&[cookie, json, ("origin", "https://cd.example")], false),
            (&[cookie, json, ("origin", "http://cd.example:6443")], false),
            (&[cookie, json, ("origin", "null")], false),
            (&[cookie, json, ("sec-fetch-site", "same-site")], false),
            (&[cookie, ("content-type", "text/plain")], false),
            (&[cookie], false),
            (&[("origin", "https://other.example")], false),
            (&[("token", "t"), ("origin", "https://other.example")], true),
        ] {
            let request = request(headers);
            let credential = Credential::of(&request.headers);
            let verdict = credential.check_origin(&request).and(credential.check_media_type(&request.headers));
            assert_eq!(verdict.is_ok(), allowed, "{headers:?}");
        }
    }
}

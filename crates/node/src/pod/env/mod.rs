//! A container's environment, and `$(NAME)` references to it.

pub mod services;
mod sources;

use std::collections::BTreeMap;
use std::net::Ipv4Addr;

use self::services::Service;
pub use self::sources::Sources;
use crate::objects::Kind;

/// More than the kernel passes to a program. References can double a value at each step, so growth needs a bound.
const LIMIT: usize = 4 << 20;
const DEFAULT_PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Error {
    #[error("the environment and the command line expand to more than {} MiB", LIMIT >> 20)]
    TooLarge,
    #[error("the variable {0} is not UTF-8 text, or holds a NUL")]
    NotText(String),
    #[error("{} {name:?} not found", kind.resource().kind.to_lowercase())]
    NoObject { kind: Kind, name: String },
    #[error("couldn't find key {key} in {object}")]
    NoKey { key: String, object: String },
    #[error("a variable cannot refer to the field {0}")]
    NoField(String),
    #[error("missing value for {0}")]
    NoValue(String),
}

impl Error {
    pub fn missing_object(&self) -> Option<(Kind, String)> {
        if let Self::NoObject { kind, name } = self { Some((*kind, name.clone())) } else { None }
    }
}

/// The variables that a pod's spec can refer to, which leaves out the image's.
#[derive(Clone)]
pub struct Environment {
    variables: BTreeMap<String, String>,
    room: usize,
}

impl Environment {
    pub fn new(api_service: Ipv4Addr) -> Self {
        Self { variables: Service::of_api(api_service).variables().into_iter().collect(), room: LIMIT }
    }

    /// Adds the variables that tell where a Service is.
    pub fn link(&mut self, service: &Service) -> Result<(), Error> {
        service.variables().iter().try_for_each(|(name, value)| self.set(name, value.as_bytes()))
    }

    /// Sets a variable to a value that may refer to earlier ones.
    pub fn declare(&mut self, name: &str, template: &str) -> Result<(), Error> {
        let value = self.expand(template)?;
        self.set(name, value.as_bytes())
    }

    fn set(&mut self, name: &str, value: &[u8]) -> Result<(), Error> {
        self.room = self.room.checked_sub(name.len() + value.len()).ok_or(Error::TooLarge)?;
        let text = str::from_utf8(value).ok().filter(|text| !text.contains('\0'));
        self.variables.insert(name.to_owned(), text.ok_or_else(|| Error::NotText(name.to_owned()))?.to_owned());
        Ok(())
    }

    pub fn expand_all(&mut self, texts: &[String]) -> Result<Vec<String>, Error> {
        texts.iter().map(|text| self.expand(text)).collect()
    }

    /// Refuses a reference to a variable that is unknown or empty.
    pub fn expand_fully(&mut self, text: &str) -> Result<String, Error> {
        self.substitute(text, true)
    }

    /// A reference to an unknown name stays as it is.
    fn expand(&mut self, text: &str) -> Result<String, Error> {
        self.substitute(text, false)
    }

    /// `$$` is a dollar sign.
    fn substitute(&mut self, mut text: &str, strict: bool) -> Result<String, Error> {
        let mut expanded = String::new();
        // Without this, each unclosed reference would search the rest of the text.
        let unclosed_tail = text.rfind(')').map_or(text.len(), |last| text.len() - last - 1);
        while !text.is_empty() {
            let reference =
                text.strip_prefix("$(").filter(|_| text.len() > unclosed_tail).and_then(|t| t.split_once(')'));
            let (piece, rest) = match reference {
                Some((name, _)) if strict && self.variables.get(name).is_none_or(String::is_empty) => {
                    return Err(Error::NoValue(name.to_owned()));
                }
                Some((name, rest)) => (self.variables.get(name).map_or(&text[..name.len() + 3], String::as_str), rest),
                None if text.starts_with("$$") => ("$", &text[2..]),
                None => text.split_at(text.find('$').map_or(text.len(), |dollar| dollar.max(1))),
            };
            self.room = self.room.checked_sub(piece.len()).ok_or(Error::TooLarge)?;
            expanded.push_str(piece);
            text = rest;
        }
        Ok(expanded)
    }

    /// All `NAME=value` pairs of the process. The pod's win over the image's.
    pub fn over_image(&self, image: &[String], hostname: &str) -> Vec<String> {
        let mut all = BTreeMap::from([("PATH", DEFAULT_PATH), ("HOSTNAME", hostname)]);
        all.extend(image.iter().filter_map(|pair| pair.split_once('=')));
        all.extend(self.variables.iter().map(|(name, value)| (name.as_str(), value.as_str())));
        all.into_iter().map(|(name, value)| format!("{name}={value}")).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn environment(pairs: &[(&str, &str)]) -> Result<Environment, Error> {
        let mut environment = Environment::new(Ipv4Addr::new(10, 43, 0, 1));
        pairs.iter().try_for_each(|(name, value)| environment.declare(name, value))?;
        Ok(environment)
    }

    #[test]
    fn references_expand_once() {
        let mut environment = environment(&[("EARLY", "$(A)"), ("A", "ä"), ("B", "$(A)$(A)")]).unwrap();
        for (text, expanded) in [
            ("$(B)-$(A)", "ää-ä"),
            ("$(EARLY)", "$(A)"),
            ("$$(A) $$$(A)", "$(A) $ä"),
            ("$(NONE) $() $A ü$", "$(NONE) $() $A ü$"),
            ("$(A) $(A $$", "ä $(A $"),
            ("$($(A))", "$($(A))"),
            ("$(KUBERNETES_SERVICE_HOST)", "10.43.0.1"),
        ] {
            assert_eq!(environment.expand(text).unwrap(), expanded);
        }
    }

    #[test]
    fn doubling_is_refused_early() {
        let pairs: Vec<_> = [("A", "x")].into_iter().chain([("A", "$(A)$(A)"); 64]).collect();
        assert_eq!(environment(&pairs).err(), Some(Error::TooLarge));
    }

    #[test]
    fn the_pod_wins_over_the_image() {
        let all = environment(&[("A", "pod")]).unwrap().over_image(&["A=image".into(), "PATH=/x=y".into()], "web");
        assert!(["A=pod", "PATH=/x=y", "HOSTNAME=web"].iter().all(|pair| all.contains(&pair.to_string())), "{all:?}");
    }
}

//! A container's environment, and `$(NAME)` references to it.

use std::collections::BTreeMap;
use std::net::Ipv4Addr;

use super::spec::Variable;

/// More than the kernel passes to a program. References can double a value at each step, so growth needs a bound.
const LIMIT: usize = 4 << 20;
const DEFAULT_PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

#[derive(Debug, PartialEq, thiserror::Error)]
#[error("the environment and the command line expand to more than {} MiB", LIMIT >> 20)]
pub struct TooLarge;

/// The variables that a pod's spec can refer to, which leaves out the image's.
pub struct Environment {
    variables: BTreeMap<String, String>,
    room: usize,
}

impl Environment {
    pub fn new(api_service: Ipv4Addr, declared: &[Variable]) -> Result<Self, TooLarge> {
        let mut environment = Self { variables: api_variables(api_service), room: LIMIT };
        for variable in declared {
            let value = environment.expand(&variable.value)?;
            environment.variables.insert(variable.name.clone(), value);
        }
        Ok(environment)
    }

    pub fn expand_all(&mut self, texts: &[String]) -> Result<Vec<String>, TooLarge> {
        texts.iter().map(|text| self.expand(text)).collect()
    }

    /// `$$` is a dollar sign, and a reference to an unknown name stays as it is.
    fn expand(&mut self, mut text: &str) -> Result<String, TooLarge> {
        let mut expanded = String::new();
        // Without this, each unclosed reference would search the rest of the text.
        let unclosed_tail = text.rfind(')').map_or(text.len(), |last| text.len() - last - 1);
        while !text.is_empty() {
            let reference =
                text.strip_prefix("$(").filter(|_| text.len() > unclosed_tail).and_then(|t| t.split_once(')'));
            let (piece, rest) = match reference {
                Some((name, rest)) => (self.variables.get(name).map_or(&text[..name.len() + 3], String::as_str), rest),
                None if text.starts_with("$$") => ("$", &text[2..]),
                None => text.split_at(text.find('$').map_or(text.len(), |dollar| dollar.max(1))),
            };
            self.room = self.room.checked_sub(piece.len()).ok_or(TooLarge)?;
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

/// How programs in a pod find the API.
fn api_variables(address: Ipv4Addr) -> BTreeMap<String, String> {
    let (url, address) = (format!("tcp://{address}:443"), address.to_string());
    let variables = [
        ("SERVICE_HOST", address.as_str()),
        ("SERVICE_PORT", "443"),
        ("SERVICE_PORT_HTTPS", "443"),
        ("PORT", &url),
        ("PORT_443_TCP", &url),
        ("PORT_443_TCP_ADDR", &address),
        ("PORT_443_TCP_PORT", "443"),
        ("PORT_443_TCP_PROTO", "tcp"),
    ];
    variables.into_iter().map(|(name, value)| (format!("KUBERNETES_{name}"), value.to_owned())).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn environment(pairs: &[(&str, &str)]) -> Result<Environment, TooLarge> {
        let variable = |(name, value): &(&str, &str)| Variable {
            name: (*name).into(),
            value: (*value).into(),
            ..Variable::default()
        };
        Environment::new(Ipv4Addr::new(10, 43, 0, 1), &pairs.iter().map(variable).collect::<Vec<_>>())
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
        assert_eq!(environment(&pairs).err(), Some(TooLarge));
    }

    #[test]
    fn the_pod_wins_over_the_image() {
        let all = environment(&[("A", "pod")]).unwrap().over_image(&["A=image".into(), "PATH=/x=y".into()], "web");
        assert!(["A=pod", "PATH=/x=y", "HOSTNAME=web"].iter().all(|pair| all.contains(&pair.to_string())), "{all:?}");
    }
}

//! The codes of sign-in links. Each is exchanged once, and soon, for a token.

use std::collections::HashMap;

use jiff::{SignedDuration, Timestamp};
use rand::distr::{Alphanumeric, SampleString};

const LIFETIME: SignedDuration = SignedDuration::from_mins(5);
const CODE_LENGTH: usize = 32;
const MAX_LINKS: usize = 1024;
/// So that one user cannot take all the room.
const MAX_LINKS_OF_A_USER: usize = 16;

#[derive(Default)]
pub struct Links(HashMap<String, Link>);

struct Link {
    maker: String,
    token: String,
    expiry: Timestamp,
}

impl Links {
    /// A code and its expiry, unless there is no room. A user with too many loses the oldest.
    pub fn add(&mut self, maker: &str, token: String, now: Timestamp) -> Option<(String, Timestamp)> {
        self.0.retain(|_, link| now < link.expiry);
        let own = self.0.iter().filter(|(_, link)| link.maker == maker);
        if own.clone().count() >= MAX_LINKS_OF_A_USER {
            let oldest = own.min_by_key(|(_, link)| link.expiry)?.0.clone();
            self.0.remove(&oldest);
        }
        if self.0.len() >= MAX_LINKS {
            return None;
        }
        let (code, expiry) = (Alphanumeric.sample_string(&mut rand::rng(), CODE_LENGTH), now + LIFETIME);
        self.0.insert(code.clone(), Link { maker: maker.to_owned(), token, expiry });
        Some((code, expiry))
    }

    pub fn redeem(&mut self, code: &str, now: Timestamp) -> Option<String> {
        self.0.remove(code).filter(|link| now < link.expiry).map(|link| link.token)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const START: Timestamp = Timestamp::UNIX_EPOCH;

    #[test]
    fn a_code_works_once_and_until_it_expires() {
        let mut links = Links::default();
        let [(early, _), (late, expiry)] = ["a", "b"].map(|token| links.add("ann", token.into(), START).unwrap());
        assert_eq!(links.redeem(&early, expiry - SignedDuration::from_secs(1)).as_deref(), Some("a"));
        assert_eq!(links.redeem(&early, START), None);
        assert_eq!(links.redeem(&late, expiry), None);
    }

    #[test]
    fn a_busy_user_displaces_only_their_own_links() {
        let mut links = Links::default();
        let [(of_ann, _), (of_bob, _)] = ["ann", "bob"].map(|user| links.add(user, user.into(), START).unwrap());
        for _ in 0..MAX_LINKS {
            links.add("bob", String::new(), START + SignedDuration::from_secs(1)).unwrap();
        }
        assert_eq!(links.0.len(), 1 + MAX_LINKS_OF_A_USER);
        assert_eq!((links.redeem(&of_ann, START).as_deref(), links.redeem(&of_bob, START)), (Some("ann"), None));
    }

    #[test]
    fn a_full_table_takes_no_more_until_some_expire() {
        let mut links = Links::default();
        for user in 0..MAX_LINKS {
            links.add(&user.to_string(), String::new(), START).unwrap();
        }
        assert!(links.add("ann", String::new(), START).is_none());
        assert!(links.add("ann", String::new(), START + LIFETIME).is_some());
    }
}

//! Wakes the streams that wait on something. What nobody waits on costs one look-up.

use std::hash::Hash;

use foldhash::HashMap;
use parking_lot::Mutex;
use tokio::sync::watch;

#[derive(Default)]
pub struct Signals<Topic>(Mutex<HashMap<Topic, watch::Sender<()>>>);

impl<Topic: Clone + Eq + Hash> Signals<Topic> {
    pub fn subscribe(&self, topic: &Topic) -> watch::Receiver<()> {
        let mut topics = self.0.lock();
        if !topics.contains_key(topic) {
            topics.retain(|_, sender| !sender.is_closed());
        }
        topics.entry(topic.clone()).or_default().subscribe()
    }

    pub fn wake(&self, topic: &Topic) {
        if let Some(sender) = self.0.lock().get(topic) {
            sender.send_replace(());
        }
    }

    pub fn wake_all(&self) {
        self.0.lock().values().for_each(|sender| sender.send_replace(()));
    }

    pub fn close(&self, topic: &Topic) {
        self.0.lock().remove(topic);
    }
}

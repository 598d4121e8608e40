//! The server's end of the socket. It starts a supervisor whenever there is none.

use std::collections::{HashMap, HashSet};
use std::fs::OpenOptions;
use std::io;
use std::os::fd::OwnedFd;
use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines};
use tokio::net::UnixStream;
use tokio::sync::{mpsc, watch};

use super::protocol::{self, Event, Launch, Request, SOCKET, VERSION};
use crate::files::Alias;
use crate::{Context, Error, TaskId};

const ERROR_LOG: &str = "supervisor.log";
/// A supervisor that is just ending, or just starting, holds the lock for a moment without answering.
const ATTEMPTS: u32 = 10;
const RETRY_PAUSE: Duration = Duration::from_millis(50);
const GREETING_TIMEOUT: Duration = Duration::from_secs(30);

/// Ticks at each event of a task, and is dropped at its end.
type Reporter = watch::Sender<()>;
type Outgoing = (Request, Option<(TaskId, Reporter)>);

pub struct Client {
    requests: mpsc::UnboundedSender<Outgoing>,
}

impl Client {
    /// Also returns the news of each task that the supervisor holds already.
    pub async fn connect(dir: PathBuf, cgroup: PathBuf) -> Result<(Self, HashMap<TaskId, watch::Receiver<()>>), Error> {
        let endpoint = Endpoint { dir, cgroup };
        let (link, held) = endpoint.connect().await?;
        let reporters: HashMap<_, _> = held.into_iter().map(|id| (id, Reporter::new(()))).collect();
        let news = reporters.iter().map(|(id, reporter)| (id.clone(), reporter.subscribe())).collect();
        let (requests, queue) = mpsc::unbounded_channel();
        tokio::spawn(Relay { endpoint, queue, reporters }.run(link));
        Ok((Self { requests }, news))
    }

    pub fn launch(&self, launch: Launch, reporter: Reporter) {
        let id = launch.id.clone();
        let _shutting_down = self.requests.send((Request::Launch(launch), Some((id, reporter))));
    }

    pub fn send(&self, request: Request) {
        let _shutting_down = self.requests.send((request, None));
    }
}

struct Relay {
    endpoint: Endpoint,
    queue: mpsc::UnboundedReceiver<Outgoing>,
    reporters: HashMap<TaskId, Reporter>,
}

impl Drop for Relay {
    fn drop(&mut self) {
        // A dropped reporter says that its task has ended, which is not so when the server shuts down.
        std::mem::forget(std::mem::take(&mut self.reporters));
    }
}

impl Relay {
    async fn run(mut self, mut link: Link) {
        while let Err(error) = self.relay(&mut link).await {
            tracing::warn!(%error, "lost the supervisor; containers keep running");
            link = self.reconnect().await;
        }
    }

    async fn relay(&mut self, link: &mut Link) -> io::Result<()> {
        loop {
            tokio::select! {
                event = link.receive() => match event? {
                    Event::Changed { id } => self.reporters.get(&id).into_iter().for_each(|r| r.send_replace(())),
                    Event::Ended { id } => drop(self.reporters.remove(&id)),
                    Event::Hello { .. } => {}
                },
                outgoing = self.queue.recv() => {
                    let Some((request, reporter)) = outgoing else { return Ok(()) };
                    self.reporters.extend(reporter);
                    link.send(&request).await?;
                }
            }
        }
    }

    async fn reconnect(&mut self) -> Link {
        loop {
            match self.endpoint.connect().await {
                Ok((link, held)) => {
                    self.reporters.retain(|id, _| held.contains(id));
                    self.reporters.values().for_each(|reporter| reporter.send_replace(()));
                    return link;
                }
                Err(error) => tracing::error!(%error, "no container can start"),
            }
            tokio::time::sleep(Duration::from_secs(5)).await;
        }
    }
}

struct Endpoint {
    dir: PathBuf,
    cgroup: PathBuf,
}

impl Endpoint {
    async fn connect(&self) -> Result<(Link, HashSet<TaskId>), Error> {
        let dir = Alias::of(&self.dir)?;
        for _ in 0..ATTEMPTS {
            let stream = match UnixStream::connect(format!("{dir}/{SOCKET}")).await {
                Ok(stream) => stream,
                Err(_) => self.spawn().context("start a supervisor in", &self.dir)?,
            };
            let mut link = Link(BufReader::new(stream).lines());
            match tokio::time::timeout(GREETING_TIMEOUT, link.greeting()).await {
                Ok(Ok(held)) => return Ok((link, held)),
                Ok(Err(_)) => tokio::time::sleep(RETRY_PAUSE).await,
                Err(_) => return Err(Error::Supervisor("does not answer")),
            }
        }
        let log = std::fs::read_to_string(self.dir.join(ERROR_LOG)).unwrap_or_default();
        let cause = log.lines().last().and_then(|line| line.split_once(' ')).map_or("it exited", |(_time, text)| text);
        Err(io::Error::other(cause)).context("start a supervisor in", &self.dir)
    }

    fn spawn(&self) -> io::Result<UnixStream> {
        let (ours, theirs) = std::os::unix::net::UnixStream::pair()?;
        let errors = OpenOptions::new().create(true).append(true).open(self.dir.join(ERROR_LOG))?;
        // This name works even when the file has been replaced. Tokio reaps the child if it ends first.
        let mut command = tokio::process::Command::new("/proc/self/exe");
        command.arg0("skerry").arg(super::SUBCOMMAND).args([&self.dir, &self.cgroup]).env_clear();
        command.stdin(OwnedFd::from(theirs)).stdout(Stdio::null()).stderr(errors).spawn()?;
        ours.set_nonblocking(true)?;
        UnixStream::from_std(ours)
    }
}

struct Link(Lines<BufReader<UnixStream>>);

impl Link {
    /// Waits to be greeted in this binary's version of the protocol, and replaces a supervisor that speaks another.
    async fn greeting(&mut self) -> io::Result<HashSet<TaskId>> {
        loop {
            match self.receive().await {
                Ok(Event::Hello { version: VERSION, tasks }) => return Ok(tasks.into_iter().collect()),
                Ok(Event::Hello { .. }) => {
                    self.send(&Request::Replace { program: format!("/proc/{}/exe", std::process::id()).into() })
                        .await?;
                }
                Err(error) if error.kind() != io::ErrorKind::InvalidData => return Err(error),
                // The next greeting supersedes whatever the old supervisor still says.
                _ => {}
            }
        }
    }

    async fn receive(&mut self) -> io::Result<Event> {
        Ok(serde_json::from_str(&self.0.next_line().await?.ok_or(io::ErrorKind::UnexpectedEof)?)?)
    }

    async fn send(&mut self, request: &Request) -> io::Result<()> {
        self.0.get_mut().write_all(&protocol::encode(request)?).await
    }
}

//! Connects a client to a new command in a container, or to the container's first process.

use std::convert::Infallible;
use std::future::pending;
use std::time::Duration;

use skerry_runtime::log::{Follower, Stream};
use skerry_runtime::{Attachment, Exec, ExecStreams, Input, Output, Task, Terminal, TerminalSize};
use skerry_streams::command::{Client, Outcome, Session, Size, Sizes};
use skerry_streams::{Reader, Writer};
use tokio::time::{sleep, timeout};

/// A program that asks for its terminal's size only once should get the right one. Some clients never send any.
const FIRST_SIZE_TIMEOUT: Duration = Duration::from_millis(250);
/// Before version 5, a WebSocket client can end its input only by leaving, and expects what it sent to take effect.
const LAST_INPUT_GRACE: Duration = Duration::from_secs(5);

pub async fn exec(task: Task, args: Vec<String>, tty: bool, session: Session) {
    let Session { stdin, mut sizes, client } = session;
    let first_size = timeout(FIRST_SIZE_TIMEOUT, sizes.next()).await.ok().flatten().unwrap_or_default();
    let grace = if stdin.is_some() && !tty { LAST_INPUT_GRACE } else { Duration::ZERO };
    let run = async {
        let (exec, streams) = Exec::start(&task, &args, tty.then(|| terminal_size(first_size))).await?;
        let ExecStreams { stdin: input, stdout, stderr, terminal } = streams;
        let (stdout, stderr) = (copy_output(Some(stdout), &client.stdout), copy_output(stderr, &client.stderr));
        tokio::select! {
            ((), (), code) = async { tokio::join!(stdout, stderr, exec.wait()) } => code,
            never = serve_input(stdin, Some(input)) => match never {},
            never = follow_sizes(sizes, terminal) => match never {},
        }
    };
    let ended = tokio::select! {
        ended = run => ended,
        () = gone_for(&client, grace) => return,
    };
    let failed = |error| Outcome::Failed(format!("error executing command in container: {error}"));
    client.finish(ended.map_or_else(failed, Outcome::Exited)).await;
}

pub async fn attach(task: Task, session: Session) {
    let Session { stdin, sizes, client } = session;
    let run = async {
        let attachment = Attachment::open(&task, stdin.is_some()).await.map_err(|error| error.to_string())?;
        let Attachment { stdin: input, owns_stdin, output, terminal } = attachment;
        // As upstream, the end of a client's input detaches it, unless it is the end of the container's input too.
        let detaches = input.is_some() && !owns_stdin;
        let grace = if input.is_some() { LAST_INPUT_GRACE } else { Duration::ZERO };
        let input = async {
            copy_input(stdin, input).await;
            if !detaches {
                client.gone().await;
            }
        };
        tokio::select! {
            copied = copy_log(output, &client) => copied.map_err(|error| error.to_string()),
            () = input => Ok(()),
            () = gone_for(&client, grace) => Ok(()),
            never = follow_sizes(sizes, terminal) => match never {},
        }
    };
    let failed = |error| Outcome::Failed(format!("error attaching to container: {error}"));
    let outcome = run.await.map_or_else(failed, |()| Outcome::Exited(0));
    client.finish(outcome).await;
}

async fn gone_for(client: &Client, duration: Duration) {
    client.gone().await;
    sleep(duration).await;
}

async fn serve_input(from: Option<Reader>, to: Option<Input>) -> Infallible {
    copy_input(from, to).await;
    pending().await
}

pub async fn copy_input(from: Option<Reader>, to: Option<Input>) {
    let (Some(mut from), Some(to)) = (from, to) else { return };
    while let Some(bytes) = from.next().await {
        // What a process does not take is dropped.
        let _closed = to.write(&bytes).await;
    }
}

/// Output that nobody wants is read all the same, so that the process does not block.
async fn copy_output(from: Option<Output>, to: &Option<Writer>) {
    let Some(mut from) = from else { return };
    while let Some(piece) = from.next().await {
        offer(piece, to).await;
    }
}

async fn copy_log(mut log: Follower, client: &Client) -> std::io::Result<()> {
    while let Some(pieces) = log.next().await? {
        for (stream, piece) in pieces {
            offer(piece, if stream == Stream::Stdout { &client.stdout } else { &client.stderr }).await;
        }
    }
    Ok(())
}

async fn offer(piece: Vec<u8>, to: &Option<Writer>) {
    if let Some(to) = to {
        let _gone = to.send(piece).await;
    }
}

async fn follow_sizes(mut sizes: Sizes, terminal: Option<Terminal>) -> Infallible {
    while let Some(size) = sizes.next().await {
        terminal.iter().for_each(|terminal| terminal.resize(terminal_size(size)));
    }
    pending().await
}

fn terminal_size(size: Size) -> TerminalSize {
    TerminalSize { columns: size.width, rows: size.height }
}

import { SquareTerminal } from "lucide-react";
import type { ReactNode } from "react";

import { Empty } from "../../ui/Notice";
import { containerState, type Pod, statusOf } from "../pods";
import { objectPath, type Subject } from "../subject";
import { useContainerChoice } from "../useContainerChoice";
import { type Attach, Remote } from "./Remote";
import { openTerminal, sendIfOpen } from "./terminal";

/** The first byte of each message. */
const CHANNEL = { input: 0, outcome: 3, size: 4 };
const COMMAND = ["sh", "-c", "command -v bash >/dev/null && exec bash || exec sh"];

interface Outcome {
  status: string;
  message?: string;
  details?: { causes?: { reason: string; message: string }[] };
}

function describe({ status, message, details }: Outcome): string {
  const code = status === "Success" ? "0" : details?.causes?.find(({ reason }) => reason === "ExitCode")?.message;
  return code ? `The shell ended with exit code ${code}.` : `The shell could not run: ${message}`;
}

const attach: Attach = (host, socket, explain) => {
  const write = (channel: number, bytes: Uint8Array) => sendIfOpen(socket, Uint8Array.from([channel, ...bytes]));
  const [terminal, close] = openTerminal(host, (bytes) => write(CHANNEL.input, bytes));
  const sendSize = () =>
    write(CHANNEL.size, new TextEncoder().encode(JSON.stringify({ Width: terminal.cols, Height: terminal.rows })));
  terminal.onResize(sendSize);
  socket.addEventListener("open", sendSize);
  socket.addEventListener("message", ({ data }: MessageEvent<ArrayBuffer>) => {
    const message = new Uint8Array(data);
    const payload = message.subarray(1);
    if (message[0] !== CHANNEL.outcome) terminal.write(payload);
    else if (payload.length > 0) explain(describe(JSON.parse(new TextDecoder().decode(payload))));
  });
  return close;
};

export default function ContainerShell(subject: Subject<Pod>): ReactNode {
  const [container, choice] = useContainerChoice(subject.object);
  const status = statusOf(subject.object, container);
  if (!status?.state?.running) {
    return (
      <>
        <div className="toolbar">{choice}</div>
        <Empty icon={SquareTerminal} title="The container is not running">
          Its state is {containerState(status)}. A terminal opens as soon as it runs.
        </Empty>
      </>
    );
  }
  const query = new URLSearchParams({ container, stdin: "true", stdout: "true", tty: "true" });
  COMMAND.forEach((word) => query.append("command", word));
  return (
    <Remote
      path={`${objectPath(subject)}/exec?${query}`}
      protocol="v4.channel.k8s.io"
      attach={attach}
      farewell="The connection was lost, which ended the shell."
    >
      {choice}
    </Remote>
  );
}

import type { ReactNode } from "react";

import type { Subject } from "../subject";
import { GuestRemote } from "./GuestRemote";
import type { Attach } from "./Remote";
import { openTerminal, sendIfOpen } from "./terminal";

const attach: Attach = (host, socket) => {
  const [terminal, close] = openTerminal(host, (bytes) => sendIfOpen(socket, bytes));
  socket.addEventListener("message", ({ data }: MessageEvent<ArrayBuffer>) => terminal.write(new Uint8Array(data)));
  return close;
};

export default function Serial(subject: Subject): ReactNode {
  return (
    <GuestRemote subject={subject} subresource="console" attach={attach}>
      <span className="muted">Press Enter for a prompt. Earlier output is in Logs.</span>
    </GuestRemote>
  );
}

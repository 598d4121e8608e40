import "./remote.css";

import { Plug, RotateCw } from "lucide-react";
import { type KeyboardEvent, type ReactNode, useEffect, useRef, useState } from "react";

import { ApiError, messageOf, send } from "../../api/http";
import { isAtArrival } from "../../shell/arrival";
import { Button } from "../../ui/Button";
import { Notice } from "../../ui/Notice";

/** Joins a socket to a display in `host`, and returns how to undo that. `explain` says why the session is ending. */
export type Attach = (host: HTMLElement, socket: WebSocket, explain: (reason: string) => void) => () => void;

interface Props {
  path: string;
  protocol: string;
  /** A new one starts a new session. */
  attach: Attach;
  /** What to say when an open connection ends without a reason. */
  farewell: string;
  /** Controls above the display. */
  children?: ReactNode;
}

/** A browser hides why a WebSocket was refused, but a plain request to the same address is told. */
async function whyRefused(path: string): Promise<string> {
  const error: unknown = await send(path).catch((failure) => failure);
  const isTelling = error instanceof ApiError ? !/upgrade|websocket/i.test(error.message) : error instanceof Error;
  return isTelling ? messageOf(error) : "The server refused the connection.";
}

/** The display takes every other key, Tab included. */
function leaveOnEscapeKey(event: KeyboardEvent<HTMLElement>) {
  if (!event.ctrlKey || event.key !== "]") return;
  event.stopPropagation();
  event.preventDefault();
  event.currentTarget.closest("section")?.querySelector<HTMLElement>("[role=tab][aria-selected=true]")?.focus();
}

/**
 * A terminal or a screen at the other end of a WebSocket. Connecting starts a shell or evicts another user, so neither
 * a link nor a lost connection does it unasked.
 */
export function Remote({ path, protocol, attach, farewell, children }: Props): ReactNode {
  const host = useRef<HTMLDivElement>(null);
  const [attempt, setAttempt] = useState(isAtArrival() ? 0 : 1);
  const [{ isOpen, ending }, setStatus] = useState<{ isOpen?: boolean; ending?: string }>({});
  useEffect(() => {
    if (!host.current || attempt === 0) return;
    const socket = new WebSocket(location.origin.replace(/^http/, "ws") + path, protocol);
    socket.binaryType = "arraybuffer";
    let [isWanted, reason] = [true, ""];
    socket.addEventListener("open", () => {
      reason = farewell;
      setStatus({ isOpen: true });
    });
    socket.addEventListener("close", async () => {
      if (isWanted) reason ||= await whyRefused(path);
      if (isWanted) setStatus({ ending: reason });
    });
    const detach = attach(host.current, socket, (given) => (reason = given));
    return () => {
      isWanted = false;
      detach();
      socket.close();
      setStatus({});
    };
  }, [path, protocol, attach, farewell, attempt]);
  return (
    <>
      <div className="toolbar">
        {children}
        <span className="spacer" />
        {ending || attempt === 0 ? (
          <Button icon={ending ? RotateCw : Plug} look="primary" onClick={() => setAttempt(attempt + 1)}>
            {ending ? "Reconnect" : "Connect"}
          </Button>
        ) : (
          <span className="muted">{isOpen ? "Connected. Ctrl+] frees the keyboard." : "Connecting…"}</span>
        )}
      </div>
      {ending && <Notice tone="warn">{ending}</Notice>}
      <div className="remote-frame" onKeyDownCapture={leaveOnEscapeKey}>
        <div ref={host} />
      </div>
    </>
  );
}

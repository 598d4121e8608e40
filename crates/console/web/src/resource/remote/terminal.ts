import "@xterm/xterm/css/xterm.css";

import { FitAddon } from "@xterm/addon-fit";
import { Terminal } from "@xterm/xterm";

import { permitTerminalStyles } from "./policy";

const THEME = {
  background: "#0a0f12",
  foreground: "#e3ebee",
  cursor: "#4cc9dd",
  selectionBackground: "#4cc9dd55",
  red: "#f2666e",
  green: "#55d395",
  yellow: "#f0bf55",
  blue: "#4f8fe6",
  magenta: "#b9a3f5",
  cyan: "#4cc9dd",
};

/** A focused terminal that fills `host` and gives what is typed to `onInput`, and how to remove it. */
export function openTerminal(
  host: HTMLElement,
  onInput: (bytes: Uint8Array<ArrayBuffer>) => void,
): [Terminal, () => void] {
  const terminal = new Terminal({
    fontFamily: getComputedStyle(host).getPropertyValue("--mono"),
    fontSize: 13,
    lineHeight: 1.15,
    scrollback: 5000,
    theme: THEME,
  });
  const fitter = new FitAddon();
  terminal.loadAddon(fitter);
  const endPermit = permitTerminalStyles();
  terminal.open(host);
  fitter.fit();
  terminal.focus();
  terminal.onData((text) => onInput(new TextEncoder().encode(text)));
  terminal.onBinary((text) => onInput(Uint8Array.from(text, (character) => character.charCodeAt(0))));
  const resizes = new ResizeObserver(() => fitter.fit());
  resizes.observe(host);
  const close = () => {
    resizes.disconnect();
    terminal.dispose();
    endPermit();
  };
  return [terminal, close];
}

export function sendIfOpen(socket: WebSocket, bytes: Uint8Array<ArrayBuffer>): void {
  if (socket.readyState === WebSocket.OPEN) socket.send(bytes);
}

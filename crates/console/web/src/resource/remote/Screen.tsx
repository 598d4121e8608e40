import RFB from "@novnc/novnc";
import { Keyboard } from "lucide-react";
import { type ReactNode, useCallback, useState } from "react";

import { Button } from "../../ui/Button";
import type { Subject } from "../subject";
import { GuestRemote } from "./GuestRemote";
import type { Attach } from "./Remote";

const CONTROL_KEYSYM = 0xffe3;

export default function Screen(subject: Subject): ReactNode {
  const [connected, setConnected] = useState<RFB>();
  const attach = useCallback<Attach>((host, socket) => {
    const screen = new RFB(host, socket);
    screen.scaleViewport = true;
    screen.background = "none";
    screen.addEventListener("connect", () => setConnected(screen));
    screen.addEventListener("disconnect", () => setConnected((known) => (known === screen ? undefined : known)));
    // After Ctrl+] the key comes up elsewhere, and the guest would think it still held.
    const releaseControl = () => screen.sendKey(CONTROL_KEYSYM, "ControlLeft", false);
    host.addEventListener("focusout", releaseControl);
    return () => {
      host.removeEventListener("focusout", releaseControl);
      if (socket.readyState !== WebSocket.CLOSED) screen.disconnect();
    };
  }, []);
  return (
    <GuestRemote subject={subject} subresource="vnc" attach={attach}>
      <Button disabled={!connected} onClick={() => connected?.sendCtrlAltDel()}>
        Ctrl-Alt-Del
      </Button>
      <Button icon={Keyboard} disabled={!connected} onClick={() => connected?.focus()}>
        Use the keyboard
      </Button>
    </GuestRemote>
  );
}

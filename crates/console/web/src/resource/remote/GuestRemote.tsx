import { MonitorOff, MonitorPlay } from "lucide-react";
import type { ReactNode } from "react";

import { guestPath, Power } from "../../machines/Power";
import { Empty, Loaded, Notice } from "../../ui/Notice";
import { useInstance } from "../guests";
import { stateOf } from "../states";
import { holds, isA, MACHINE, type Subject } from "../subject";
import { type Attach, Remote } from "./Remote";

interface Props {
  subject: Subject;
  subresource: "console" | "vnc";
  attach: Attach;
  children: ReactNode;
}

/** Connects to each instance of a guest once it runs. */
export function GuestRemote({ subject, subresource, attach, children }: Props): ReactNode {
  const { namespace = "", name } = subject.object.metadata;
  return (
    <Loaded live={useInstance(subject)}>
      {(instance) =>
        instance?.status?.phase === "Running" ? (
          <>
            {holds(instance, "Paused") && <Notice tone="idle">The guest is paused, and does not answer.</Notice>}
            <Remote
              key={instance.metadata.uid}
              path={`${guestPath("virtualmachineinstances", namespace, name)}/${subresource}`}
              protocol="plain.kubevirt.io"
              attach={attach}
              farewell="The connection ended. The guest may be stopping, or someone else may have connected."
            >
              {children}
            </Remote>
          </>
        ) : (
          <NotRunning {...subject} />
        )
      }
    </Loaded>
  );
}

function NotRunning(subject: Subject): ReactNode {
  const { namespace = "", name } = subject.object.metadata;
  const state = stateOf(subject);
  if (isA(subject.kind, MACHINE) && state === "Stopped") {
    const start = <Power namespace={namespace} name={name} kind="VirtualMachine" state={state} />;
    return (
      <Empty icon={MonitorOff} title="The machine is stopped" action={start}>
        Start it, and this connects as it boots.
      </Empty>
    );
  }
  return (
    <Empty icon={MonitorPlay} title="The guest is not running">
      Its state is {state || "Pending"}. This connects whenever it runs.
    </Empty>
  );
}

import { type LucideIcon, Pause, Play, RotateCw, Square } from "lucide-react";
import { type ReactNode, useState } from "react";

import { messageOf, send } from "../api/http";
import { pathOf } from "../api/kinds";
import { Button, IconButton } from "../ui/Button";
import { Dialog } from "../ui/Dialog";

interface Props {
  namespace: string;
  name: string;
  kind: "VirtualMachine" | "VirtualMachineInstance";
  /** A machine's printable status. For an instance, `Paused` or else its phase. */
  state: string;
  /** Icons without their labels. */
  compact?: boolean;
}

interface Command {
  label: string;
  icon: LucideIcon;
  plural: string;
  subresource: string;
  /** A command that has one is confirmed first. */
  warning?: string;
}

const [MACHINES, INSTANCES] = ["virtualmachines", "virtualmachineinstances"];
const LOSS = "What is in its memory is lost, and so is what it wrote to disks that are not persistent.";

const START: Command = { label: "Start", icon: Play, plural: MACHINES, subresource: "start" };
const PAUSE: Command = { label: "Pause", icon: Pause, plural: INSTANCES, subresource: "pause" };
const UNPAUSE: Command = { label: "Unpause", icon: Play, plural: INSTANCES, subresource: "unpause" };
const STOP: Command = {
  label: "Stop",
  icon: Square,
  plural: MACHINES,
  subresource: "stop",
  warning: `The guest is shut down. ${LOSS}`,
};
const RESTART: Command = {
  label: "Restart",
  icon: RotateCw,
  plural: MACHINES,
  subresource: "restart",
  warning: `The guest is shut down and boots afresh. ${LOSS}`,
};
const RESET: Command = {
  ...RESTART,
  plural: INSTANCES,
  subresource: "reset",
  warning: "The guest is reset without shutting down. What is in its memory is lost.",
};

/** An instance is one run of a guest: it cannot be started, and is stopped by deleting it. */
function commandsFor(kind: Props["kind"], state: string): Command[] {
  const others = kind === "VirtualMachine" ? [RESTART, STOP] : [RESET];
  if (state === "Running") return [PAUSE, ...others];
  if (state === "Paused") return [UNPAUSE, ...others];
  if (kind !== "VirtualMachine" || state === "Stopping" || state === "Terminating") return [];
  return ["Stopped", "Unknown", ""].includes(state) ? [START] : [STOP];
}

export function guestPath(plural: string, namespace: string, name: string): string {
  return pathOf({ group: "subresources.kubevirt.io", version: "v1", plural }, namespace, name);
}

/** The power buttons that make sense in a guest's state. */
export function Power({ namespace, name, kind, state, compact }: Props): ReactNode {
  const [asked, setAsked] = useState<{ command: Command; failure?: string }>();
  const perform = ({ plural, subresource }: Command) =>
    send(`${guestPath(plural, namespace, name)}/${subresource}`, { method: "PUT", body: {} });
  const choose = (command: Command) => {
    if (command.warning) setAsked({ command });
    else perform(command).catch((error) => setAsked({ command, failure: messageOf(error) }));
  };
  return (
    // In a table, a click here is not a click on the row.
    <div
      role="group"
      aria-label={`Power of ${name}`}
      style={{ display: "inline-flex", gap: compact ? 0 : "0.5rem", whiteSpace: "normal", textAlign: "start" }}
      onClick={(event) => event.stopPropagation()}
    >
      {/* Keyed by place, so that the focus stays when Pause becomes Unpause. */}
      {commandsFor(kind, state).map((command, place) =>
        compact ? (
          <IconButton key={place} icon={command.icon} label={command.label} onClick={() => choose(command)} />
        ) : (
          <Button
            key={place}
            icon={command.icon}
            look={command.icon === Play ? "primary" : undefined}
            onClick={() => choose(command)}
          >
            {command.label}
          </Button>
        ),
      )}
      {asked && (
        <Dialog
          title={
            asked.failure ? `Could not ${asked.command.label.toLowerCase()} ${name}` : `${asked.command.label} ${name}?`
          }
          verb={asked.failure ? "Try again" : asked.command.label}
          destructive={!asked.failure}
          onSubmit={() => perform(asked.command)}
          onClose={() => setAsked(undefined)}
        >
          <p>{asked.failure ?? asked.command.warning}</p>
        </Dialog>
      )}
    </div>
  );
}

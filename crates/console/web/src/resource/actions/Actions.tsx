import { type LucideIcon, RotateCw, Scaling, Trash2 } from "lucide-react";
import { type ComponentType, type ReactNode, useState } from "react";

import { Power } from "../../machines/Power";
import { Button } from "../../ui/Button";
import { stateOf } from "../states";
import { INSTANCE, isA, MACHINE, RESTARTABLE, type Subject } from "../subject";
import { DeleteDialog, type DialogProps, RestartDialog, ScaleDialog } from "./dialogs";

export function Actions(subject: Subject): ReactNode {
  const { kind, object } = subject;
  return (
    <>
      {isA(kind, MACHINE, INSTANCE) && (
        <Power
          namespace={object.metadata.namespace ?? ""}
          name={object.metadata.name}
          kind={isA(kind, MACHINE) ? "VirtualMachine" : "VirtualMachineInstance"}
          state={stateOf(subject)}
        />
      )}
      {kind.subresources.includes("scale") && (
        <Action label="Scale" icon={Scaling} dialog={ScaleDialog} subject={subject} />
      )}
      {isA(kind, ...RESTARTABLE) && <Action label="Restart" icon={RotateCw} dialog={RestartDialog} subject={subject} />}
      {kind.verbs.includes("delete") && (
        <Action label="Delete" icon={Trash2} look="danger" dialog={DeleteDialog} subject={subject} />
      )}
    </>
  );
}

interface ActionProps {
  label: string;
  icon: LucideIcon;
  look?: "danger";
  dialog: ComponentType<DialogProps>;
  subject: Subject;
}

/** The dialog is about the object as it was at the click, and not about a successor of the same name. */
function Action({ label, icon, look, dialog: Confirmation, subject }: ActionProps): ReactNode {
  const [chosen, setChosen] = useState<Subject>();
  return (
    <>
      <Button icon={icon} look={look} onClick={() => setChosen(subject)}>
        {label}
      </Button>
      {chosen && <Confirmation {...chosen} onClose={() => setChosen(undefined)} />}
    </>
  );
}

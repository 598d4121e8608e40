import { type ReactNode, useEffect, useId, useRef } from "react";

import { Button } from "./Button";
import { Notice } from "./Notice";
import { useAction } from "./useAction";

interface Props {
  title: string;
  /** The label of the button that confirms. */
  verb: string;
  destructive?: boolean;
  /** Gets the fields by their names. If it fails, the dialog stays open with the reason and with what was typed. */
  onSubmit: (form: FormData) => Promise<unknown>;
  onClose: () => void;
  children: ReactNode;
}

/** A modal form, open for as long as it is rendered. */
export function Dialog({ title, verb, destructive, onSubmit, onClose, children }: Props): ReactNode {
  const [dialog, heading, action] = [useRef<HTMLDialogElement>(null), useId(), useAction()];
  useEffect(() => dialog.current?.showModal(), [dialog]);
  return (
    <dialog ref={dialog} aria-labelledby={heading} onClose={onClose}>
      <form
        onSubmit={(event) => {
          event.preventDefault();
          const form = new FormData(event.currentTarget);
          void action.run(() => onSubmit(form).then(() => dialog.current?.close()));
        }}
      >
        <h2 id={heading}>{title}</h2>
        {children}
        {action.error && <Notice>{action.error}</Notice>}
        <footer className="toolbar">
          <Button onClick={() => dialog.current?.close()}>Cancel</Button>
          <Button type="submit" look={destructive ? "destructive" : "primary"} disabled={action.isBusy}>
            {verb}
          </Button>
        </footer>
      </form>
    </dialog>
  );
}

import { Check, Pencil } from "lucide-react";
import { type ReactNode, useMemo } from "react";

import { messageOf } from "../../api/http";
import { Button } from "../../ui/Button";
import { Notice } from "../../ui/Notice";
import { useAction } from "../../ui/useAction";
import { objectPath, type Subject } from "../subject";
import { amendDraft, type Draft, finishDraft, setDraft, useDraft } from "./drafts";
import { Editor } from "./Editor";
import { Conflict, save } from "./save";
import { manifestOf, toYaml } from "./text";

export default function Manifest({ kind, object }: Subject): ReactNode {
  const path = objectPath({ kind, object });
  const [draft, saving] = [useDraft(path), useAction()];
  const liveText = useMemo(() => toYaml(manifestOf(kind, object)), [kind, object]);
  const submit = (typed: Draft, overwrite: boolean) =>
    void saving.run(() =>
      save(kind, path, typed, overwrite).then(
        () => finishDraft(path, typed.text),
        (error) => amendDraft(path, { refusal: { message: messageOf(error), isConflict: error instanceof Conflict } }),
      ),
    );
  return (
    <>
      <div className="toolbar">
        <span className="spacer muted">
          {draft ? "Editing. Esc, then Tab, leaves the text." : "Live, without managed fields."}
        </span>
        {draft && <Button onClick={() => setDraft(path, undefined)}>Discard</Button>}
        {draft?.refusal?.isConflict && (
          <Button look="danger" disabled={saving.isBusy} onClick={() => submit(draft, true)}>
            Overwrite
          </Button>
        )}
        {draft ? (
          <Button icon={Check} look="primary" disabled={saving.isBusy} onClick={() => submit(draft, false)}>
            Save
          </Button>
        ) : (
          <Button icon={Pencil} onClick={() => setDraft(path, { base: manifestOf(kind, object), text: liveText })}>
            Edit
          </Button>
        )}
      </div>
      {draft?.refusal && <Notice>{draft.refusal.message}</Notice>}
      <Editor
        text={draft?.text ?? liveText}
        isEditable={draft !== undefined}
        onChange={(text) => amendDraft(path, { text })}
      />
    </>
  );
}

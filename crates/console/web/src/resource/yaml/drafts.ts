import { session } from "../../api/http";
import { Store, useStore } from "../../api/store";
import type { Fields } from "./merge";

export interface Draft {
  /** The object as it was when the edit began. */
  base: Fields;
  text: string;
  /** Why the last save failed. */
  refusal?: { message: string; isConflict: boolean };
}

/** By the object's path. They outlast a switch of tabs and the closing of the panel, and a session that expires. */
const drafts = new Store<Record<string, Draft | undefined>>({});
let author = session.get()?.username;
session.subscribe(() => {
  const user = session.get()?.username ?? author;
  if (user !== author) drafts.set({});
  author = user;
});

export function useDraft(path: string): Draft | undefined {
  return useStore(drafts)[path];
}

export function setDraft(path: string, draft: Draft | undefined): void {
  drafts.set({ ...drafts.get(), [path]: draft });
}

export function amendDraft(path: string, changes: Partial<Draft>): void {
  const draft = drafts.get()[path];
  if (draft) setDraft(path, { ...draft, ...changes });
}

/** Ends the edit, unless more was typed while `savedText` was on its way. */
export function finishDraft(path: string, savedText: string): void {
  if (drafts.get()[path]?.text === savedText) setDraft(path, undefined);
  else amendDraft(path, { refusal: undefined });
}

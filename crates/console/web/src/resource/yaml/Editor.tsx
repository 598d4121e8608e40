import "./editor.css";

import { defaultKeymap, history, historyKeymap, indentWithTab } from "@codemirror/commands";
import { yaml } from "@codemirror/lang-yaml";
import { HighlightStyle, syntaxHighlighting } from "@codemirror/language";
import { type ChangeSpec, Compartment, EditorState } from "@codemirror/state";
import { EditorView, highlightActiveLine, keymap, lineNumbers } from "@codemirror/view";
import { tags } from "@lezer/highlight";
import { diffLines } from "diff";
import { type ReactNode, useEffectEvent, useLayoutEffect, useRef } from "react";

import { styleNonce } from "../nonce";

interface Props {
  text: string;
  isEditable: boolean;
  onChange: (text: string) => void;
}

const COLOURS = HighlightStyle.define([
  { tag: tags.propertyName, color: "var(--accent)" },
  { tag: tags.string, color: "var(--good)" },
  { tag: [tags.comment, tags.punctuation], color: "var(--muted)" },
]);
const COMMON = [
  yaml(),
  syntaxHighlighting(COLOURS),
  lineNumbers(),
  EditorView.cspNonce.of(styleNonce()),
  EditorView.contentAttributes.of({ "aria-label": "Manifest" }),
];
const READING = EditorState.readOnly.of(true);
/** Left to type over a selection, Chromium keeps its colour in a style attribute, which the policy blocks. */
const TYPING_OVER = EditorView.domEventHandlers({
  beforeinput({ inputType, data }, editor) {
    if (inputType !== "insertText" || data === null || editor.state.selection.main.empty) return false;
    editor.dispatch(editor.state.replaceSelection(data), { userEvent: "input.type", scrollIntoView: true });
    return true;
  },
});
const EDITING = [
  TYPING_OVER,
  history(),
  highlightActiveLine(),
  keymap.of([...defaultKeymap, ...historyKeymap, indentWithTab]),
];
const mode = new Compartment();
const MOST_CHANGED_LINES = 200;

/** Touches only the lines that differ, so that the reader's place and selection hold. */
function changesBetween(before: string, after: string): ChangeSpec {
  const parts = diffLines(before, after, { maxEditLength: MOST_CHANGED_LINES });
  if (!parts) return { from: 0, to: before.length, insert: after };
  let position = 0;
  return parts.flatMap(({ added, removed, value }): ChangeSpec[] => {
    const from = position;
    if (added) return [{ from, insert: value }];
    position += value.length;
    return removed ? [{ from, to: position }] : [];
  });
}

export function Editor({ text, isEditable, onChange }: Props): ReactNode {
  const host = useRef<HTMLDivElement>(null);
  const view = useRef<EditorView>(null);
  const report = useEffectEvent(onChange);
  useLayoutEffect(() => {
    const listener = EditorView.updateListener.of(({ docChanged, state }) => {
      if (docChanged && !state.readOnly) report(state.doc.toString());
    });
    view.current = new EditorView({
      parent: host.current ?? undefined,
      extensions: [COMMON, mode.of(READING), listener],
    });
    return () => view.current?.destroy();
  }, []);
  useLayoutEffect(() => {
    const editor = view.current;
    // Once the user is typing, the editor's own text is the newest.
    if (!editor || (isEditable && !editor.state.readOnly)) return;
    editor.dispatch({ effects: mode.reconfigure(READING) });
    editor.dispatch({ changes: changesBetween(editor.state.doc.toString(), text) });
    if (!isEditable) return;
    editor.dispatch({ effects: mode.reconfigure(EDITING) });
    editor.focus();
  }, [text, isEditable]);
  return <div ref={host} className={`card yaml-editor ${isEditable ? "editing" : ""}`} />;
}

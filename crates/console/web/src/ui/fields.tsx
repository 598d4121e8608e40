import { Search as SearchIcon } from "lucide-react";
import type { ComponentProps, ReactNode } from "react";

type Props = ComponentProps<"input"> & { label: string };

export function Field({ label, ...input }: Props): ReactNode {
  return (
    <label className="field">
      {label}
      <input spellCheck={false} autoComplete="off" {...input} />
    </label>
  );
}

export function Check({ label, ...input }: Props): ReactNode {
  return (
    <label className="check">
      <input type="checkbox" {...input} />
      {label}
    </label>
  );
}

interface ChoiceProps {
  label: string;
  value: string;
  onChange: (value: string) => void;
}

/** The key `/` leads to the last one on the page. */
export function Search({ label, value, onChange }: ChoiceProps): ReactNode {
  return (
    <div className="search">
      <SearchIcon />
      <input
        type="search"
        aria-label={label}
        aria-keyshortcuts="/"
        placeholder={label}
        spellCheck={false}
        value={value}
        onChange={(event) => onChange(event.target.value)}
      />
    </div>
  );
}

/** `any` names the empty choice, if there is one. */
export function Select({
  label,
  value,
  onChange,
  options,
  any,
}: ChoiceProps & { options: string[]; any?: string }): ReactNode {
  return (
    <select aria-label={label} value={value} onChange={(event) => onChange(event.target.value)}>
      {any && <option value="">{any}</option>}
      {[...new Set([...options, value])].filter(Boolean).map((option) => (
        <option key={option}>{option}</option>
      ))}
    </select>
  );
}

/** Whether each word of a search is in one of the texts. */
export function matches(search: string, ...texts: (string | undefined)[]): boolean {
  const all = texts.join("\n").toLowerCase();
  return search
    .toLowerCase()
    .split(/\s+/)
    .every((word) => all.includes(word));
}

/** A field of a submitted form. */
export function textOf(form: FormData, name: string): string {
  return String(form.get(name) ?? "").trim();
}

import { Eye, EyeOff } from "lucide-react";
import { type ReactNode, useState } from "react";

import { formatBytes } from "../../ui/amounts";
import { IconButton } from "../../ui/Button";
import type { Shaped, Subject } from "../subject";
import { Entries, Facts } from "./parts";

interface Keyed extends Shaped {
  type?: string;
  data?: Record<string, string>;
  binaryData?: Record<string, string>;
}

export function ConfigMapDetails({ object: { data = {}, binaryData = {} } }: Subject<Keyed>): ReactNode {
  const texts = Object.entries(data).map(([key, text]) => (
    <>
      <strong>{key}</strong>
      <pre>{text}</pre>
    </>
  ));
  const binaries = Object.entries(binaryData).map(([key, encoded]) => (
    <>
      <strong>{key}</strong> <span className="muted">{formatBytes(atob(encoded).length)} of binary data</span>
    </>
  ));
  return <Entries title="Data" items={[...texts, ...binaries]} />;
}

export function SecretDetails({ object: { type, data = {} } }: Subject<Keyed>): ReactNode {
  const items = Object.entries(data).map(([key, encoded]) => (
    <SecretValue key={key} name={key} encoded={encoded ?? ""} />
  ));
  return (
    <>
      <Facts facts={{ Type: type }} />
      <Entries title="Data" items={items} />
    </>
  );
}

function readable(encoded: string): string {
  const bytes = Uint8Array.from(atob(encoded), (character) => character.charCodeAt(0));
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {
    return `Binary, in base64: ${encoded}`;
  }
}

function SecretValue({ name, encoded }: { name: string; encoded: string }): ReactNode {
  const [isShown, setShown] = useState(false);
  return (
    <>
      <div className="toolbar">
        <strong>{name}</strong>
        <span className="muted">{formatBytes(atob(encoded).length)}</span>
        <span className="spacer" />
        <IconButton
          icon={isShown ? EyeOff : Eye}
          label={`${isShown ? "Hide" : "Show"} ${name}`}
          onClick={() => setShown(!isShown)}
        />
      </div>
      {isShown && <pre>{readable(encoded)}</pre>}
    </>
  );
}

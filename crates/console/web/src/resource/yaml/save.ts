import { ApiError, request, send, withQuery } from "../../api/http";
import type { Kind } from "../../api/kinds";
import type { KubeObject } from "../../api/objects";
import type { Draft } from "./drafts";
import { type Fields, merge } from "./merge";
import { fromYaml, manifestOf } from "./text";

const ATTEMPTS = 5;

export class Conflict extends Error {
  constructor(fields: string[]) {
    super(`Someone else changed ${fields.join(", ")} while you were editing. Nothing was saved.`);
  }
}

/** Gives `edited` the values of `base` wherever the server has the last word, so that they never conflict. */
function withoutServerChanges(kind: Kind, edited: Fields, base: Fields): Fields {
  const { resourceVersion, generation } = base.metadata as Fields;
  const metadata = { ...(edited.metadata as Fields), resourceVersion, generation };
  return { ...edited, metadata, ...(kind.subresources.includes("status") && { status: base.status }) };
}

function exactly(field: string, value: unknown): unknown {
  if (Number.isInteger(value) && !Number.isSafeInteger(value)) {
    throw new Error(`The number in ${field} is too large for a browser to keep exactly. Use kubectl edit.`);
  }
  return value;
}

/** Applies what was typed to the object as it is now. `overwrite` lets it win over another change to the same field. */
export async function save(kind: Kind, path: string, { base, text }: Draft, overwrite: boolean): Promise<void> {
  const mine = withoutServerChanges(kind, fromYaml(text), base);
  for (let attempt = 1; ; attempt++) {
    const current = await request<KubeObject>(path);
    const { value, conflicts } = merge(base, mine, manifestOf(kind, current));
    if (current.metadata.uid !== (base.metadata as Fields).uid) conflicts.unshift("the whole object");
    if (conflicts.length > 0 && !overwrite) throw new Conflict(conflicts);
    try {
      const url = withQuery(path, { fieldValidation: "Strict", fieldManager: "skerry-console" });
      await send(url, { method: "PUT", body: JSON.stringify(value, exactly) });
      return;
    } catch (error) {
      const wasOvertaken = error instanceof ApiError && error.status === 409;
      if (!wasOvertaken || attempt === ATTEMPTS) throw error;
    }
  }
}

import { parse, stringify, type Tags } from "yaml";

import type { Kind } from "../../api/kinds";
import type { KubeObject } from "../../api/objects";
import { type Fields, isFields } from "./merge";

/** The object as it is shown and edited. */
export function manifestOf({ group, version, kind }: Kind, object: KubeObject): Fields {
  const { name, namespace, ...others } = object.metadata;
  const metadata: Fields = { name, namespace, ...others };
  delete metadata.managedFields;
  return { apiVersion: group ? `${group}/${version}` : version, kind, ...object, metadata };
}

/** Quotes each string that YAML 1.1 or 1.2 would read as something else, such as "on" and "0644". */
export function toYaml(manifest: Fields): string {
  return stringify(manifest, { compat: "yaml-1.1", lineWidth: 0, aliasDuplicateObjects: false });
}

function withoutTimes(tags: Tags): Tags {
  return tags.filter((tag) => typeof tag === "string" || !(tag.tag.endsWith(":timestamp") || tag.format === "TIME"));
}

/** Reads YAML as kubectl does: version 1.1, in which dates and times stay strings. */
export function fromYaml(text: string): Fields {
  const manifest: unknown = parse(text, { version: "1.1", customTags: withoutTimes });
  if (!isFields(manifest) || !isFields(manifest.metadata)) throw new Error("This is not an object with metadata.");
  return manifest;
}

import { createContext, use } from "react";

import { request } from "./http";
import { type Live, rest, type Source, useLive } from "./live";

/** A kind in its preferred version. */
export interface Kind {
  group: string;
  version: string;
  kind: string;
  plural: string;
  namespaced: boolean;
  shortNames: string[];
  subresources: string[];
  verbs: string[];
}

interface Discovery {
  items: {
    metadata: { name?: string };
    versions: {
      version: string;
      resources?: {
        resource: string;
        responseKind?: { kind: string };
        scope: string;
        verbs?: string[];
        shortNames?: string[];
        subresources?: { subresource: string }[];
      }[];
    }[];
  }[];
}

const AGGREGATED = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList";
/** These show objects that another group holds. */
const ALIASES = ["extensions", "events.k8s.io"];

const discovery: Source<Kind[]> = async (_, { signal, publish }) => {
  const lists = await Promise.all(
    ["/api", "/apis"].map((path) => request<Discovery>(path, { accept: AGGREGATED, signal })),
  );
  const kinds = new Map<string, Kind>();
  for (const { metadata, versions } of lists.flatMap((list) => list.items)) {
    const group = metadata.name ?? "";
    for (const { version, resources = [] } of ALIASES.includes(group) ? [] : versions) {
      for (const { resource, responseKind, scope, verbs = [], shortNames = [], subresources = [] } of resources) {
        const id = kindId({ group, plural: resource });
        if (kinds.has(id) || !responseKind || !verbs.includes("watch")) continue;
        kinds.set(id, {
          group,
          version,
          kind: responseKind.kind,
          plural: resource,
          namespaced: scope === "Namespaced",
          shortNames,
          subresources: subresources.map((one) => one.subresource),
          verbs,
        });
      }
    }
  }
  publish(() => [...kinds.values()]);
  await rest(30_000, signal);
};

export function useDiscovery(): Live<Kind[]> {
  return useLive(discovery, "/apis");
}

export const Kinds = createContext<Kind[]>([]);

export function useKind(group: string, kind: string): Kind | undefined {
  return use(Kinds).find((known) => known.group === group && known.kind === kind);
}

/** As kubectl names it: `pods`, `deployments.apps`. */
export function kindId({ group, plural }: Pick<Kind, "group" | "plural">): string {
  return group ? `${plural}.${group}` : plural;
}

/** An empty namespace means all; without a name it is the collection. */
export function pathOf(kind: Pick<Kind, "group" | "version" | "plural">, namespace = "", name = ""): string {
  const root = kind.group ? `/apis/${kind.group}/${kind.version}` : `/api/${kind.version}`;
  const scope = namespace && `/namespaces/${encodeURIComponent(namespace)}`;
  return `${root}${scope}/${kind.plural}${name && `/${encodeURIComponent(name)}`}`;
}

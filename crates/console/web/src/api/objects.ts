import { lines, refused, request, send, withQuery } from "./http";
import { type Feed, type Live, type Source, useLive } from "./live";

export interface Metadata {
  name: string;
  namespace?: string;
  uid: string;
  resourceVersion: string;
  creationTimestamp?: string;
  deletionTimestamp?: string;
  finalizers?: string[];
  labels?: Record<string, string>;
  annotations?: Record<string, string>;
  ownerReferences?: { apiVersion: string; kind: string; name: string; uid: string }[];
}

export interface KubeObject {
  apiVersion?: string;
  kind?: string;
  metadata: Metadata;
}

export interface Column {
  name: string;
  type: string;
  priority: number;
}

export interface Row {
  cells: unknown[];
  object: KubeObject;
}

export interface Table {
  columnDefinitions: Column[];
  rows: Row[];
}

interface WatchEvent<T> {
  type: "ADDED" | "MODIFIED" | "DELETED" | "BOOKMARK" | "ERROR";
  object: T & { code?: number; message?: string };
}

type Versioned = { metadata: { resourceVersion: string } };

const TABLE = "application/json;as=Table;g=meta.k8s.io;v=v1";

async function* changes<T>(url: string, since: Versioned, feed: Pick<Feed<T>, "signal">, accept?: string) {
  const watch = withQuery(url, { watch: true, resourceVersion: since.metadata.resourceVersion });
  for await (const batch of lines(await send(watch, { signal: feed.signal, accept }))) {
    for (const event of batch.map((line): WatchEvent<T> => JSON.parse(line))) {
      if (event.type === "ERROR") throw refused(event.object.code ?? 500, event.object.message ?? "");
      if (event.type !== "BOOKMARK") yield event;
    }
  }
}

const objects: Source<KubeObject[]> = async (url, feed) => {
  const list = await request<Versioned & { items: KubeObject[] }>(url, { signal: feed.signal });
  const held = new Map(list.items.map((item) => [item.metadata.uid, item]));
  const build = () => [...held.values()];
  feed.publish(build);
  for await (const { type, object } of changes<KubeObject>(url, list, feed)) {
    if (type === "DELETED") held.delete(object.metadata.uid);
    else held.set(object.metadata.uid, object);
    feed.publish(build);
  }
};

const table: Source<Table> = async (url, feed) => {
  const list = await request<Versioned & Table>(url, { signal: feed.signal, accept: TABLE });
  const held = new Map(list.rows.map((row) => [row.object.metadata.uid, row]));
  const build = () => ({ columnDefinitions: list.columnDefinitions, rows: [...held.values()] });
  feed.publish(build);
  for await (const { type, object } of changes<Table>(url, list, feed, TABLE)) {
    for (const row of object.rows) {
      if (type === "DELETED") held.delete(row.object.metadata.uid);
      else held.set(row.object.metadata.uid, row);
    }
    feed.publish(build);
  }
};

/** The objects of a collection, whose address may carry selectors. Items have no `apiVersion` or `kind`. */
export function useObjects<T extends KubeObject>(url: string | null): Live<T[]> {
  return useLive(objects, url) as Live<T[]>;
}

/** Keeps a name one value in a field selector. */
export function selectorValue(text: string): string {
  return text.replace(/[\\,=]/g, "\\$&");
}

/** One object of a collection. The data is null while it does not exist. */
export function useObject<T extends KubeObject>(collection: string | null, name: string): Live<T | null> {
  const fieldSelector = `metadata.name=${selectorValue(name)}`;
  const { data, error } = useObjects<T>(collection && withQuery(collection, { fieldSelector }));
  return { data: data && (data[0] ?? null), error };
}

/** The columns of `kubectl get`. */
export function useTable(url: string | null): Live<Table> {
  return useLive(table, url);
}

export type Fields = Record<string, unknown>;

export function isFields(value: unknown): value is Fields {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

function isSame(a: unknown, b: unknown): boolean {
  if (Array.isArray(a) && Array.isArray(b)) return a.length === b.length && a.every((item, at) => isSame(item, b[at]));
  if (!isFields(a) || !isFields(b)) return a === b;
  return Object.keys({ ...a, ...b }).every((key) => isSame(a[key], b[key]));
}

/** Of a list such as a pod's containers. */
function namesIn(value: unknown): unknown[] | undefined {
  return Array.isArray(value) && value.every((item) => item?.name) ? value.map((item) => item.name) : undefined;
}

export interface Merged {
  value: unknown;
  /** The fields that both sides changed, each in its own way. There the value is mine. */
  conflicts: string[];
}

/** Joins two sets of changes to `base`. A list is one field, unless all three name the same items in the same order. */
export function merge(base: unknown, mine: unknown, theirs: unknown, path = ""): Merged {
  if (isSame(mine, base)) return { value: theirs, conflicts: [] };
  if (isSame(theirs, base) || isSame(theirs, mine)) return { value: mine, conflicts: [] };
  // A map that one side emptied or began, such as the labels, is absent and not empty.
  const maps = [base, mine, theirs].map((side) => side ?? {});
  if (maps.every(isFields)) return mergeFields(maps, path);
  const names = namesIn(base);
  if (!names || !isSame(names, namesIn(mine)) || !isSame(names, namesIn(theirs))) {
    return { value: mine, conflicts: [path] };
  }
  const itemOf = (list: unknown, at: number) => (list as unknown[])[at];
  const items = names.map((name, at) =>
    merge(itemOf(base, at), itemOf(mine, at), itemOf(theirs, at), `${path}[${name}]`),
  );
  return { value: items.map((item) => item.value), conflicts: items.flatMap((item) => item.conflicts) };
}

function mergeFields(sides: Fields[], path: string): Merged {
  const maps = sides.map((side) => new Map(Object.entries(side)));
  const fields = [...new Set(sides.flatMap(Object.keys))].map((key) => {
    const [base, mine, theirs] = maps.map((map) => map.get(key));
    return { key, ...merge(base, mine, theirs, path ? `${path}.${key}` : key) };
  });
  return {
    value: Object.fromEntries(fields.map(({ key, value }) => [key, value])),
    conflicts: fields.flatMap((field) => field.conflicts),
  };
}

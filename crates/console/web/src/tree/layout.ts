import type { Shown } from "./fold";

/** `columns` runs from left to right. `list` indents each card on a row of its own, for narrow screens. */
export type Shape = "columns" | "list";

export interface Placed {
  card: Shown;
  depth: number;
  row: number;
  parent?: Placed;
  /** Whether it is the lowest of its siblings. */
  isLast: boolean;
}

/** The row of each card, by its id. */
export type Rows = ReadonlyMap<string, number>;

/** A hole of more rows than this is closed, at the cost of moving what is below it. */
const WIDEST_HOLE = 3;

/**
 * Places cards on a grid, in reading order. A card keeps its `previous` row unless another needs that very place, and
 * a new card takes a hole among its siblings or else goes below them.
 */
export function layOut(roots: Shown[], shape: Shape, previous: Rows = new Map()): Placed[] {
  const placed: Placed[] = [];
  /** For each column, the first row below its last card. */
  const free: number[] = [];
  const firstFree = (from: number, to?: number) =>
    Math.max(0, ...(shape === "list" ? free : free.slice(from, to)).filter(Boolean));

  const placeAll = (cards: Shown[], depth: number, parent?: Placed) => {
    const floor = (columns?: number) => Math.max(parent?.row ?? 0, firstFree(depth, columns && depth + columns));
    let last: Placed | undefined;
    const place = (card: Shown, row: number) => {
      last = { card, depth, row, parent, isLast: false };
      placed.push(last);
      free[depth] = row + 1;
      placeAll(card.children, depth + 1, last);
    };
    const rowOf = (card: Shown) => previous.get(card.id) ?? 0;
    const known = cards.filter(({ id }) => previous.has(id)).sort((a, b) => rowOf(a) - rowOf(b));
    const fresh = cards.filter(({ id }) => !previous.has(id)).reverse();
    for (const card of known) {
      for (let next = fresh.at(-1); next && floor() + rowsIn(next, shape) <= rowOf(card); next = fresh.at(-1)) {
        place(next, floor());
        fresh.pop();
      }
      const isAdrift = rowOf(card) - floor() > WIDEST_HOLE;
      place(card, isAdrift ? floor() : Math.max(rowOf(card), floor(columnsIn(card))));
    }
    for (const card of fresh.reverse()) place(card, floor());
    if (last) last.isLast = true;
  };
  placeAll(roots, 0);
  return placed;
}

export function rowsOf(placed: Placed[]): Rows {
  return new Map(placed.map(({ card, row }) => [card.id, row]));
}

function rowsIn({ children }: Shown, shape: Shape): number {
  const below = children.reduce((sum, child) => sum + rowsIn(child, shape), 0);
  return shape === "list" ? below + 1 : Math.max(below, 1);
}

function columnsIn({ children }: Shown): number {
  return 1 + children.reduce((most, child) => Math.max(most, columnsIn(child)), 0);
}

import { useVirtualizer } from "@tanstack/react-virtual";
import { ChevronDown, ChevronUp } from "lucide-react";
import { type KeyboardEvent, type MouseEvent, type ReactNode, useMemo, useRef } from "react";
import { Link } from "wouter";
import { navigate } from "wouter/use-browser-location";

import { useParam } from "../ui/address";

export interface TableColumn<T> {
  title: string;
  /** What it sorts by, and shows unless it has `draw`. */
  value: (row: T) => string | number;
  draw?: (row: T) => ReactNode;
}

interface Props<T> {
  label: string;
  /** The first names the row, and is its link. */
  columns: TableColumn<T>[];
  rows: T[];
  keyOf: (row: T) => string;
  addressOf: (row: T) => string;
}

const ROW_HEIGHT = 42;
const ORDER = new Intl.Collator("en", { numeric: true });

/** Sorts by any column, and draws only the rows in view. */
export function DataTable<T>({ label, columns, rows, keyOf, addressOf }: Props<T>): ReactNode {
  const [sort, setSort] = useParam("sort");
  const isDescending = sort.startsWith("-");
  const sorted = columns.find((column) => column.title === sort.replace(/^-/, "")) ?? columns[0];
  const ordered = useMemo(() => {
    const keyed = rows.map((row) => ({ row, by: String(sorted?.value(row)), key: keyOf(row) }));
    return keyed.sort((a, b) => (isDescending ? -1 : 1) * ORDER.compare(a.by, b.by) || ORDER.compare(a.key, b.key));
  }, [rows, sorted, isDescending, keyOf]);

  const frame = useRef<HTMLDivElement>(null);
  const window = useVirtualizer({
    count: rows.length,
    getScrollElement: () => frame.current,
    estimateSize: () => ROW_HEIGHT,
    overscan: 15,
  });
  const shown = window.getVirtualItems();
  const [above, below] = [shown[0]?.start ?? 0, window.getTotalSize() - (shown.at(-1)?.end ?? 0)];
  return (
    <div className="table card" ref={frame}>
      <table aria-label={label} aria-rowcount={rows.length + 1}>
        <thead>
          <tr>
            {columns.map((column) => (
              <th
                key={column.title}
                aria-sort={column === sorted ? (isDescending ? "descending" : "ascending") : undefined}
              >
                <button onClick={() => setSort(`${column === sorted && !isDescending ? "-" : ""}${column.title}`)}>
                  {column.title}
                  {column === sorted && (isDescending ? <ChevronDown /> : <ChevronUp />)}
                </button>
              </th>
            ))}
          </tr>
        </thead>
        <tbody onKeyDown={moveFocus}>
          {above > 0 && <tr aria-hidden style={{ height: above }} />}
          {shown
            .flatMap(({ index }) => ordered[index] ?? [])
            .map(({ row, key }) => (
              <tr
                key={key}
                className="opens"
                style={{ height: ROW_HEIGHT }}
                onClick={(event) => isOnRow(event) && navigate(addressOf(row))}
              >
                {columns.map(({ title, value, draw = value }, position) => (
                  <td key={title}>
                    {position > 0 ? (
                      draw(row)
                    ) : (
                      <Link className="name" href={addressOf(row)}>
                        {draw(row)}
                      </Link>
                    )}
                  </td>
                ))}
              </tr>
            ))}
          {below > 0 && <tr aria-hidden style={{ height: below }} />}
        </tbody>
      </table>
    </div>
  );
}

/** Not on one of the row's own controls, and not at the end of selecting its text. */
function isOnRow({ target }: MouseEvent): boolean {
  return target instanceof Element && !target.closest("a, button, dialog") && !getSelection()?.toString();
}

function moveFocus(event: KeyboardEvent): void {
  const row = event.target instanceof Element && event.target.matches(".name") ? event.target.closest("tr") : null;
  const [up, down] = [row?.previousElementSibling, row?.nextElementSibling];
  const next = { ArrowUp: up, k: up, ArrowDown: down, j: down }[event.key]?.querySelector("a");
  if (!next) return;
  event.preventDefault();
  next.focus();
}

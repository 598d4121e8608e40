import { ViewportPortal } from "@xyflow/react";
import { memo, type ReactNode } from "react";

import { wireTo } from "./geometry";
import type { Placed, Shape } from "./layout";

interface Props {
  placed: Placed[];
  shape: Shape;
  firstRow: number;
  lastRow: number;
}

/** Two paths draw all lines: as edges, those to a thousand siblings would all cross the screen and all be rendered. */
export const Wires = memo(function Wires({ placed, shape, firstRow, lastRow }: Props): ReactNode {
  const crossing = placed.filter(({ row, parent }) => parent && row >= firstRow && parent.row <= lastRow);
  const plain = crossing.filter(({ row, isLast }) => row <= lastRow || isLast);
  const toFaults = crossing.filter(({ card }) => card.worst === "Degraded");
  const path = (cards: Placed[]) => cards.map((card) => wireTo(card, shape)).join("");
  return (
    <ViewportPortal>
      <svg className="tree-wires" aria-hidden>
        <path d={path(plain)} />
        <path d={path(toFaults)} className="bad" />
      </svg>
    </ViewportPortal>
  );
});

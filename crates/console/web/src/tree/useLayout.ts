import { useCallback, useState } from "react";

import type { Branch } from "./branch";
import { fold } from "./fold";
import { layOut, type Placed, type Rows, rowsOf, type Shape } from "./layout";

interface Inputs {
  branches: Branch[];
  shape: Shape;
  /** Names what is being looked at. When it changes, places and folds are forgotten. */
  scene: string;
  pinned?: string;
}

interface Layout extends Inputs {
  toggled: ReadonlySet<string>;
  placed: Placed[];
}

function arrange(inputs: Inputs, toggled: ReadonlySet<string> = new Set(), previous?: Rows): Layout {
  const cards = fold(inputs.branches, { toggled, pinned: inputs.pinned });
  return { ...inputs, toggled, placed: layOut(cards, inputs.shape, previous) };
}

function withToggled(layout: Layout, id: string): Layout {
  const toggled = new Set(layout.toggled);
  if (!toggled.delete(id)) toggled.add(id);
  // What follows the card is laid out afresh, so a group's members come right below it and a fold leaves no hole.
  const upToCard = layout.placed.slice(0, layout.placed.findIndex(({ card }) => card.id === id) + 1);
  return arrange(layout, toggled, rowsOf(upToCard));
}

/** The cards in their places, each layout built on the last, and a way to fold or unfold one. */
export function useLayout(inputs: Inputs): [Placed[], (id: string) => void] {
  const [layout, setLayout] = useState(() => arrange(inputs));
  const toggle = useCallback((id: string) => setLayout((last) => withToggled(last, id)), []);
  const isSameScene = layout.scene === inputs.scene && layout.shape === inputs.shape;
  if (isSameScene && layout.branches === inputs.branches && layout.pinned === inputs.pinned) {
    return [layout.placed, toggle];
  }
  const next = isSameScene ? arrange(inputs, layout.toggled, rowsOf(layout.placed)) : arrange(inputs);
  setLayout(next);
  return [next.placed, toggle];
}

import type { Dimensions, Viewport } from "@xyflow/react";
import { type KeyboardEvent, useState } from "react";

import { fitted, positionOf, revealing, zoomed } from "./geometry";
import type { Placed, Shape } from "./layout";

const ZOOM_STEP = 1.25;
const PAN_STEP = 84;

export interface Camera {
  viewport: Viewport;
  setViewport: (viewport: Viewport) => void;
  zoomIn: () => void;
  zoomOut: () => void;
  fit: () => void;
  reveal: (card: Placed) => void;
  onKeyDown: (event: KeyboardEvent) => void;
}

interface Inputs {
  placed: Placed[];
  shape: Shape;
  frame: Dimensions;
  scene: string;
  /** The key of the object whose panel is open. */
  pinned?: string;
}

/** Fits each new scene and shows a newly opened object. Otherwise only the user moves it. */
export function useCamera({ placed, shape, frame, scene, pinned }: Inputs): Camera {
  const showing = (from: Viewport, card?: Placed) => (card ? revealing(from, positionOf(card, shape), frame) : from);
  const showingPinned = (from: Viewport) => {
    const choices = placed.filter(({ card }) => card.key === pinned).map((card) => showing(from, card));
    return choices.toSorted((a, b) => Math.abs(a.y - from.y) - Math.abs(b.y - from.y))[0] ?? from;
  };
  const [viewport, setViewport] = useState(() => showingPinned(fitted(placed, shape, frame)));
  const [seen, setSeen] = useState({ scene, shape, pinned });
  const isNewScene = seen.scene !== scene || seen.shape !== shape;
  if (isNewScene || seen.pinned !== pinned) {
    setSeen({ scene, shape, pinned });
    setViewport(isNewScene ? fitted(placed, shape, frame) : showingPinned(viewport));
  }

  const zoomIn = () => setViewport(zoomed(viewport, ZOOM_STEP, frame));
  const zoomOut = () => setViewport(zoomed(viewport, 1 / ZOOM_STEP, frame));
  const fit = () => setViewport(fitted(placed, shape, frame));
  const pan = (x: number, y: number) => () => setViewport({ ...viewport, x: viewport.x + x, y: viewport.y + y });
  const keys: Record<string, () => void> = {
    "+": zoomIn,
    "=": zoomIn,
    "-": zoomOut,
    "0": fit,
    ArrowLeft: pan(PAN_STEP, 0),
    ArrowRight: pan(-PAN_STEP, 0),
    ArrowUp: pan(0, PAN_STEP),
    ArrowDown: pan(0, -PAN_STEP),
    PageUp: pan(0, frame.height - PAN_STEP),
    PageDown: pan(0, PAN_STEP - frame.height),
    Home: () => setViewport(showing(viewport, placed[0])),
    End: () => setViewport(showing(viewport, placed.at(-1))),
  };
  const onKeyDown = (event: KeyboardEvent<Element>) => {
    const act = keys[event.key];
    if (!act || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    act();
  };
  const reveal = (card: Placed) => setViewport(showing(viewport, card));
  return { viewport, setViewport, zoomIn, zoomOut, fit, reveal, onKeyDown };
}

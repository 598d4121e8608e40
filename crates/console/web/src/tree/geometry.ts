import type { Dimensions, Viewport, XYPosition } from "@xyflow/react";

import type { Placed, Shape } from "./layout";

export const CARD: Dimensions = { width: 252, height: 72 };
export const ZOOM = { least: 0.25, readable: 0.8, most: 2 };

const ROW_PITCH = CARD.height + 12;
const COLUMN_GAP = 44;
const INDENT = 24;
const BEND = 8;
const MARGIN = 16;
/** Rows that are drawn beyond each edge, so that the Tab key always finds a next card. */
const OVERSCAN = 5;

export function positionOf({ depth, row }: Placed, shape: Shape): XYPosition {
  return { x: depth * (shape === "list" ? INDENT : CARD.width + COLUMN_GAP), y: row * ROW_PITCH };
}

/** The SVG path from a card's parent to it. */
export function wireTo(card: Placed, shape: Shape): string {
  if (!card.parent) return "";
  const [from, to] = [positionOf(card.parent, shape), positionOf(card, shape)];
  const [start, end] = [from.y + CARD.height / 2, to.y + CARD.height / 2];
  const arrival = `V${end - BEND}q0 ${BEND} ${BEND} ${BEND}H${to.x}`;
  if (shape === "list") return `M${from.x + INDENT / 2} ${from.y + CARD.height}${arrival}`;
  const departure = `M${from.x + CARD.width} ${start}`;
  if (start === end) return `${departure}H${to.x}`;
  return `${departure}H${to.x - COLUMN_GAP / 2.5 - BEND}q${BEND} 0 ${BEND} ${BEND}${arrival}`;
}

/** The first and the last row worth drawing. */
export function rowsInSight({ y, zoom }: Viewport, frame: Dimensions): [number, number] {
  const rowAt = (offset: number) => Math.floor((offset - y) / zoom / ROW_PITCH);
  return [rowAt(0) - OVERSCAN, rowAt(frame.height) + OVERSCAN];
}

/** Shows as much as stays readable, from the top left. */
export function fitted(placed: Placed[], shape: Shape, frame: Dimensions): Viewport {
  const corners = placed.map((card) => positionOf(card, shape));
  const width = corners.reduce((most, { x }) => Math.max(most, x), 0) + CARD.width;
  const height = corners.reduce((most, { y }) => Math.max(most, y), 0) + CARD.height;
  const [across, down] = [(frame.width - 2 * MARGIN) / width, (frame.height - 2 * MARGIN) / height];
  // Shrinking for the height is worth it only if everything then fits.
  const zoom = Math.max(ZOOM.readable, Math.min(1, across, down < ZOOM.readable ? 1 : down));
  return { x: MARGIN, y: MARGIN, zoom };
}

/** Zooms about the middle of the frame. */
export function zoomed({ x, y, zoom }: Viewport, factor: number, frame: Dimensions): Viewport {
  const next = Math.min(ZOOM.most, Math.max(ZOOM.least, zoom * factor));
  const about = (middle: number, offset: number) => middle - ((middle - offset) * next) / zoom;
  return { x: about(frame.width / 2, x), y: about(frame.height / 2, y), zoom: next };
}

/** Pans just far enough to show the card at a position. */
export function revealing({ x, y, zoom }: Viewport, card: XYPosition, frame: Dimensions): Viewport {
  const along = (offset: number, start: number, length: number, room: number) => {
    const [near, far] = [offset + start * zoom, offset + (start + length) * zoom];
    if (near < 0) return offset - near + MARGIN;
    return far > room ? offset - far + room - MARGIN : offset;
  };
  return { x: along(x, card.x, CARD.width, frame.width), y: along(y, card.y, CARD.height, frame.height), zoom };
}

import "@xyflow/react/dist/base.css";

import { Background, type Dimensions, type Node, type NodeProps, ReactFlow } from "@xyflow/react";
import { Maximize, ZoomIn, ZoomOut } from "lucide-react";
import { type FocusEvent, type ReactNode, use, useLayoutEffect, useMemo, useRef, useState } from "react";

import { IconButton } from "../ui/Button";
import type { Branch } from "./branch";
import { Card, FoldHandle } from "./cards";
import { Around } from "./context";
import type { Shown } from "./fold";
import { CARD, positionOf, rowsInSight, ZOOM } from "./geometry";
import { type Camera, useCamera } from "./useCamera";
import { useLayout } from "./useLayout";
import { Wires } from "./Wires";

/** A narrower frame has no room for columns. */
const NARROW = 600;

interface Props {
  branches: Branch[];
  /** Names what is being looked at. A new scene is laid out and fitted afresh. */
  scene: string;
}

type CardNode = Node<{ card: Shown; onToggle: () => void }>;

const NODE_TYPES = {
  card: ({ data }: NodeProps<CardNode>) => (
    <>
      <Card {...data} />
      <FoldHandle {...data} />
    </>
  ),
};

/** The cards take clicks and focus themselves, and nothing here is edited. */
const VIEWER = {
  nodesDraggable: false,
  nodesConnectable: false,
  nodesFocusable: false,
  elementsSelectable: false,
  disableKeyboardA11y: true,
  deleteKeyCode: null,
  selectionKeyCode: null,
  panActivationKeyCode: null,
  zoomOnDoubleClick: false,
  panOnScroll: true,
  panOnScrollSpeed: 1,
  paneDragThreshold: 4,
  minZoom: ZOOM.least,
  maxZoom: ZOOM.most,
  attributionPosition: "top-right",
} as const;

export function Graph(props: Props): ReactNode {
  const [element, [frame, setFrame]] = [useRef<HTMLDivElement>(null), useState<Dimensions>()];
  useLayoutEffect(() => {
    const box = element.current;
    if (!box) return;
    const measure = () => setFrame({ width: box.clientWidth, height: box.clientHeight });
    const observer = new ResizeObserver(measure);
    observer.observe(box);
    measure();
    return () => observer.disconnect();
  }, [element, setFrame]);
  return (
    <div className="tree-frame" ref={element}>
      {frame && <Canvas {...props} frame={frame} />}
    </div>
  );
}

function Canvas({ branches, scene, frame }: Props & { frame: Dimensions }): ReactNode {
  const [shape, pinned] = [frame.width < NARROW ? "list" : "columns", use(Around).openKey] as const;
  const [placed, toggle] = useLayout({ branches, shape, scene, pinned });
  const camera = useCamera({ placed, shape, frame, scene, pinned });
  const [firstRow, lastRow] = rowsInSight(camera.viewport, frame);
  const [focused, setFocused] = useState<string | null>();
  const nodes = useMemo(() => {
    // The card with the focus stays, or the keys would stop working once they had panned it out of sight.
    const drawn = placed.filter(({ card, row }) => (row >= firstRow && row <= lastRow) || card.id === focused);
    return drawn.map((one): CardNode => {
      const data = { card: one.card, onToggle: () => toggle(one.card.id) };
      return { id: one.card.id, type: "card", position: positionOf(one, shape), ...CARD, measured: CARD, data };
    });
  }, [placed, shape, firstRow, lastRow, focused, toggle]);
  const onFocus = ({ target }: FocusEvent) => {
    const id = target.closest("[data-id]")?.getAttribute("data-id");
    const card = placed.find((one) => one.card.id === id);
    setFocused(id);
    if (card && target.matches(":focus-visible")) camera.reveal(card);
  };
  return (
    <section className="tree-canvas" aria-label="Graph" tabIndex={0} onKeyDown={camera.onKeyDown} onFocus={onFocus}>
      <ReactFlow
        {...VIEWER}
        nodes={nodes}
        nodeTypes={NODE_TYPES}
        viewport={camera.viewport}
        onViewportChange={camera.setViewport}
      >
        <Background gap={21} size={1.5} color="var(--line)" />
        <Wires placed={placed} shape={shape} firstRow={firstRow} lastRow={lastRow} />
      </ReactFlow>
      <ZoomButtons camera={camera} />
    </section>
  );
}

function ZoomButtons({ camera }: { camera: Camera }): ReactNode {
  return (
    <div className="tree-zoom card">
      <IconButton icon={ZoomOut} label="Zoom out" title="Zoom out (−)" onClick={camera.zoomOut} />
      <IconButton icon={ZoomIn} label="Zoom in" title="Zoom in (+)" onClick={camera.zoomIn} />
      <IconButton icon={Maximize} label="Fit" title="Fit (0)" onClick={camera.fit} />
    </div>
  );
}

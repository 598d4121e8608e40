import { ArrowDown } from "lucide-react";
import { memo, type ReactNode, type UIEvent, useLayoutEffect, useRef, useState } from "react";

import { Button } from "../../ui/Button";
import { matches } from "../../ui/fields";
import type { Line } from "./buffer";

interface Props {
  lines: Line[];
  filter: string;
  wrap: boolean;
  timestamps: boolean;
}

const NEAR_END_PX = 24;

const Row = memo(function Row({ line, isStamped }: { line: Line; isStamped: boolean }) {
  return (
    <div>
      {isStamped && <time dateTime={line.time}>{`${line.time.slice(0, 23)}Z `}</time>}
      {line.text}
    </div>
  );
});

/** Stays at the end. Scrolling up holds the lines still, so that those being read are not dropped. */
export function LogLines({ lines, filter, wrap, timestamps }: Props): ReactNode {
  const scroller = useRef<HTMLDivElement>(null);
  const [held, setHeld] = useState<Line[]>();
  const all = held ?? lines;
  const shown = filter ? all.filter((line) => matches(filter, line.text)) : all;
  useLayoutEffect(() => {
    if (!held) scroller.current?.scrollTo({ top: scroller.current.scrollHeight });
  }, [held, lines, filter, wrap, timestamps]);
  const onScroll = ({ currentTarget: { scrollHeight, scrollTop, clientHeight } }: UIEvent) =>
    setHeld(scrollHeight - scrollTop - clientHeight > NEAR_END_PX ? all : undefined);
  return (
    <div className="card log-frame">
      <div
        ref={scroller}
        className={`log-lines ${wrap ? "wrapped" : ""}`}
        role="log"
        aria-label="Log"
        aria-live="off"
        tabIndex={0}
        onScroll={onScroll}
      >
        {Boolean(all[0]?.id) && <p>Earlier lines are left out. The download has them.</p>}
        {shown.map((line) => (
          <Row key={line.id} line={line} isStamped={timestamps} />
        ))}
        {shown.length === 0 && <p>{all.length > 0 ? "No line matches the filter." : "Nothing has been logged yet."}</p>}
      </div>
      {held && (
        <Button icon={ArrowDown} look="primary" onClick={() => setHeld(undefined)}>
          Follow
        </Button>
      )}
    </div>
  );
}

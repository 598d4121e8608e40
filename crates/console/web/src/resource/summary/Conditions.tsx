import { CircleCheck, CircleHelp, CircleMinus, TriangleAlert } from "lucide-react";
import type { ReactNode } from "react";

import { Age } from "../../ui/Age";
import type { Condition } from "../subject";
import { Entries } from "./parts";

/** These are bad news when they hold. */
const TROUBLES = /Pressure|Unavailable|Fail|Error|Warning|Disruption|RestartRequired|Paused/;

function Mark({ type, status = "True" }: Condition): ReactNode {
  if (status !== "True")
    return <span className="state plain">{status === "False" ? <CircleMinus /> : <CircleHelp />}</span>;
  const isTrouble = TROUBLES.test(type);
  return (
    <span className={`state ${isTrouble ? "warn" : "good"}`}>{isTrouble ? <TriangleAlert /> : <CircleCheck />}</span>
  );
}

export function Conditions({ conditions }: { conditions: Condition[] }): ReactNode {
  const items = conditions.map((condition) => (
    <>
      <div className="toolbar condition">
        <Mark {...condition} />
        <span className="spacer">
          <strong>{condition.type}</strong>{" "}
          <span className="muted">{[condition.status, condition.reason].filter(Boolean).join(" · ")}</span>
        </span>
        <span className="muted">
          <Age since={condition.lastTransitionTime} />
        </span>
      </div>
      {condition.message && <p className="remark muted">{condition.message}</p>}
    </>
  ));
  return <Entries title="Conditions" items={items} />;
}

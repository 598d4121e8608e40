import { ListChecks } from "lucide-react";
import type { ReactNode } from "react";
import { Link } from "wouter";

import type { Application } from "../api/argo";
import { resourceAddress } from "../ui/address";
import { Empty } from "../ui/Notice";
import { State } from "../ui/State";

export function LastSync({ app }: { app: Application }): ReactNode {
  const last = app.status?.operationState;
  const results = last?.syncResult?.resources ?? [];
  if (results.length === 0) {
    return (
      <Empty icon={ListChecks} title={last ? "The last sync has applied nothing" : "Not synced yet"}>
        {last?.message ?? "What a sync does to each object is listed here."}
      </Empty>
    );
  }
  return (
    <div className="table card">
      <table aria-label="Last sync">
        <thead>
          <tr>
            {["Name", "Kind", "Result", "Message"].map((title) => (
              <th key={title}>{title}</th>
            ))}
          </tr>
        </thead>
        <tbody>
          {results.map((result, position) => (
            <tr key={position}>
              <td>
                <Link className="name" href={resourceAddress(result)}>
                  {result.name}
                </Link>
              </td>
              <td>
                {result.kind} {result.hookType && <span className="chip">{result.hookType} hook</span>}
              </td>
              <td>
                <State
                  state={
                    (result.hookType || result.hookPhase === "Failed" ? result.hookPhase : result.status) ?? "Unknown"
                  }
                />
              </td>
              <td className="wrap">{result.message}</td>
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

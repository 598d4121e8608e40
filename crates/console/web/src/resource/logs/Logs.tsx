import "./logs.css";

import { Download, ScrollText } from "lucide-react";
import { type ReactNode, useState } from "react";

import { withQuery } from "../../api/http";
import { useParam } from "../../ui/address";
import { Check, Search, Select } from "../../ui/fields";
import { Empty, Loaded, Notice } from "../../ui/Notice";
import { type Pod, usePodsOf } from "../pods";
import { corePath, isA, type Subject } from "../subject";
import { useContainerChoice } from "../useContainerChoice";
import { LogLines } from "./LogLines";
import { useLog } from "./useLog";

export function Logs(subject: Subject): ReactNode {
  return isA(subject.kind, "pods") ? <PodLog pod={subject.object} /> : <WorkloadLog {...subject} />;
}

function WorkloadLog(subject: Subject): ReactNode {
  const live = usePodsOf(subject);
  const [[wanted, setWanted], [shown, setShown]] = [useParam("pod"), useState("")];
  const pods = live.data ?? [];
  const named = (name: string) => pods.find(({ metadata }) => metadata.name === name);
  const pod = named(wanted) ?? named(shown) ?? pods[0];
  // Stays with this pod when others appear.
  if (pod && pod.metadata.name !== shown) setShown(pod.metadata.name);
  return (
    <Loaded live={live}>
      {() =>
        pod ? (
          <PodLog pod={pod}>
            <Select
              label="Pod"
              options={pods.map(({ metadata }) => metadata.name)}
              value={shown}
              onChange={setWanted}
            />
          </PodLog>
        ) : (
          <Empty icon={ScrollText} title="No pods">
            Logs appear here once this {subject.kind.kind} has a pod.
          </Empty>
        )
      }
    </Loaded>
  );
}

/** `children` are further controls. */
function PodLog({ pod, children }: { pod: Pod; children?: ReactNode }): ReactNode {
  const { namespace, name } = pod.metadata;
  const [container, containerChoice] = useContainerChoice(pod);
  const [[filter, setFilter], [previous, setPrevious]] = [useParam("lines"), useParam("previous")];
  const [options, setOptions] = useState({ wrap: true, timestamps: false });
  const url = withQuery(`${corePath("pods", namespace, name)}/log`, { container, previous: Boolean(previous) });
  const live = useLog(url);
  const option = (key: keyof typeof options, label: string) => (
    <Check label={label} checked={options[key]} onChange={() => setOptions({ ...options, [key]: !options[key] })} />
  );
  return (
    <>
      <div className="toolbar log-sources">
        {children}
        {containerChoice}
        <Search label="Filter lines" value={filter} onChange={setFilter} />
      </div>
      <div className="toolbar log-options">
        <Check label="Previous run" checked={Boolean(previous)} onChange={() => setPrevious(previous ? "" : "true")} />
        {option("wrap", "Wrap")}
        {option("timestamps", "Timestamps")}
        <a
          className="button quiet"
          href={withQuery(url, { timestamps: options.timestamps })}
          download={`${name}-${container}.log`}
          aria-label="Download"
          title="Download the whole log"
        >
          <Download />
        </a>
      </div>
      <Loaded live={live}>
        {({ lines, obstacle }) => (
          <>
            {obstacle && <Notice tone="plain">{obstacle}</Notice>}
            <LogLines key={url} lines={lines} filter={filter} wrap={options.wrap} timestamps={options.timestamps} />
          </>
        )}
      </Loaded>
    </>
  );
}

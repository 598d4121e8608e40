import type { ReactNode } from "react";

import { Age } from "../../ui/Age";
import { Meter } from "../../ui/Meter";
import { replicasOf, type Workload } from "../states";
import type { Shaped, Subject } from "../subject";
import { Facts } from "./parts";
import { PodList } from "./PodList";

type Job = Shaped<
  { completions: number },
  Record<"active" | "succeeded" | "failed", number> & { completionTime: string }
>;

export function WorkloadDetails(subject: Subject<Workload>): ReactNode {
  const { desired, ready, updated } = replicasOf(subject.object);
  const images = subject.object.spec?.template?.spec?.containers?.map(({ name, image }) => (
    <div key={name}>
      <code>{image}</code>
    </div>
  ));
  const replicas = (
    <div className="replicas">
      {ready} of {desired} ready
      <Meter label="Ready replicas" capacity={desired} parts={[{ amount: Math.min(ready, desired), tone: "good" }]} />
    </div>
  );
  return (
    <>
      <Facts facts={{ Replicas: replicas, "Up to date": updated, Images: images }} />
      <PodList {...subject} />
    </>
  );
}

export function JobDetails(subject: Subject<Job>): ReactNode {
  const { spec, status } = subject.object;
  return (
    <>
      <Facts
        facts={{
          Succeeded: `${status?.succeeded ?? 0} of ${spec?.completions ?? 1}`,
          Active: status?.active,
          Failed: status?.failed,
          Completed: status?.completionTime && <Age since={status.completionTime} suffix=" ago" />,
        }}
      />
      <PodList {...subject} />
    </>
  );
}

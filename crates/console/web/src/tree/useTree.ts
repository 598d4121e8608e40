import { type AppName, appUrl, frames } from "../api/argo";
import { send } from "../api/http";
import { type Live, type Source, useLive } from "../api/live";
import type { Tree } from "./model";

export type { Tree };

/** Each frame is a whole tree, so only the newest counts. */
const trees: Source<Tree> = async (url, feed) => {
  for await (const batch of frames<Tree>(await send(url, { signal: feed.signal }))) {
    const newest = batch.at(-1);
    if (newest) feed.publish(newest);
  }
};

export function useTree(app: AppName): Live<Tree> {
  return useLive(trees, appUrl(app, "/resource-tree", "/api/v1/stream"));
}

import { ApiError, request, send, type Session, session } from "../api/http";

const PATH = "/console/session";

export async function signIn(proof: { password: string } | { token: string } | { code: string }): Promise<void> {
  await send(PATH, { method: "POST", body: proof });
  session.set(await request<Session>(PATH));
}

export async function signOut(): Promise<void> {
  await send(PATH, { method: "DELETE" });
  session.set(null);
}

/** Uses the link that the page was opened by, or else the cookie. Fails if the link is no good. */
export async function resume(): Promise<void> {
  const code = new URLSearchParams(location.hash.slice(1)).get("code");
  if (code) history.replaceState(null, "", location.pathname + location.search);
  try {
    if (code) await signIn({ code });
    else session.set(await request<Session>(PATH));
  } catch (error) {
    session.set(null);
    if (code || !(error instanceof ApiError)) throw error;
  }
}

import { Store } from "./store";

export interface Session {
  username: string;
  groups: string[];
  applications: boolean;
}

/** Undefined until the server has been asked; null when nobody is signed in. */
export const session = new Store<Session | null | undefined>(undefined);

/** A refusal, in the server's own words. */
export class ApiError extends Error {
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

export interface Options {
  method?: string;
  /** Text is sent as it is, and anything else as JSON. */
  body?: unknown;
  type?: string;
  accept?: string;
  signal?: AbortSignal;
}

export async function send(path: string, { method, body, type, accept, signal }: Options = {}): Promise<Response> {
  const response = await fetch(path, {
    method,
    signal,
    headers: { Accept: accept ?? "application/json", "Content-Type": type ?? "application/json" },
    body: body === undefined || typeof body === "string" ? body : JSON.stringify(body),
  });
  if (response.ok) return response;
  const refusal: { message?: string; error?: { message?: string } } = await response.json().catch(() => ({}));
  throw refused(response.status, refusal.message ?? refusal.error?.message ?? `The server answered ${response.status}`);
}

/** Any 401 ends the session. */
export function refused(status: number, message: string): ApiError {
  if (status === 401) session.set(null);
  return new ApiError(status, message);
}

export async function request<T = unknown>(path: string, options?: Options): Promise<T> {
  return (await send(path, options)).json();
}

/** The lines of an answer, in the batches in which they arrive. */
export async function* lines(response: Response): AsyncGenerator<string[]> {
  const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let chunk = await reader?.read(); chunk && !chunk.done; chunk = await reader?.read()) {
    const [first = "", ...others] = chunk.value.split("\n");
    const all = [rest + first, ...others];
    rest = all.pop() ?? "";
    if (all.length > 0) yield all;
  }
  if (rest) yield [rest];
}

/** Leaves out parameters that are undefined or empty. */
export function withQuery(path: string, query: Record<string, string | number | boolean | undefined>): string {
  const given = Object.entries(query).filter(([, value]) => value !== undefined && value !== "");
  const text = new URLSearchParams(given.map(([name, value]) => [name, String(value)])).toString();
  return text ? `${path}${path.includes("?") ? "&" : "?"}${text}` : path;
}

export function messageOf(error: unknown): string {
  if (error instanceof TypeError) return "The server cannot be reached.";
  return error instanceof Error ? error.message : String(error);
}

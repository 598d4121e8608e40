export interface Line {
  id: number;
  /** In UTC, with nine decimals, so that times compare as text. */
  time: string;
  text: string;
}

export const MOST_LINES = 5000;
const LONGEST_LINE = 8192;
const MOST_CHARACTERS = 4_000_000;
const STAMP = /^(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d)(?:\.(\d+))?Z ?/;
/** Control sequences, operating system commands, other escapes, and control characters but tab and return. */
// eslint-disable-next-line no-control-regex
const CONTROLS = /\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b]*|\x1b[ -/]*[0-~]|[^\P{Cc}\t\r]/gu;

/** What a terminal would leave on the line, without colours. */
function plain(raw: string): string {
  const text = raw.replace(CONTROLS, "").split("\r").findLast(Boolean) ?? "";
  // A slice would keep the whole of a long line in memory.
  return text.length > LONGEST_LINE ? structuredClone(`${text.slice(0, LONGEST_LINE)}…`) : text;
}

/** The newest lines of a log that is read over several requests. */
export class LogBuffer {
  lines: Line[] = [];
  /** The time of the latest line, from which to ask again. */
  since = "";
  #heldAtSince = 0;
  #repeatsToCome = 0;
  #isCatchingUp = false;
  #nextId = 0;

  /** An answer that starts at `since` begins with lines that are already held. */
  resume(): void {
    [this.#isCatchingUp, this.#repeatsToCome] = [true, this.#heldAtSince];
  }

  add(stamped: string[]): void {
    for (const raw of stamped) {
      const [stamp = "", seconds, decimals = ""] = STAMP.exec(raw) ?? [];
      const time = seconds ? `${seconds}.${decimals.padEnd(9, "0")}Z` : this.since;
      if (this.#isRepeat(time)) continue;
      this.#heldAtSince = time === this.since ? this.#heldAtSince + 1 : 1;
      this.since = time;
      this.lines.push({ id: this.#nextId++, time, text: plain(raw.slice(stamp.length)) });
    }
    this.#trim();
  }

  #isRepeat(time: string): boolean {
    this.#isCatchingUp &&= time < this.since || (time === this.since && this.#repeatsToCome-- > 0);
    return this.#isCatchingUp;
  }

  #trim(): void {
    let characters = 0;
    const lastUnfit = this.lines.findLastIndex((line) => (characters += line.text.length) > MOST_CHARACTERS);
    this.lines.splice(0, Math.max(lastUnfit + 1, this.lines.length - MOST_LINES));
  }
}

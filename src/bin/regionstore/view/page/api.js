// What the server answers, and asking it.

import { report } from "./status.js";

/**
 * @typedef {[number, number, number]} Position
 * @typedef {{ name: string, time: number }} Moment A checkpoint, or with no name the present.
 * @typedef {{ id: string, label: string, northIsUp: boolean }} Dimension With `northIsUp`, z grows upwards.
 * @typedef {{ name: string, moments: Moment[], dimensions: Dimension[] }} World
 * @typedef {{ min: [number, number], max: [number, number], home: [number, number], isSpawn: boolean }} Extent
 * @typedef {{ item: string, label: string | null, count: number }} Stack
 * @typedef {{ id: string, name: string, dimension: string | null, position: Position | null,
 *   problem: string | null }} Player
 * @typedef {{ carried: Stack[], stored: Stack[] }} Belongings
 * @typedef {{ id: string, centre: Position, min: Position, max: Position, summary: string,
 *   isHarm: boolean, since: string, until: string }} Place
 * @typedef {{ places: Place[], count: number, problems: string[] }} Places
 * @typedef {{ name: string, colour: string | null }} Block
 * @typedef {{ position: Position, name: string, before: Stack[], after: Stack[],
 *   text: [string, string] }} Container
 * @typedef {{ verb: string, name: string, label: string | null, position: Position }} Entity
 * @typedef {{ kinds: { before: Block, after: Block, count: number }[], containers: Container[],
 *   entities: Entity[], columns: [number, number, boolean][], isCut: boolean }} Details
 * @typedef {{ name?: string, y?: number, unreadable?: string }} Top
 * @typedef {{ line: string, advice: string, min?: [number, number], max?: [number, number] }} Line
 * @typedef {Record<string, string | number | boolean>} Query
 */

/**
 * @param {string} path
 * @param {Query} query
 * @param {AbortSignal | null} signal
 */
export async function request(path, query, signal = null) {
  const search = new URLSearchParams(Object.entries(query).map(([key, it]) => [key, String(it)]));
  const response = await fetch(`api/${path}?${search}`, { signal }).catch((error) => {
    throw signal?.aborted ? error : new Error("regionstore view has stopped, or cannot be reached");
  });
  if (!response.ok) throw new Error(await response.text());
  return response;
}

/**
 * A question whose terms keep changing. Only the answer to the latest is heard.
 * @template Answer
 */
export class Question {
  #asked = "";
  #abort = new AbortController();
  #path;
  #doing;
  #hear;

  /**
   * @param {string} path
   * @param {string} doing What the page says meanwhile.
   * @param {(answer: Answer | Error | undefined) => void} hear Gets `undefined` while there is none.
   */
  constructor(path, doing, hear) {
    this.#path = path;
    this.#doing = doing;
    this.#hear = hear;
  }

  /**
   * @param {Query | undefined} query
   * @param {number} delay Milliseconds in which a later question may take its place.
   */
  async ask(query, delay = 0) {
    const asked = JSON.stringify(query ?? null);
    if (asked === this.#asked) return;
    this.#asked = asked;
    this.#abort.abort();
    this.#abort = new AbortController();
    const { signal } = this.#abort;
    report(this, query ? this.#doing : "");
    this.#hear(undefined);
    if (!query) return;
    await new Promise((resolve) => setTimeout(resolve, delay));
    const answer = await request(this.#path, query, signal)
      .then((response) => response.json())
      .catch((error) => error);
    if (signal.aborted) return;
    report(this, "");
    // So that it is asked again.
    if (answer instanceof Error) setTimeout(() => this.#forget(asked), 2000);
    this.#hear(answer);
  }

  /** @param {string} asked */
  #forget(asked) {
    if (this.#asked === asked) this.#asked = "";
  }
}

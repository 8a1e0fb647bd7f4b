// Fetches the tiles that are in sight, and keeps the recent ones.
//
// The server draws for as long as it is told to, and fills the rest in roughly. So every tile is
// first asked for briefly, and then again until it is whole.

import { request } from "./api.js";
import { when } from "./state.js";
import { announce, report } from "./status.js";

/**
 * @typedef {{ dimension: string, at: string, level: number, x: number, z: number }} Tile
 * @typedef {{ image: ImageBitmap | null, version: string, missing: number, rounds: number }} Drawn
 */

export const TILE_PIXELS = 256;
/** The farthest tiles have 2 to this power blocks along a pixel. */
export const MAX_LEVEL = 8;
/** Browsers open six connections, and the lists need theirs. */
const MAX_REQUESTS = 4;
const MAX_KEPT = 500;
const RETRY_MILLISECONDS = 3000;

/** @type {Map<string, Drawn>} By square and moment. */
const drawn = new Map();
/** @type {Map<string, Drawn>} What each square last showed, of whichever moment. */
const shown = new Map();
/** @type {Set<string>} */
const busy = new Set();
/** @type {Tile[]} */
let wanted = [];
let pausedUntil = 0;
let onArrival = () => {};

/** @param {Tile} tile */
const squareOf = ({ dimension, level, x, z }) => `${level} ${x} ${z} ${dimension}`;
/** @param {Tile} tile */
const keyOf = (tile) => JSON.stringify([squareOf(tile), when(tile.at)]);

/** @type {(kept: Map<string, Drawn>, key: string, value: Drawn) => void} */
function keep(kept, key, value) {
  kept.delete(key);
  kept.set(key, value);
  const [oldest] = kept.keys();
  if (kept.size > Math.max(MAX_KEPT, 2 * wanted.length) && oldest) kept.delete(oldest);
}

/**
 * The tile, or until it has come, its square at another moment. `null` is empty land.
 * @param {Tile} tile
 */
export function imageOf(tile) {
  const own = drawn.get(keyOf(tile));
  if (own) {
    keep(drawn, keyOf(tile), own);
    keep(shown, squareOf(tile), own);
  }
  return (own ?? shown.get(squareOf(tile)))?.image;
}

/**
 * @param {Tile[]} tiles The most urgent first.
 * @param {() => void} arrived
 */
export function want(tiles, arrived) {
  wanted = tiles;
  onArrival = arrived;
  fetchMore();
}

function fetchMore() {
  const all = wanted.map((tile) => ({ tile, known: drawn.get(keyOf(tile)) }));
  const unfinished = all.filter(({ known }) => known?.missing !== 0);
  // After a few rounds for all, each is finished before the server can forget its first chunks.
  /** @param {Drawn | undefined} known */
  const turn = (known) => Math.min(known?.rounds ?? 0, 2);
  unfinished.sort((one, other) => turn(one.known) - turn(other.known));
  for (const { tile, known } of unfinished) {
    const mayAsk = busy.size < MAX_REQUESTS && performance.now() >= pausedUntil;
    if (mayAsk && !busy.has(keyOf(tile))) fetchTile(tile, known);
  }
  const missing = unfinished.reduce((sum, { known }) => sum + (known?.missing ?? 0), 0);
  const rest = missing ? `: ${missing.toLocaleString()} chunks to go` : "…";
  report("tiles", unfinished.length ? `Drawing the land${rest}` : "");
  // For whoever times the page.
  const progress = unfinished.length ? "rough" : "whole";
  document.body.dataset.tiles = all.every(({ known }) => known) ? progress : "waiting";
}

/** @type {(tile: Tile, known: Drawn | undefined) => Promise<void>} */
async function fetchTile(tile, known) {
  const key = keyOf(tile);
  const last = known ?? shown.get(squareOf(tile));
  const patience = known ? 120 : tile.level === 0 ? 40 : 6;
  busy.add(key);
  try {
    const response = await request("tile", { ...tile, patience, have: last?.version ?? "" });
    const version = response.headers.get("tile-version") ?? "";
    const hasImage = response.status === 200;
    const unchanged = version === last?.version ? last.image : null;
    const image = hasImage ? await createImageBitmap(await response.blob()) : unchanged;
    const missing = Number(response.headers.get("tile-missing"));
    if (Number(response.headers.get("tile-gaps"))) {
      announce("The database is damaged here, so land may be missing. Run regionstore verify");
    }
    keep(drawn, key, { image, version, missing, rounds: (known?.rounds ?? 0) + 1 });
  } catch (error) {
    announce(error);
    pausedUntil = performance.now() + RETRY_MILLISECONDS;
    setTimeout(fetchMore, RETRY_MILLISECONDS + 10);
  }
  busy.delete(key);
  onArrival();
  fetchMore();
}

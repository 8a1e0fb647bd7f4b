// Going somewhere: another dimension, coordinates, spawn, a player or the whole world.

import { request } from "./api.js";
import { framing } from "./camera.js";
import { byId } from "./dom.js";
import { repaint } from "./map.js";
import { marks } from "./marks.js";
import { choosePlayer } from "./players.js";
import { onChange, state, update, when, world } from "./state.js";
import { announce } from "./status.js";
import { parseCoordinates } from "./words.js";

/** @import { Dimension, Extent } from "./api.js" */

const chooser = byId("dimension", HTMLSelectElement);
const destination = byId("destination", HTMLInputElement);
/** @type {Map<string, Promise<Extent>>} */
const extents = new Map();
/** @type {Dimension[] | undefined} */
let listed;
let marked = "";

/** @param {string} dimension */
export function extentOf(dimension) {
  // The newest moment has the most land, and is the quickest to go through.
  const query = { dimension, ...when(world.moments.at(-1)?.name ?? "") };
  const key = JSON.stringify(query);
  const extent = extents.get(key) ?? request("extent", query).then((response) => response.json());
  extents.set(key, extent);
  extent.catch(() => extents.delete(key));
  return extent;
}

/** @param {string} dimension */
async function goHome(dimension) {
  const [x, z] = (await extentOf(dimension)).home;
  update({ dimension, x, z, zoom: Math.max(state.zoom, 0), place: "" });
}

async function showAll() {
  const { min, max } = await extentOf(state.dimension);
  update(framing(min, max, 0.95));
}

/** @param {string} text */
async function goTo(text) {
  const point = parseCoordinates(text);
  const wanted = text.trim().toLowerCase();
  const player =
    marks.players.find(({ name }) => name.toLowerCase() === wanted) ??
    marks.players.find(({ name }) => wanted && name.toLowerCase().startsWith(wanted));
  if (point) update({ x: point[0], z: point[1], zoom: Math.max(state.zoom, 1) });
  else if (wanted === "spawn") await goHome(state.dimension);
  else if (player) choosePlayer(player);
  else announce(`“${text}” is neither x, z nor x, y, z, nor a player at this moment`);
}

async function show() {
  if (listed !== world.dimensions) {
    listed = world.dimensions;
    chooser.replaceChildren(...listed.map(({ id, label }) => new Option(label, id)));
    chooser.hidden = listed.length < 2;
  }
  const { dimension } = state;
  if (marked === dimension && chooser.value === dimension) return;
  [marked, chooser.value, marks.spawn] = [dimension, dimension, undefined];
  const { home, isSpawn } = await extentOf(dimension);
  if (marked === dimension && isSpawn) marks.spawn = home;
  repaint();
}

export function startTravel() {
  onChange(() => show().catch(announce));
  chooser.addEventListener("change", () => {
    const dimension = chooser.value;
    // An area means nothing in another dimension.
    goHome(dimension).then(() => update({ area: "" }), announce);
  });
  byId("spawn", HTMLElement).addEventListener("click", () =>
    goHome(state.dimension).catch(announce),
  );
  byId("whole", HTMLElement).addEventListener("click", () => showAll().catch(announce));
  byId("go", HTMLFormElement).addEventListener("submit", (event) => {
    event.preventDefault();
    goTo(destination.value).catch(announce);
  });
}

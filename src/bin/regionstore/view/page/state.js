// What the page shows. The address keeps all of it, so a reload or a bookmark shows the same.

/** @import { Dimension, Moment, World } from "./api.js" */

export const MIN_ZOOM = -8;
export const MAX_ZOOM = 5;
/** A little past the border of any world. */
const EDGE = 32e6;

const DEFAULTS = {
  dimension: "",
  /** The block in the middle of the map. */
  x: 0,
  z: 0,
  /** A block takes 2 to this power pixels. */
  zoom: 0,
  at: "",
  /** The moment left of the divider, while two are compared. */
  since: "",
  tab: "places",
  place: "",
  player: "",
  all: "",
  area: "",
  /** The checkpoint to roll back to, once one is chosen. */
  back: "",
};

/** @typedef {typeof DEFAULTS} State */

/** @type {State} */
export const state = { ...DEFAULTS };
/** @type {World} */
export const world = { name: "", moments: [], dimensions: [] };
/** @type {(() => void)[]} */
const listeners = [];
let addressTimer = 0;

/** @param {() => void} listener */
export function onChange(listener) {
  listeners.push(listener);
}

/** @param {Partial<State>} change */
export function update(change) {
  Object.assign(state, change);
  state.zoom = clamp(state.zoom, MIN_ZOOM, MAX_ZOOM);
  state.x = clamp(state.x, -EDGE, EDGE);
  state.z = clamp(state.z, -EDGE, EDGE);
  state.dimension = dimension().id;
  state.at = moment(state.at).name;
  if (state.since) {
    const since = Math.min(indexOf(state.since), indexOf(state.at) - 1);
    state.since = world.moments[Math.max(since, 0)]?.name ?? "";
  }
  for (const listener of listeners) listener();
  // Browsers refuse an address that changes with every frame.
  clearTimeout(addressTimer);
  addressTimer = setTimeout(writeAddress, 150);
}

/** @type {(value: number, low: number, high: number) => number} */
export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

/** @returns {Dimension} */
export function dimension() {
  const chosen = world.dimensions.find(({ id }) => id === state.dimension);
  return chosen ?? world.dimensions[0] ?? { id: "", label: "", northIsUp: false };
}

/**
 * Where a moment is on the slider. One that is not there stands for the newest.
 * @param {string} name
 */
export function indexOf(name) {
  const index = world.moments.findIndex((it) => it.name === name);
  return index < 0 ? world.moments.length - 1 : index;
}

/**
 * @param {string} name
 * @returns {Moment}
 */
export const moment = (name) => world.moments[indexOf(name)] ?? { name: "", time: 0 };

/** The moment that changes are counted from, if there is one before the chosen. */
export function earlier() {
  const index = indexOf(state.at);
  return index > 0 && state.since ? moment(state.since) : world.moments[index - 1];
}

/**
 * A moment in a query. The present changes under its name, so its time tells the answers apart.
 * @param {string} name
 */
export const when = (name) => ({ at: name, time: moment(name).time });

/** @returns {State} */
export function readAddress() {
  const given = new URLSearchParams(location.hash.slice(1));
  const fields = Object.entries(DEFAULTS).map(([key, fallback]) => {
    const text = given.get(key) ?? fallback;
    return [key, typeof fallback === "number" ? Number(text) || 0 : text];
  });
  return Object.fromEntries(fields);
}

function writeAddress() {
  const fields = Object.entries(state).filter(([, value]) => value !== "");
  const text = fields.map(([key, value]) => [
    key,
    typeof value === "number" ? String(Number(value.toFixed(2))) : value,
  ]);
  history.replaceState(null, "", `#${new URLSearchParams(text)}`);
}

// Between the world's blocks and the map's pixels.

import { byId } from "./dom.js";
import { clamp, dimension, MAX_ZOOM, MIN_ZOOM, state, update } from "./state.js";

/** @typedef {[number, number]} Point */

export const canvas = byId("map", HTMLCanvasElement);
/** The map's size in CSS pixels. Asking the element for it would lay the page out each time. */
export const size = { width: canvas.clientWidth, height: canvas.clientHeight };

/** Pixels for each block, to the right and downwards. */
function scales() {
  const scale = 2 ** state.zoom;
  return { across: scale, down: dimension().northIsUp ? -scale : scale };
}

/** @type {(x: number, z: number) => Point} */
export function toScreen(x, z) {
  const { across, down } = scales();
  return [(x - state.x) * across + size.width / 2, (z - state.z) * down + size.height / 2];
}

/** @type {(left: number, top: number) => Point} */
export function toWorld(left, top) {
  const { across, down } = scales();
  return [state.x + (left - size.width / 2) / across, state.z + (top - size.height / 2) / down];
}

/**
 * Left, top, width and height of the blocks between two corners, both included. The edges lie on
 * the screen's own pixels, so that neighbours leave no seam.
 * @type {(min: Point, max: Point) => [number, number, number, number]}
 */
export function rectangle(min, max) {
  /** @param {number} pixels */
  const snap = (pixels) => Math.round(pixels * devicePixelRatio) / devicePixelRatio;
  const [left, near] = toScreen(min[0], min[1]);
  const [right, far] = toScreen(max[0] + 1, max[1] + 1);
  const [top, bottom] = [snap(Math.min(near, far)), snap(Math.max(near, far))];
  return [snap(left), top, snap(right) - snap(left), bottom - top];
}

/** @type {(right: number, down: number) => void} */
export function pan(right, down) {
  const [x, z] = toWorld(size.width / 2 + right, size.height / 2 + down);
  update({ x, z });
}

/**
 * @param {number} steps
 * @param {Point} around The pixel whose block stays where it is.
 */
export function zoomBy(steps, around = [size.width / 2, size.height / 2]) {
  const zoom = clamp(state.zoom + steps, MIN_ZOOM, MAX_ZOOM);
  const [x, z] = toWorld(...around);
  const shrink = 2 ** (state.zoom - zoom);
  update({ zoom, x: x + (state.x - x) * shrink, z: z + (state.z - z) * shrink });
}

/**
 * The view that has all between two corners in it.
 * @param {Point} min
 * @param {Point} max
 * @param {number} share How much of the map they may fill.
 */
export function framing(min, max, share) {
  const [across, down] = [max[0] - min[0] + 1, max[1] - min[1] + 1];
  const zoom = Math.log2(share * Math.min(size.width / across, size.height / down));
  return {
    x: min[0] + across / 2,
    z: min[1] + down / 2,
    zoom: Math.min(Math.floor(zoom * 2) / 2, 3),
  };
}

// Paints the land, at one moment or at two with a divider between them.

import { canvas, rectangle, size, toWorld } from "./camera.js";
import { byId } from "./dom.js";
import { paintMarks } from "./marks.js";
import { clamp, moment, onChange, state } from "./state.js";
import { imageOf, MAX_LEVEL, TILE_PIXELS, want } from "./tiles.js";
import { shortTime } from "./words.js";

/** @import { Tile } from "./tiles.js" */

const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d", { alpha: false }));
const swipe = byId("swipe", HTMLElement);
const handle = byId("swipe-handle", HTMLElement);
const scaleBar = byId("scale", HTMLElement);
/** The share of the map's width that shows the earlier moment. */
let divider = 0.5;
let isDue = false;

export function repaint() {
  if (!isDue) requestAnimationFrame(paint);
  isDue = true;
}

/**
 * The moment that the map shows so far from its left edge.
 * @param {number} left
 */
export const momentAt = (left) =>
  state.since && left < divider * size.width ? state.since : state.at;

/** Each moment that shows, with the pixels at which it starts and ends. */
function sides() {
  const split = state.since ? Math.round(divider * size.width) : 0;
  const both = [
    { at: state.since, left: 0, right: split },
    { at: state.at, left: split, right: size.width },
  ];
  return both.filter(({ left, right }) => left < right);
}

function paint() {
  isDue = false;
  pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  pen.fillStyle = "#0d1016";
  pen.fillRect(0, 0, size.width, size.height);
  pen.imageSmoothingEnabled = state.zoom < 0;
  for (const { at, left, right } of sides()) {
    pen.save();
    pen.beginPath();
    pen.rect(left, 0, right - left, size.height);
    pen.clip();
    for (const tile of tilesBetween(left, right, at)) paintTile(tile);
    pen.restore();
  }
  paintMarks(pen);
}

function fetchTiles() {
  /** @param {Tile} tile */
  const distance = ({ level, x, z }) => {
    const side = TILE_PIXELS * 2 ** level;
    return Math.hypot(x + 0.5 - state.x / side, z + 0.5 - state.z / side);
  };
  const tiles = sides().flatMap(({ at, left, right }) => tilesBetween(left, right, at));
  tiles.sort((one, other) => distance(one) - distance(other));
  want(tiles, repaint);
  repaint();
}

/** @type {(left: number, right: number, at: string) => Tile[]} */
function tilesBetween(left, right, at) {
  const level = clamp(Math.floor(0.5 - state.zoom), 0, MAX_LEVEL);
  const side = TILE_PIXELS * 2 ** level;
  const [[west, top], [east, bottom]] = [toWorld(left, 0), toWorld(right, size.height)];
  const tiles = [];
  for (let z = Math.floor(Math.min(top, bottom) / side); z * side < Math.max(top, bottom); z++) {
    for (let x = Math.floor(west / side); x * side < east; x++) {
      tiles.push({ dimension: state.dimension, at, level, x, z });
    }
  }
  return tiles;
}

/** @param {Tile} tile */
function frameOf({ level, x, z }) {
  const side = TILE_PIXELS * 2 ** level;
  return rectangle([x * side, z * side], [(x + 1) * side - 1, (z + 1) * side - 1]);
}

/** @param {Tile} tile */
function paintTile(tile) {
  const own = imageOf(tile);
  if (own) pen.drawImage(own, ...frameOf(tile));
  if (own !== undefined) return;
  // Until it comes, what other zooms had of the same land stands in.
  const { level, x, z } = tile;
  const wider = [3, 2, 1].map((up) => ({ ...tile, level: level + up, x: x >> up, z: z >> up }));
  const closer = [0, 1, 2, 3].map((quarter) => {
    return { ...tile, level: level - 1, x: 2 * x + (quarter & 1), z: 2 * z + (quarter >> 1) };
  });
  pen.save();
  pen.beginPath();
  pen.rect(...frameOf(tile));
  pen.clip();
  for (const other of [...wider, ...closer]) {
    const image = imageOf(other);
    if (image) pen.drawImage(image, ...frameOf(other));
  }
  pen.restore();
}

/** @param {number} share */
function moveDivider(share) {
  divider = clamp(share, 0.02, 0.98);
  swipe.style.left = `${divider * 100}%`;
  handle.ariaValueNow = String(Math.round(divider * 100));
  fetchTiles();
}

function showScale() {
  const most = 130 / 2 ** state.zoom;
  const power = 10 ** Math.floor(Math.log10(most));
  const blocks = power * ([5, 2].find((times) => times * power <= most) ?? 1);
  scaleBar.style.width = `${blocks * 2 ** state.zoom}px`;
  scaleBar.textContent = `${blocks.toLocaleString()} blocks`;
}

export function startMap() {
  onChange(() => {
    swipe.hidden = !state.since;
    byId("swipe-earlier", HTMLElement).textContent = shortTime(moment(state.since));
    byId("swipe-later", HTMLElement).textContent = shortTime(moment(state.at));
    showScale();
    moveDivider(divider);
  });
  new ResizeObserver(() => {
    Object.assign(size, { width: canvas.clientWidth, height: canvas.clientHeight });
    canvas.width = Math.round(size.width * devicePixelRatio);
    canvas.height = Math.round(size.height * devicePixelRatio);
    fetchTiles();
    paint();
  }).observe(canvas);
  handle.addEventListener("pointerdown", (event) => handle.setPointerCapture(event.pointerId));
  handle.addEventListener("pointermove", (event) => {
    if (handle.hasPointerCapture(event.pointerId)) moveDivider(event.clientX / size.width);
  });
  handle.addEventListener("keydown", ({ key }) => {
    if (key === "ArrowLeft") moveDivider(divider - 0.02);
    if (key === "ArrowRight") moveDivider(divider + 0.02);
  });
}

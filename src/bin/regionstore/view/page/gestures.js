// The mouse, fingers and keys on the map.

import { Question } from "./api.js";
import { canvas, pan, toWorld, zoomBy } from "./camera.js";
import { byId } from "./dom.js";
import { momentAt, repaint } from "./map.js";
import { marks, pinAt } from "./marks.js";
import { choosePlace } from "./places.js";
import { state, update, when } from "./state.js";
import { step } from "./timeline.js";
import { coordinates, plainName } from "./words.js";

/**
 * @import { Top } from "./api.js"
 * @import { Point } from "./camera.js"
 */

/** A press that moves less than this is a click. */
const CLICK_PIXELS = 5;
const KEY_PIXELS = 96;
const selectButton = byId("select", HTMLButtonElement);
const readout = byId("pointer", HTMLElement);
/** @type {Map<number, Point>} */
const pressed = new Map();
let travelled = 0;
/** @type {Point | undefined} The block at which the area being dragged started. */
let corner;
/** @type {Point} */
let pointedAt = [0, 0];

/** @type {Question<Top>} */
const top = new Question("top", "", (answer) => {
  const [x, z] = pointedAt;
  const { name, y, unreadable } = answer instanceof Error ? {} : (answer ?? {});
  const what = unreadable ? `Unreadable chunk: ${unreadable}` : name && plainName(name);
  readout.textContent =
    coordinates(y === undefined ? [x, z] : [x, y, z]) + (what ? ` · ${what}` : "");
  readout.hidden = false;
});

/** @type {(event: MouseEvent) => Point} */
const pixelOf = (event) => [event.offsetX, event.offsetY];

/** @type {(pixel: Point) => Point} */
function blockAt(pixel) {
  const [x, z] = toWorld(...pixel);
  return [Math.floor(x), Math.floor(z)];
}

/** @param {Point} pixel */
function pointAt(pixel) {
  pointedAt = blockAt(pixel);
  const [x, z] = pointedAt;
  top.ask({ dimension: state.dimension, ...when(momentAt(pixel[0])), x, z }, 80);
}

/** @param {boolean} isSelecting */
function setSelecting(isSelecting) {
  selectButton.ariaPressed = String(isSelecting);
  canvas.classList.toggle("selecting", isSelecting);
}

/** @type {(from: Point, to: Point) => void} */
function stretchArea(from, to) {
  marks.area = [
    [Math.min(from[0], to[0]), Math.min(from[1], to[1])],
    [Math.max(from[0], to[0]), Math.max(from[1], to[1])],
  ];
  repaint();
}

/** @param {PointerEvent} event */
function press(event) {
  if (event.button !== 0) return;
  canvas.setPointerCapture(event.pointerId);
  pressed.set(event.pointerId, pixelOf(event));
  travelled = pressed.size > 1 ? CLICK_PIXELS : 0;
  const isSelecting = event.shiftKey || selectButton.ariaPressed === "true";
  corner = isSelecting && pressed.size === 1 ? blockAt(pixelOf(event)) : undefined;
}

/** @param {PointerEvent} event */
function move(event) {
  const [from, to] = [pressed.get(event.pointerId), pixelOf(event)];
  if (!from) return pointAt(to);
  pressed.set(event.pointerId, to);
  travelled += Math.hypot(to[0] - from[0], to[1] - from[1]);
  if (corner) return stretchArea(corner, blockAt(to));
  const other = [...pressed].find(([id]) => id !== event.pointerId)?.[1];
  pan((from[0] - to[0]) / pressed.size, (from[1] - to[1]) / pressed.size);
  if (!other) return;
  /** @param {Point} finger */
  const spread = (finger) => Math.max(Math.hypot(finger[0] - other[0], finger[1] - other[1]), 1);
  zoomBy(Math.log2(spread(to) / spread(from)), [(to[0] + other[0]) / 2, (to[1] + other[1]) / 2]);
}

/** @param {PointerEvent} event */
function release(event) {
  if (!pressed.delete(event.pointerId) || event.type === "pointercancel") return;
  if (corner) {
    stretchArea(corner, blockAt(pixelOf(event)));
    corner = undefined;
    setSelecting(false);
    update({ area: marks.area?.join(":") ?? "", back: "", tab: "rollback", player: "" });
  } else if (travelled < CLICK_PIXELS) {
    const pin = pinAt(pixelOf(event));
    if (!pin) pointAt(pixelOf(event));
    else if ("place" in pin) choosePlace(pin.place);
    else update({ ...pin, tab: "players" });
  }
}

/** @type {Record<string, () => void>} */
const KEYS = {
  ArrowLeft: () => pan(-KEY_PIXELS, 0),
  ArrowRight: () => pan(KEY_PIXELS, 0),
  ArrowUp: () => pan(0, -KEY_PIXELS),
  ArrowDown: () => pan(0, KEY_PIXELS),
  "+": () => zoomBy(1),
  "=": () => zoomBy(1),
  "-": () => zoomBy(-1),
  "[": () => step(-1),
  "]": () => step(1),
  Escape: () => setSelecting(false),
};

export function startGestures() {
  canvas.addEventListener("pointerdown", press);
  canvas.addEventListener("pointermove", move);
  canvas.addEventListener("pointerup", release);
  canvas.addEventListener("pointercancel", release);
  canvas.addEventListener("dblclick", (event) => zoomBy(1, pixelOf(event)));
  canvas.addEventListener("wheel", (event) => {
    event.preventDefault();
    // A pinch on a touchpad comes as a fine wheel with Ctrl.
    const perStep = event.deltaMode ? 6 : event.ctrlKey ? 60 : 240;
    zoomBy(-event.deltaY / perStep, pixelOf(event));
  });
  canvas.addEventListener("keydown", (event) => {
    const action = KEYS[event.key];
    const isShortcut = event.metaKey || event.ctrlKey !== event.altKey;
    if (!action || isShortcut) return;
    event.preventDefault();
    action();
    pointAt([canvas.clientWidth / 2, canvas.clientHeight / 2]);
  });
  byId("zoom-in", HTMLButtonElement).addEventListener("click", () => zoomBy(1));
  byId("zoom-out", HTMLButtonElement).addEventListener("click", () => zoomBy(-1));
  selectButton.addEventListener("click", () => setSelecting(selectButton.ariaPressed !== "true"));
}

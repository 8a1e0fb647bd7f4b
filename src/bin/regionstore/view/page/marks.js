// What lies over the land: places, changed blocks, players, spawn and the chosen area.

import { rectangle, toScreen } from "./camera.js";
import { state } from "./state.js";

/**
 * @import { Details, Place, Player } from "./api.js"
 * @import { Point } from "./camera.js"
 */

const [HARM, CHANGE, BUILT, PLAYER, DARK] = ["#ff7b72", "#ffc94d", "#6fdd8b", "#8fc7ff", "#0d1016"];
const PIN_RADIUS = 12;

export const marks = {
  /** @type {Place[]} */
  places: [],
  /** @type {Details["columns"]} Those of the chosen place. */
  columns: [],
  /** @type {Player[]} */
  players: [],
  /** @type {Point | undefined} */
  spawn: undefined,
  /** @type {[Point, Point] | undefined} */
  area: undefined,
};

/** @type {{ at: Point, choice: { place: string } | { player: string } }[]} */
let pins = [];

/**
 * What has its pin at this pixel.
 * @param {Point} point
 */
export function pinAt([left, top]) {
  return pins.find(({ at }) => Math.hypot(at[0] - left, at[1] - top) <= PIN_RADIUS + 4)?.choice;
}

/** @param {CanvasRenderingContext2D} pen */
export function paintMarks(pen) {
  pins = [];
  pen.font = "600 12px Inter, system-ui, sans-serif";
  pen.textAlign = "center";
  pen.textBaseline = "middle";
  pen.lineJoin = "round";
  for (const [x, z, isLoss] of marks.columns) {
    pen.fillStyle = `${isLoss ? HARM : BUILT}55`;
    pen.fillRect(...rectangle([x, z], [x, z]));
  }
  if (marks.spawn) {
    const at = toScreen(marks.spawn[0] + 0.5, marks.spawn[1] + 0.5);
    paintDot(pen, at, 4, "#fff");
    paintLabel(pen, at, "Spawn");
  }
  for (const [index, place] of marks.places.entries()) paintPlace(pen, place, index + 1);
  for (const { id, name, position, dimension } of marks.players) {
    if (!position || dimension !== state.dimension) continue;
    const at = toScreen(position[0], position[2]);
    const isChosen = id === state.player;
    const hasRoom = !pinAt(at);
    paintDot(pen, at, isChosen ? 8 : 5, PLAYER);
    if (hasRoom || isChosen) paintLabel(pen, at, name);
    pins.push({ at, choice: { player: id } });
  }
  if (marks.area) {
    const frame = rectangle(...marks.area);
    pen.fillStyle = "#ffffff26";
    pen.fillRect(...frame);
    paintFrame(pen, frame, "#fff");
  }
}

/** @type {(pen: CanvasRenderingContext2D, place: Place, number: number) => void} */
function paintPlace(pen, { id, min, max, isHarm }, number) {
  const colour = isHarm ? HARM : CHANGE;
  const frame = rectangle([min[0], min[2]], [max[0], max[2]]);
  const [left, top, width, height] = frame;
  const isLarge = Math.max(width, height) > PIN_RADIUS;
  if (isLarge) paintFrame(pen, frame, colour);
  /** @type {Point} */
  const at = isLarge ? [left - 4, top - 4] : [left + width / 2, top + height / 2];
  // The first are the worst, so they keep their pins where several meet.
  if (pinAt(at)) return;
  paintDot(pen, at, PIN_RADIUS, colour);
  pen.fillStyle = DARK;
  pen.fillText(String(number), at[0], at[1] + 0.5);
  pins.push({ at, choice: { place: id } });
}

/** @type {(pen: CanvasRenderingContext2D, frame: [number, number, number, number], colour: string) => void} */
function paintFrame(pen, frame, colour) {
  pen.strokeStyle = `${DARK}99`;
  pen.lineWidth = 4;
  pen.strokeRect(...frame);
  pen.strokeStyle = colour;
  pen.lineWidth = 2;
  pen.strokeRect(...frame);
}

/** @type {(pen: CanvasRenderingContext2D, at: Point, radius: number, colour: string) => void} */
function paintDot(pen, at, radius, colour) {
  pen.beginPath();
  pen.arc(...at, radius, 0, 2 * Math.PI);
  pen.fillStyle = colour;
  pen.strokeStyle = DARK;
  pen.lineWidth = 4;
  pen.stroke();
  pen.fill();
}

/** @type {(pen: CanvasRenderingContext2D, at: Point, text: string) => void} */
function paintLabel(pen, [left, top], text) {
  const width = Math.min(pen.measureText(text).width, 180);
  pen.beginPath();
  pen.roundRect(left - width / 2 - 7, top - 31, width + 14, 20, 10);
  pen.fillStyle = `${DARK}d9`;
  pen.fill();
  pen.fillStyle = "#fff";
  pen.fillText(text, left, top - 20.5, width);
}

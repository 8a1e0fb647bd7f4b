// Times, positions and names as people read them.

/** @import { Moment, Stack } from "./api.js" */

const LONG = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });
const SHORT = new Intl.DateTimeFormat(undefined, {
  month: "short",
  day: "numeric",
  hour: "numeric",
  minute: "2-digit",
});

/** @param {Moment} moment */
export const longTime = (moment) => LONG.format(moment.time);

/** @param {Moment} moment */
export const shortTime = (moment) => SHORT.format(moment.time);

/** @param {number[]} position */
export const coordinates = (position) => position.map(Math.floor).join(", ");

/**
 * `minecraft:oak_log` is "oak log". A mod's name keeps its mod.
 * @param {string} name
 */
export const plainName = (name) => name.replace(/^(minecraft|default):/, "").replaceAll("_", " ");

/**
 * How many there are of each item, by the words for it.
 * @param {Stack[]} stacks
 */
export function tally(stacks) {
  /** @type {Map<string, number>} */
  const counts = new Map();
  for (const { item, label, count } of stacks) {
    const name = label ? `${plainName(item)} “${label}”` : plainName(item);
    counts.set(name, (counts.get(name) ?? 0) + count);
  }
  return counts;
}

/**
 * The x and z in "12, -40", "12 64 -40", "XYZ: 1.5 / 64 / -3" or "(40, 70, 9)".
 * @param {string} text
 * @returns {[number, number] | undefined}
 */
export function parseCoordinates(text) {
  const plain = text.replaceAll("−", "-").replace(/\b(xyz|block|pos|[xyz])\s*[:=]|[()[\]]/gi, " ");
  // Between slashes, as on Minecraft's debug screen, a comma can only be a decimal one.
  const parts = plain.includes("/")
    ? plain.replaceAll(",", ".").split("/")
    : plain.split(/[\s,;]+/);
  const numbers = parts.filter((part) => part.trim()).map(Number);
  const [x, z] = [numbers[0], numbers.at(-1)];
  const isClear = [2, 3].includes(numbers.length) && numbers.every(Number.isFinite);
  return isClear && x !== undefined && z !== undefined ? [x, z] : undefined;
}

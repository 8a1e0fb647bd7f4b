// Players, with where they were and what they carried.

import { Question } from "./api.js";
import { button, byId, fill, make, table } from "./dom.js";
import { repaint } from "./map.js";
import { marks } from "./marks.js";
import { contents } from "./places.js";
import { earlier, moment, onChange, state, update, when, world } from "./state.js";
import { coordinates, shortTime, tally } from "./words.js";

/** @import { Belongings, Player, Stack } from "./api.js" */

const SETTLE_MILLISECONDS = 120;
/** A large server has had thousands. */
const MAX_LISTED = 300;
const section = byId("players", HTMLElement);
/** @type {Player[] | Error | undefined} */
let found;
/** @type {Record<"before" | "after", Belongings | Error | null | undefined>} The chosen one's. */
const had = { before: undefined, after: undefined };

/** @type {Question<Player[]>} */
const everyone = new Question("players", "Reading players…", (answer) => {
  found = answer;
  marks.players = Array.isArray(answer) ? answer : [];
  const names = ["spawn", ...marks.players.map(({ name }) => name)];
  byId("destinations", HTMLElement).replaceChildren(...names.map((name) => new Option("", name)));
  show();
});

/** @type {(side: keyof typeof had) => Question<Belongings | null>} */
const belongings = (side) =>
  new Question("player", "", (answer) => {
    had[side] = answer;
    show();
  });
const [former, latter] = [belongings("before"), belongings("after")];

/** @param {Player} player */
export function choosePlayer({ id, position, dimension }) {
  const zoom = Math.max(state.zoom, 1);
  const view = position && dimension ? { x: position[0], z: position[2], zoom, dimension } : {};
  update({ ...view, player: id, tab: "players" });
}

/** @param {Player} player */
function whereabouts({ position, dimension, problem }) {
  const hasSeveral = world.dimensions.length > 1;
  const label = hasSeveral && world.dimensions.find(({ id }) => id === dimension)?.label;
  const known = [position && coordinates(position), label, problem].filter(Boolean);
  return known.join(" · ") || "Position unknown";
}

function show() {
  const player = marks.players.find(({ id }) => id === state.player);
  fill(section, player ? describe(player) : listAll());
  repaint();
}

function listAll() {
  if (!found) return [make("p", "quiet", "Looking…")];
  if (found instanceof Error) return [make("p", "problem", found.message)];
  const entries = found.slice(0, MAX_LISTED).map((player) => {
    const badge = make("span", "badge player", [...player.name][0]?.toUpperCase() ?? "");
    const words = make(
      "span",
      "",
      make("bdi", "", player.name),
      make("small", "", whereabouts(player)),
    );
    const entry = button("entry", () => choosePlayer(player), badge, words);
    return make("li", "", entry);
  });
  const time = shortTime(moment(state.at));
  const caption = entries.length
    ? `Where they were on ${time}`
    : `No player is stored for ${time}.`;
  const rest = found.length > MAX_LISTED ? "To find any other, type their name over the map." : "";
  return [make("p", "quiet", caption), make("ul", "", ...entries), make("p", "quiet", rest)];
}

/** @param {Player} player */
function describe(player) {
  /** @type {(title: string, now: Stack[], then: Stack[] | undefined) => Node[]} */
  const part = (title, now, then) => {
    const rows = then ? contents({ before: then, after: now }) : [...tally(now)];
    const headings = then ? ["Item", "Before", "After"] : ["Item", "Count"];
    return [
      make("h3", "", title),
      rows.length ? table(headings, rows) : make("p", "quiet", "Empty"),
    ];
  };
  const [before, after] = [had.before, had.after].map((it) => (it instanceof Error ? null : it));
  const since = before && earlier();
  const times = `${since ? `${shortTime(since)} to ` : ""}${shortTime(moment(state.at))}`;
  const hasStore = after?.stored.length || before?.stored.length;
  return [
    button("back", () => update({ player: "" }), "‹ All players"),
    make("h2", "", player.name),
    make("p", "quiet", whereabouts(player), make("br", ""), times),
    button("primary", () => update({ tab: "rollback", back: "" }), "Roll this player back…"),
    ...(had.after instanceof Error ? [make("p", "problem", had.after.message)] : []),
    ...(after ? part("Inventory", after.carried, before?.carried) : []),
    ...(after && hasStore ? part("Ender chest", after.stored, before?.stored) : []),
  ];
}

export function startPlayers() {
  onChange(() => {
    const [{ player }, since] = [state, earlier()];
    everyone.ask(when(state.at), SETTLE_MILLISECONDS);
    former.ask(player && since ? { ...when(since.name), player } : undefined, SETTLE_MILLISECONDS);
    latter.ask(player ? { ...when(state.at), player } : undefined, SETTLE_MILLISECONDS);
  });
}

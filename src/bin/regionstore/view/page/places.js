// The list of places that changed, and one place before and after.

import { Question } from "./api.js";
import { framing } from "./camera.js";
import { button, byId, fill, make, table } from "./dom.js";
import { repaint } from "./map.js";
import { marks } from "./marks.js";
import { earlier, moment, onChange, state, update, when } from "./state.js";
import { coordinates, plainName, shortTime, tally } from "./words.js";

/** @import { Block, Container, Details, Place, Places } from "./api.js" */

/** Sliding through time does not search each step that it passes. */
const SETTLE_MILLISECONDS = 250;
const section = byId("places", HTMLElement);
/** @type {Places | Error | undefined} */
let found;
/** @type {Details | Error | undefined} */
let details;

/** @type {Question<Places>} */
const list = new Question("places", "Finding what changed…", (answer) => {
  found = answer;
  marks.places = answer instanceof Error ? [] : (answer?.places ?? []);
  askForDetails();
  show();
});

/** @type {Question<Details>} */
const one = new Question("place", "Reading the place…", (answer) => {
  details = answer;
  marks.columns = answer instanceof Error ? [] : (answer?.columns ?? []);
  show();
});

const chosen = () => marks.places.find(({ id }) => id === state.place);

function span() {
  const since = earlier()?.name;
  const all = Boolean(state.all);
  return since ? { dimension: state.dimension, since, ...when(state.at), all } : undefined;
}

function askForDetails() {
  const [query, place] = [span(), chosen()];
  const own = place && {
    since: place.since,
    ...when(place.until),
    area: `${place.min}:${place.max}`,
  };
  one.ask(query && own && { ...query, ...own });
}

/**
 * Goes there, with the divider through it.
 * @param {string} id
 */
export function choosePlace(id) {
  const place = marks.places.find((it) => it.id === id);
  if (!place) return;
  const view = framing([place.min[0], place.min[2]], [place.max[0], place.max[2]], 0.6);
  update({ ...view, place: id, tab: "places", since: earlier()?.name ?? "" });
}

/** @type {(since: string, until: string) => string} */
const between = (since, until) => `${shortTime(moment(since))} to ${shortTime(moment(until))}`;

function show() {
  const place = chosen();
  fill(section, place ? describe(place) : listAll());
  repaint();
}

function listAll() {
  const since = earlier();
  if (!since)
    return [make("p", "quiet", "No checkpoint is older, so there is nothing to compare.")];
  const natural = make("input", "");
  natural.type = "checkbox";
  natural.checked = Boolean(state.all);
  natural.addEventListener("change", () => update({ all: natural.checked ? "1" : "" }));
  const head = [
    make("p", "quiet", `What changed from ${between(since.name, state.at)}`),
    make("label", "check quiet", natural, "Also new land and natural change"),
  ];
  if (!found) return [...head, make("p", "quiet", "Looking…")];
  if (found instanceof Error) return [...head, make("p", "problem", found.message)];
  const entries = found.places.map((place, index) => {
    const badge = make("span", place.isHarm ? "badge harm" : "badge", String(index + 1));
    const words = make("span", "", place.summary, make("small", "", coordinates(place.centre)));
    const entry = button("entry", () => choosePlace(place.id), badge, words);
    return make("li", "", entry);
  });
  const rest = found.count - entries.length;
  const more = rest ? `And ${rest.toLocaleString()} more, which regionstore changes lists.` : "";
  return [
    ...head,
    ...found.problems.map((problem) => make("p", "problem", problem)),
    make("ul", "", ...entries),
    make("p", "quiet", found.count ? more : "Nothing was built, broken, taken or killed."),
  ];
}

/** @param {Place} place */
function describe({ summary, centre, min, max, since, until }) {
  const rollBack = () =>
    update({ area: `${min}:${max}`, back: since, tab: "rollback", player: "" });
  const head = [
    button("back", () => update({ place: "", since: "" }), "‹ All places"),
    make("h2", "", summary),
    make("p", "quiet", `At ${coordinates(centre)}`, make("br", ""), between(since, until)),
    button("primary", rollBack, "Roll this back…"),
  ];
  if (!details) return head;
  if (details instanceof Error) return [...head, make("p", "problem", details.message)];
  const { kinds, containers, entities, isCut } = details;
  /** @type {(title: string, headings: string[], rows: (Node | string | number)[][]) => Node[]} */
  const part = (title, headings, rows) =>
    rows.length ? [make("h3", "", title), table(headings, rows)] : [];
  const blocks = kinds.map(({ before, after, count }) => [block(before), block(after), count]);
  const beings = entities.map(({ verb, name, label, position }) => [
    `${plainName(name)}${label ? ` “${label}”` : ""}: ${verb}`,
    coordinates(position),
  ]);
  return [
    ...head,
    ...containers.flatMap((container) => {
      const title = `${plainName(container.name)} at ${coordinates(container.position)}`;
      return [
        ...part(title, ["Item", "Before", "After"], contents(container)),
        ...part(
          title,
          ["Said before", "Says after"],
          container.text.some(Boolean) ? [container.text] : [],
        ),
      ];
    }),
    ...part("Animals and things", ["What", "Where"], beings),
    ...part("Blocks", ["Before", "After", "Count"], blocks),
    make("p", "quiet", isCut ? "There is more, which regionstore changes lists." : ""),
  ];
}

/** @param {Block} block */
function block({ name, colour }) {
  const swatch = make("span", "swatch");
  swatch.style.background = colour ?? "none";
  return make("span", "", swatch, plainName(name));
}

/**
 * A row for each item: its name, and how many there were and are.
 * @param {Pick<Container, "before" | "after">} container
 */
export function contents({ before, after }) {
  const [had, has] = [tally(before), tally(after)];
  return [...new Set([...had.keys(), ...has.keys()])].map((name) => {
    const [was, is] = [had.get(name) ?? 0, has.get(name) ?? 0];
    return [make("bdi", is < was ? "lost" : is > was ? "gained" : "", name), was, is];
  });
}

export function startPlaces() {
  onChange(() => {
    list.ask(span(), SETTLE_MILLISECONDS);
    askForDetails();
  });
}

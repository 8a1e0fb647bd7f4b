// The command line that rolls an area or a player back. The server writes it; nothing is run.

import { Question } from "./api.js";
import { byId } from "./dom.js";
import { repaint } from "./map.js";
import { marks } from "./marks.js";
import { earlier, indexOf, onChange, state, update, world } from "./state.js";
import { announce } from "./status.js";
import { longTime } from "./words.js";

/** @import { Line, Moment } from "./api.js" */

const backTo = byId("back-to", HTMLSelectElement);
const area = byId("area", HTMLInputElement);
const exact = byId("exact", HTMLInputElement);
const inventory = byId("inventory", HTMLInputElement);
const refusal = byId("refusal", HTMLElement);
const line = byId("line", HTMLElement);
const copy = byId("copy", HTMLButtonElement);
/** @type {Moment[] | undefined} */
let listed;

/** @type {Question<Line>} */
const question = new Question("rollback", "", (answer) => {
  const known = answer instanceof Error ? undefined : answer;
  refusal.hidden = !(answer instanceof Error);
  refusal.textContent = answer instanceof Error ? answer.message : "";
  byId("result", HTMLElement).hidden = !known;
  byId("advice", HTMLElement).textContent = known?.advice ?? "";
  line.textContent = known?.line ?? "";
  copy.textContent = "Copy";
  if (answer || !state.area) marks.area = known?.min && known.max && [known.min, known.max];
  repaint();
});

/** At the newest moment one looks at the damage, and at an older one at what is wanted back. */
function target() {
  if (world.moments.some(({ name }) => name && name === state.back)) return state.back;
  const isNewest = indexOf(state.at) === world.moments.length - 1;
  return (state.since || isNewest ? earlier()?.name : undefined) ?? state.at;
}

function show() {
  if (listed !== world.moments) {
    listed = world.moments;
    const checkpoints = listed.filter(({ name }) => name).reverse();
    backTo.replaceChildren(
      ...checkpoints.map((it) => new Option(`${longTime(it)} · ${it.name}`, it.name)),
    );
  }
  const { player, dimension } = state;
  const at = target();
  backTo.value = at;
  if (area.value !== state.area) area.value = state.area;
  byId("area-field", HTMLElement).hidden = Boolean(player);
  byId("exact-field", HTMLElement).hidden = Boolean(player);
  byId("inventory-field", HTMLElement).hidden = !player;
  const name = marks.players.find(({ id }) => id === player)?.name ?? player;
  byId("subject", HTMLElement).textContent = player
    ? `The command that restores ${name}.`
    : "Drag an area with the corners button or with Shift held, or type it.";
  if (player) question.ask({ at, player, inventory: inventory.checked });
  else
    question.ask(
      state.area ? { at, dimension, area: state.area, exact: exact.checked } : undefined,
    );
}

async function copyLine() {
  try {
    await navigator.clipboard.writeText(line.textContent ?? "");
    copy.textContent = "Copied";
  } catch {
    getSelection()?.selectAllChildren(line);
    announce("The browser does not let the page copy. The line is selected: press Ctrl+C");
  }
}

export function startRollback() {
  onChange(show);
  backTo.addEventListener("change", () => update({ back: backTo.value }));
  area.addEventListener("input", () => update({ area: area.value }));
  exact.addEventListener("change", show);
  inventory.addEventListener("change", show);
  copy.addEventListener("click", copyLine);
}

// The sliders through time.

import { byId } from "./dom.js";
import { earlier, indexOf, moment, onChange, state, update, world } from "./state.js";
import { longTime } from "./words.js";

/** More marks than this would blur into a bar. */
const MAX_TICKS = 120;
const at = byId("at", HTMLInputElement);
const since = byId("since", HTMLInputElement);
const back = byId("earlier", HTMLButtonElement);
const forward = byId("later", HTMLButtonElement);
const compare = byId("compare", HTMLButtonElement);

/** @param {number} index */
function goTo(index) {
  const target = world.moments[index];
  if (target) update({ at: target.name });
}

/** @param {number} moments */
export const step = (moments) => goTo(indexOf(state.at) + moments);

/** @type {(slider: HTMLInputElement, name: string) => void} */
function place(slider, name) {
  const steps = world.moments.length - 1;
  slider.max = String(steps);
  slider.value = String(indexOf(name));
  slider.ariaValueText = longTime(moment(name));
  slider.style.setProperty("--steps", String(steps > MAX_TICKS ? 1 : Math.max(steps, 1)));
}

function show() {
  const [index, count] = [indexOf(state.at), world.moments.length];
  place(at, state.at);
  place(since, state.since);
  since.hidden = !state.since;
  compare.ariaPressed = String(Boolean(state.since));
  compare.disabled = count < 2;
  back.disabled = index === 0;
  forward.disabled = index === count - 1;
  byId("moment-time", HTMLElement).textContent = longTime(moment(state.at));
  const name = state.at || "as the database is now";
  byId("moment-name", HTMLElement).textContent = `${index + 1} of ${count} · ${name}`;
}

export function startTimeline() {
  onChange(show);
  at.addEventListener("input", () => goTo(at.valueAsNumber));
  since.addEventListener("input", () => {
    const index = Math.min(since.valueAsNumber, world.moments.length - 2);
    update({ since: world.moments[index]?.name ?? "" });
  });
  back.addEventListener("click", () => step(-1));
  forward.addEventListener("click", () => step(1));
  compare.addEventListener("click", () => {
    if (!state.since && !earlier()) step(1);
    update({ since: state.since ? "" : (earlier()?.name ?? "") });
  });
}

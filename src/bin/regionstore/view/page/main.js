// Starts the page, and keeps up with new checkpoints.

import { request } from "./api.js";
import { byId } from "./dom.js";
import { startGestures } from "./gestures.js";
import { startMap } from "./map.js";
import { startPlaces } from "./places.js";
import { startPlayers } from "./players.js";
import { startRollback } from "./rollback.js";
import { dimension, onChange, readAddress, state, update, world } from "./state.js";
import { announce } from "./status.js";
import { startTimeline } from "./timeline.js";
import { extentOf, startTravel } from "./travel.js";
import { longTime } from "./words.js";

/** @import { World } from "./api.js" */

const POLL_MILLISECONDS = 5000;
const TABS = ["places", "players", "rollback"];
const phone = matchMedia("(max-width: 760px) and (orientation: portrait)");

/** @returns {Promise<World>} */
const fetchWorld = async () => (await request("world", { at: state.at })).json();

async function keepUp() {
  if (document.hidden) return;
  const latest = await fetchWorld();
  if (JSON.stringify(latest) === JSON.stringify(world)) return;
  const newest = latest.moments.at(-1);
  if (newest && newest.time !== world.moments.at(-1)?.time) {
    announce(`The slider now reaches ${longTime(newest)}`);
  }
  Object.assign(world, latest);
  follow(state);
}

/** @param {typeof state} wanted */
function follow(wanted) {
  const isGone = wanted.at && !world.moments.some(({ name }) => name === wanted.at);
  if (isGone) announce(`There is no checkpoint ${wanted.at} any more, so this is the newest`);
  update(wanted);
}

function startTabs() {
  for (const tab of TABS) {
    const button = byId(`tab-${tab}`, HTMLButtonElement);
    // On a phone the open list folds away, to leave the screen to the map.
    button.addEventListener("click", () => {
      update({ tab: phone.matches && state.tab === tab ? "none" : tab });
    });
    onChange(() => {
      button.ariaExpanded = String(state.tab === tab);
      byId(tab, HTMLElement).hidden = state.tab !== tab;
    });
  }
}

async function start() {
  Object.assign(state, readAddress());
  Object.assign(world, await fetchWorld());
  document.title = `${world.name} · regionstore`;
  byId("name", HTMLElement).textContent = world.name;
  if (!new URLSearchParams(location.hash.slice(1)).has("x")) {
    [state.x, state.z] = (await extentOf(dimension().id)).home;
  }
  for (const part of [startMap, startGestures, startTimeline, startTravel, startTabs]) part();
  for (const list of [startPlaces, startPlayers, startRollback]) list();
  follow(state);
  addEventListener("hashchange", () => follow(readAddress()));
  setInterval(() => keepUp().catch(announce), POLL_MILLISECONDS);
}

start().catch((error) => {
  byId("status", HTMLElement).textContent = "";
  byId("places", HTMLElement).textContent = error.message;
  announce(error);
});

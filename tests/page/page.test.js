// Drives the page as an owner would. REGIONSTORE is the command to test.

import assert from "node:assert/strict";
import { execFileSync, execSync } from "node:child_process";
import { mkdtempSync, readFileSync, realpathSync, rmSync } from "node:fs";
import { get } from "node:http";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { after, afterEach, before, test } from "node:test";
import { launch, serve, settled } from "./browser.js";
import { ADA, MARKUP, writeWorld } from "./world.js";

const command = resolve(process.env.REGIONSTORE);
const folder = realpathSync(mkdtempSync(join(tmpdir(), "page-")));
// A shell would do things with these names, if they were not quoted.
const [world, db] = [join(folder, "Bob's $(server); x"), join(folder, "my `world`.db")];
const run = (...args) => execFileSync(command, args, { encoding: "utf8" });
const snapshot = () => JSON.parse(run("snapshot", world, db, "--json")).checkpoint;
const shell = (line) => {
  const env = { ...process.env, PATH: `${dirname(command)}:${process.env.PATH}` };
  return execSync(line, { env, cwd: tmpdir(), encoding: "utf8" });
};
const SLAB = "#x=104&z=104&zoom=2";
let server, address, browser, peace, page, faults;

before(async () => {
  writeWorld(world, false);
  peace = snapshot();
  writeWorld(world, true);
  snapshot();
  [{ server, address }, browser] = await Promise.all([serve(command, db), launch()]);
});

afterEach(async () => {
  if (!page) return;
  const title = await page.title();
  await page.context().close();
  page = undefined;
  assert.notEqual(title, "ran");
  assert.deepEqual(faults, []);
});

after(async () => {
  server?.kill();
  await browser?.close();
  rmSync(folder, { recursive: true });
});

async function open(hash, options = { viewport: { width: 1168, height: 700 } }) {
  const permissions = ["clipboard-read", "clipboard-write"];
  page = await (await browser.newContext({ ...options, permissions })).newPage();
  faults = [];
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("console", (message) => message.type() === "error" && faults.push(message.text()));
  page.on("request", (it) => it.url().startsWith(address) || faults.push(it.url()));
  await page.goto(address + hash);
  await settled(page);
}

/** What the map shows so many pixels right of its middle, and below it. */
async function seen(right, down) {
  await settled(page);
  const [red, green, blue] = await page
    .locator("#map")
    .evaluate(
      (map, [x, y]) => [
        ...map.getContext("2d").getImageData(map.width / 2 + x, map.height / 2 + y, 1, 1).data,
      ],
      [right, down],
    );
  if (red + green + blue < 70) return "void";
  if (blue > Math.max(red, green)) return "water";
  if (green > red) return "grass";
  return green > 150 ? "gold" : "red";
}

const kept = (fields) =>
  page.waitForFunction((wanted) => {
    const given = new URLSearchParams(location.hash.slice(1));
    return Object.entries(wanted).every(([key, value]) => given.get(key) === String(value));
  }, fields);
const press = (name) => page.getByRole("button", { name }).click();
const row = (text) => page.locator("section:visible tr", { hasText: text }).locator("td");

test("it starts at spawn, pans and zooms, and the address keeps the view", async () => {
  await open("");
  await kept({ x: 128, z: 140, zoom: 0 });
  assert.deepEqual(
    [await seen(30, 30), await seen(-110, 0), await seen(200, 0)],
    ["grass", "water", "void"],
  );
  await page.mouse.move(400, 350);
  await page.mouse.down();
  await page.mouse.move(500, 370);
  await page.mouse.up();
  await page.mouse.move(400, 350);
  await page.mouse.wheel(0, -240);
  await kept({ x: 28, z: 120, zoom: 1 });
  await page.reload();
  assert.deepEqual([await seen(0, 0), await seen(80, 0)], ["water", "grass"]);
});

test("the slider goes through time, and the divider shows two moments", async () => {
  await open(SLAB);
  assert.equal(await seen(-20, 20), "grass");
  await page.locator("#at").fill("0");
  assert.equal(await seen(-20, 20), "gold");
  await kept({ at: peace });
  await press("Compare");
  assert.deepEqual([await seen(-20, 20), await seen(20, 20)], ["gold", "grass"]);
  await page
    .locator("#swipe-handle")
    .dragTo(page.locator("#map"), { targetPosition: { x: 600, y: 400 } });
  assert.equal(await seen(20, 20), "gold");
});

test("a broken chunk is drawn and named, and the Nether shows below its roof", async () => {
  await open("#x=168&z=104&zoom=2");
  assert.equal(await seen(0, 0), "red");
  await page.mouse.move(400, 350);
  await page.locator("#pointer", { hasText: "Unreadable chunk" }).waitFor();
  await page.locator("#places", { hasText: "160, 96 is unreadable" }).waitFor();
  await page.getByLabel("Dimension").selectOption({ label: "Nether" });
  await kept({ dimension: "world/DIM-1/region" });
  await page.mouse.move(420, 370);
  await page.locator("#pointer", { hasText: "5, 8, 5 · netherrack" }).waitFor();
});

test("a place shows its blocks and its chest before and after, with names as text", async () => {
  await open("");
  await page.locator("#places .entry").first().click();
  await row("gold block").first().waitFor();
  assert.deepEqual(await row("gold block").allTextContents(), ["gold block", "air", "255"]);
  assert.deepEqual(await row("diamond").allTextContents(), ["diamond", "40", "0"]);
  assert.equal(await row("iron sword").first().textContent(), `iron sword “${MARKUP}”`);
  await press("Roll this back");
  await page.locator("#line", { hasText: "--area 96,9,96:111,9,111" }).waitFor();
});

test("one can go to coordinates, to spawn and to a player, and see what they carried", async () => {
  await open("");
  const go = async (text) => {
    await page.locator("#destination").fill(text);
    await page.keyboard.press("Enter");
  };
  await go("XYZ: 12,5 / 64 / -3");
  await kept({ x: 12.5, z: -3 });
  await go("spawn");
  await kept({ x: 128, z: 140 });
  await go("ada");
  await kept({ x: 200.5, z: 30.5 });
  await row("bread").nth(2).waitFor();
  assert.deepEqual(await row("bread").allTextContents(), ["bread", "7", "2"]);
  await press("Roll this player back");
  await page.getByLabel("Only what they carry").check();
  await page.locator("#line", { hasText: `--player ${ADA} --inventory` }).waitFor();
  assert.match(shell(await page.locator("#line").textContent()), /--yes/);
  await press("Players");
  await press("All players");
  await page.locator("#players .entry", { hasText: MARKUP }).click();
  await kept({ dimension: "world/DIM-1/region", x: 20.5 });
});

test("the keyboard alone pans, zooms, steps through time and opens a place", async () => {
  await open(SLAB);
  for (const key of ["Tab", "ArrowRight", "-", "["]) await page.keyboard.press(key);
  await kept({ x: 128, zoom: 1, at: peace });
  await page.keyboard.press("]");
  const entry = page.locator("#places .entry").first();
  await entry.waitFor();
  for (let tabs = 0; !(await entry.evaluate((it) => it === document.activeElement)); tabs++) {
    assert.ok(tabs < 30, "Tab never reaches the list");
    await page.keyboard.press("Tab");
  }
  await page.keyboard.press("Enter");
  await row("diamond").first().waitFor();
  assert.match(await page.evaluate(() => document.activeElement.textContent), /All places/);
});

test("it fits a phone, and two fingers zoom", async () => {
  await open(SLAB, { viewport: { width: 360, height: 720 }, isMobile: true, hasTouch: true });
  for (const control of await page.locator("button:visible, input:visible, select:visible").all()) {
    const { x, width } = await control.boundingBox();
    assert.ok(x >= 0 && x + width <= 360, await control.evaluate((it) => it.outerHTML));
  }
  const session = await page.context().newCDPSession(page);
  const fingers = (apart) => [180 - apart, 180 + apart].map((x, id) => ({ x, y: 200, id }));
  for (const [type, touchPoints] of [
    ["touchStart", fingers(30)],
    ["touchMove", fingers(60)],
    ["touchEnd", []],
  ]) {
    await session.send("Input.dispatchTouchEvent", { type, touchPoints });
  }
  await kept({ zoom: 3 });
  await page.getByRole("button", { name: "Places" }).tap();
  assert.ok((await page.locator("#map").boundingBox()).height > 640);
});

test("it answers only to its token and its own host, and serves no stored file", async () => {
  const { port, pathname } = new URL(address);
  const status = (path, host = `localhost:${port}`) =>
    new Promise((done) => {
      get({ host: "127.0.0.1", port, path, headers: { host } }, (it) =>
        done(it.resume().statusCode),
      );
    });
  assert.equal(await status(pathname), 200);
  assert.equal(await status(pathname, `localhost.example:${port}`), 403);
  for (const path of [
    "/",
    "/main.js",
    "/api/world?at=",
    `${pathname.slice(0, -2)}/api/world?at=`,
  ]) {
    assert.equal(await status(path), 403, path);
  }
  for (const path of ["usercache.json", "world/level.dat", "..%2Fusercache.json"]) {
    assert.equal(await status(pathname + path), 404, path);
  }
});

// This one changes the world, so it comes last.
test("a dragged area gives a line that puts just that back, and the new checkpoint shows", async () => {
  await open(SLAB);
  await press("Select an area");
  await page.mouse.move(400 - 30, 350 - 30);
  await page.mouse.down();
  await page.mouse.move(400 - 2, 350 + 30);
  await page.mouse.up();
  await page.locator("#line", { hasText: `${peace} --area 96,96:103,111` }).waitFor();
  await press("Copy");
  const line = await page.evaluate(() => navigator.clipboard.readText());
  assert.equal(line, await page.locator("#line").textContent());

  if (process.platform === "linux") {
    await settled(page);
    const holds = () => readFileSync(`/proc/${server.pid}/maps`, "utf8").includes(db);
    assert.ok(!holds() || !holds(), "an idle page keeps the database open");
  }
  shell(`${line} --server-stopped --yes`);
  const mended = snapshot();
  await page.waitForFunction(() => document.querySelector("#at").max === "3");
  await page.locator("#at").fill("3");
  await kept({ at: mended });
  assert.deepEqual([await seen(-20, 20), await seen(20, 20)], ["gold", "grass"]);
});

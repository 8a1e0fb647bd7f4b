// Starts `regionstore view` and Chromium.

import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { chromium } from "playwright-core";

export async function serve(command, ...args) {
  const server = spawn(command, ["view", ...args], { stdio: ["ignore", "pipe", "inherit"] });
  const failed = once(server, "exit").then(() => ["the server has ended"]);
  const [line] = await Promise.race([once(createInterface(server.stdout), "line"), failed]);
  if (!line.startsWith("Open ")) throw new Error(line);
  return { server, address: line.slice("Open ".length) };
}

export function launch() {
  const onPath = () =>
    execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim();
  const quiet = ["background-networking", "component-update", "sync", "quic", "gpu"];
  const args = ["--no-first-run", ...quiet.map((it) => `--disable-${it}`)];
  return chromium.launch({ executablePath: process.env.CHROMIUM ?? onPath(), args });
}

/** Waits until the page has loaded all that it wants, and has painted it. */
export async function settled(page) {
  await page.locator("#status").waitFor({ state: "hidden" });
  await page.evaluate(() => new Promise((done) => requestAnimationFrame(() => setTimeout(done))));
}

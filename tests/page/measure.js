// Times the page in Chromium: node tests/page/measure.js REGIONSTORE DB
// DB needs two checkpoints. Memory is the server's peak, mapped files included, so this needs Linux.

import { readFileSync } from "node:fs";
import { launch, serve } from "./browser.js";

const [command, db] = process.argv.slice(2);
const browser = await launch();
const page = await browser.newPage({ viewport: { width: 1440, height: 900 } });
await page.goto("about:blank");

/**
 * Clicks `id`, if any, and prints the seconds from that or from the page's start until each tile
 * in sight has been painted, and until each is in full detail.
 */
async function time(what, id) {
  const [shown, whole] = await page.evaluate(async (id) => {
    const start = id ? performance.now() : 0;
    document.getElementById(id)?.click();
    await new Promise(requestAnimationFrame);
    const until = async (states) => {
      while (!states.includes(document.body.dataset.tiles))
        await new Promise(requestAnimationFrame);
      return ((performance.now() - start) / 1000).toFixed(2);
    };
    return [await until(["rough", "whole"]), await until(["whole"])];
  }, id);
  console.log(`${what}: shown in ${shown} s, whole in ${whole} s`);
  await page.locator("#status").waitFor({ state: "hidden", timeout: 0 });
}

const { server, address } = await serve(command, db);
try {
  await page.goto(address);
  await time("First view");
  await time("A step back", "earlier");
  await page.click("#later");
  await time("The whole world", "whole");
  await time("A step back", "earlier");
  const [, peak] = readFileSync(`/proc/${server.pid}/status`, "utf8").match(/VmHWM:\s*(\d+)/);
  console.log(`Peak memory: ${Math.round(peak * 1.024e-3)} MB`);
} finally {
  server.kill();
  await browser.close();
}

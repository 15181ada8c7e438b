// Times the page of 2,000 busy scripts: `.ci/recorder measure`, or `node measure.cjs PAGES`.

const assert = require("node:assert/strict");
const fs = require("node:fs");
const path = require("node:path");
const { LAPTOP, Viewer, launch } = require("./viewer.cjs");

const OPENINGS = 5;
const STEPS = 200;

/**
 * @param {string} what
 * @param {number[]} millis
 */
function report(what, millis) {
  millis.sort((a, b) => a - b);
  const at = (/** @type {number} */ share) => millis[Math.floor((millis.length - 1) * share)].toFixed(1);
  console.log(`${what}: median ${at(0.5)} ms, 95th percentile ${at(0.95)} ms, worst ${at(1)} ms`);
}

/**
 * Runs in the page. In each of the browser's frames, moves the slider or zooms. Returns the time
 * from the start of each such frame until the page's script, the layout and the painting were done.
 * @param {{ steps: number, action: "scrub" | "zoom" }} options
 */
async function timeSteps({ steps, action }) {
  const scrubber = /** @type {HTMLInputElement} */ (document.getElementById("scrubber"));
  const millis = [];
  for (let step = 0; step < steps; step++) {
    let start = 0;
    requestAnimationFrame(() => (start = performance.now()));
    if (action === "zoom") {
      document.getElementById(step % 16 < 8 ? "zoom-in" : "zoom-out")?.click();
    } else {
      scrubber.value = String((step * 17) % 3600);
      scrubber.dispatchEvent(new Event("input"));
    }
    await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
    millis.push(performance.now() - start);
  }
  return millis;
}

async function main() {
  const file = path.resolve(process.argv[2], "crowd.html");
  const browser = await launch();
  console.log(`Chromium ${browser.version()}, a page of ${(fs.statSync(file).size / 1e6).toFixed(1)} MB`);
  const openings = [];
  for (let round = 0; round < OPENINGS; round++) {
    const { page } = await Viewer.open(browser, file, LAPTOP);
    openings.push(await page.evaluate(() => performance.now()));
    await page.close();
  }
  report("from navigation to the first picture of the rows", openings);

  const viewer = await Viewer.open(browser, file, LAPTOP);
  const time = (/** @type {"scrub" | "zoom"} */ action) => viewer.page.evaluate(timeSteps, { steps: STEPS, action });
  report("a step of scrubbing, folded", await time("scrub"));
  await viewer.row("2,000 ×").locator(".name").click();
  report("a step of scrubbing, unfolded", await time("scrub"));
  report("a step of zooming, unfolded", await time("zoom"));
  assert.deepEqual(viewer.faults, []);
  await browser.close();
}

main();

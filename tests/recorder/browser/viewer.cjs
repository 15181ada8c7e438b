// Opens a recorder's page from a file in Chromium, and works it as a user would.

const { execFileSync } = require("node:child_process");
const { pathToFileURL } = require("node:url");
const { chromium } = require("playwright-core");

/** @typedef {{ width: number, height: number }} Size */

const LAPTOP = { width: 1366, height: 768 };
const PHONE = { width: 390, height: 844 };

function launch() {
  return chromium.launch({ executablePath: execFileSync("which", ["chromium"], { encoding: "utf8" }).trim() });
}

class Viewer {
  /** @param {import("playwright-core").Page} page */
  constructor(page) {
    this.page = page;
    /** @type {string[]} Errors, dialogs, and requests for anything but the page. */
    this.faults = [];
  }

  /**
   * @param {import("playwright-core").Browser} browser
   * @param {string} file
   * @param {Size} viewport
   */
  static async open(browser, file, viewport) {
    const viewer = new Viewer(await browser.newPage({ viewport, offline: true }));
    const { page, faults } = viewer;
    const url = pathToFileURL(file).href;
    page.setDefaultTimeout(120_000);
    page.on("pageerror", (error) => faults.push(String(error.stack)));
    // A request that the page's own policy blocks is reported on the console.
    page.on("console", (message) => message.type() === "error" && faults.push(message.text()));
    page.on("dialog", (dialog) => faults.push(`a dialog: ${dialog.message()}`));
    page.on("request", (request) => request.url() === url || faults.push(`a request for ${request.url()}`));
    await page.goto(url);
    await viewer.painted();
    return viewer;
  }

  /** Waits until the page has drawn what it was last asked for. */
  painted() {
    return this.page.evaluate(() => new Promise((done) => requestAnimationFrame(() => setTimeout(done))));
  }

  /** @param {string} selector */
  async text(selector) {
    await this.painted();
    return (await this.page.locator(selector).textContent()) ?? "";
  }

  /** @param {string} selector */
  async texts(selector) {
    await this.painted();
    return this.page.locator(selector).allTextContents();
  }

  /** The number of the chosen frame. */
  async frame() {
    return Number((await this.text("#frame")).split(/[ ,]/)[1]);
  }

  /** The numbers of the first and the last frame that the timeline shows. */
  async framesInView() {
    await this.painted();
    return (await this.page.locator("#axis").getAttribute("aria-label"))?.match(/\d+/g)?.map(Number) ?? [];
  }

  /** @param {string[]} keys */
  async press(...keys) {
    for (const key of keys) await this.page.keyboard.press(key);
  }

  /** @param {number} position Counts the page's frames from 0. */
  scrubTo(position) {
    return this.page.locator("#scrubber").fill(String(position));
  }

  /** @param {string} text */
  async search(text) {
    await this.page.locator("#search").fill(text);
    await this.press("Enter");
  }

  /** @param {string | RegExp} name */
  row(name) {
    return this.page.locator(".row", { hasText: name }).first();
  }

  /**
   * The point of a row's bars that is `share` of the way from left to right.
   * @param {string | RegExp} name
   * @param {number} share
   * @returns {Promise<[number, number]>}
   */
  async pointOf(name, share) {
    await this.painted();
    const box = await this.row(name).locator("canvas").boundingBox();
    if (!box) throw new Error(`the row ${name} is not in sight`);
    return [box.x + box.width * share, box.y + box.height / 2];
  }

  /**
   * The name that the legend gives to the colour near the lower edge of a row's bar, or "" if
   * nothing is drawn there.
   * @param {string | RegExp} name
   * @param {number} share
   */
  async colourOf(name, share) {
    await this.painted();
    const find = (/** @type {HTMLCanvasElement} */ canvas, /** @type {number} */ share) => {
      const pixel = canvas.getContext("2d")?.getImageData(Math.floor(canvas.width * share), 23, 1, 1).data ?? [];
      if (pixel[3] === 0) return "";
      const colour = `rgb(${pixel.slice(0, 3).join(", ")})`;
      const swatches = [...document.querySelectorAll("#legend .swatch")];
      return swatches.find((it) => getComputedStyle(it).backgroundColor === colour)?.parentNode?.textContent ?? colour;
    };
    return this.row(name).locator("canvas").evaluate(find, share);
  }
}

module.exports = { LAPTOP, PHONE, Viewer, launch };

// Checks what the recorder's pages show. `.ci/recorder` has `scenes.rs` and the examples write the
// pages, and then runs this:
//
//   node check.cjs PAGES PICTURES

const assert = require("node:assert/strict");
const fs = require("node:fs");
const path = require("node:path");
const { after, test } = require("node:test");
const { LAPTOP, PHONE, Viewer, launch } = require("./viewer.cjs");

/**
 * What one snapshot said, as `scenes.rs` writes it.
 * @typedef {{ kind: string, line: string | null, seconds: number | null, frames: number | null }} Wait
 * @typedef {{ id: string, labels: string[], isPaused: boolean, waits: Wait[] }} Script
 * @typedef {{ frame: number, scripts: Script[] }} Snapshot
 */

const [pages, pictures] = process.argv.slice(2);
const browser = launch();
after(async () => (await browser).close());

/** @param {string} name */
const readJson = (name) => JSON.parse(fs.readFileSync(path.join(pages, `${name}.json`), "utf8"));

/**
 * A test of one page. It fails too if the page reports an error, or asks the network for anything.
 * @param {string} name
 * @param {string} title
 * @param {(viewer: Viewer) => Promise<void>} check
 */
function testPage(name, title, check, size = LAPTOP) {
  test(`${name}: ${title}`, async () => {
    const viewer = await Viewer.open(await browser, path.resolve(pages, `${name}.html`), size);
    try {
      await viewer.page.screenshot({ path: path.join(pictures, `${name}-${size.width}.png`), fullPage: true });
      await check(viewer);
    } finally {
      await viewer.page.close();
      assert.deepEqual(viewer.faults, []);
    }
  });
}

/**
 * The line of the example `inspect` that has `code` in it, as the page gives it.
 * @param {string} code
 */
function lineInLevel(code) {
  const file = "examples/inspect/level.rs";
  const lines = fs.readFileSync(path.join(__dirname, "../../..", file), "utf8").split("\n");
  return `${file}:${lines.findIndex((line) => line.includes(code)) + 1}`;
}

/**
 * Each row's depth in the tree, and its title.
 * @param {Viewer} viewer
 */
function rowsWithLevels(viewer) {
  return viewer.page.$$eval(".row", (rows) =>
    rows.map((row) => `${row.ariaLevel} ${row.querySelector(".title")?.textContent}`),
  );
}

/**
 * Steps through all frames, and compares the page with the snapshots that it was made from.
 * @param {Viewer} viewer
 * @param {Snapshot[]} snapshots
 */
async function compareEveryFrame(viewer, snapshots) {
  await viewer.press("Home");
  for (const { frame, scripts } of snapshots) {
    assert.equal(await viewer.frame(), frame);
    const entries = await viewer.page.$$eval("#snapshot .entry", (entries) =>
      entries.map((entry) => [...entry.children].map((line) => line.textContent ?? "")),
    );
    const shown = new Map(entries.map((lines) => [lines[0].match(/^(script )?#\d+/)?.[0], lines]));
    shown.delete(undefined);
    assert.deepEqual([...shown.keys()].sort(), scripts.map(({ id }) => id).sort(), `frame ${frame}`);
    for (const { id, labels, isPaused, waits } of scripts) {
      const lines = shown.get(id) ?? [];
      const context = `frame ${frame}: ${JSON.stringify(waits)} is shown as ${JSON.stringify(lines)}`;
      assert.equal(lines.includes("paused"), isPaused, context);
      assert(labels.length === 0 || lines[1] === labels.join(" › "), context);
      const waitLines = lines.filter((line) => line.includes(" at "));
      assert.equal(waitLines.length, waits.length, context);
      waits.forEach(({ kind, line, seconds, frames }, index) => {
        const [what, left] = waitLines[index].split(", ");
        assert.equal(what, `${kind} at ${line}`, context);
        // The recorder rounds to a millisecond, and the page to a hundredth of a second.
        if (seconds !== null) assert(Math.abs(parseFloat(left) - seconds) < 0.0056, context);
        if (frames !== null) assert.equal(parseInt(left.replaceAll(",", "")), frames, context);
      });
    }
    await viewer.press("ArrowRight");
  }
}

testPage("inspect", "each planted bug is listed and drawn, and leads to its row and frame", async (viewer) => {
  assert.equal(await viewer.text("#findings h2"), "4 likely bugs");
  assert.deepEqual(await viewer.texts(".finding"), [
    `!Deadlock. “left guard” waits at ${lineInLevel("join(other)")} for “right guard”, which waits for “left guard”.`,
    `!Runaway. “echo”, spawned at ${lineInLevel("spawn(echo())")}, would not let the tick end. Look for a loop that never waits for a frame.`,
    `!Waits for its own permit. “quest” took a permit at ${lineInLevel("_whole_talk")}, and asks again at ${lineInLevel("_turn")}.`,
    `?Still waiting. “gate” has waited 7.98 s for Signal::wait at ${lineInLevel("lever.wait()")}. It began to listen in frame 121. Was the signal emitted before that?`,
  ]);
  for (const name of [/^!left guard/, /^!right guard/, "echo", "quest"]) {
    assert.equal(await viewer.colourOf(name, 0.9), "likely bug");
  }
  assert.equal(await viewer.colourOf("gate", 0.18), "timer");
  assert.equal(await viewer.colourOf("gate", 0.9), "signal or channel");
  assert.equal(await viewer.colourOf("lever", 0.9), "");
  assert.equal(await viewer.colourOf("music", 0.9), "idle");
  assert.equal(await viewer.colourOf("herald", 0.9), "permit");
  assert((await viewer.text("#snapshot")).includes(`permit taken by “quest” at ${lineInLevel("_whole_talk")}`));

  await viewer.page.locator(".finding", { hasText: "gate" }).click();
  assert.equal(await viewer.frame(), 121);
  assert.match(await viewer.text("#chosen"), /gate.*Signal::wait at .*, since frame 121$/);
  assert.match(await viewer.text("#notes"), /frame 61 +the lever is pulled$/);
  await viewer.page.locator(".finding", { hasText: "left guard" }).click();
  await viewer.page.locator("#chosen .link").click();
  assert.match(await viewer.text(".row[aria-selected=true]"), /right guard/);
});

testPage("inspect", "a drag, the slider and the keys choose a frame", async (viewer) => {
  const { mouse } = viewer.page;
  assert.equal(await viewer.frame(), 600);
  await mouse.move(...(await viewer.pointOf("gate", 0.5)));
  assert.match(await viewer.text("#tip"), /gate.*Signal::wait/);
  await mouse.down();
  await mouse.move(...(await viewer.pointOf("gate", 90.5 / 600)), { steps: 5 });
  await mouse.up();
  assert.equal(await viewer.frame(), 91);
  assert.match(await viewer.text("#chosen"), /gate.*wait_seconds at .*, 0.50 s left, since frame 1$/);
  for (const [key, frame] of Object.entries({ ArrowLeft: 90, "Shift+ArrowRight": 100, ".": 121, ",": 1, End: 600 })) {
    await viewer.press(key);
    assert.equal(await viewer.frame(), frame, key);
  }
  await viewer.press("ArrowDown");
  assert.match(await viewer.text("#chosen"), /lever.*ended in frame 61$/);
  await viewer.scrubTo(29);
  assert.match(await viewer.text("#chosen"), /lever.*0.52 s left/);
});

testPage("inspect", "zooming keeps the chosen frame in view, and draws the bars again", async (viewer) => {
  await viewer.scrubTo(60);
  assert.equal(await viewer.colourOf("gate", 0.9), "signal or channel");
  await viewer.press("+", "+");
  await viewer.page.locator("#zoom-in").click();
  assert.deepEqual(await viewer.framesInView(), [54, 128]);
  assert.equal(await viewer.colourOf("gate", 0.8), "timer");
  await viewer.press("End");
  assert.deepEqual(await viewer.framesInView(), [526, 600]);
  await viewer.press("0");
  assert.deepEqual(await viewer.framesInView(), [1, 600]);

  await viewer.page.mouse.move(...(await viewer.pointOf("gate", 0.5)));
  await viewer.page.keyboard.down("Control");
  await viewer.page.mouse.wheel(0, -200);
  await viewer.page.keyboard.up("Control");
  await viewer.page.waitForSelector('#axis:not([aria-label="Frames 1 to 600"])');
  const [first, last] = await viewer.framesInView();
  assert(Math.abs(first - 151) <= 1 && last === first + 299, `${first} to ${last}`);
});

testPage("inspect", "scripts from one line are one row, which unfolds", async (viewer) => {
  const tick = `Interval::tick at ${lineInLevel("flame.tick()")}`;
  assert((await viewer.text("#snapshot")).includes(`500 × ${tick}`));
  const folded = (await viewer.texts(".row")).length;
  assert(folded < 15);
  await viewer.row("500 ×").locator(".name").click();
  assert((await viewer.texts(".row")).length > folded + 5);
  await viewer.press("ArrowDown");
  assert((await viewer.text("#chosen")).includes(tick));
  await viewer.press("ArrowUp", "Enter");
  assert.equal((await viewer.texts(".row")).length, folded);
});

testPage("inspect", "the search finds names, waits, lines, ids and notes", async (viewer) => {
  const searches = {
    "LEFT GUARD": ["left guard"],
    wait_seconds: ["herald", "gate", "lever", "quest"],
    [lineInLevel("lever.wait()")]: ["gate"],
    "#503": ["gate"],
  };
  for (const [text, names] of Object.entries(searches)) {
    await viewer.search(text);
    assert.deepEqual(await viewer.texts(".row .title"), ["everything", "castle", ...names], text);
  }
  await viewer.search("is pulled");
  assert.deepEqual(await viewer.texts(".row"), []);
  await viewer.page.locator(".note").click();
  assert.equal(await viewer.frame(), 61);
});

testPage(
  "inspect",
  "a narrow window needs no scrolling sideways",
  async (viewer) => {
    assert.equal(await viewer.page.evaluate(() => document.documentElement.scrollWidth), PHONE.width);
    await viewer.page.locator(".finding", { hasText: "gate" }).click();
    await viewer.page.mouse.click(...(await viewer.pointOf("gate", 0.1)));
    assert.match(await viewer.text("#chosen"), /gate.*wait_seconds/);
  },
  PHONE,
);

testPage("boss", "a healthy fight has no findings, and shows its notes, labels and pause", async (viewer) => {
  assert.equal(await viewer.text("#findings"), "No likely bugs");
  // These scripts are in four scopes, all below the level that is paused. Hatching changes their colour.
  assert.equal(await viewer.colourOf("8 ×", 0.53), "every frame");
  assert.match(await viewer.colourOf("8 ×", 0.65), /^rgb/);
  await viewer.search("paused");
  await viewer.page.locator(".note").click();
  await viewer.search("");
  assert.match(await viewer.text("#snapshot"), /scope level from \S+paused, hold_pause at \S+scripts.rs/);
  assert.match(await viewer.text("#snapshot"), /phase 2paused/);
});

testPage("clocks", "every frame is as its snapshot was", async (viewer) => {
  await compareEveryFrame(viewer, readJson("clocks"));
  await viewer.scrubTo(160 - 51);
  assert.match(await viewer.text("#snapshot"), /scope room from \S+time scale 0.3skipped \d+ frames/);
  await viewer.row("sleeper").locator(".name").click();
  assert.match(await viewer.text("#chosen"), /since before frame 51$/);
});

testPage("breaks", "frames may stand still, jump and go back", async (viewer) => {
  await compareEveryFrame(viewer, readJson("breaks"));
  await viewer.search("frame");
  assert.deepEqual(await viewer.texts(".note bdi"), [
    "frame 9 stood still for 10 snapshots",
    "jumped from frame 19 to 80",
    "went back from frame 90 to 1",
  ]);
  await viewer.search("");
  // The hero has another id after the load, and still one row.
  assert.deepEqual(await viewer.texts(".row .title"), ["level", "hero", "newcomer"]);
});

testPage("rollback", "a saveable script keeps its row when a load gives it other ids", async (viewer) => {
  assert.match(await viewer.text("#summary"), /^2 scripts in 60 frames/);
  assert.deepEqual(await viewer.texts(".row .title"), ["everything", "#0 Enemy::Patrol", "#1 Enemy::Doze"]);
  await compareEveryFrame(viewer, readJson("rollback"));
});

testPage("lair", "a saveable script is one row under its parent, through all its states", async (viewer) => {
  const shaman = `#3 Enemy::Chant("<img src=x onerror='window.injected = 1'>")`;
  assert.deepEqual(await rowsWithLevels(viewer), [
    "1 everything",
    "2 #0 Enemy::Lair",
    "3 dripping",
    "3 #1 Enemy::Flee { id: 77 }",
    "3 Enemy::Goblin",
    "2 #2 Enemy::Doze",
    `2 ${shaman}`,
  ]);
  assert.deepEqual(await viewer.texts(".finding"), [
    `!Skip gave up. “${shaman}” had not ended after an hour of extra frames. Look for an endless loop in it.`,
    "?Events pile up. “#2 Enemy::Doze” has not read 130 events.",
    `?Long journal. “${shaman}” makes saves grow. Look for a loop that should return its state instead.`,
  ]);
  assert.equal(await viewer.page.locator("img").count(), 0);
  assert.equal(await viewer.colourOf("Lair", 0.5), "condition");
  assert.equal(await viewer.colourOf("id: 77", 0.31), "signal or channel");
  assert.equal(await viewer.colourOf("id: 77", 0.71), "every frame");
  assert.equal(await viewer.colourOf("20 ×", 0.5), "signal or channel");

  await viewer.scrubTo(29);
  const lines = await viewer.texts("#snapshot .entry > div");
  const snapshot = lines.join("; ").replace(/\S+saveable.rs:\d+/g, "LINE");
  for (const entry of [
    "script #0 Enemy::Lair from LINE; Cx::until at LINE",
    "script #1 Enemy::Goblin { id: 77 } from LINE; Cx::event at LINE",
    "20 × script Enemy::Goblin from LINE; 20 × Cx::event at LINE",
    "s left; 10 unread events",
  ]) {
    assert(snapshot.includes(entry), `${entry} in ${snapshot}`);
  }
  await viewer.search("id: 13");
  assert.deepEqual(await viewer.texts(".row .title"), ["everything", "#0 Enemy::Lair", "#17 Enemy::Goblin { id: 13 }"]);
  await viewer.search("cx::tween");
  await viewer.row("id: 77").locator(".name").click();
  await viewer.press(".");
  assert.equal(await viewer.frame(), 50);
  assert.match(await viewer.text("#chosen"), /Flee { id: 77 } from \S+to the exitCx::tween at \S+ 1.00 s left/);
});

testPage("plugin", "saveable scripts of two types have the same ids, and are kept apart", async (viewer) => {
  assert.deepEqual(await rowsWithLevels(viewer), [
    "1 everything",
    "2 music",
    "2 imps, orcs",
    "3 imps",
    "4 imp #0 Enemy::Patrol",
    "5 imp #1 Enemy::Doze",
    "3 orcs",
    "4 orc #0 Enemy::Patrol",
    "5 orc #1 Enemy::Doze",
  ]);
  await viewer.scrubTo(30);
  await viewer.row("orc #1").locator(".name").click();
  assert.match(await viewer.text("#chosen"), /^script orc #1 Enemy::Doze .*wait_seconds at .*, 99.50 s left/);
});

testPage("troubles", "each other kind of likely bug is listed", async (viewer) => {
  const findings = (await viewer.texts(".finding")).map((text) => text.replace(/\S+scenes.rs:\d+/g, "LINE"));
  assert.deepEqual(findings, [
    "!Stuck. “lost”, spawned at LINE, awaits a future that kept no waker, so nothing can wake it. If that is meant, use forever().",
    "!Deadlock over a permit. “cook” waits at LINE for “baker”, which waits for “cook”.",
    "!Skip gave up. “credits” had not ended after an hour of extra frames. Look for an endless loop in it.",
    "!Guard that cannot run. The on_exit at LINE waits for recorder::scenes::troubles::NeverLent to be lent.",
    "?Skip held back. “intro” played at normal speed because of wait_until at LINE.",
    "?Still stopped. “shop” has stood still for 6.65 s: paused, hold_pause at LINE.",
    "?Values pile up. “slow reader” has not read 430 values in the subscription from LINE.",
    "?Values pile up. No script reads the 431 values in the subscription from LINE.",
  ]);
  assert.equal(await viewer.colourOf("intro", 0.15), "skip");
});

testPage("texts", "names, labels and notes stay text", async (viewer) => {
  /** @type {string[]} */
  const texts = readJson("texts-expected");
  for (const [index, text] of texts.entries()) {
    await viewer.search("");
    await viewer.scrubTo(index * 5 + 4);
    assert.equal((await viewer.texts(".note bdi")).at(-1), text);
    // A search box cannot hold every character, so search for the text's start.
    await viewer.search(text.slice(0, 4) === "nul " ? "nul" : text.slice(0, 5));
    assert((await viewer.texts(".row .title")).includes(text), text);
    // The scope's name, the script's name and the label.
    assert.deepEqual((await viewer.texts("#snapshot bdi")).slice(-3), [text, text, text]);
    await viewer.page.mouse.move(...(await viewer.pointOf(/^!/, 0.99)));
    assert.match(await viewer.text("#tip"), /stuck/);
  }
  assert.equal(await viewer.text(".finding bdi"), `“${texts[0]}”`);
  assert.equal(await viewer.page.locator("script").count(), 2);
  assert.equal(await viewer.page.locator("img").count(), 0);
  assert.equal(await viewer.page.evaluate(() => "injected" in window), false);
});

testPage("crowd", "a minute of 2,000 busy scripts can be scrubbed, searched and unfolded", async (viewer) => {
  assert.equal(await viewer.text("#summary"), "2,000 scripts in 3,600 frames, 59.98 s");
  await viewer.scrubTo(1800);
  assert.match(await viewer.text("#snapshot"), /2,000 × attack: wait_seconds at/);
  await viewer.press("ArrowRight");
  assert.match(await viewer.text("#snapshot"), /2,000 × next_frame at/);
  await viewer.row("2,000 ×").locator(".name").click();
  assert((await viewer.texts(".row")).length < 50, "only the rows in sight have elements");
  await viewer.search("goblin 1999");
  assert.deepEqual(await viewer.texts(".row .title"), ["everything", "goblin 1999"]);
});

testPage("empty", "a page without frames says so", async (viewer) => {
  assert.match(await viewer.text("#no-rows"), /^Nothing was recorded/);
  assert.equal(await viewer.text("#notes"), "too early");
});

testPage("one-frame", "a browser that cannot decode the recording says why", async (viewer) => {
  await viewer.page.addInitScript("delete Uint8Array.fromBase64");
  await viewer.page.reload();
  assert.match(await viewer.text("#no-rows"), /could not read the recording.*fromBase64/);
  assert.match(viewer.faults.pop() ?? "", /fromBase64/);
});

testPage("one-frame", "the keys do no harm", async (viewer) => {
  await viewer.press("+", "-", "ArrowLeft", "ArrowRight", "ArrowDown", "Enter", ".", ",");
  assert.equal(await viewer.text("#frame"), "Frame 0, at 0.00 s");
});

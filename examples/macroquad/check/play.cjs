// Plays the game with real key presses, checks its log, and saves pictures. `.ci/engines` runs it:
//
//   node play.cjs window BINARY PICTURES
//   node play.cjs browser PROFILE PICTURES

const assert = require("node:assert/strict");
const fs = require("node:fs");
const path = require("node:path");
const hosts = require("./hosts.cjs");

// How autoplay ends on every platform. A change to the game's rules changes it.
const ENDING = "time 88.276668, scale 1.0, score 34910, bullets 0, lives 4, x 628.5294, y 567.5481";
const PATIENCE_MS = 120_000;
// A picture of one colour takes about 4 KB.
const LEAST_PICTURE_BYTES = 50_000;

const [hostName, build, pictures] = process.argv.slice(2);
const unread = [];
let notify = () => {};
let host;

function onLine(line) {
  console.log(`${hostName}: ${line}`);
  unread.push(line);
  notify();
}

function fail(error) {
  console.error(error);
  process.exit(1);
}

// Skips to the next line that starts with `prefix`, and gives the rest of it.
async function logged(prefix) {
  const timer = setTimeout(() => fail(new Error(`never logged: ${prefix}`)), PATIENCE_MS);
  for (;;) {
    if (unread.length === 0) await new Promise((resolve) => (notify = resolve));
    const line = unread.shift();
    if (line.startsWith(prefix)) {
      clearTimeout(timer);
      return line.slice(prefix.length);
    }
  }
}

const field = (state, name) => Number(state.match(`\\b${name} ([\\d.]+)`)[1]);

async function press(key, answer) {
  await host.down(key);
  await host.up(key);
  return answer && logged(answer);
}

async function photograph(name) {
  const file = path.join(pictures, `${hostName}-${name}.png`);
  await host.photograph(file);
  const picture = fs.readFileSync(file);
  assert(picture.length > LEAST_PICTURE_BYTES, `${file} is blank`);
}

async function quitToTitle() {
  await press("Escape", "menu: PAUSED > Resume");
  await press("ArrowDown", "menu: PAUSED > Quit");
  await press("Enter", "menu: COROTICK > Play");
}

// Presses `key` in the intro. Gives the ticks that the intro took, and the state that it left.
async function endIntro(key) {
  const [ticks, state] = (await press(key, "intro over: ")).split(" ticks, ");
  await logged("wave: WAVE 1");
  return { ticks: Number(ticks), state };
}

async function playByHand() {
  await press("Enter", "intro: raid");
  assert.match((await endIntro("x")).state, /lives 4, x 480, y 560$/);
  await host.down("ArrowLeft");
  await host.down("Shift");
  const state = await logged("slow motion: ");
  await host.up("Shift");
  await host.up("ArrowLeft");
  assert.equal(field(state, "scale"), 0.3);
  assert(field(state, "x") < 480, "the ship has moved left");
  await quitToTitle();
}

// The skip and the pause come at different ticks in every run, and must not change the ending.
async function autoplay() {
  await press("ArrowDown", "menu: COROTICK > Autoplay");
  await press("Enter", "intro: mayday");
  await photograph("intro");
  const watched = await endIntro("f");
  await quitToTitle();
  await press("ArrowDown", "menu: COROTICK > Autoplay");
  await press("Enter", "intro: mayday");
  const skipped = await endIntro("x");
  assert.equal(skipped.state, watched.state);
  assert(skipped.ticks < watched.ticks, "the key has cut the intro short");

  await press("f", "wave: WAVE 2");
  await press("f");
  const paused = await press("Escape", "paused: ");
  await photograph("paused");
  await press("Tab", "snapshot: shown");
  await photograph("snapshot");
  await press("Tab", "snapshot: hidden");
  assert.equal(await press("Escape", "resumed: "), paused);
  await press("f");
  for (const phase of ["Round Robin", "Fork and Join", "Stop the World"]) {
    await logged(`boss: ${phase}`);
    const [stopped, released] = [await logged("hit-stop: "), await logged("hit-stop over: ")];
    assert.equal(field(released, "time"), field(stopped, "time"));
  }
  assert.equal(await logged("VICTORY: "), ENDING);
  await logged("menu: COROTICK > Play");
}

async function stress() {
  await press("ArrowUp", "menu: COROTICK > 50,000");
  const state = await press("Enter", "stress: ");
  assert.equal(field(state, "bullets"), 50_000);
  assert.match(state, / 50000 resumed, tick [\d.]+ ms$/);
  await photograph("stress");
}

async function main() {
  fs.mkdirSync(pictures, { recursive: true });
  host = await hosts[hostName](build, onLine, fail);
  await logged("loading");
  await logged("menu: COROTICK > Play");
  await playByHand();
  await autoplay();
  await stress();
  await host.close();
  process.exit(0);
}

main().catch(fail);

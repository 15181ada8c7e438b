// run.mjs WASM GAMES: plays on, in the wasm32 build, from the saves that the native build wrote.
// Each passes through JavaScript's own JSON on the way.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";

const { exports } = (await WebAssembly.instantiate(readFileSync(process.argv[2]))).instance;

function call(name, bytes) {
    const address = exports.input(bytes.length);
    new Uint8Array(exports.memory.buffer, address, bytes.length).set(bytes);
    return exports[name]() >>> 0;
}
const asJson = (value) => Buffer.from(JSON.stringify(value, null, 2));

const games = JSON.parse(readFileSync(process.argv[3], "utf8"));
assert.ok(games.length > 0);
for (const [file, hash] of games) {
    assert.equal(call("ending_hash", asJson(file)), hash, `game ${file.seed} ends differently`);
}

const fixture = (path) => readFileSync(new URL(`../${path}`, import.meta.url));
for (const version of ["version_1", "version_2"]) {
    assert.equal(call(`play_${version}`, fixture(`${version}/save.postcard`)), 0);
    assert.equal(call(`play_${version}`, asJson(JSON.parse(fixture(`${version}/save.json`)))), 0);
}

// Here a panic would trap, so this shows that a replay diverges without one.
const json = JSON.parse(fixture("version_1/save.json"));
json.states[0] = { Listener: 3 };
assert.equal(call("play_version_1", asJson(json)), 2, "changed code must be refused");

console.log(`wasm32 plays ${games.length} native saves, and those of versions 1 and 2, to the same ends`);

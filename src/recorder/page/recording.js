// Decodes the recording, and answers questions about it. The words "position", "state", "reading",
// "span" and "track" are explained in `recorder/mod.rs`, and the bytes in `recorder/track.rs`.
//
// In the page, position 0 is the oldest frame that was kept. A span that began earlier has a
// negative start.

/**
 * @typedef {object} RecordingJson
 * @property {number} first The recorder's position of the oldest frame.
 * @property {[number, number][]} frames The frame number and the microseconds of each snapshot.
 * @property {[number, string][]} notes The recorder's position and the text of each note.
 * @property {[string, string, Family][]} places
 * @property {string} coroutines Tracks, in base64.
 * @property {string} scopes Tracks, in base64.
 * @property {string} troubles One track, in base64.
 * @property {number} spans How many spans all tracks have together.
 * @property {(number | string)[][]} states The last value of each is the number of its readings.
 */

/**
 * @typedef {object} Track
 * @property {number} id
 * @property {number} serial
 * @property {number} parentSerial
 * @property {Track | null} parent The scope above.
 * @property {Place} place Where the coroutine was spawned, or the scope was made.
 * @property {number} start
 * @property {number} end The position after its last.
 * @property {number} firstSpan The number of its first span, among the spans of all tracks.
 * @property {number} lastSpan
 * @property {Uint8Array} bytes The bytes that its spans are part of.
 */

/** @typedef {{ start: number, end: number }} Stretch The positions from `start` to before `end`. */
/** @typedef {{ seconds: Float64Array, frames: Float64Array, start: number }} Clock */
/** @typedef {Stretch & { kind: "back" | "jump" | "still" }} Break */
/** @typedef {keyof typeof FAMILIES} Family */

/** What the colour of a bar stands for. */
const FAMILIES = {
  timer: { colour: "#8fbcf2", legend: "timer" },
  frame: { colour: "#8fd6b4", legend: "every frame" },
  condition: { colour: "#cfe08a", legend: "condition" },
  signal: { colour: "#cdb0f0", legend: "signal or channel" },
  join: { colour: "#f3b6d2", legend: "other scripts" },
  permit: { colour: "#f7bd84", legend: "permit" },
  idle: { colour: "#d3d9e2", legend: "idle" },
  skip: { colour: "#ffe066", legend: "skip" },
  paused: { colour: "#8a94a3", legend: "paused" },
  bug: { colour: "#d63838", legend: "likely bug" },
};

/** How many scopes' clocks are kept once they have been worked out. */
const MOST_CACHED_CLOCKS = 500;

/** Reads the numbers that `Sink::number` wrote. */
class ByteReader {
  /**
   * @param {Uint8Array} bytes
   * @param {number} offset
   */
  constructor(bytes, offset) {
    this.bytes = bytes;
    this.offset = offset;
  }

  number() {
    let byte = this.bytes[this.offset++];
    let number = byte & 0x7f;
    for (let weight = 0x80; byte >= 0x80; weight *= 0x80) {
      byte = this.bytes[this.offset++];
      number += (byte & 0x7f) * weight;
    }
    return number;
  }
}

/** @param {string} text */
function decodeBase64(text) {
  // TypeScript's own declarations do not have `fromBase64` yet.
  return /** @type {Uint8Array} */ (/** @type {any} */ (Uint8Array).fromBase64(text));
}

/**
 * The first index from `low` to before `high` for which `isPast` holds, or else `high`.
 * @param {number} low
 * @param {number} high
 * @param {(index: number) => boolean} isPast False up to some index, and true from there on.
 */
function firstIndex(low, high, isPast) {
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (isPast(middle)) high = middle;
    else low = middle + 1;
  }
  return low;
}

/**
 * The value of `key`, which `make` supplies if the map has none yet.
 * @template K, V
 * @param {Map<K, V>} map
 * @param {K} key
 * @param {() => NoInfer<V>} make
 */
function entryOf(map, key, make) {
  let value = map.get(key);
  if (value === undefined) map.set(key, (value = make()));
  return value;
}

/**
 * @param {Stretch} stretch
 * @param {number} position
 */
function covers(stretch, position) {
  return stretch.start <= position && position < stretch.end;
}

class Recording {
  /** @param {RecordingJson} json */
  constructor(json) {
    /** How many snapshots there are. */
    this.length = json.frames.length;
    this.frames = Float64Array.from(json.frames, ([frame]) => frame);
    this.seconds = Float64Array.from(json.frames, ([, micros]) => micros / 1e6);
    // A note for a frame that was still running goes with the last one that was recorded.
    this.notes = json.notes.map(([position, text]) => ({
      position: Math.min(position - json.first, this.length - 1),
      text,
    }));
    this.places = json.places.map(([line, kind, family]) => ({ line, kind, family }));
    this.breaks = this.findBreaks();

    this.stateValues = json.states;
    this.readingCounts = Uint32Array.from(json.states, (values) => Number(values.at(-1)));
    /** @type {(ScriptState | undefined)[]} */
    this.scriptStates = new Array(json.states.length);
    /** @type {(ScopeState | undefined)[]} */
    this.scopeStates = new Array(json.states.length);

    // There may be millions of spans, so they are columns of numbers, and not objects.
    this.spanEnds = new Int32Array(json.spans);
    this.spanStates = new Uint32Array(json.spans);
    this.spanOffsets = new Uint32Array(json.spans);
    this.spansRead = 0;
    /** In the order of their starts, so each scope comes after its parent. */
    this.scopes = this.readTracks(json.scopes, json.first);
    /** In the order of their starts. */
    this.scripts = this.readTracks(json.coroutines, json.first);
    this.troubles = this.readTracks(json.troubles, json.first);

    const bySerial = new Map(this.scopes.map((scope) => [scope.serial, scope]));
    for (const tracks of [this.scopes, this.scripts]) {
      for (const track of tracks) track.parent = bySerial.get(track.parentSerial) ?? null;
    }
    /** @type {Map<Track | null, Stretch[]>} When each scope, or one above it, was paused. */
    this.pauses = new Map();
    for (const scope of this.scopes) this.findPauses(scope);
    /** @type {Map<Track, Clock>} */
    this.clocks = new Map();
    /** @type {Map<number, Track[]>} The tracks with each id. It is filled at its first use. */
    this.scriptsById = new Map();
  }

  /** The places at which the frame number did not go up by one. */
  findBreaks() {
    /** @type {Break[]} */
    const breaks = [];
    for (let position = 1; position < this.length; position++) {
      const step = this.frames[position] - this.frames[position - 1];
      if (step === 1) continue;
      const kind = step < 0 ? "back" : step > 0 ? "jump" : "still";
      const last = breaks.at(-1);
      if (kind === "still" && last?.kind === kind && last.end === position) last.end++;
      else breaks.push({ kind, start: position, end: position + 1 });
    }
    return breaks;
  }

  /**
   * @param {string} base64
   * @param {number} first The recorder's position that is 0 in the page.
   */
  readTracks(base64, first) {
    const bytes = decodeBase64(base64);
    const read = new ByteReader(bytes, 0);
    /** @type {Track[]} */
    const tracks = [];
    while (read.offset < bytes.length) {
      const end = read.number() - first;
      const start = end - read.number();
      tracks.push({
        id: read.number(),
        serial: read.number(),
        parentSerial: read.number(),
        parent: null,
        place: this.places[read.number()],
        start,
        end,
        firstSpan: this.spansRead,
        lastSpan: this.readSpans(read, start, end),
        bytes,
      });
    }
    return tracks.sort((a, b) => a.serial - b.serial);
  }

  /**
   * Reads the spans of one track into the columns, and returns the number of the last.
   * @param {ByteReader} read
   * @param {number} start
   * @param {number} end
   */
  readSpans(read, start, end) {
    let span = this.spansRead;
    for (let position = start; position < end; span++) {
      this.spanOffsets[span] = read.offset;
      const head = read.number();
      if (head & 1) read.number();
      const state = read.number();
      for (let left = this.readingCounts[state]; left > 0; left--) read.number();
      position += Math.floor(head / 2);
      this.spanEnds[span] = position;
      this.spanStates[span] = state;
    }
    this.spansRead = span;
    return span - 1;
  }

  /** @param {Track} scope */
  findPauses(scope) {
    /** @type {Stretch[]} */
    const own = [];
    for (let span = scope.firstSpan; span <= scope.lastSpan; span++) {
      if (!this.scopeState(span).isPaused) continue;
      const [stretch, last] = [this.stretchOf(scope, span), own.at(-1)];
      if (last?.end === stretch.start) last.end = stretch.end;
      else own.push(stretch);
    }
    const above = this.pauses.get(scope.parent) ?? [];
    this.pauses.set(scope, own.length > 0 ? above.concat(own) : above);
  }

  /**
   * Whether the scope of a script, or a scope above, was paused.
   * @param {Track} script
   * @param {number} position
   */
  isPaused(script, position) {
    if (this.scriptState(this.spanAt(script, position)).isPausedFromOutside) return true;
    return this.pauses.get(script.parent)?.some((pause) => covers(pause, position)) ?? false;
  }

  /**
   * The span of `track` at `position`, or else its nearest span.
   * @param {Track} track
   * @param {number} position
   */
  spanAt(track, position) {
    return firstIndex(track.firstSpan, track.lastSpan, (span) => this.spanEnds[span] > position);
  }

  /**
   * @param {Track} track
   * @param {number} span
   * @returns {Stretch}
   */
  stretchOf(track, span) {
    return { start: span === track.firstSpan ? track.start : this.spanEnds[span - 1], end: this.spanEnds[span] };
  }

  /**
   * The parts of a span that are not in the columns.
   * @param {Track} track
   * @param {number} span
   */
  detailsOf(track, span) {
    const read = new ByteReader(track.bytes, this.spanOffsets[span]);
    const oldWaits = read.number() & 1 ? read.number() : 0;
    const length = this.readingCounts[read.number()];
    return { oldWaits, readings: Array.from({ length }, () => read.number()) };
  }

  /** @param {number} span */
  stateReader(span) {
    return new StateReader(this.stateValues[this.spanStates[span]], this.places);
  }

  /** @param {number} span A span of a coroutine. */
  scriptState(span) {
    return (this.scriptStates[this.spanStates[span]] ??= readScriptState(this.stateReader(span)));
  }

  /** @param {number} span A span of a scope. */
  scopeState(span) {
    return (this.scopeStates[this.spanStates[span]] ??= readScopeState(this.stateReader(span)));
  }

  /**
   * The coroutine that had this id at `position`. After a load, another may have the same id.
   * @param {number} id
   * @param {number} position
   */
  scriptWithId(id, position) {
    if (this.scriptsById.size === 0) {
      for (const script of this.scripts) entryOf(this.scriptsById, script.id, () => []).push(script);
    }
    return this.scriptsById.get(id)?.find((script) => covers(script, position));
  }

  /**
   * A scope's time and frame at each position from `start` on. Null stands for the scope that the
   * snapshots were taken of.
   * @param {Track | null} scope
   */
  clockOf(scope) {
    if (this.clocks.size > MOST_CACHED_CLOCKS) this.clocks.clear();
    /** @type {Clock} */
    let clock = { seconds: this.seconds, frames: this.frames, start: 0 };
    const unknown = [];
    for (; scope?.parent; scope = scope.parent) {
      const known = this.clocks.get(scope);
      if (known) {
        clock = known;
        break;
      }
      unknown.push(scope);
    }
    for (const below of unknown.reverse()) this.clocks.set(below, (clock = this.clockBelow(clock, below)));
    return clock;
  }

  /**
   * Works out a scope's clock from its parent's. Within a span, the scope follows its parent at a
   * fixed pace. The span's readings are the scope's time and frame at the span's end, and that pace.
   * @param {Clock} parent
   * @param {Track} scope
   * @returns {Clock}
   */
  clockBelow(parent, scope) {
    const start = Math.max(scope.start, 0);
    const [seconds, frames] = [0, 1].map(() => new Float64Array(scope.end - start));
    for (let span = scope.firstSpan, position = start; span <= scope.lastSpan; span++) {
      const [lastMicros, lastFrame, hasFrames, scaleBits] = this.detailsOf(scope, span).readings;
      const scale = floatOf(scaleBits);
      const last = this.spanEnds[span] - 1 - parent.start;
      for (; position < this.spanEnds[span]; position++) {
        const here = position - parent.start;
        seconds[position - start] = lastMicros / 1e6 - scale * (parent.seconds[last] - parent.seconds[here]);
        frames[position - start] = lastFrame - hasFrames * (parent.frames[last] - parent.frames[here]);
      }
    }
    return { seconds, frames, start };
  }

  /**
   * How many more frames than its parent a scope ran to get to `position`, as it does in a skip. A
   * skip that begins and ends between two snapshots shows only in this way.
   * @param {Track} scope
   * @param {number} position
   */
  extraFrames(scope, position) {
    if (!scope.parent || position <= Math.max(scope.start, 0)) return 0;
    const [own, parents] = [scope, scope.parent].map((track) => {
      const { frames, start } = this.clockOf(track);
      return frames[position - start] - frames[position - start - 1];
    });
    return parents < 0 ? 0 : Math.max(own - Math.max(parents, 1), 0);
  }

  /**
   * How many events a saveable script had not read.
   * @param {Track} scope
   * @param {number} span
   */
  unreadEvents(scope, span) {
    // This reading comes after the four of the scope's clock. Other scopes do not have it.
    return this.detailsOf(scope, span).readings[4] ?? 0;
  }

  /**
   * The seconds or frames that a wait with a countdown had left at `position`.
   * @param {Track} script
   * @param {Wait} wait
   * @param {number} position
   */
  leftOf(script, wait, position) {
    const span = this.spanAt(script, position);
    const reading = this.detailsOf(script, span).readings[wait.reading];
    const clock = this.clockOf(wait.countdown === "top time" ? null : script.parent);
    const [atEnd, values] = wait.countdown === "frames" ? [reading, clock.frames] : [reading / 1000, clock.seconds];
    return Math.max(atEnd + values[this.spanEnds[span] - 1 - clock.start] - values[position - clock.start], 0);
  }

  /**
   * The position of the first snapshot that showed a wait. In a race, one wait outlasts many spans.
   * @param {Track} script
   * @param {number} span
   * @param {Wait} wait One of the waits of the span's state.
   */
  startOfWait(script, span, { place }) {
    /** @param {number} span */
    const indexIn = (span) => this.scriptState(span).waits.findIndex((wait) => wait.place === place);
    for (; span > script.firstSpan; span--) {
      const isOld = indexIn(span) < 32 && (this.detailsOf(script, span).oldWaits >>> indexIn(span)) & 1;
      if (!isOld || indexIn(span - 1) < 0) break;
    }
    return this.stretchOf(script, span).start;
  }

  /**
   * The game's time from one position to a later one, without the steps back. The frames before
   * position 0 are taken to be as long as the first that was kept.
   * @param {number} from
   * @param {number} to
   */
  secondsBetween(from, to) {
    const stepTo = (/** @type {number} */ position) => Math.max(this.seconds[position] - this.seconds[position - 1], 0);
    let seconds = from < 0 && this.length > 1 ? -from * Math.min(stepTo(1), 0.05) : 0;
    for (let position = Math.max(from, 0) + 1; position <= to; position++) seconds += stepTo(position);
    return seconds;
  }
}

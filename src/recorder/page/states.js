// Reads states. A state comes as a flat list of numbers and texts, and each function here reads
// them in the order in which `describe.rs` wrote them.

/**
 * A source line, with the kind of wait that is made there. What a place lacks is "".
 * @typedef {{ line: string, kind: string, family: Family }} Place
 */

/**
 * Permits that one coroutine took at one line. `taker` is null if no coroutine took them.
 * @typedef {{ taker: number | null, name: string, place: Place, count: number }} Permits
 */

/**
 * One wait, or several that were made at one line.
 * @typedef {object} Wait
 * @property {Place} place
 * @property {number} count
 * @property {(typeof COUNTDOWNS)[number]} countdown What the wait's reading counts, if it has one.
 * @property {number} reading The index of that reading among the span's readings.
 * @property {number | null} joins The id of the coroutine whose end it waits for.
 * @property {string} phase
 * @property {Permits[]} permits For a semaphore, the permits that are out.
 */

/**
 * @typedef {object} ScriptState
 * @property {(typeof ACTIVITIES)[number]} activity
 * @property {(typeof DEADLOCKS)[number]} deadlock
 * @property {string} name
 * @property {string} labels The path to each innermost label, as in "phase two › slam".
 * @property {Wait[]} waits
 * @property {{ place: Place, reading: number }[]} backlogs The subscriptions with unread values.
 */

/**
 * Holds of one kind, from one line. `kind` is the name of the function that takes them.
 * @typedef {{ kind: string, place: Place, count: number }} Holds
 */

/**
 * @typedef {object} ScopeState
 * @property {boolean} isPaused
 * @property {boolean} isManual
 * @property {boolean} isSkipping
 * @property {boolean} skipGaveUp
 * @property {string} name
 * @property {number} scale The scope's own time scale, with its holds.
 * @property {Place | null} heldBackBy The wait that keeps the scope's skip at normal speed.
 * @property {Holds[]} holds
 */

/**
 * What a snapshot says that is about no one coroutine or scope.
 * @typedef {object} TroubleState
 * @property {{ deadlock: (typeof DEADLOCKS)[number], ids: number[] }[]} cycles
 * @property {{ type: string, place: Place, count: number, oldest: number }[]} guards
 */

const ACTIVITIES = /** @type {const} */ (["waiting", "running", "not started", "deferred", "woken", "stuck"]);
const DEADLOCKS = /** @type {const} */ (["", "joins", "permits"]);
const COUNTDOWNS = /** @type {const} */ (["", "scope time", "top time", "frames", "endless"]);

/** Hands out the values of one state, one after another. */
class StateReader {
  /**
   * @param {(number | string)[]} values
   * @param {Place[]} places
   */
  constructor(values, places) {
    this.values = values;
    this.places = places;
    this.index = 0;
  }

  number() {
    return /** @type {number} */ (this.values[this.index++]);
  }

  text() {
    return /** @type {string} */ (this.values[this.index++]);
  }

  place() {
    return this.places[this.number()];
  }

  /** Reads a number that was written plus 1, so that 0 could stand for none. */
  optional() {
    const number = this.number();
    return number === 0 ? null : number - 1;
  }

  /** Reads the bits of an `f32`. */
  float() {
    return new Float32Array(Uint32Array.of(this.number()).buffer)[0];
  }

  /**
   * Reads a count, and then so many items.
   * @template T
   * @param {() => T} readItem
   */
  list(readItem) {
    const items = [];
    for (let left = this.number(); left > 0; left--) items.push(readItem());
    return items;
  }
}

/**
 * @param {StateReader} read
 * @returns {ScriptState}
 */
function readScriptState(read) {
  let readings = 0;
  /** @returns {Wait} */
  const readWait = () => {
    const [place, count, countdown] = [read.place(), read.number(), COUNTDOWNS[read.number()]];
    return {
      place,
      count,
      countdown,
      reading: countdown === "" || countdown === "endless" ? -1 : readings++,
      joins: read.optional(),
      phase: read.text(),
      permits: read.list(() => ({
        taker: read.optional(),
        name: read.text(),
        place: read.place(),
        count: read.number(),
      })),
    };
  };
  return {
    activity: ACTIVITIES[read.number()],
    deadlock: DEADLOCKS[read.number()],
    name: read.text(),
    labels: labelPaths(read.list(() => ({ outer: read.optional(), name: read.text() }))),
    waits: read.list(readWait),
    backlogs: read.list(() => ({ place: read.place(), reading: readings++ })),
  };
}

/** @param {{ outer: number | null, name: string }[]} labels Each comes after the one around it. */
function labelPaths(labels) {
  /** @type {string[]} */
  const paths = [];
  for (const { outer, name } of labels) paths.push(outer === null ? name : `${paths[outer]} › ${name}`);
  const outers = new Set(labels.map((label) => label.outer));
  return paths.filter((_, index) => !outers.has(index)).join(", ");
}

/**
 * @param {StateReader} read
 * @returns {ScopeState}
 */
function readScopeState(read) {
  const [isPaused, isManual, isSkipping, skipGaveUp] = [0, 1, 2, 3].map(() => read.number() === 1);
  const [name, scale, heldBackBy] = [read.text(), read.float(), read.optional()];
  return {
    isPaused,
    isManual,
    isSkipping,
    skipGaveUp,
    name,
    scale,
    heldBackBy: heldBackBy === null ? null : read.places[heldBackBy],
    holds: read.list(() => ({ kind: read.text(), place: read.place(), count: read.number() })),
  };
}

/**
 * @param {StateReader} read
 * @returns {TroubleState}
 */
function readTroubleState(read) {
  return {
    cycles: read.list(() => ({ deadlock: DEADLOCKS[read.number()], ids: read.list(() => read.number()) })),
    guards: read.list(() => ({
      type: read.text(),
      place: read.place(),
      count: read.number(),
      oldest: read.number(),
    })),
  };
}

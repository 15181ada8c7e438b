// Reads states. A state comes as a flat list of numbers and texts, and each function here reads
// them in the order in which `describe/` wrote them.

/**
 * A source line, with the kind of wait that is made there. What a place lacks is "".
 * @typedef {{ line: string, kind: string, family: Family }} Place
 */

/**
 * A permit that is out. `taker` is the id of the coroutine that took it, if one did.
 * @typedef {{ taker: number | null, name: string, place: Place }} Permit
 */

/**
 * The subscriptions from one line that have unread values. `reading` is the index of the longest
 * backlog among the span's readings.
 * @typedef {{ place: Place, reading: number }} Backlog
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
 * @property {number} permitCount For a semaphore, how many permits are out.
 * @property {Permit[]} permits The first few of them.
 */

/**
 * @typedef {object} ScriptState
 * @property {(typeof ACTIVITIES)[number]} activity
 * @property {(typeof DEADLOCKS)[number]} deadlock
 * @property {boolean} isPausedFromOutside Set for a pause that none of the recorded scopes above shows.
 * @property {boolean} isMain Set if it runs the state of a saveable script, in whose row it is drawn.
 * @property {string} name
 * @property {string} labels The path to each innermost label, as in "phase two › slam".
 * @property {Wait[]} waits
 * @property {Backlog[]} backlogs
 */

/**
 * Holds of one kind, from one line. `kind` is the name of the function that takes them.
 * @typedef {{ kind: string, place: Place, count: number }} Holds
 */

/**
 * The saveable script that a scope stands for.
 * @typedef {object} Saveable
 * @property {number} id
 * @property {number | null} parent The id of the script that it was started under.
 * @property {string} state The name of its state, as in "Guard::Chase".
 * @property {string} fields The text after that name, as in " { target: 3 }".
 * @property {boolean} isFromASave Set if the line of its `start` is not known.
 */

/**
 * @typedef {object} ScopeState
 * @property {boolean} isPaused
 * @property {boolean} isManual
 * @property {boolean} isSkipping
 * @property {boolean} skipGaveUp
 * @property {boolean} hasLongJournal
 * @property {string} name
 * @property {number} scale The scope's own time scale, with its holds.
 * @property {Place | null} heldBackBy The wait that keeps the scope's skip at normal speed.
 * @property {Holds[]} holds
 * @property {Saveable | null} saveable
 */

/**
 * What a snapshot says that is about no one coroutine or scope.
 * @typedef {object} TroubleState
 * @property {{ deadlock: (typeof DEADLOCKS)[number], ids: number[] }[]} cycles
 * @property {{ type: string, place: Place, count: number, oldest: number }[]} guards
 * @property {Backlog[]} backlogs Of the subscriptions that no coroutine reads.
 */

const ACTIVITIES = /** @type {const} */ ([
  "waiting",
  "running",
  "not started",
  "deferred",
  "woken",
  "stuck",
  "own permit",
]);
const DEADLOCKS = /** @type {const} */ (["", "joins", "permits"]);
const COUNTDOWNS = /** @type {const} */ (["", "scope time", "top time", "frames", "endless"]);

/** @param {number} bits The bits of an `f32`. */
function floatOf(bits) {
  return new Float32Array(Uint32Array.of(bits).buffer)[0];
}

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
    const reading = countdown === "" || countdown === "endless" ? -1 : readings++;
    const [joins, phase, permitCount] = [read.optional(), read.text(), read.number()];
    const readPermit = () => ({ taker: read.optional(), name: read.text(), place: read.place() });
    const permits = permitCount > 0 ? read.list(readPermit) : [];
    return { place, count, countdown, reading, joins, phase, permitCount, permits };
  };
  return {
    activity: ACTIVITIES[read.number()],
    deadlock: DEADLOCKS[read.number()],
    isPausedFromOutside: read.number() === 1,
    isMain: read.number() === 1,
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
  const [isPaused, isManual, isSkipping, skipGaveUp, hasLongJournal] = [0, 1, 2, 3, 4].map(() => read.number() === 1);
  const [name, scale, heldBackBy] = [read.text(), floatOf(read.number()), read.optional()];
  const holds = read.list(() => ({ kind: read.text(), place: read.place(), count: read.number() }));
  const id = read.optional();
  const saveable =
    id === null
      ? null
      : { id, parent: read.optional(), state: read.text(), fields: read.text(), isFromASave: read.number() === 1 };
  return {
    isPaused,
    isManual,
    isSkipping,
    skipGaveUp,
    hasLongJournal,
    name: name + (saveable?.fields ?? ""),
    scale,
    heldBackBy: heldBackBy === null ? null : read.places[heldBackBy],
    holds,
    saveable,
  };
}

/**
 * @param {StateReader} read
 * @returns {TroubleState}
 */
function readTroubleState(read) {
  let readings = 0;
  return {
    cycles: read.list(() => ({ deadlock: DEADLOCKS[read.number()], ids: read.list(() => read.number()) })),
    guards: read.list(() => ({
      type: read.text(),
      place: read.place(),
      count: read.number(),
      oldest: read.number(),
    })),
    backlogs: read.list(() => ({ place: read.place(), reading: readings++ })),
  };
}

// Puts states into words, and builds elements. Text from the game is only ever added as text.

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string} className
 * @param {(Node | string)[]} children
 */
function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

/** @param {string} id */
function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * Text from the game. The element keeps right-to-left text from reordering the words around it.
 * @param {string} text
 */
function gameText(text) {
  return element("bdi", "", text);
}

/** @param {Place} place */
function lineOf(place) {
  return element("code", "", place.line);
}

/**
 * A line without its folders, as in "level.rs:12".
 * @param {Place} place
 */
function shortLine(place) {
  return place.line.slice(place.line.search(/[^/\\]*$/));
}

/** @param {Family} family */
function swatch(family) {
  const made = element("span", family === "paused" ? "swatch hatched" : "swatch");
  made.style.backgroundColor = FAMILIES[family].colour;
  return made;
}

/** @param {Severity} severity */
function severityMark(severity) {
  return element("span", `mark ${severity}`, severity === "bug" ? "!" : "?");
}

const NUMBER_FORMAT = new Intl.NumberFormat("en");

/**
 * As in "1,200 frames".
 * @param {number} number
 * @param {string} noun
 */
function counted(number, noun) {
  return `${NUMBER_FORMAT.format(number)} ${noun}${number === 1 ? "" : "s"}`;
}

/**
 * What stands before something that is there `number` times, as in "3 × ".
 * @param {number} number
 */
function times(number) {
  return number === 1 ? "" : `${NUMBER_FORMAT.format(number)} × `;
}

/** @param {number} seconds */
function inSeconds(seconds) {
  return `${seconds.toFixed(2)} s`;
}

/**
 * What a script is called in a sentence.
 * @param {number} id
 * @param {string} name
 */
function scriptTitle(id, name) {
  return name ? `“${name}”` : `#${id}`;
}

/**
 * What is wrong with a script, or "" if nothing is known to be.
 * @param {ScriptState} state
 */
function troubleOf(state) {
  if (state.activity === "own permit") return "stuck: it waits for its own permit";
  if (state.deadlock) return "deadlock";
  if (state.activity === "deferred") return "runaway: stopped so that the tick could end";
  return state.activity === "stuck" ? "stuck: nothing can wake it" : "";
}

/**
 * What a script is doing besides its waits, or "" if it only waits.
 * @param {ScriptState} state
 */
function activityOf(state) {
  return troubleOf(state) || (state.activity === "waiting" ? "" : state.activity);
}

/**
 * The colours of a script's bar: one for each family of its waits.
 * @param {ScriptState} state
 * @returns {Family[]}
 */
function familiesOf(state) {
  if (troubleOf(state)) return ["bug"];
  return state.waits.length > 0 ? [...new Set(state.waits.map((wait) => wait.place.family))] : ["idle"];
}

/** @param {Wait} wait */
function waitTitle(wait) {
  return times(wait.count) + wait.place.kind + (wait.phase && ` “${wait.phase}”`);
}

/**
 * The text on a script's bar.
 * @param {ScriptState} state
 */
function barText(state) {
  const waits = state.waits.map((wait) => {
    const text = `${waitTitle(wait)} ${shortLine(wait.place)}`.trim();
    // A bar is often too short for all its text, so who has the permit comes first.
    const { taker = null, name = "" } = wait.permitCount === 1 && !troubleOf(state) ? wait.permits[0] : {};
    return taker === null ? text : `behind ${scriptTitle(taker, name)}: ${text}`;
  });
  // The line above a saveable script's bar has the script's state, so its labels go on the bar.
  const labels = state.isMain && state.labels ? `${state.labels}: ` : "";
  const unread = state.backlogs.length > 0 ? ", with unread values" : "";
  return labels + [activityOf(state), ...waits].filter(Boolean).join(" | ") + unread;
}

/**
 * What is not as usual about a scope, such as a pause. Holds are given with their lines.
 * @param {ScopeState} state
 * @param {(place: Place) => string} line
 */
function settingsOf(state, line) {
  const { heldBackBy } = state;
  const settings = [
    state.isPaused && "paused",
    state.isManual && "manual",
    state.isSkipping && "skipping",
    heldBackBy && `at normal speed because of ${heldBackBy.kind} at ${line(heldBackBy)}`,
    state.skipGaveUp && "its skip gave up",
    state.hasLongJournal && "its journal is long",
    state.scale !== 1 && `time scale ${Number(state.scale.toPrecision(4))}`,
    ...state.holds.map((holds) => `${times(holds.count)}${holds.kind} at ${line(holds.place)}`),
  ];
  return settings.filter(Boolean).join(", ");
}

/**
 * @param {Recording} recording
 * @param {Break} timeBreak
 */
function breakText({ frames }, { kind, start, end }) {
  if (kind === "still") return `frame ${frames[start]} stood still for ${counted(end - start, "snapshot")}`;
  return `${kind === "back" ? "went back" : "jumped"} from frame ${frames[start - 1]} to ${frames[start]}`;
}

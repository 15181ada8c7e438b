// Decides which rows the timeline has: folds what comes from one line of code, and applies the search.

/**
 * One script or scope as the user thinks of it. It is usually one track. A load or a rollback
 * replaces coroutines and scopes by new ones with other ids, and each new track then goes on in the
 * lane of the track that it replaces. A saveable script is one lane: its tracks are its scope's.
 * @typedef {object} Lane
 * @property {string} key Tells this lane from all others.
 * @property {boolean} isScope
 * @property {string} name The name that its last track had last.
 * @property {Place} place
 * @property {Track[]} tracks In the order of time. They do not overlap.
 * @property {Saveable | null} saveable Set for a saveable script, as it was when it was first seen.
 * @property {Track[]} mains For a saveable script, the coroutines that ran its states, in order.
 * @property {Lane | null} parent
 * @property {Lane[]} children The scripts and scopes directly in a scope, and the saveable scripts
 *   that were started under a saveable script.
 * @property {Severity | null} severity Set if a finding is about this lane.
 */

/**
 * One lane, or a *fold*: all lanes that come from one line of code, in one scope or fold of scopes.
 * @typedef {object} Row
 * @property {string} key Stays the same when the rows are built again.
 * @property {Lane[]} lanes
 * @property {number} depth
 * @property {boolean | null} isOpen Null if there is nothing to open. An open fold is followed by
 *   its lanes. A closed fold of scopes is followed by the contents of all its scopes together.
 */

/** A fold starts open if it has at most so many lanes, and each has a name of its own. */
const MOST_LANES_OF_AN_OPEN_FOLD = 8;
/** @type {Place} Stands for the line of a `start` that a save did not keep. */
const A_SAVE = { line: "a save", kind: "", family: "idle" };

class RowTree {
  /** @param {Recording} recording */
  constructor(recording) {
    this.recording = recording;
    /** @type {Map<Track | null, Lane>} */
    this.lanes = new Map();
    /** @type {Map<string, Lane[]>} The lanes that a new track may continue, by `successionKey`. */
    this.vacant = new Map();
    this.stepsBack = new Set(recording.breaks.filter(({ kind }) => kind === "back").map(({ start }) => start));
    /** @type {Map<string, Lane[]>} The saveable scripts by `saveableKey`. After a load, an id may be used again. */
    this.saveables = new Map();
    for (const scope of recording.scopes) {
      const { saveable } = recording.scopeState(scope.firstSpan);
      if (saveable) this.addSaveable(scope, saveable);
      else this.addTrack(scope, true);
    }
    for (const script of recording.scripts) {
      if (recording.scriptState(script.firstSpan).isMain) this.addMain(script);
      else this.addTrack(script, false);
    }
    this.nestSaveables();
    /** @type {Map<string, boolean>} The rows that the user has opened or closed, by their keys. */
    this.opened = new Map();
    /** @type {Set<Lane> | null} The lanes that the search leaves, or null if there is no search. */
    this.found = null;
  }

  /** @param {Track} track */
  laneOf(track) {
    return /** @type {Lane} */ (this.lanes.get(track));
  }

  /**
   * @param {Track} track
   * @param {boolean} isScope
   */
  addTrack(track, isScope) {
    const { recording } = this;
    const parent = this.lanes.get(track.parent) ?? null;
    /** @param {number} span */
    const nameIn = (span) => (isScope ? recording.scopeState(span) : recording.scriptState(span)).name;
    /**
     * A track replaces another that ends where it starts, if both have the same key. Two bullets
     * from one line are not one script, so a key is given only where something shows a replacement.
     * @param {number} position The track's start or end.
     * @param {string} name
     */
    const successionKey = (position, name) => {
      if (!parent) return "top";
      const isScopeReplaced =
        parent.tracks.length > (isScope ? 0 : 1) && [track.parent?.start, track.parent?.end].includes(position);
      const isReplaced = isScopeReplaced || this.stepsBack.has(position) || (isScope && name !== "");
      return isReplaced ? `${position} ${isScope} ${parent.key} ${track.place.line} ${name}` : "";
    };

    let lane = this.vacant.get(successionKey(track.start, nameIn(track.firstSpan)))?.shift();
    if (!lane) {
      lane = this.newLane(track, isScope);
      parent?.children.push(lane);
    }
    lane.tracks.push(track);
    lane.name = nameIn(track.lastSpan);
    this.lanes.set(track, lane);
    const key = successionKey(track.end, lane.name);
    if (key) entryOf(this.vacant, key, () => []).push(lane);
  }

  /**
   * @param {Track} track
   * @param {boolean} isScope
   * @returns {Lane}
   */
  newLane({ place, parent }, isScope) {
    return {
      key: String(this.lanes.size),
      isScope,
      name: "",
      place,
      tracks: [],
      saveable: null,
      mains: [],
      parent: this.lanes.get(parent) ?? null,
      children: [],
      severity: null,
    };
  }

  /**
   * @param {Track} scope
   * @param {Saveable} saveable
   */
  addSaveable(scope, saveable) {
    const place = saveable.isFromASave ? A_SAVE : scope.place;
    const withSameId = entryOf(this.saveables, this.saveableKey(scope, saveable.id), () => []);
    let lane = withSameId.find(
      (it) => it.saveable?.parent === saveable.parent && (place === A_SAVE || it.place.line === place.line),
    );
    if (!lane) withSameId.push((lane = { ...this.newLane(scope, true), place, saveable }));
    lane.tracks.push(scope);
    lane.name = this.recording.scopeState(scope.lastSpan).name;
    this.lanes.set(scope, lane);
  }

  /**
   * A Bevy app has one `Scripts` for each saveable type. Each has a scope of its own, and counts ids from 0.
   * @param {Track} scope The scope of any script of that `Scripts`.
   * @param {number | null | undefined} id
   */
  saveableKey(scope, id) {
    return `${this.lanes.get(scope.parent)?.key} ${id}`;
  }

  /** @param {Track} main */
  addMain(main) {
    const lane = this.laneOf(/** @type {Track} */ (main.parent));
    lane.mains.push(main);
    this.lanes.set(main, lane);
  }

  /** Puts each saveable script under the script that it was started under, in the order of their ids. */
  nestSaveables() {
    const lanes = [...this.saveables.values()].flat().sort((a, b) => Number(a.saveable?.id) - Number(b.saveable?.id));
    for (const lane of lanes) {
      const candidates = this.saveables.get(this.saveableKey(lane.tracks[0], lane.saveable?.parent)) ?? [];
      const start = Math.max(lane.tracks[0].start, 0);
      lane.parent = candidates.find(({ tracks }) => trackAt(tracks, start)) ?? lane.parent;
      lane.parent?.children.push(lane);
    }
  }

  /**
   * Leaves only the lanes that ever had `query` in a name, label, wait or line, with the scopes
   * above them and all that is in them. "#12" finds the coroutine with that id.
   * @param {string} query In lower case. If it is empty, all lanes come back.
   */
  search(query) {
    const found = (this.found = query ? new Set() : null);
    if (!found) return;
    const { recording } = this;
    const has = (/** @type {string} */ text) => text.toLowerCase().includes(query);
    /** @param {number} span */
    const scriptHas = (span) => {
      const state = recording.scriptState(span);
      const waitHas = (/** @type {Wait} */ wait) => has(waitTitle(wait)) || has(wait.place.line);
      return [state.name, state.labels, activityOf(state)].some(has) || state.waits.some(waitHas);
    };
    /** @param {number} span */
    const scopeHas = (span) => {
      const state = recording.scopeState(span);
      return has(state.name) || has(settingsOf(state, (place) => place.line));
    };
    /** @type {Set<Lane | null>} */
    const matches = new Set();
    /** @type {Set<Lane>} The scopes that match, and all that is in them. */
    const contents = new Set();
    for (const isScope of [true, false]) {
      // For each state: 0 until it has been tested, then 1 for no and 2 for yes.
      const answers = new Uint8Array(recording.stateValues.length);
      for (const track of isScope ? recording.scopes : recording.scripts) {
        const lane = this.laneOf(track);
        // Every script is in the top scope, so a match there would leave nothing out.
        if (!lane.parent) continue;
        let isMatch = has(lane.place.line) || (!lane.isScope && query === `#${track.id}`);
        for (let span = track.firstSpan; span <= track.lastSpan && !isMatch; span++) {
          isMatch = (answers[recording.spanStates[span]] ||= (isScope ? scopeHas : scriptHas)(span) ? 2 : 1) === 2;
        }
        if (isMatch) (isScope ? contents : matches).add(lane);
      }
    }
    // The loop also visits the lanes that it adds.
    for (const lane of contents) {
      matches.add(lane);
      for (const child of lane.children) contents.add(child);
    }
    for (let lane of matches) {
      for (; lane && !found.has(lane); lane = lane.parent) found.add(lane);
    }
  }

  /**
   * Opens whatever hides the lane's own row.
   * @param {Lane} lane
   */
  reveal(lane) {
    for (; lane.parent; lane = lane.parent) {
      this.opened.set(foldKey(lane.parent.key, lane), true);
      this.opened.set(lane.parent.key, true);
    }
  }

  /** The rows, from top to bottom. */
  rows() {
    const top = this.lanes.get(this.recording.scopes[0]);
    if (!top || this.found?.size === 0) return [];
    const rows = [];
    // A stack in place of recursion, since scopes can nest very deeply.
    const pending = [this.rowOf([top], "", 0)];
    for (let row; (row = pending.pop());) {
      rows.push(row);
      for (const child of this.childrenOf(row).reverse()) pending.push(child);
    }
    return rows;
  }

  /**
   * @param {Row} row
   * @returns {Row[]}
   */
  childrenOf({ key, lanes, depth, isOpen }) {
    if (lanes.length > 1 && isOpen) return lanes.map((lane) => this.rowOf([lane], key, depth + 1));
    if (!lanes[0].isScope || (lanes.length === 1 && !isOpen)) return [];
    /** @type {Map<string, Lane[]>[]} The scripts and then the scopes, by their lines. */
    const folds = [new Map(), new Map()];
    for (const scope of lanes) {
      for (const child of scope.children) {
        if (this.found?.has(child) === false) continue;
        entryOf(folds[Number(child.isScope)], foldKey("", child), () => []).push(child);
      }
    }
    return folds.flatMap((byLine) => [...byLine.values()]).map((fold) => this.rowOf(fold, key, depth + 1));
  }

  /**
   * @param {Lane[]} lanes
   * @param {string} parentKey
   * @param {number} depth
   * @returns {Row}
   */
  rowOf(lanes, parentKey, depth) {
    const [first] = lanes;
    if (lanes.length === 1) {
      const isOpen = first.children.length > 0 ? (this.opened.get(first.key) ?? true) : null;
      return { key: first.key, lanes, depth, isOpen };
    }
    const key = foldKey(parentKey, first);
    const startsOpen =
      lanes.length <= MOST_LANES_OF_AN_OPEN_FOLD &&
      new Set(lanes.map((lane) => lane.name).filter(Boolean)).size === lanes.length;
    return { key, lanes, depth, isOpen: this.opened.get(key) ?? startsOpen };
  }
}

/**
 * @param {string} parentKey
 * @param {Lane} lane
 */
function foldKey(parentKey, { isScope, place, saveable }) {
  // Scripts from a save have no line, so their states tell which of them are alike.
  return `${parentKey} ${isScope} ${place === A_SAVE ? saveable?.state : place.line}`;
}

/**
 * The track that was there at `position`, if any.
 * @param {Track[]} tracks A lane's `tracks` or `mains`.
 * @param {number} position
 */
function trackAt(tracks, position) {
  if (tracks.length === 0) return null;
  const track = tracks[tracks.length === 1 ? 0 : firstIndex(0, tracks.length - 1, (at) => tracks[at].end > position)];
  return covers(track, position) ? track : null;
}

/**
 * What a row is called: its name, or the first few names of a fold. It is "" for what has no name.
 * @param {Row} row
 */
function rowTitle({ lanes }) {
  if (!lanes[0].parent) return lanes[0].name || "everything";
  const names = new Set();
  for (const lane of lanes) {
    const name = lane.saveable && lanes.length > 1 ? lane.saveable.state : lane.name;
    if (name && names.add(name).size > 3) return `${[...names].slice(0, 3).join(", ")}, …`;
  }
  return [...names].join(", ");
}

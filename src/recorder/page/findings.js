// Searches the recording for likely bugs.

/**
 * "bug" is for what is hardly ever meant, such as a deadlock. "doubt" is for what only the game's
 * author can judge, such as a long wait for a signal.
 * @typedef {"bug" | "doubt"} Severity
 */

/**
 * @typedef {object} Finding
 * @property {Severity} severity
 * @property {string} title
 * @property {(Node | string)[]} words What happened, told of the first case.
 * @property {number} position The first snapshot that shows the first case.
 * @property {Set<Track>} tracks The scripts or scopes of all cases.
 * @property {Set<string | Track>} cases Cases of one kind and from one line are one finding.
 */

/** A wait or a pause is doubtful if it lasts until the recording ends, and for so many seconds. */
const LONG_SECONDS = 5;
/** It is doubtful if a script is last seen with so many values or events unread. */
const LONG_BACKLOG = 100;

class Findings {
  /** @param {Recording} recording */
  constructor(recording) {
    this.recording = recording;
    /** @type {Map<string, Finding>} */
    this.byKey = new Map();
    /** @type {Map<number, number>} The seconds from a position to the end of the recording. */
    this.secondsSince = new Map();
    for (const track of recording.troubles) this.findDeadlocksAndGuards(track);
    this.findRunawaysAndStuckScripts();
    for (const scope of recording.scopes) {
      this.findSkips(scope);
      this.findLongPause(scope);
      this.findLongJournal(scope);
      this.findUnreadEvents(scope);
    }
    for (const script of recording.scripts) {
      this.findLongWait(script);
      this.findBacklogs(script, recording.scriptState(script.lastSpan).backlogs);
    }
    for (const track of recording.troubles.slice(-1)) {
      this.findBacklogs(track, readTroubleState(recording.stateReader(track.lastSpan)).backlogs);
    }
  }

  /** The findings, bugs first. */
  all() {
    const rank = (/** @type {Finding} */ finding) => Number(finding.severity === "doubt");
    return [...this.byKey.values()].sort((a, b) => rank(a) - rank(b) || a.position - b.position);
  }

  /**
   * Adds one case.
   * @param {Severity} severity
   * @param {string} title
   * @param {Place[]} places Cases with the same title and places are one finding.
   * @param {Track[]} tracks
   * @param {number} position
   * @param {() => (Node | string)[]} words
   */
  add(severity, title, places, tracks, position, words) {
    const finding = entryOf(this.byKey, [title, ...places.map((place) => place.line)].join(" "), () => ({
      severity,
      title,
      words: words(),
      position: Math.max(position, 0),
      tracks: new Set(),
      cases: new Set(),
    }));
    for (const track of tracks) finding.tracks.add(track);
    finding.cases.add(tracks[0] ?? title);
  }

  /** @param {Track} script */
  script(script) {
    const { name } = this.recording.scriptState(script.lastSpan);
    return gameText(name ? `“${name}”` : `#${script.id} from ${shortLine(script.place)}`);
  }

  /** @param {Track} scope */
  scope(scope) {
    const { name } = this.recording.scopeState(scope.lastSpan);
    if (name) return gameText(`“${name}”`);
    return gameText(scope.parent ? `The scope from ${shortLine(scope.place)}` : "The top scope");
  }

  /**
   * The seconds from `position` to the end of the recording.
   * @param {number} position
   */
  since(position) {
    const { recording } = this;
    return entryOf(this.secondsSince, position, () => recording.secondsBetween(position, recording.length - 1));
  }

  /** @param {Track} troubles */
  findDeadlocksAndGuards(troubles) {
    const { recording } = this;
    const seenCycles = new Set();
    let earlierGuards = new Set();
    for (let span = troubles.firstSpan; span <= troubles.lastSpan; span++) {
      const { cycles, guards } = readTroubleState(recording.stateReader(span));
      const { start, end } = recording.stretchOf(troubles, span);
      const position = Math.max(start, 0);
      for (const { deadlock, ids } of cycles) {
        const scripts = ids.flatMap((id) => recording.scriptWithId(id, position) ?? []);
        if (!seenCycles.has(scripts[0])) this.addCycle(deadlock, scripts, position);
        seenCycles.add(scripts[0]);
      }
      // A guard that is dropped between two ticks waits for the next tick, and that is no bug.
      const keys = guards.map(({ place, oldest }) => `${oldest} ${place.line}`);
      guards.forEach(({ type, place }, index) => {
        if (end - start === 1 && !earlierGuards.has(keys[index])) return;
        this.add("bug", "Guard that cannot run", [place], [], start, () => [
          "The on_exit at ",
          lineOf(place),
          " waits for ",
          element("code", "", type),
          " to be lent.",
        ]);
      });
      earlierGuards = new Set(keys);
    }
  }

  /**
   * @param {ScriptState["deadlock"]} deadlock
   * @param {Track[]} scripts
   * @param {number} position
   */
  addCycle(deadlock, scripts, position) {
    const { recording } = this;
    const [first] = scripts;
    const { waits } = recording.scriptState(recording.spanAt(first, position));
    const wait = waits.find(({ joins, permits }) => joins !== null || permits.length > 0) ?? waits[0];
    const places = [first.place, wait.place];
    if (scripts.length === 1 && wait.permits.length > 0) {
      this.add("bug", "Waits for its own permit", places, scripts, position, () => [
        this.script(first),
        " took a permit at ",
        lineOf(wait.permits[0].place),
        ", and asks again at ",
        lineOf(wait.place),
        ".",
      ]);
      return;
    }
    const others = scripts.slice(1, 4).flatMap((script) => [this.script(script), ", which waits for "]);
    this.add("bug", deadlock === "permits" ? "Deadlock over a permit" : "Deadlock", places, scripts, position, () => [
      this.script(first),
      " waits at ",
      lineOf(wait.place),
      " for ",
      ...others,
      scripts.length > 4 ? `${scripts.length - 4} more, and in the end for ` : "",
      scripts.length > 1 ? this.script(first) : "itself",
      ".",
    ]);
  }

  findRunawaysAndStuckScripts() {
    const { recording } = this;
    // This loop visits every span, so it passes quickly over states that it has found harmless.
    const isHarmless = new Uint8Array(recording.stateValues.length);
    for (const script of recording.scripts) {
      for (let span = script.firstSpan; span <= script.lastSpan; span++) {
        if (isHarmless[recording.spanStates[span]]) continue;
        const { activity } = recording.scriptState(span);
        if (activity !== "deferred" && activity !== "stuck") {
          isHarmless[recording.spanStates[span]] = 1;
          continue;
        }
        const [title, words] =
          activity === "deferred"
            ? ["Runaway", " would not let the tick end. Look for a loop that never waits for a frame."]
            : [
                "Stuck",
                " awaits a future that kept no waker, so nothing can wake it. If that is meant, use forever().",
              ];
        const { start } = recording.stretchOf(script, span);
        this.add("bug", title, [script.place], [script], start, () => [
          this.script(script),
          ", spawned at ",
          lineOf(script.place),
          `,${words}`,
        ]);
        break;
      }
    }
  }

  /** @param {Track} scope */
  findSkips(scope) {
    for (let span = scope.firstSpan; span <= scope.lastSpan; span++) {
      const { skipGaveUp, heldBackBy } = this.recording.scopeState(span);
      const { start } = this.recording.stretchOf(scope, span);
      if (skipGaveUp) {
        this.add("bug", "Skip gave up", [scope.place], [scope], start, () => [
          this.scope(scope),
          " had not ended after an hour of extra frames. Look for an endless loop in it.",
        ]);
      }
      if (heldBackBy) {
        this.add("doubt", "Skip held back", [heldBackBy], [scope], start, () => [
          this.scope(scope),
          ` played at normal speed because of ${heldBackBy.kind} at `,
          lineOf(heldBackBy),
          ".",
        ]);
      }
    }
  }

  /** @param {Track} scope */
  findLongJournal(scope) {
    if (!this.recording.scopeState(scope.lastSpan).hasLongJournal) return;
    this.add("doubt", "Long journal", [scope.place], [scope], scope.end - 1, () => [
      this.scope(scope),
      " makes saves grow. Look for a loop that should return its state instead.",
    ]);
  }

  /** @param {Track} scope */
  findUnreadEvents(scope) {
    const unread = this.recording.unreadEvents(scope, scope.lastSpan);
    if (unread < LONG_BACKLOG) return;
    this.add("doubt", "Events pile up", [scope.place], [scope], scope.end - 1, () => [
      this.scope(scope),
      ` has not read ${counted(unread, "event")}.`,
    ]);
  }

  /** @param {Track} scope */
  findLongPause(scope) {
    const { recording } = this;
    const isStopped = (/** @type {ScopeState} */ state) => state.isPaused || state.scale === 0;
    let span = scope.lastSpan;
    const state = recording.scopeState(span);
    if (scope.end < recording.length || !isStopped(state)) return;
    while (span > scope.firstSpan && isStopped(recording.scopeState(span - 1))) span--;
    const { start } = recording.stretchOf(scope, span);
    if (this.since(start) < LONG_SECONDS) return;
    this.add("doubt", "Still stopped", [scope.place], [scope], start, () => [
      this.scope(scope),
      ` has stood still for ${inSeconds(this.since(start))}: ${settingsOf(state, (place) => place.line)}.`,
    ]);
  }

  /** @param {Track} script */
  findLongWait(script) {
    const { recording } = this;
    if (script.end < recording.length) return;
    const state = recording.scriptState(script.lastSpan);
    const waits = state.waits.filter((wait) => wait.countdown !== "endless");
    // A timer ends by itself, and a join is explained by the script that it waits for.
    const mayNeverEnd = (/** @type {Wait} */ wait) => ["signal", "condition", "permit"].includes(wait.place.family);
    if (activityOf(state) || waits.length === 0 || !waits.every(mayNeverEnd)) return;
    const starts = waits.map((wait) => recording.startOfWait(script, script.lastSpan, wait));
    const start = Math.max(...starts);
    if (this.since(start) < LONG_SECONDS || recording.isPaused(script, script.end - 1)) return;
    const { place } = waits[starts.indexOf(start)];
    this.add("doubt", "Still waiting", [place.line ? place : script.place], [script], start, () => [
      this.script(script),
      ...(place.line
        ? [` has waited ${inSeconds(this.since(start))} for ${place.kind} at `, lineOf(place)]
        : [
            ` has been seen waiting only for another crate's future, such as a channel, for ${inSeconds(this.since(start))}`,
          ]),
      ".",
      place.kind === "Signal::wait" && start >= 0
        ? ` It began to listen in frame ${recording.frames[start]}. Was the signal emitted before that?`
        : "",
    ]);
  }

  /**
   * @param {Track} track A script's, or the track for the subscriptions that no script reads.
   * @param {Backlog[]} backlogs Those of the track's last span.
   */
  findBacklogs(track, backlogs) {
    const readers = track.parent ? [track] : [];
    for (const { place, reading } of backlogs) {
      const unread = this.recording.detailsOf(track, track.lastSpan).readings[reading];
      if (unread < LONG_BACKLOG) continue;
      this.add("doubt", "Values pile up", [place], readers, track.end - 1, () => [
        ...(track.parent ? [this.script(track), " has not read"] : ["No script reads the"]),
        ` ${counted(unread, "value")} in the subscription from `,
        lineOf(place),
        ".",
      ]);
    }
  }
}

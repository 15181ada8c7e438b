// Tells in words what one frame was like: the chosen row, the notes and the snapshot.

/** The snapshot lists at most so many rows, so that scrubbing stays quick. */
const MOST_ENTRIES = 40;
/** A fold lists at most so many of the things that its scripts were doing. */
const MOST_LINES_OF_A_FOLD = 5;
const MOST_RECENT_NOTES = 3;
const MOST_NOTES = 50;

/**
 * Chooses a frame, and the row of `track` if one is given.
 * @callback GoTo
 * @param {number} position
 * @param {Track} [track]
 * @returns {void}
 */

/** The words for one frame. */
class Moment {
  /**
   * @param {Recording} recording
   * @param {number} position
   * @param {GoTo} goTo
   */
  constructor(recording, position, goTo) {
    this.recording = recording;
    this.position = position;
    this.goTo = goTo;
  }

  heading() {
    const { frames, seconds } = this.recording;
    return `Frame ${frames[this.position]}, at ${inSeconds(seconds[this.position])}`;
  }

  /**
   * The rows that had a script or scope in this frame, as a tree.
   * @param {Row[]} rows
   */
  snapshot(rows) {
    const entries = [];
    for (const row of rows) {
      // The lanes of an open fold have rows of their own.
      const entry = row.lanes.length > 1 && row.isOpen ? null : this.entry(row, false);
      if (!entry) continue;
      if (entries.length === MOST_ENTRIES) {
        entries.push(element("div", "faint", "… and more. Search, or choose a row, to see the others."));
        break;
      }
      entry.style.marginLeft = `${Math.min(row.depth, 8) * 8}px`;
      entries.push(entry);
    }
    return entries;
  }

  /**
   * What a row was doing, also if it was not there in this frame.
   * @param {Row} row
   */
  detail(row) {
    const entry = this.entry(row, true);
    if (entry) return entry;
    const { tracks } = row.lanes[0];
    const [start, end] = [tracks[0].start, tracks[tracks.length - 1].end];
    const frames = this.recording.frames;
    const words =
      row.lanes.length > 1
        ? "none in this frame"
        : this.position < start
          ? `begins in frame ${frames[start]}`
          : `ended in frame ${frames[end]}`;
    return element("div", "entry", this.title(row, []), element("div", "faint", words));
  }

  /**
   * What a row was doing, or null if it was not there in this frame.
   * @param {Row} row
   * @param {boolean} isDetailed Whether to tell since when each wait had gone on.
   */
  entry(row, isDetailed) {
    const [tracks, mains] = /** @type {Track[][]} */ ([[], []]);
    for (const lane of row.lanes) {
      const [track, main] = [trackAt(lane.tracks, this.position), trackAt(lane.mains, this.position)];
      if (track) tracks.push(track);
      if (main) mains.push(main);
    }
    if (tracks.length === 0) return null;
    const [scripts, scopes] = row.lanes[0].isScope ? [mains, tracks] : [tracks, []];
    const lines =
      tracks.length > 1
        ? [...this.foldLines(scripts, false), ...this.foldLines(scopes, true)]
        : [
            ...scripts.flatMap((script) => this.scriptLines(script, isDetailed)),
            ...scopes.flatMap((scope) => this.scopeLines(scope, isDetailed, mains.length > 0)),
          ];
    return element("div", "entry", this.title(row, tracks), ...lines);
  }

  /**
   * @param {Row} row
   * @param {Track[]} tracks The row's tracks in this frame.
   */
  title(row, tracks) {
    const { recording } = this;
    const { isScope, saveable, place, parent } = row.lanes[0];
    let [prefix, name] = [tracks.length > 1 ? times(tracks.length) : "", rowTitle(row)];
    if (tracks.length === 1 && parent) {
      const span = recording.spanAt(tracks[0], this.position);
      name = (isScope ? recording.scopeState(span) : recording.scriptState(span)).name;
      if (!isScope) prefix = `#${tracks[0].id} `;
    }
    if (isScope && parent) prefix += saveable ? "script " : "scope ";
    else if (tracks.length > 1 && !name) prefix += "script";
    const from = parent ? [element("span", "faint", " from "), lineOf(place)] : [];
    return element("div", "", prefix, element("b", "", gameText(name)), ...from);
  }

  /**
   * @param {Track} scope
   * @param {boolean} isDetailed
   * @param {boolean} isPauseTold Set if the lines of a saveable script's main coroutine come before.
   */
  scopeLines(scope, isDetailed, isPauseTold) {
    const { recording, position } = this;
    const span = recording.spanAt(scope, position);
    const state = recording.scopeState(span);
    const unread = recording.unreadEvents(scope, span);
    const extraFrames = recording.extraFrames(scope, position);
    const { seconds, frames, start } = recording.clockOf(scope);
    const lines = [
      settingsOf(isPauseTold ? { ...state, isPaused: false } : state, (place) => place.line),
      unread > 0 ? counted(unread, "unread event") : "",
      extraFrames > 0 ? `skipped ${counted(extraFrames, "frame")}` : "",
      isDetailed ? `its clock is at frame ${frames[position - start]}, ${inSeconds(seconds[position - start])}` : "",
    ];
    return lines.filter(Boolean).map((line) => element("div", "", line));
  }

  /**
   * @param {Track} script
   * @param {boolean} isDetailed
   */
  scriptLines(script, isDetailed) {
    const { recording, position } = this;
    const span = recording.spanAt(script, position);
    const state = recording.scriptState(span);
    const lines = [];
    if (state.labels) lines.push(element("div", "", element("i", "", gameText(state.labels))));
    if (activityOf(state)) lines.push(element("div", troubleOf(state) ? "bug" : "faint", activityOf(state)));
    if (recording.isPaused(script, position)) lines.push(element("div", "", swatch("paused"), "paused"));
    for (const wait of state.waits) {
      const line = element("div", "", ...waitWords(wait), this.countdown(script, wait));
      if (wait.joins !== null) line.append(", for ", this.link(wait.joins, ""));
      if (isDetailed) line.append(this.since(recording.startOfWait(script, span, wait)));
      lines.push(line);
      for (const permit of wait.permits) {
        lines.push(
          element("div", "permit", "permit taken by ", this.taker(script, permit), " at ", lineOf(permit.place)),
        );
      }
      const unlisted = wait.permitCount - wait.permits.length;
      if (unlisted > 0) lines.push(element("div", "faint", `… and ${counted(unlisted, "more permit")}`));
    }
    for (const { place, reading } of state.backlogs) {
      const unread = recording.detailsOf(script, span).readings[reading];
      lines.push(element("div", "", `${counted(unread, "unread value")} in the subscription from `, lineOf(place)));
    }
    return lines;
  }

  /**
   * @param {Track} script
   * @param {Wait} wait
   */
  countdown(script, wait) {
    if (wait.countdown === "") return "";
    if (wait.countdown === "endless") return wait.place.family === "idle" ? "" : ", for ever";
    const left = this.recording.leftOf(script, wait, this.position);
    const first = wait.count > 1 ? "the first has " : "";
    return `, ${first}${wait.countdown === "frames" ? counted(left, "frame") : inSeconds(left)} left`;
  }

  /**
   * @param {Track} waiter
   * @param {Permit} permit
   */
  taker(waiter, { taker, name }) {
    if (taker === null) return name ? gameText(`“${name}” of another executor`) : "the game";
    return taker === waiter.id ? element("b", "", "itself") : this.link(taker, name);
  }

  /** @param {number} start */
  since(start) {
    const { frames } = this.recording;
    return start < 0 ? `, since before frame ${frames[0]}` : `, since frame ${frames[start]}`;
  }

  /**
   * A button that leads to another script, or just its title if it was not there in this frame.
   * @param {number} id
   * @param {string} name The name to give if the script was not there.
   */
  link(id, name) {
    const script = this.recording.scriptWithId(id, this.position);
    if (!script) return gameText(`${scriptTitle(id, name)} (ended, or outside the recorded scope)`);
    const state = this.recording.scriptState(this.recording.spanAt(script, this.position));
    const button = element("button", "link", gameText(scriptTitle(id, state.name)));
    button.onclick = () => this.goTo(this.position, script);
    return button;
  }

  /**
   * What the scripts or scopes of a fold were doing: likely bugs first, and then the commonest.
   * @param {Track[]} tracks
   * @param {boolean} areScopes
   */
  foldLines(tracks, areScopes) {
    const { recording } = this;
    /** @type {Map<number, { span: number, count: number }>} */
    const byState = new Map();
    for (const track of tracks) {
      const span = recording.spanAt(track, this.position);
      entryOf(byState, recording.spanStates[span], () => ({ span, count: 0 })).count++;
    }
    // States that differ only in a name, or in whom they join, have the same words.
    /** @type {Map<string, { span: number, count: number, isBug: boolean }>} */
    const byWords = new Map();
    for (const { span, count } of byState.values()) {
      const state = areScopes ? null : recording.scriptState(span);
      const words = state ? summaryOf(state) : settingsOf(recording.scopeState(span), (place) => place.line);
      if (words)
        entryOf(byWords, words, () => ({ span, count: 0, isBug: !!state && !!troubleOf(state) })).count += count;
    }
    const sorted = [...byWords].sort(([, a], [, b]) => Number(b.isBug) - Number(a.isBug) || b.count - a.count);
    const lines = sorted.slice(0, MOST_LINES_OF_A_FOLD).map(([words, { span, count, isBug }]) => {
      const line = element("div", isBug ? "bug" : "", `${NUMBER_FORMAT.format(count)} × `);
      if (areScopes) {
        line.append(words);
        return line;
      }
      const state = recording.scriptState(span);
      if (state.labels) line.append(element("i", "", gameText(state.labels)), ": ");
      const parts = [...(activityOf(state) ? [[activityOf(state)]] : []), ...state.waits.map(waitWords)];
      parts.forEach((part, index) => line.append(index > 0 ? " | " : "", ...part));
      return line;
    });
    const rest = sorted.slice(MOST_LINES_OF_A_FOLD).reduce((sum, [, { count }]) => sum + count, 0);
    return rest > 0 ? [...lines, element("div", "faint", `… and ${rest} more`)] : lines;
  }

  /**
   * The notes of this frame and the last few before it. In a search, the notes that match.
   * @param {string} query
   */
  notes(query) {
    const { recording, position } = this;
    let events = eventsOf(recording);
    if (query) {
      events = events.filter(({ text }) => text.toLowerCase().includes(query));
    } else {
      const here = firstIndex(0, events.length, (index) => events[index].start >= position);
      const later = firstIndex(here, events.length, (index) => events[index].start > position);
      events = events.slice(Math.min(here, Math.max(later - MOST_RECENT_NOTES, 0)), later);
    }
    /** @type {HTMLElement[]} */
    const lines = events.slice(0, MOST_NOTES).map((event) => {
      const when = element("span", "faint", `frame ${recording.frames[event.start]}  `);
      const button = element("button", covers(event, position) ? "note here" : "note", when, gameText(event.text));
      button.onclick = () => this.goTo(event.start);
      return button;
    });
    if (events.length > MOST_NOTES) lines.push(element("div", "faint", `… and ${events.length - MOST_NOTES} more`));
    return lines;
  }
}

/** @param {Wait} wait */
function waitWords(wait) {
  return [swatch(wait.place.family), waitTitle(wait), ...(wait.place.line ? [" at ", lineOf(wait.place)] : [])];
}

/** @type {WeakMap<ScriptState, string>} */
const knownSummaries = new WeakMap();

/**
 * A text that is equal for the states that a fold lists as one.
 * @param {ScriptState} state
 */
function summaryOf(state) {
  let summary = knownSummaries.get(state);
  if (summary === undefined) {
    const waits = state.waits.map((wait) => waitTitle(wait) + wait.place.line);
    knownSummaries.set(state, (summary = [state.labels, activityOf(state), ...waits].join("\n")));
  }
  return summary;
}

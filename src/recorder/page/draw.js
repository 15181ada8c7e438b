// Draws the axis and the bars of each row, on canvases.

/**
 * The part of the recording that the timeline shows. Neither number need be whole.
 * @typedef {{ start: number, length: number }} View
 */

/**
 * @typedef {object} Crowd
 * @property {Map<Family, Int32Array>} counts For each position, how many lanes of a fold had each colour.
 * @property {number} most The greatest total.
 * @property {Stretch & { text: string }} caption What the scripts waited for, if that was always the
 *   same, and the first stretch in which any of them was there.
 */

/**
 * A line of text above a row's bars. `family` gives it a background.
 * @typedef {{ text: string, left: number, right: number, family?: Family }} Label
 */

const ROW_HEIGHT = 30;
const INK = "#1c2430";
const FAINT = "#5d6878";
/** The colour of the marks at which a clock has jumped. */
const JUMP = "#d9a400";
const NOTE = "#1d5fd1";
const MOST_NOTES_WITH_LINES = 6;
/** A narrower bar gets no gap before it, since the gaps would hide the colour. */
const LEAST_WIDTH_WITH_GAP = 4;
const LEAST_WIDTH_WITH_TEXT = 26;

/** One canvas, cleared and ready to draw the view on. */
class Painter {
  /**
   * @param {HTMLCanvasElement} canvas
   * @param {Recording} recording
   * @param {View} view
   * @param {number} width In CSS pixels, as are all other lengths.
   * @param {number} height
   */
  constructor(canvas, recording, view, width, height) {
    canvas.width = Math.round(width * devicePixelRatio);
    canvas.height = Math.round(height * devicePixelRatio);
    this.context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
    this.context.scale(devicePixelRatio, devicePixelRatio);
    this.context.textBaseline = "middle";
    this.context.font = "11px system-ui, sans-serif";
    this.recording = recording;
    this.view = view;
    this.width = width;
    this.height = height;
    /** @type {CanvasPattern | undefined} */
    this.hatching = undefined;
  }

  /**
   * The left edge of a position. What is out of view is put just outside the canvas.
   * @param {number} position
   */
  x(position) {
    const x = Math.round(((position - this.view.start) / this.view.length) * this.width);
    return Math.min(Math.max(x, -2), this.width + 2);
  }

  /** @param {number} x */
  positionAt(x) {
    return Math.floor(this.view.start + (x / this.width) * this.view.length);
  }

  /** @param {Stretch} stretch */
  isInView({ start, end }) {
    return end > this.view.start && start < this.view.start + this.view.length;
  }

  /**
   * A box that is at least a pixel wide.
   * @param {string | CanvasPattern} fill
   * @param {number} left
   * @param {number} right
   * @param {number} top
   * @param {number} height
   */
  box(fill, left, right, top, height) {
    this.context.fillStyle = fill;
    this.context.fillRect(left, top, Math.max(right - left, 1), height);
  }

  /**
   * Writes as much of `text` as fits between `left` and `right`.
   * @param {string} text
   * @param {string} colour
   * @param {number} left
   * @param {number} right
   * @param {number} middle
   */
  text(text, colour, left, right, middle) {
    [left, right] = [Math.max(left, 0) + 4, Math.min(right, this.width) - 2];
    if (right - left < LEAST_WIDTH_WITH_TEXT) return;
    const letters = [...text.slice(0, 300)];
    const cut = (/** @type {number} */ count) => letters.slice(0, count).join("") + (count < letters.length ? "…" : "");
    const isTooWide = (/** @type {number} */ count) => this.context.measureText(cut(count)).width > right - left;
    const count = isTooWide(letters.length) ? firstIndex(1, letters.length, isTooWide) - 1 : letters.length;
    this.context.fillStyle = colour;
    this.context.fillText(cut(count), left, middle);
  }

  /**
   * Calls `draw` for the spans of `track` that are in view. Of the spans that share a pixel, only
   * one is drawn, so the work depends on the width of the canvas and not on the number of spans.
   * @param {Track} track
   * @param {(span: number, left: number, right: number) => void} draw
   */
  eachSpan(track, draw) {
    const { recording } = this;
    if (!this.isInView(track)) return;
    let span = recording.spanAt(track, this.positionAt(0));
    let left = this.x(recording.stretchOf(track, span).start);
    while (span <= track.lastSpan && left < this.width) {
      const right = Math.max(this.x(recording.spanEnds[span]), left + 1);
      draw(span, left, right);
      left = right;
      span = Math.max(span + 1, recording.spanAt(track, this.positionAt(left)));
    }
  }

  /**
   * Draws diagonal lines, which stand for a pause.
   * @param {number} left
   * @param {number} right
   */
  hatch(left, right) {
    this.box((this.hatching ??= this.makeHatching()), left, right, 2, this.height - 5);
  }

  makeHatching() {
    const tile = Object.assign(document.createElement("canvas"), { width: 6, height: 6 });
    const context = /** @type {CanvasRenderingContext2D} */ (tile.getContext("2d"));
    context.fillStyle = "#ffffff77";
    context.fillRect(0, 0, 6, 6);
    context.fillStyle = `${FAMILIES.paused.colour}99`;
    for (let step = 0; step < 6; step++) context.fillRect(step, 5 - step, 1, 1);
    return /** @type {CanvasPattern} */ (this.context.createPattern(tile, "repeat"));
  }

  /**
   * Hatches the stretches of `track` in which `scope` was paused.
   * @param {Track} track
   * @param {Track | null} scope
   */
  drawPauses(track, scope) {
    for (const pause of this.recording.pauses.get(scope) ?? []) {
      const [start, end] = [Math.max(pause.start, track.start), Math.min(pause.end, track.end)];
      if (start >= end || !this.isInView({ start, end })) continue;
      this.hatch(this.x(start), this.x(end));
    }
  }

  /** @param {Lane} lane */
  drawLane(lane) {
    for (const main of lane.mains) {
      if (this.isInView(main)) this.drawScript(main);
    }
    for (const track of lane.tracks) {
      if (!this.isInView(track)) continue;
      if (lane.saveable) this.drawStates(track);
      else if (lane.isScope) this.drawScope(track);
      else this.drawScript(track);
    }
    const { end } = lane.tracks[lane.tracks.length - 1];
    if (end < this.recording.length && this.isInView({ start: end - 1, end })) {
      const x = this.x(end);
      this.box(INK, x - 1, x + 1, 3, this.height - 7);
      this.text("ended", FAINT, x + 1, x + 50, this.height / 2);
    }
  }

  /** @param {Track} script */
  drawScript(script) {
    const { recording } = this;
    /** @type {Label[]} */
    const labels = [];
    /** @type {{ state: ScriptState, left: number, right: number, middle: number }[]} */
    const captions = [];
    this.eachSpan(script, (span, left, right) => {
      const state = recording.scriptState(span);
      const [top, height] = state.labels || state.isMain ? [13, 14] : [5, 19];
      const gap = right - left >= LEAST_WIDTH_WITH_GAP && !this.continuesBar(script, span) ? 1 : 0;
      const families = familiesOf(state);
      families.forEach((family, index) => {
        const share = height / families.length;
        this.box(FAMILIES[family].colour, left + gap, right, top + index * share, share);
      });
      if (state.isPausedFromOutside) this.hatch(left, right);
      // Short bars that are alike, such as the beats of an interval, share one caption.
      const last = captions.at(-1);
      if (last?.state === state && (gap === 0 || right - left < LEAST_WIDTH_WITH_TEXT)) last.right = right;
      else captions.push({ state, left, right, middle: top + height / 2 + 1 });
      if (state.labels && !state.isMain) addLabel(labels, { text: state.labels, left, right });
    });
    this.drawPauses(script, script.parent);
    // Text comes last, so that no hatching covers it.
    for (const { state, left, right, middle } of captions) {
      if (right - left < LEAST_WIDTH_WITH_TEXT) continue;
      this.text(barText(state), troubleOf(state) ? "white" : INK, left, right, middle);
    }
    this.drawLabels(labels);
  }

  /** @param {Label[]} labels */
  drawLabels(labels) {
    for (const { text, left, right, family } of labels) {
      if (family) this.box(FAMILIES[family].colour, left, right, 1, 11);
      this.box(FAINT, left + 1, right, 12, 1);
      this.box(FAINT, left + 1, left + 2, 3, 9);
      this.text(text, family === "bug" ? "white" : INK, left + 1, right, 7);
    }
  }

  /**
   * Draws the states and settings of a saveable script, as labels above its bars.
   * @param {Track} scope
   */
  drawStates(scope) {
    const { recording } = this;
    /** @type {Label[]} */
    const labels = [];
    /** @type {number[]} */
    const jumps = [];
    this.eachSpan(scope, (span, left, right) => {
      const state = recording.scopeState(span);
      const text = [`${state.saveable?.state}${state.saveable?.fields}`, settingsOf(state, shortLine)];
      const family = state.skipGaveUp ? "bug" : state.isSkipping ? "skip" : undefined;
      addLabel(labels, { text: text.filter(Boolean).join(", "), left, right, family });
      if (recording.extraFrames(scope, recording.stretchOf(scope, span).start) > 0) jumps.push(left);
    });
    this.drawLabels(labels);
    for (const left of jumps) this.box(JUMP, left - 1, left + 2, 2, this.height - 5);
  }

  /**
   * Whether a span has just the waits of the span before it, so that both are one bar.
   * @param {Track} script
   * @param {number} span
   */
  continuesBar(script, span) {
    const { spanStates } = this.recording;
    const allWaits = 2 ** this.recording.scriptState(span).waits.length - 1;
    return spanStates[span] === spanStates[span - 1] && this.recording.detailsOf(script, span).oldWaits === allWaits;
  }

  /** @param {Track} scope */
  drawScope(scope) {
    const { recording } = this;
    this.box("#aab3c0", this.x(scope.start), this.x(scope.end), this.height / 2 - 1, 1);
    /** @type {{ state: ScopeState, left: number, right: number }[]} */
    const bars = [];
    /** @type {{ frames: number, left: number }[]} */
    const jumps = [];
    this.eachSpan(scope, (span, left, right) => {
      const [state, last] = [recording.scopeState(span), bars.at(-1)];
      if (last?.state === state) last.right = right;
      else bars.push({ state, left, right });
      const frames = recording.extraFrames(scope, recording.stretchOf(scope, span).start);
      if (frames > 0) jumps.push({ frames, left });
    });
    const unusual = bars.filter(({ state }) => settingsOf(state, shortLine));
    for (const { state, left, right } of unusual) {
      this.box(FAMILIES[state.skipGaveUp ? "bug" : state.isSkipping ? "skip" : "idle"].colour, left, right, 5, 19);
    }
    this.drawPauses(scope, scope);
    for (const { state, left, right } of unusual) {
      this.text(settingsOf(state, shortLine), state.skipGaveUp ? "white" : INK, left, right, 15);
    }
    jumps.forEach(({ frames, left }, index) => {
      this.box(JUMP, left - 1, left + 2, 2, this.height - 5);
      if (unusual.some((bar) => bar.left <= left && left < bar.right)) return;
      const right = Math.min(
        jumps[index + 1]?.left ?? Infinity,
        unusual.find((bar) => bar.left > left)?.left ?? Infinity,
      );
      this.text(`skipped ${counted(frames, "frame")}`, INK, left + 1, right, 8);
    });
  }

  /**
   * Draws a fold as a stack of colours, whose height is the number of its lanes that were there.
   * @param {Crowd} crowd
   */
  drawCrowd({ counts, most, caption }) {
    const fullHeight = 21;
    for (let left = 0, right = 0; left < this.width; left = right) {
      const first = this.positionAt(left + 0.5);
      right = Math.max(this.x(first + 1), left + 1);
      const end = Math.max(this.positionAt(right), first + 1);
      let bottom = 25;
      for (const [family, column] of counts) {
        let sum = 0;
        for (let position = first; position < end; position++) sum += column[position] ?? 0;
        if (sum === 0) continue;
        // One stuck script among a thousand must still show.
        const height = Math.max((sum / (end - first) / most) * fullHeight, family === "bug" ? 4 : 1);
        this.box(FAMILIES[family].colour, left, right, (bottom -= height), height);
      }
    }
    this.text(caption.text, INK, this.x(caption.start), this.x(caption.end), 15);
  }

  /** Draws a dotted line below each note, to show what each row was doing then. Many lines would hide the bars. */
  drawLinesOfNotes() {
    const { notes } = this.recording;
    const from = (/** @type {number} */ at) => firstIndex(0, notes.length, (index) => notes[index].position >= at);
    const [first, end] = [from(this.view.start), from(this.view.start + this.view.length)];
    if (end - first > MOST_NOTES_WITH_LINES) return;
    for (const { position } of notes.slice(first, end)) {
      const x = this.x(position) + 1;
      for (let top = 0; top < this.height; top += 5) this.box(`${NOTE}80`, x, x + 1, top, 2);
    }
  }

  /** Draws the times and frames, and below them the notes and the breaks in time. */
  drawAxis() {
    const { recording, view } = this;
    const leastStep = (view.length / this.width) * 80;
    const steps = [1, 2, 5, 10, 20, 30, 60, 120, 300, 600, 1200];
    const step = steps.find((frames) => frames >= leastStep) ?? Math.ceil(leastStep / 1800) * 1800;
    // Where frames follow each other one by one, this puts the ticks at round frame numbers.
    const first = Math.max(Math.ceil(view.start), 0);
    const firstTick = first + ((step - (recording.frames[first] % step)) % step);
    for (let position = firstTick; position < view.start + view.length; position += step) {
      const x = this.x(position);
      this.box("#aab3c0", x, x + 1, 2, 25);
      if (x + 52 > this.width) continue;
      this.text(inSeconds(recording.seconds[position]), INK, x, x + 80, 9);
      this.text(String(recording.frames[position]), FAINT, x, x + 80, 21);
    }

    const events = eventsOf(recording).filter((event) => this.isInView(event));
    events.forEach(({ start, end, text, isNote }, index) => {
      const left = this.x(start);
      const next = index + 1 < events.length ? this.x(events[index + 1].start) : this.width;
      if (end - start > 1) this.box("#e3e7ee", left, this.x(end), 31, 16);
      if (next === left) return;
      this.box(isNote ? NOTE : JUMP, left, left + 3, 31, 16);
      this.text(text, INK, left + 2, next, 40);
    });
  }
}

/**
 * Adds a label, or makes the last one longer if the new one goes on from there with the same text.
 * @param {Label[]} labels
 * @param {Label} label
 */
function addLabel(labels, label) {
  const last = labels.at(-1);
  if (last?.text === label.text && last.right === label.left) last.right = label.right;
  else labels.push(label);
}

/** @type {WeakMap<Recording, (Stretch & { text: string, isNote: boolean })[]>} */
const knownEvents = new WeakMap();

/**
 * The notes and the breaks in time, in the order of their positions.
 * @param {Recording} recording
 */
function eventsOf(recording) {
  let events = knownEvents.get(recording);
  if (!events) {
    events = [
      ...recording.breaks.map((it) => ({
        start: it.start,
        end: it.end,
        text: breakText(recording, it),
        isNote: false,
      })),
      ...recording.notes.map(({ position, text }) => ({ start: position, end: position + 1, text, isNote: true })),
    ].sort((a, b) => a.start - b.start);
    knownEvents.set(recording, events);
  }
  return events;
}

/**
 * Counts the lanes of a fold by colour, for every position. A script with several waits counts for
 * the first of them.
 * @param {Recording} recording
 * @param {Lane[]} lanes
 * @returns {Crowd}
 */
function crowdOf(recording, lanes) {
  const { length, spanEnds, spanStates } = recording;
  // Each column first holds the changes of its count, which are then summed.
  const families = /** @type {Family[]} */ (Object.keys(FAMILIES));
  const counts = new Map(families.map((family) => [family, new Int32Array(length + 1)]));
  /** @type {Set<string>} */
  const barTexts = new Set();
  /** @param {number} span Only one span of each state is looked at. */
  const familyOf = (span) => {
    if (!lanes[0].isScope || lanes[0].saveable) {
      const state = recording.scriptState(span);
      if (barTexts.size < 2) barTexts.add(troubleOf(state) ? "" : barText(state));
      return familiesOf(state)[0];
    }
    const { skipGaveUp, isPaused, isSkipping } = recording.scopeState(span);
    return skipGaveUp ? "bug" : isPaused ? "paused" : isSkipping ? "skip" : "idle";
  };
  /** @type {Int32Array[]} */
  const columnOfState = new Array(recording.stateValues.length);
  for (const { saveable, mains, tracks } of lanes) {
    for (const track of saveable ? mains : tracks) {
      for (let span = track.firstSpan, start = Math.max(track.start, 0); span <= track.lastSpan; span++) {
        const column = (columnOfState[spanStates[span]] ??= /** @type {Int32Array} */ (counts.get(familyOf(span))));
        column[start]++;
        column[(start = spanEnds[span])]--;
      }
    }
  }
  const totals = new Int32Array(length + 1);
  for (const [family, column] of counts) {
    for (let position = 0, count = 0; position <= length; position++) {
      totals[position] += column[position] = count += column[position];
    }
    if (!column.some(Boolean)) counts.delete(family);
  }
  const start = totals.findIndex(Boolean);
  const caption = { text: barTexts.size === 1 ? [...barTexts][0] : "", start, end: totals.indexOf(0, start) };
  return { counts, most: totals.reduce((a, b) => Math.max(a, b)), caption };
}

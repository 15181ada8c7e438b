// Starts the page, and answers the user's pointer and keys.

const MOST_FINDINGS = 50;
/** By how much one press of a key or a button zooms. */
const ZOOM_STEP = 2;

class Page {
  /** @param {Recording} recording It has at least one frame. */
  constructor(recording) {
    this.recording = recording;
    this.tree = new RowTree(recording);
    this.timeline = new Timeline(recording);
    this.scrubber = /** @type {HTMLInputElement} */ (byId("scrubber"));
    this.searchBox = /** @type {HTMLInputElement} */ (byId("search"));
    /** The chosen frame. */
    this.position = recording.length - 1;
    /** @type {Row | null} */
    this.chosen = null;
    /** The text that is searched for, in lower case. */
    this.query = "";
    /** Set while the browser has been asked to call `show`. */
    this.isShowPending = false;

    this.scrubber.max = String(recording.length - 1);
    this.showSummary();
    this.showFindings(new Findings(recording).all());
    this.buildRows();
    this.listenToControls();
    this.listenToPointer();
    this.show();
  }

  showSummary() {
    const { recording } = this;
    const scripts = new Set(recording.scripts.map((script) => this.tree.laneOf(script))).size;
    const seconds = inSeconds(recording.secondsBetween(0, recording.length - 1));
    byId("summary").textContent = `${counted(scripts, "script")} in ${counted(recording.length, "frame")}, ${seconds}`;
    const families = /** @type {Family[]} */ (Object.keys(FAMILIES));
    byId("legend").append(...families.map((family) => element("span", "", swatch(family), FAMILIES[family].legend)));
  }

  /** @param {Finding[]} findings */
  showFindings(findings) {
    for (const { tracks, severity } of findings) {
      for (const track of tracks) this.tree.laneOf(track).severity ??= severity;
    }
    const buttons = findings.slice(0, MOST_FINDINGS).map(({ severity, title, words, position, tracks, cases }) => {
      const text = element("span", "", element("b", severity, `${title}. `), ...words);
      if (cases.size > 1) text.append(` And ${NUMBER_FORMAT.format(cases.size - 1)} more like it.`);
      const button = element("button", "finding", severityMark(severity), text);
      button.title = "Go to the frame in which this began";
      button.onclick = () => this.goTo(position, tracks.values().next().value);
      return button;
    });
    const heading = findings.length > 0 ? counted(findings.length, "likely bug") : "No likely bugs";
    byId("findings").append(element("h2", "", heading), ...buttons);
    const rest = findings.length - buttons.length;
    if (rest > 0) byId("findings").append(element("div", "faint", `… and ${rest} more, whose rows are marked.`));
  }

  buildRows() {
    const rows = this.tree.rows();
    this.timeline.setRows(rows);
    this.chosen = rows.find((row) => row.key === this.chosen?.key) ?? null;
    byId("no-rows").hidden = rows.length > 0;
    byId("no-rows").textContent = "No script or scope matches the search.";
    this.showSoon();
  }

  /** Brings the screen up to date before the browser next paints, however often this is called. */
  showSoon() {
    if (!this.isShowPending) requestAnimationFrame(() => this.show());
    this.isShowPending = true;
  }

  show() {
    this.isShowPending = false;
    this.timeline.show(this.position, this.chosen);
    const moment = this.momentAt(this.position);
    this.scrubber.value = String(this.position);
    this.scrubber.ariaValueText = byId("frame").textContent = moment.heading();
    byId("chosen").replaceChildren(...(this.chosen ? [moment.detail(this.chosen)] : []));
    showSection("notes", this.query ? "Notes that match" : "Latest notes", moment.notes(this.query));
    showSection("snapshot", this.query ? "Scripts that match" : "Snapshot", moment.snapshot(this.timeline.rows));
  }

  /** @param {number} position */
  momentAt(position) {
    return new Moment(this.recording, position, (to, track) => this.goTo(to, track));
  }

  /** @type {GoTo} */
  goTo(position, track) {
    this.position = Math.min(Math.max(Math.floor(position), 0), this.recording.length - 1);
    this.timeline.panTo(this.position);
    if (track) {
      const lane = this.tree.laneOf(track);
      if (this.tree.found?.has(lane) === false) this.search((this.searchBox.value = ""));
      this.tree.reveal(lane);
      this.buildRows();
      this.chooseRow(this.timeline.rows.findIndex((row) => row.key === lane.key));
      byId("timeline").scrollIntoView({ block: "nearest" });
    }
    this.showSoon();
  }

  /** @param {number} index */
  chooseRow(index) {
    if (!this.timeline.rows[index]) return;
    this.chosen = this.timeline.rows[index];
    this.timeline.scrollTo(index);
  }

  /** @param {string} text */
  search(text) {
    this.query = text.trim().toLowerCase();
    this.tree.search(this.query);
    this.buildRows();
  }

  /** @param {Row | null} row */
  toggle(row) {
    if (!row || row.isOpen === null) return;
    this.tree.opened.set(row.key, !row.isOpen);
    this.buildRows();
  }

  /** @param {number} factor */
  zoomAtCursor(factor) {
    this.timeline.panTo(this.position);
    this.timeline.zoom(factor, this.position + 0.5);
    this.timeline.panTo(this.position);
    this.showSoon();
  }

  /**
   * Goes to the nearest frame in which the chosen row changed. With no row chosen, goes to a note.
   * @param {1 | -1} direction
   */
  goToChange(direction) {
    const { recording, position } = this;
    /** @param {Track} track */
    const changesNear = (track) =>
      [position - 1, position].flatMap((at) => Object.values(recording.stretchOf(track, recording.spanAt(track, at))));
    const changes = this.chosen
      ? this.chosen.lanes.flatMap((lane) => [...lane.tracks, ...lane.mains].flatMap(changesNear))
      : eventsOf(recording).map((event) => event.start);
    const distances = changes.map((at) => (at - position) * direction).filter((distance) => distance > 0);
    if (distances.length > 0) this.goTo(position + direction * distances.reduce((a, b) => Math.min(a, b)));
  }

  listenToControls() {
    byId("previous").onclick = () => this.goTo(this.position - 1);
    byId("next").onclick = () => this.goTo(this.position + 1);
    byId("zoom-in").onclick = () => this.zoomAtCursor(ZOOM_STEP);
    byId("zoom-out").onclick = () => this.zoomAtCursor(1 / ZOOM_STEP);
    byId("zoom-all").onclick = () => this.zoomAtCursor(0);
    this.scrubber.oninput = () => this.goTo(this.scrubber.valueAsNumber);
    this.searchBox.oninput = () => this.search(this.searchBox.value);
    byId("scroller").onscroll = () => this.showSoon();
    new ResizeObserver(() => this.showSoon()).observe(byId("scroller"));
    document.onkeydown = (event) => {
      const action = this.actionOf(event);
      if (!action) return;
      event.preventDefault();
      action();
      this.showSoon();
    };
  }

  /**
   * What a key does, unless it is left to the browser.
   * @param {KeyboardEvent} event
   * @returns {(() => void) | undefined}
   */
  actionOf({ key, target, shiftKey, ctrlKey, metaKey, altKey }) {
    if (ctrlKey || metaKey || altKey) return;
    if (target === this.searchBox) return key === "Enter" ? () => this.searchBox.blur() : undefined;
    if (key === "Enter" && target instanceof HTMLButtonElement) return;
    const frames = shiftKey ? 10 : 1;
    const chosenIndex = () => (this.chosen ? this.timeline.rows.indexOf(this.chosen) : -1);
    return {
      ArrowLeft: () => this.goTo(this.position - frames),
      ArrowRight: () => this.goTo(this.position + frames),
      Home: () => this.goTo(0),
      End: () => this.goTo(Infinity),
      ArrowUp: () => this.chooseRow(chosenIndex() - 1),
      ArrowDown: () => this.chooseRow(chosenIndex() + 1),
      Enter: () => this.toggle(this.chosen),
      Escape: () => void (this.chosen = null),
      ",": () => this.goToChange(-1),
      ".": () => this.goToChange(1),
      "+": () => this.zoomAtCursor(ZOOM_STEP),
      "=": () => this.zoomAtCursor(ZOOM_STEP),
      "-": () => this.zoomAtCursor(1 / ZOOM_STEP),
      0: () => this.zoomAtCursor(0),
      "/": () => this.searchBox.select(),
    }[key];
  }

  listenToPointer() {
    const { timeline } = this;
    const scroller = byId("scroller");
    const isOnCanvas = (/** @type {Event} */ event) => event.target instanceof HTMLCanvasElement;
    scroller.onpointerdown = (event) => {
      if (!isOnCanvas(event) || event.button !== 0) return;
      this.chosen = timeline.rowUnder(event) ?? this.chosen;
      scroller.setPointerCapture(event.pointerId);
      this.goTo(timeline.positionUnder(event));
    };
    scroller.onpointermove = (event) => {
      const isDragging = scroller.hasPointerCapture(event.pointerId);
      if (isDragging) this.goTo(timeline.positionUnder(event));
      this.showTip(!isDragging && isOnCanvas(event) ? event : null);
    };
    scroller.onpointerleave = () => this.showTip(null);
    scroller.onclick = (event) => {
      const row = isOnCanvas(event) ? null : timeline.rowUnder(event);
      if (!row) return;
      this.chosen = row;
      this.toggle(row);
      this.showSoon();
    };
    /** @param {WheelEvent} event */
    const onWheel = (event) => {
      this.showTip(null);
      const { start, length } = timeline.view;
      if (event.ctrlKey || event.metaKey) {
        timeline.zoom(2 ** (-event.deltaY / 200), timeline.positionUnder(event));
      } else if (event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY)) {
        timeline.setView(start + ((event.deltaX || event.deltaY) / timeline.axis.clientWidth) * length, length);
      } else {
        return;
      }
      event.preventDefault();
      this.showSoon();
    };
    scroller.addEventListener("wheel", onWheel, { passive: false });
  }

  /**
   * Tells what is under the pointer, since most bars are too short for their text.
   * @param {MouseEvent | null} event Null hides the tip.
   */
  showTip(event) {
    const tip = byId("tip");
    tip.hidden = !event;
    if (!event) return;
    const position = Math.min(Math.max(Math.floor(this.timeline.positionUnder(event)), 0), this.recording.length - 1);
    const [moment, row] = [this.momentAt(position), this.timeline.rowUnder(event)];
    tip.replaceChildren(element("div", "faint", moment.heading()), ...(row ? [moment.detail(row)] : moment.notes("")));
    tip.style.left = "0";
    const isInLowerHalf = event.clientY > innerHeight / 2;
    tip.style.left = `${Math.max(Math.min(event.clientX + 14, innerWidth - tip.offsetWidth - 20), 0)}px`;
    tip.style.top = `${isInLowerHalf ? event.clientY - tip.offsetHeight - 14 : event.clientY + 18}px`;
  }
}

/**
 * @param {string} id
 * @param {string} heading It is left out if there are no lines.
 * @param {HTMLElement[]} lines
 */
function showSection(id, heading, lines) {
  byId(id).replaceChildren(...(lines.length > 0 ? [element("h3", "", heading), ...lines] : []));
}

/** @param {string} text */
function showInPlaceOfRows(text) {
  byId("no-rows").hidden = false;
  byId("no-rows").textContent = text;
  byId("cursor").hidden = true;
}

function start() {
  const recording = new Recording(JSON.parse(byId("recording").textContent ?? ""));
  if (recording.length > 0) return void new Page(recording);
  showInPlaceOfRows("Nothing was recorded. Call Recorder::record once a frame.");
  byId("notes").append(...recording.notes.map(({ text }) => element("div", "note", gameText(text))));
}

try {
  start();
} catch (error) {
  showInPlaceOfRows(`This browser could not read the recording. It may be too old. ${error}`);
  throw error;
}

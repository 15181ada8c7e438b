// The timeline on screen: its rows, the part of time that it shows, and the cursor.
//
// Only the rows in sight have elements. The cursor is an element of its own, so scrubbing draws no
// row again.

/** The timeline zooms in no further than to so many frames. */
const LEAST_VIEW_LENGTH = 8;
/** So many rows above and below those in sight have elements too, so that scrolling shows no gap. */
const SPARE_ROWS = 4;

class Timeline {
  /** @param {Recording} recording */
  constructor(recording) {
    this.recording = recording;
    /** @type {Row[]} */
    this.rows = [];
    /** @type {View} */
    this.view = { start: 0, length: recording.length };
    /** @type {Map<Row, HTMLElement>} */
    this.elements = new Map();
    /** @type {WeakMap<Row, Crowd>} */
    this.crowds = new WeakMap();
    this.axis = /** @type {HTMLCanvasElement} */ (byId("axis"));
    /** The width of the canvases when they were last drawn, or 0 if they must be drawn again. */
    this.drawnWidth = 0;
  }

  /** @param {Row[]} rows */
  setRows(rows) {
    this.rows = rows;
    this.elements.clear();
    byId("rows").replaceChildren();
    byId("rows").style.height = `${rows.length * ROW_HEIGHT}px`;
  }

  /**
   * @param {number} start
   * @param {number} length
   */
  setView(start, length) {
    this.view = { start: Math.min(Math.max(start, 0), this.recording.length - length), length };
    this.drawnWidth = 0;
  }

  /**
   * @param {number} factor Above 1 to zoom in.
   * @param {number} position The position that stays where it is on screen.
   */
  zoom(factor, position) {
    const { start, length } = this.view;
    const newLength = Math.min(Math.max(length / factor, LEAST_VIEW_LENGTH), this.recording.length);
    this.setView(position - ((position - start) * newLength) / length, newLength);
  }

  /**
   * Pans just far enough to show a position.
   * @param {number} position
   */
  panTo(position) {
    const { start, length } = this.view;
    if (position < start) this.setView(position, length);
    else if (position + 1 > start + length) this.setView(position + 1 - length, length);
  }

  /**
   * Scrolls just far enough to show a row.
   * @param {number} index
   */
  scrollTo(index) {
    const scroller = byId("scroller");
    const room = scroller.clientHeight - byId("ruler").offsetHeight;
    scroller.scrollTop = Math.min(Math.max(scroller.scrollTop, (index + 1) * ROW_HEIGHT - room), index * ROW_HEIGHT);
  }

  /**
   * The position under the pointer. It has a fraction, and may be outside the recording.
   * @param {MouseEvent} event
   */
  positionUnder(event) {
    const { left, width } = this.axis.getBoundingClientRect();
    return this.view.start + ((event.clientX - left) / width) * this.view.length;
  }

  /** @param {MouseEvent} event */
  rowUnder(event) {
    for (const [row, element] of this.elements) {
      if (element.contains(/** @type {Node} */ (event.target))) return row;
    }
    return null;
  }

  /**
   * @param {number} position The chosen frame.
   * @param {Row | null} chosen
   */
  show(position, chosen) {
    const { recording, view } = this;
    const { scrollTop, clientHeight } = byId("scroller");
    const width = Math.max(this.axis.clientWidth, 1);
    const isStale = width !== this.drawnWidth;
    this.drawnWidth = width;
    if (isStale) {
      new Painter(this.axis, recording, view, width, this.axis.clientHeight).drawAxis();
      const [first, last] = [view.start, view.start + view.length - 1].map((at) => recording.frames[Math.round(at)]);
      this.axis.ariaLabel = `Frames ${first} to ${last}`;
      byId("shown").style.left = `${(view.start / recording.length) * 100}%`;
      byId("shown").style.width = `${(view.length / recording.length) * 100}%`;
    }

    const first = Math.max(Math.floor(scrollTop / ROW_HEIGHT) - SPARE_ROWS, 0);
    const inSight = this.rows.slice(first, Math.ceil((scrollTop + clientHeight) / ROW_HEIGHT) + SPARE_ROWS);
    for (const [row, element] of this.elements) {
      if (inSight.includes(row)) continue;
      element.remove();
      this.elements.delete(row);
    }
    inSight.forEach((row, index) => {
      const isNew = !this.elements.has(row);
      const element = entryOf(this.elements, row, () => rowElement(row, first + index));
      // The rows that stay are in order already, so the elements are in the order of the rows.
      if (isNew) byId("rows").insertBefore(element, byId("rows").children[index] ?? null);
      if (isNew || isStale) this.drawRow(row, /** @type {HTMLCanvasElement} */ (element.lastChild), width);
      element.ariaSelected = String(row === chosen);
    });

    const cursor = byId("cursor");
    const left = ((position - view.start) / view.length) * width;
    cursor.hidden = position + 1 <= view.start || left >= width;
    cursor.style.transform = `translateX(${Math.min(Math.max(left, 0), width - 2)}px)`;
    cursor.dataset.frame = String(recording.frames[position]);
    cursor.classList.toggle("flipped", left > width - 60);
    cursor.style.width = `${width / view.length}px`;
  }

  /**
   * @param {Row} row
   * @param {HTMLCanvasElement} canvas
   * @param {number} width
   */
  drawRow(row, canvas, width) {
    const painter = new Painter(canvas, this.recording, this.view, width, ROW_HEIGHT);
    if (row.lanes.length === 1) painter.drawLane(row.lanes[0]);
    else this.drawFold(row, painter);
    painter.drawLinesOfNotes();
  }

  /**
   * @param {Row} row
   * @param {Painter} painter
   */
  drawFold(row, painter) {
    const crowd = this.crowds.get(row) ?? crowdOf(this.recording, row.lanes);
    this.crowds.set(row, crowd);
    painter.drawCrowd(crowd);
    // A fold shows the pauses of the nearest scope that contains all its lanes. They are all equally deep.
    let above = new Set(row.lanes.map((lane) => lane.parent));
    while (above.size > 1) above = new Set([...above].map((lane) => lane?.parent ?? null));
    for (const scope of [...above][0]?.tracks ?? []) painter.drawPauses(scope, scope);
  }
}

/**
 * A row's name, and a canvas that is still empty.
 * @param {Row} row
 * @param {number} index
 */
function rowElement(row, index) {
  const { lanes, isOpen, depth } = row;
  const { isScope, saveable, place, parent, tracks } = lanes[0];
  const name = element("div", "name", element("span", "arrow", isOpen === null ? "" : isOpen ? "▾" : "▸"));
  name.style.paddingLeft = `${4 + Math.min(depth, 8) * 9}px`;
  const severity = /** @type {const} */ (["bug", "doubt"]).find((it) => lanes.some((lane) => lane.severity === it));
  if (severity) name.append(severityMark(severity));
  if (lanes.length > 1) name.append(element("span", "count", times(lanes.length).trim()));
  const title = rowTitle(row) || (isScope ? `scope${lanes.length > 1 ? "s" : ""}` : "");
  if (title) name.append(element("span", "title", gameText(title)));
  else name.append(element("span", "faint", lanes.length === 1 ? `script #${tracks[0].id}` : "scripts"));
  if (parent) name.append(element("code", "", shortLine(place)));
  name.title = parent ? `${title} from ${place.line}`.trim() : title;

  const made = element("div", isScope && !saveable ? "row scope" : "row", name, element("canvas", ""));
  Object.assign(made.style, { top: `${index * ROW_HEIGHT}px`, height: `${ROW_HEIGHT}px` });
  made.role = "treeitem";
  made.ariaLevel = String(depth + 1);
  if (isOpen !== null) made.ariaExpanded = String(isOpen);
  return made;
}

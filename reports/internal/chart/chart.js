"use strict";
const one = (selector, root = document) => root.querySelector(selector);
const all = (selector, root = document) => [...root.querySelectorAll(selector)];
const clamp = (value, least, most) => Math.min(Math.max(value, least), most);
const isTyping = event => event.ctrlKey || event.metaKey || event.altKey || event.target.matches("textarea, select, input:not([type=checkbox])");

// remember puts a view in the address. Changes in quick succession make one step for Back.
let rememberedAt = -Infinity;
function remember(address) {
  if (new URL(address, location).href === location.href) return;
  history[performance.now() - rememberedAt < 700 ? "replaceState" : "pushState"](null, "", address);
  rememberedAt = performance.now();
}

// Chart zooms and pans what the server drew. Times are milliseconds since 1970, and a place
// is a time on the present scale. It tells of the user's moves by the events "view" and "pick".
class Chart {
  static second = 1000;
  static day = 86400000;
  static roundUnits = [
    ...[364, 91, 28, 7, 2, 1].map(days => days * Chart.day),
    ...[43200, 21600, 10800, 3600, 1800, 900, 300, 120, 60, 30, 15, 5, 2, 1].map(seconds => seconds * Chart.second),
    500, 200, 100, 50, 20, 10, 5, 2, 1,
  ];
  static shortestView = 4;

  constructor(root) {
    this.root = root;
    this.ruler = one(".axis .plot", root);
    this.toScale = one("#true-time", root);
    this.knots = JSON.parse(root.dataset.knots);
    this.offset = root.dataset.offset * Chart.second;
    this.first = this.since = Math.floor(root.dataset.first);
    this.last = this.until = Math.ceil(root.dataset.last);
    this.shapes = all("[data-from]", root).map(node => {
      const label = one(":scope > text", node);
      return {node, label, text: label?.textContent, from: Number(node.dataset.from), to: Number(node.dataset.to ?? node.dataset.from)};
    });
    all(".scripted", root).forEach(control => control.hidden = false);
    this.listenToControls();
    this.listenToPointer();
    new ResizeObserver(() => this.draw()).observe(this.ruler);
  }

  // read shows the view that an address holds, and write puts the present one there.
  read(params) {
    this.toScale.checked = params.get("scale") === "true";
    this.frame(Date.parse(params.get("since")) || this.first, Date.parse(params.get("until")) || this.last);
  }

  write(params) {
    const put = (name, value) => value ? params.set(name, value) : params.delete(name);
    put("since", this.since > this.first && new Date(this.since).toISOString());
    put("until", this.until < this.last && new Date(this.until).toISOString());
    put("scale", this.toScale.checked && "true");
  }

  // between maps a value from one column of the knots to the other. Beyond them it goes on at the mean slope.
  between(value, from, to) {
    let low = 0, high = this.knots.length - 1;
    while (value > this.knots[low][from] && value < this.knots[high][from] && high - low > 1) {
      const middle = (low + high) >> 1;
      if (this.knots[middle][from] <= value) low = middle; else high = middle;
    }
    const a = this.knots[low], b = this.knots[high];
    return a[to] + (value - a[from]) / (b[from] - a[from]) * (b[to] - a[to]);
  }

  placeOf(time) { return this.toScale.checked ? time : this.between(time, 0, 1); }
  timeOf(place) { return this.toScale.checked ? place : this.between(place, 1, 0); }

  // A share is a position across the view, from 0 to 1.
  shareOf(time) {
    const left = this.placeOf(this.since);
    return (this.placeOf(time) - left) / (this.placeOf(this.until) - left);
  }

  timeAt(share) {
    const left = this.placeOf(this.since);
    return this.timeOf(left + share * (this.placeOf(this.until) - left));
  }

  shareUnder(event) {
    const box = this.ruler.getBoundingClientRect();
    return clamp((event.clientX - box.x) / box.width, 0, 1);
  }

  frame(since, until) {
    this.since = Math.max(this.first, Math.min(Math.round(since), this.last - Chart.shortestView));
    this.until = Math.min(this.last, Math.max(Math.round(until), this.since + Chart.shortestView));
    this.draw();
  }

  // move makes the view the stretch between two shares of the present one, pushed back within the ends.
  move(from, to) {
    const push = Math.max(0, this.shareOf(this.first) - from) - Math.max(0, to - this.shareOf(this.last));
    this.frame(this.timeAt(from + push), this.timeAt(to + push));
  }

  changed() { this.root.dispatchEvent(new Event("view", {bubbles: true})); }

  zoomAround(share, factor) { this.move(share - share * factor, share + (1 - share) * factor); }

  // zoomIn aims at the chosen mark, else at the findings that match, else at whatever does.
  zoomIn() {
    const aims = ["[aria-current]", ":not(.change, .dimmed)", ":not(.dimmed)"]
      .map(which => all(`.lane:not([hidden]) .mark${which} > svg:not(.outside)`, this.root))
      .find(marks => marks.length) ?? [];
    const shares = aims.map(aim => this.shareOf(Number(aim.dataset.from))).sort((a, b) => a - b);
    const spread = shares.at(-1) - shares[0];
    if (spread > 0 && spread < 0.35) return this.move(shares[0] - spread / 5, shares.at(-1) + spread / 5);
    const middle = shares[shares.length >> 1] ?? 0.5;
    this.move(middle - 0.25, middle + 0.25);
  }

  reveal(mark) {
    const share = this.shareOf(Number(one("svg", mark).dataset.from));
    if (share < 0 || share > 1) this.move(share - 0.5, share + 0.5);
  }

  act(action) {
    ({
      in: () => this.zoomIn(),
      out: () => this.zoomAround(0.5, 3),
      whole: () => this.frame(this.first, this.last),
      earlier: () => this.move(-0.4, 0.6),
      later: () => this.move(0.4, 1.4),
    })[action]();
    this.changed();
  }

  listenToControls() {
    all("[data-act]", this.root).forEach(button => button.addEventListener("click", () => this.act(button.dataset.act)));
    this.toScale.addEventListener("change", () => {
      this.draw();
      this.changed();
    });
  }

  // press handles a key for the page, and reports whether the chart had a use for it.
  press(event) {
    const from = event.target.closest(".mark");
    const row = from ? all(".mark", from.closest(".lane")).filter(mark => mark === from || !mark.matches(".dimmed")) : [];
    const at = row.indexOf(from);
    const next = from && {ArrowLeft: row[at - 1] ?? from, ArrowRight: row[at + 1] ?? from, Home: row[0], End: row.at(-1)}[event.key];
    const pans = this.root.contains(event.target) ? {ArrowLeft: "earlier", ArrowRight: "later"} : {};
    const action = {"+": "in", "=": "in", "-": "out", "0": "whole", ...pans}[event.key];
    if (next) {
      this.reveal(next);
      next.focus();
      this.draw();
      this.changed();
    } else if (action) {
      this.act(action);
    }
    return Boolean(next || action);
  }

  listenToPointer() {
    const frame = one(".frame", this.root), selection = one(".selection", this.root);
    let start = null, settling;
    const dragged = event => Math.abs(event.clientX - start.clientX) > 6;
    const stretch = event => [this.shareUnder(start), this.shareUnder(event)].sort((a, b) => a - b);
    const stop = () => {
      start = null;
      selection.setAttribute("width", 0);
    };
    frame.addEventListener("pointerdown", event => {
      if (event.button === 0 && event.target.closest(".plot") && !event.target.closest("a")) start = event;
    });
    frame.addEventListener("pointermove", event => {
      if (!start || !dragged(event)) return;
      const [from, to] = stretch(event);
      frame.setPointerCapture(event.pointerId);
      selection.setAttribute("x", `${100 * from}%`);
      selection.setAttribute("width", `${100 * (to - from)}%`);
    });
    frame.addEventListener("pointercancel", stop);
    frame.addEventListener("pointerup", event => {
      if (start && dragged(event)) {
        this.move(...stretch(event));
        this.changed();
      } else if (start) {
        const detail = {time: Math.round(this.timeAt(this.shareUnder(event))), second: event.shiftKey};
        this.root.dispatchEvent(new CustomEvent("pick", {bubbles: true, detail}));
      }
      stop();
    });
    frame.addEventListener("wheel", event => {
      if (event.ctrlKey || event.metaKey) { // a touchpad's pinch comes as this too
        this.zoomAround(this.shareUnder(event), 2 ** clamp(event.deltaY / 60, -1, 1));
      } else if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) {
        const shift = event.deltaX / this.ruler.clientWidth;
        this.move(shift, 1 + shift);
      } else {
        return;
      }
      event.preventDefault();
      clearTimeout(settling);
      settling = setTimeout(() => this.changed(), 200);
    }, {passive: false});
  }

  draw() {
    const width = this.ruler.clientWidth;
    if (!width) return;
    for (const {node, label, text, from, to} of this.shapes) {
      const left = this.shareOf(from), right = this.shareOf(to);
      if (node.classList.toggle("outside", right < 0 || left > 1)) continue;
      node.setAttribute("x", `${100 * Math.max(left, 0)}%`);
      if (!("to" in node.dataset)) continue;
      const pixels = Math.max(2, width * (Math.min(right, 1) - Math.max(left, 0)));
      node.setAttribute("width", `${100 * pixels / width}%`);
      if (label) label.textContent = node.matches(".outage, .harm")
        ? Chart.fitDamage(text, pixels)
        : Chart.fit(text, pixels, node.matches(".span"));
    }
    for (const lane of all(".lane", this.root)) {
      const marks = all(".mark", lane), shown = marks.filter(mark => !one(".outside", mark));
      lane.style.setProperty("--size", clamp(width / 30 / shown.length, 0.3, 1));
      // A lane is one stop of the Tab key.
      const stop = shown.find(mark => mark === document.activeElement) ?? shown[0];
      marks.forEach(mark => mark.setAttribute("tabindex", mark === stop ? 0 : -1));
    }
    this.drawAxis(width);
  }

  // fit shortens a value to its bar, and leaves out a caption that has no room.
  static fit(text, pixels, isValue) {
    const room = Math.floor(isValue ? (pixels - 18) / 7.5 : pixels / 6), letters = [...text];
    if (letters.length <= room) return text;
    if (!isValue || room < 3) return "";
    const start = Math.floor((room - 1) / 3); // values differ most at their ends
    return [...letters.slice(0, start), "…", ...letters.slice(start + 1 - room)].join("");
  }

  // fitDamage drops the duration and then the words, since a cut number would read as another.
  static fitDamage(text, pixels) {
    return [text, ...text.split(", ")].find(part => Chart.fit(part, pixels, true) === part) ?? "";
  }

  // ticks are round times with room for their labels: a regular step if time is to scale, else the roundest that each stretch holds.
  ticks(room) {
    const after = (time, unit) => Math.ceil((time + this.offset) / unit) * unit - this.offset;
    const step = Chart.roundUnits.findLast(unit => unit >= room * (this.until - this.since)) ?? Chart.roundUnits[0];
    const ticks = [];
    for (let share = 0; share < 1;) {
      const from = this.timeAt(share), to = this.timeAt(share + room / 2);
      const unit = this.toScale.checked ? step : Chart.roundUnits.find(unit => after(from, unit) <= to) ?? 1;
      ticks.push(after(from, unit));
      share = this.shareOf(ticks.at(-1)) + room * 0.99;
    }
    return ticks.filter(tick => this.shareOf(tick) + room * 0.8 <= 1);
  }

  drawAxis(width) {
    const stamp = time => new Date(time + this.offset).toISOString(), dateOf = time => stamp(time).slice(0, 10);
    const dated = dateOf(this.since) !== dateOf(this.until);
    const spaced = pixels => this.ticks((pixels + (dated ? 48 : 0)) / width);
    const ticks = spaced(80).every(tick => tick % Chart.second === 0) ? spaced(80) : spaced(108);
    const [, digits] = [[Chart.day, 0], [60 * Chart.second, 5], [Chart.second, 8], [1, 12]].find(([unit]) => ticks.every(tick => (tick + this.offset) % unit === 0));
    const template = one("template", this.root).content;
    one(".ticks", this.root).replaceChildren(...ticks.map(tick => {
      const node = one(".tick", template).cloneNode(true);
      const day = dated || !digits ? new Date(tick + this.offset).toLocaleDateString("en", {month: "short", day: "numeric", timeZone: "UTC"}) : "";
      all("[x]", node).forEach(part => part.setAttribute("x", `${100 * this.shareOf(tick)}%`));
      one("text", node).textContent = `${day} ${stamp(tick).slice(11, 11 + digits)}`.trim();
      return node;
    }));
    one(".axis .date", this.root).textContent = dateOf(this.since);
    one("[data-act=whole]", this.root).classList.toggle("zoomed", this.since > this.first || this.until < this.last);
  }
}


// The address's fragment holds the whole view: filters, zoom, scale and the chosen mark.
const figure = one(".figure"), filters = one("#filters"), inspector = one("#inspector");
const chart = one("#chart") && new Chart(one("#chart"));
const items = all("[data-terms]").map(node => ({node, terms: node.dataset.terms.split("\n"), text: node.textContent.toLowerCase()}));
const outages = all("[data-about]").map(node => ({node, terms: node.dataset.about.split("\n"), text: node.dataset.about}));
const marks = all(".mark");
const anchorOf = mark => mark.getAttribute("href").slice(1);
const writeOf = mark => document.getElementById(anchorOf(mark)).closest(".write");
filters.hidden = false;

// wanted reads the filters. An object can be given as the commands print it, as in deploy/web -n shop.
function wanted() {
  const {actor, kind, q} = filters.elements;
  const terms = [actor.value && `actor:${actor.value}`, kind.value && `kind:${kind.value}`].filter(Boolean);
  const words = q.value.toLowerCase().replace(/(?:^|\s)(-n|--namespace|--cluster)(?:[\s=]+(\S*)|$)/g, (_, flag, name) => {
    if (name) terms.push(`${flag === "--cluster" ? "cluster" : "namespace"}:${name}`);
    return " ";
  }).split(/\s+/).filter(Boolean);
  const isObject = word => [...items, ...outages].some(item => item.terms.includes(`object:${word}`));
  return {terms: [...terms, ...words.filter(isObject).map(word => `object:${word}`)], words: words.filter(word => !isObject(word))};
}

function filter() {
  const {terms, words} = wanted(), active = terms.length + words.length > 0;
  const fits = item => terms.every(term => item.terms.includes(term)) && words.every(word => item.text.includes(word));
  for (const item of [...items, ...outages]) item.node.hidden = !fits(item);
  const count = (selector, noun) => {
    const listed = all(selector);
    return listed.length ? [`${listed.filter(node => !node.hidden).length} of ${listed.length} ${noun}`] : [];
  };
  const matches = [...count(".timeline .write", "writes"), ...count(".notes [data-terms]", "findings")].join(" and ");
  one(".matches").textContent = active ? `${matches} match` : "";
  all("section:has([data-terms])").forEach(section => section.hidden = !one("[data-terms]:not([hidden])", section));
  if (!chart) return;
  marks.forEach(mark => mark.classList.toggle("dimmed", writeOf(mark).hidden));
  all(".lane:not([data-about])").forEach(lane => lane.hidden = active && !one(".mark:not(.dimmed)", lane));
  const none = !one(".lane:not([hidden])");
  one(".no-lanes").hidden = !none;
  one(".no-lanes").textContent = items.some(item => !item.node.hidden)
    ? "What matches has no lane, and is listed below. A postmortem of that object alone would draw it."
    : "Nothing on this page matches.";
}

// Choosing a mark shows its entry of the timeline beneath the chart.
let chosen = null;
function choose(mark) {
  chosen?.removeAttribute("aria-current");
  chosen = mark;
  inspector.hidden = !mark;
  if (!mark) return;
  mark.setAttribute("aria-current", "true");
  const copy = writeOf(mark).cloneNode(true);
  [copy, ...all("[id]", copy)].forEach(element => element.removeAttribute("id"));
  copy.removeAttribute("data-terms");
  copy.hidden = false;
  one("details", copy).open = true;
  one("ol", inspector).replaceChildren(copy);
}

function save() {
  const params = new URLSearchParams([...new FormData(filters)].filter(([, value]) => value));
  chart?.write(params);
  if (chosen) params.set("mark", anchorOf(chosen));
  remember(`#${params}`);
}

// restore also takes a bare anchor: the chart shows it if it has a mark for it, and else the timeline does.
function restore() {
  const bare = document.getElementById(location.hash.slice(1));
  const params = new URLSearchParams(bare ? {mark: bare.id} : location.hash.slice(1));
  for (const control of filters.elements) control.value = params.get(control.name) ?? "";
  filter();
  chart?.read(params);
  choose(marks.find(mark => anchorOf(mark) === params.get("mark")) ?? null);
  if (bare && !chosen) {
    one("details", bare.closest(".write") ?? bare)?.setAttribute("open", "");
    bare.scrollIntoView();
  } else if (params.size) {
    const target = chosen?.closest(".lane") ?? figure;
    // The browser makes its own jump to an anchor once the page has loaded.
    if (bare) history.replaceState(null, "", `#${params}`);
    requestAnimationFrame(() => target.scrollIntoView({block: "nearest"}));
  }
}

function dismiss() {
  chosen?.focus();
  choose(null);
  save();
}

filters.addEventListener("input", () => {
  filter();
  chart?.draw();
  save();
});
filters.addEventListener("submit", event => event.preventDefault());
one("#close").addEventListener("click", dismiss);
figure.addEventListener("view", () => {
  if (document.activeElement.matches(".mark") && chosen) choose(document.activeElement);
  save();
});
figure.addEventListener("click", event => {
  const mark = event.target.closest(".mark");
  if (!mark || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  choose(mark);
  mark.focus({preventScroll: true});
  mark.closest(".lane").scrollIntoView({block: "nearest"});
  save();
});
addEventListener("keydown", event => {
  if (isTyping(event)) return;
  if (event.key === "Escape") dismiss();
  else if (chart?.press(event)) event.preventDefault();
});
addEventListener("hashchange", restore);
addEventListener("pageshow", restore);
restore();


// Every page works without this script. It zooms the chart, and brings the
// parts of a page up to date with its address without losing the reader's place.
let chart, loading, chartIsStale;

function startChart() {
  const root = one("#chart");
  chart = root && new Chart(root);
  const {since = "", until = ""} = one("#figure")?.dataset ?? {};
  chart?.read(new URLSearchParams({since, until, scale: new URL(location).searchParams.get("scale")}));
}

// visit shows another view of this page. The chart is replaced only if it must be, so that zooming stays smooth.
async function visit(address, needsChart) {
  // A visit that is cut short by this one may have been fetching another chart.
  const withChart = chartIsStale ||= needsChart;
  remember(address);
  loading?.abort();
  const {signal} = loading = new AbortController();
  one("main").ariaBusy = true;
  const text = await fetch(address, {signal}).then(response => response.ok ? response.text() : "").catch(() => "");
  if (signal.aborted) return;
  if (!text) return location.reload(); // which shows what is wrong
  const fresh = new DOMParser().parseFromString(text, "text/html"), focused = document.activeElement;
  const chartHadFocus = chart?.root.contains(focused);
  for (const part of all(withChart ? "[data-live], #figure" : "[data-live]")) part.replaceWith(fresh.getElementById(part.id));
  if (withChart) startChart();
  chartIsStale = false;
  if (!focused.isConnected) (document.getElementById(focused.id) ?? one(chartHadFocus ? ".frame" : ".tabs [aria-current]"))?.focus({preventScroll: true});
  one("main").ariaBusy = false;
}

// inView is an address with the chart's present view.
function inView(address) {
  const url = new URL(address, location);
  chart?.write(url.searchParams);
  return url;
}

addEventListener("view", () => visit(inView(location), "partial" in chart.root.dataset));
addEventListener("popstate", () => location.reload());
// After Back, a form must say what the page beneath it shows, and not what was typed for the next one.
addEventListener("pageshow", event => event.persisted && all("form.console").forEach(form => form.reset()));

addEventListener("pick", ({detail}) => {
  if (!one("#below")) return;
  const url = new URL(location), params = url.searchParams, compare = detail.second && params.has("at");
  if (compare) params.set("base", params.get("at")); else params.delete("base");
  params.set("at", new Date(detail.time).toISOString());
  params.set("tab", compare ? "diff" : "yaml");
  visit(url, true);
});

addEventListener("click", event => {
  const link = event.target.closest("#below a[data-stay], a.remove");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  visit(inView(link.href), true);
});

addEventListener("submit", event => {
  if (!event.target.matches("[data-stay]")) return;
  event.preventDefault();
  visit(`?${new URLSearchParams(new FormData(event.target))}`, true);
});

addEventListener("keydown", event => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) return event.target.form?.requestSubmit();
  if (event.key === "Escape") return document.activeElement.blur();
  if (isTyping(event)) return;
  const step = {j: 1, k: -1}[event.key];
  if (event.key === "/") {
    one("#search").focus();
    one("#search").select();
  } else if (step) {
    const items = all("main .item");
    items[clamp(items.indexOf(document.activeElement) + step, 0, items.length - 1)]?.focus();
  } else if (!chart?.press(event)) {
    return;
  }
  event.preventDefault();
});

// The token is in a cookie by now, and should not be copied with the address.
if (/^\?[A-Z2-7]+$/.test(location.search)) history.replaceState(null, "", location.pathname);

startChart();

//go:build browser

package cmd

import (
	"bytes"
	"fmt"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

// openReport writes a report as HTML and opens it from file://.
func openReport(w workspace, args ...string) tab {
	w.t.Helper()
	w.run(exitDone, append(append([]string{"report"}, args...), "--out", "page.html")...)
	return openBrowser(w.t, "file://"+filepath.Join(w.dir, "page.html"))
}

const linksLead = `$$("a").every(a => document.getElementById(a.getAttribute("href").slice(1)))`

func TestBrowserPostmortem(t *testing.T) {
	b := openReport(incidentsWorkspace(t), "postmortem", "-n", "hpa-revert")

	t.Log("The first screen has the story, and the fight as a zigzag between two tracks.")
	b.expect(`$("h1").innerText`, "ci:deployer and horizontal-pod-autoscaler fought over replicas of deploy/web")
	b.expect(`box(".lane").bottom < innerHeight`, "true")
	b.expect(`[...$(".lane:has(.mark)").querySelectorAll(".span")].map(s => s.querySelector("text").textContent + "@" + s.getAttribute("y") / 36)`, "3@0,5@1,3@0,5@1,3@0,5@1,3@0,5@1")
	b.expect(`shown(".mark.revert")`, "6")
	b.expect(linksLead, "true")
	b.expect(`$$(".ticks text").map(t => t.getBoundingClientRect()).every((t, i, all) => i === 0 || t.left > all[i - 1].right)`, "true")

	t.Log("A mark shows its write, and puts a link to its finding in the address.")
	b.click(".mark.revert")
	mustContain(t, b.eval(`$("#inspector").innerText`),
		"system:serviceaccount:ci:deployer", "kubectl-client-side-apply", "127.0.0.1", "5 → 3", "Audit id", "audit.jsonl.gz:")
	anchor := b.eval(`$("[aria-current]").getAttribute("href")`)
	b.expect(`location.hash`, "#mark="+anchor[1:])

	t.Log("The keyboard moves among marks, zooms and closes.")
	b.do(chromedp.KeyEvent(kb.ArrowRight))
	mustContain(t, b.eval(`$("#inspector").innerText`), "horizontal-pod-autoscaler", "3 → 5", "/scale")
	b.do(chromedp.KeyEvent("++"))
	b.expect(`shown(".mark.revert > svg:not(.outside)") < 6 && shown("[aria-current] > svg:not(.outside)") === 1`, "true")
	b.do(chromedp.KeyEvent(kb.Escape))
	b.expect(`[shown("#inspector"), document.activeElement.matches(".mark")]`, "0,true")
	b.click("#zoom-reset")
	b.expect(`shown(".mark.revert > svg:not(.outside)")`, "6")

	t.Log("Filters narrow the timeline and the chart together.")
	b.do(chromedp.SendKeys(chromedp.CSS("#kind"), "revert"))
	const listed = `$$(".timeline .write:has(details)").filter(w => w.checkVisibility())`
	b.expect(listed+`.every(w => w.textContent.includes("revert"))`, "true")
	b.expect(`[`+listed+`.filter(w => w.textContent.includes("deploy/web")).length, shown(".mark.change:not(.dimmed)") <= 3]`, "6,true")
	b.do(chromedp.SendKeys(chromedp.CSS("#actor"), "ci:"))
	b.expect(listed+`.length`, "3")
	b.expect(`shown(".timeline .write")`, "6") // each with the damage that it did
	b.do(chromedp.SendKeys(chromedp.CSS("#text"), "APP:4"))
	b.expect(`[shown(".timeline .write"), $(".matches").innerText.startsWith("1 of ")]`, "1,true")

	t.Log("A link to a finding opens its write beneath the chart.")
	b.do(chromedp.Navigate("about:blank"), chromedp.Navigate(b.url+anchor))
	b.await(`shown("#inspector") && box("[aria-current]").y > 0 && box("[aria-current]").bottom < box("#inspector").y`)

	t.Log("It follows a dark theme and a narrow screen.")
	dark := []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: "dark"}}
	b.check(chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: dark}))
	b.expect(`getComputedStyle(document.body).backgroundColor`, "rgb(17, 21, 27)")
	b.do(chromedp.EmulateViewport(375, 700))
	b.expect(fitsSideways, "true")

	t.Log("Without scripts the chart is whole, and no control is dead.")
	b.check(chromedp.Call(b.ctx, emulation.SetScriptExecutionDisabled, emulation.SetScriptExecutionDisabledParams{Value: true}))
	b.do(chromedp.EmulateViewport(1280, 720), chromedp.Navigate("about:blank"), chromedp.Navigate(b.url))
	b.expect(`[shown(".mark.revert"), shown("button, select, input"), ticks().length > 2]`, "6,0,true")
}

// burstLog has a week of hourly rounds on one ConfigMap, six rounds within a second on another, and 30 more ConfigMaps with few.
func burstLog() *madeUpLog {
	var log madeUpLog
	log.reads(monday, oneWeek)
	log.rounds(monday.Add(time.Hour), 12, "slow", "key")
	log.rounds(monday.Add(time.Hour), 0, "burst", "key")
	for i := range 6 {
		log.rounds(monday.Add(6*oneDay+time.Duration(i)*100*time.Millisecond), 1, "burst", "key")
	}
	for i := range 30 {
		log.rounds(monday.Add(oneDay+time.Duration(i)*time.Second), 2+min(1, 29-i), fmt.Sprint("quiet-", i), "key")
	}
	return &log
}

func TestBrowserPostmortemOfAWeek(t *testing.T) {
	b := openReport(burstLog().ingest(t), "postmortem")
	const distinctTicks = `ticks().length > 2 && new Set(ticks()).size === ticks().length`
	search := func(text string) {
		b.eval(`$("#text").select()`)
		b.do(chromedp.KeyEvent(text))
	}

	t.Log("No two ticks read the same, and the axis stays in view.")
	b.expect(distinctTicks, "true")
	b.eval(`$(".lane:nth-of-type(15)").scrollIntoView()`)
	b.expect(`[scrollY > 1000, Math.round(box(".head").y)]`, "true,0")

	t.Log("Each printed page of the chart has the axis. A PDF lists its links in plain text, so one is put there to count.")
	b.eval(`$(".axis .names").insertAdjacentHTML("beforeend", '<a href="https://axis.example/">axis</a>')`)
	b.eval(`$$(".ticks text").forEach(label => {
		const link = document.createElementNS(label.namespaceURI, "a");
		link.setAttribute("href", "https://tick.example/");
		label.replaceWith(link);
		link.append(label);
	})`)
	pdf, err := chromedp.Run(b.ctx, chromedp.PrintToPDF(chromedp.PDFPaper(chromedp.PaperA4)))
	b.check(nil, err)
	if axes := bytes.Count(pdf, []byte("/URI (https://axis.example/)")); axes < 3 {
		t.Errorf("20 lanes take three pages, but the axis is on %d", axes)
	}
	places := map[string]bool{}
	for _, tick := range regexp.MustCompile(`/Rect \[([\d.]+) [^>]*?/URI \(https://tick`).FindAllSubmatch(pdf, -1) {
		places[string(tick[1])] = true
	}
	b.expect(`ticks().length`, fmt.Sprint(len(places)))

	t.Log("An object without a lane is found in the lists, as the commands print it, and the chart says so.")
	b.click("#text")
	search("configmaps/quiet-29 -n shop")
	b.expect(`[shown(".lane"), shown(".timeline .write"), shown(".notes [data-terms]"), $(".no-lanes").innerText.includes("has no lane")]`, "0,4,1,true")
	search("cm/quiet-2 -n shop")
	b.expect(`shown(".timeline .write")`, "5")
	search("cm/quiet-2 -n elsewhere")
	b.expect(`[shown(".timeline .write"), $(".no-lanes").innerText]`, "0,Nothing on this page matches.")

	t.Log("Zooming aims at the matches, and goes on to milliseconds.")
	search("cm/burst")
	b.do(chromedp.SendKeys(chromedp.CSS("#kind"), "revert"))
	b.click("#true-time")
	b.click("#zoom-in")
	const reverts = `$$(".lane:not([hidden]) .mark.revert .icon").map(m => Math.round(m.getBoundingClientRect().x))`
	b.expect(`(xs => xs.length === 6 && xs.every((x, i) => x > 0 && (i === 0 || x - xs[i - 1] > 50)))(`+reverts+`)`, "true")
	b.expect(distinctTicks+` && ticks().every(tick => /\.\d{3}$/.test(tick))`, "true")

	t.Log("A link holds the filter, the zoom and the scale, and opens at the chart.")
	view := `[$("#text").value, $("#kind").value, $("#true-time").checked, shown(".timeline .write"), ticks(), ` + reverts + `]`
	want := b.eval(view)
	second := openBrowser(t, b.url)
	second.do(chromedp.Navigate("about:blank"), chromedp.Navigate(b.eval(`location.href`)))
	second.await(`box(".lane:not([hidden])").y > 0 && box(".lane:not([hidden])").bottom <= innerHeight`)
	second.expect(view, want)

	t.Log("Back applies the filter that it shows.")
	b.do(chromedp.Navigate("about:blank"))
	b.eval(`history.back()`)
	b.await(`$("#filters:not([hidden])")`)
	b.expect(view, want)
	b.eval(`location.hash = "kind=override"`)
	b.await(`$("#text").value === "" && shown(".timeline .write") > 6`)
	b.eval(`history.back()`)
	b.await(`$("#text").value`)
	b.expect(view, want)
}

func TestBrowserChartIsInTheReadersZone(t *testing.T) {
	b := openReport(hotfixLog().ingest(t), "postmortem", "--tz", "+05:30")
	b.click("#true-time")
	b.expect(`[$(".axis .names").innerText, ticks()[0]]`, "2026-03-02 +05:30,05:30")
}

func TestBrowserPostmortemMarksAndColours(t *testing.T) {
	b := openReport(incidentsWorkspace(t), "postmortem")

	t.Log("The style of a finding's paragraph leaves its mark alone.")
	b.expect(`(style => [style.borderLeftWidth, style.paddingLeft, Math.round(box(".mark.finding .icon").width) <= 20])(getComputedStyle($(".mark.finding")))`, "0px,0px,true")

	t.Log("The writers of a lane differ clearly in hue.")
	const hues = `[...new Map([...lane.querySelectorAll(".track-name .who:not(.nobody)")].map(who => [who.innerText, who])).values()].map(who => {
		const [r, g, b] = getComputedStyle(who).color.match(/\d+/g).map(Number);
		return Math.atan2(Math.sqrt(3) * (g - b), 2 * r - g - b) * 180 / Math.PI })`
	b.expect(`$$(".lane").map(lane => `+hues+`).filter(h => h.length === 2).map(([a, b]) => Math.abs((a - b + 540) % 360 - 180) > 45).join("").replaceAll("true", "") || "all"`, "all")
}

func TestBrowserDigestPrintsOnOnePage(t *testing.T) {
	churn, err := filepath.Abs("../fixtures/recordings/churn/audit.jsonl.gz")
	if err != nil {
		t.Fatal(err)
	}
	w := workspace{t: t, dir: t.TempDir()}
	w.run(exitDone, "ingest", churn) // it fills every list
	b := openReport(w, "contested")
	b.expect(`[shown(".fights > li"), shown(".lists section")]`, "5,6")
	for _, paper := range []chromedp.PaperSize{chromedp.PaperA4, chromedp.PaperLetter} {
		pdf, err := chromedp.Run(b.ctx, chromedp.PrintToPDF(chromedp.PDFPaper(paper)))
		b.check(nil, err)
		if pages := len(regexp.MustCompile(`/Type /Page\b`).FindAll(pdf, -1)); pages != 1 {
			t.Errorf("it prints on %d pages of %v", pages, paper)
		}
	}
	b.do(chromedp.EmulateViewport(375, 700))
	b.expect(fitsSideways, "true")
}

func TestBrowserHostileTextStaysText(t *testing.T) {
	w := hostileLog().ingest(t)
	for _, report := range []string{"postmortem", "contested"} {
		b := openReport(w, report)
		if report == "postmortem" {
			b.click(".mark.revert")
			b.expect(`shown("#inspector")`, "1")
		}
		mustContain(t, b.eval(`$("main").innerText`), "</script><img src=x onerror=alert(1)>")
		b.expect(`$$("img, [onerror]").length`, "0")
		b.expect(fitsSideways, "true")
	}
}

func TestBrowserTenThousandFindings(t *testing.T) {
	b := openReport(tenThousandFindings().ingest(t), "postmortem")
	b.expect(linksLead, "true")
	b.do(chromedp.SendKeys(chromedp.CSS("#text"), "no such text"))
	b.expect(`shown(".timeline .write")`, "0")
	b.do(chromedp.Navigate(b.url)) // a reload would keep the filter
	b.click("#zoom-in")
	b.click(".mark.revert:has(> svg:not(.outside))")
	b.expect(`shown("#inspector")`, "1")
}

func TestBrowserPostmortemFiltersOutagesToo(t *testing.T) {
	b := openReport(outageWorkspace(t), "postmortem")
	const outages = `$$(".lane[data-about]:not([hidden]) h3 .soft").map(e => e.innerText)`
	b.expect(outages+`.length > 2`, "true")
	b.click("#text")
	b.do(chromedp.KeyEvent("deploy/indexer -n chat"))
	b.expect(outages, "deploy/indexer in chat")

	const lines = `$$(".timeline .write:not([hidden]) > div > p:first-child").map(e => e.textContent)`
	b.expect(lines+`.some(line => /^damage: .*indexer/.test(line))`, "true")
	b.expect(lines+`.some(line => /^recovery: .*indexer.* served again/.test(line))`, "true")
	b.expect(lines+`.filter(line => /^(damage|recovery): /.test(line) && !line.includes("chat"))`, "")
	b.expect(lines+`.some(line => line.includes("deployed: release indexer"))`, "true")
}

//go:build browser

package cmd

import (
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

// settled waits until the page has caught up with its address.
func (b tab) settled() {
	b.t.Helper()
	b.await(`document.readyState === "complete" && !$("main[aria-busy=true]")`)
}

// viewOf is all that the reader can see of an object's page, as text.
const viewOf = `[$$(".lane h3 strong").map(h => h.innerText), ticks(), $("#true-time").checked, shown(".mark > svg:not(.outside)"), $("#below").innerText]`

func TestBrowserExplorerFromTheFirstPageToTheFix(t *testing.T) {
	s := incidentsWorkspace(t).explore()
	b := openBrowser(t, s.invitation())

	t.Log("It opens on what is open, the worst first.")
	b.expect(`$$(".findings .severity").map(s => s.innerText)[0]`, "high")

	t.Log("The keyboard searches for an object as the commands print it.")
	b.check(chromedp.Call(b.ctx, input.DispatchKeyEvent, input.DispatchKeyEventParams{Type: "keyDown", Key: "/", Text: "/"}))
	b.do(chromedp.KeyEvent("deploy/web -n hpa-revert" + kb.Enter))
	b.await(`$("h1")?.innerText === "deploy/web" && $(".tools:not([hidden])")`)
	b.expect(`[$(".lane:has(.mark) h3 strong").innerText, shown(".mark.revert")]`, "replicas,6")

	t.Log("Any field gets a lane, and loses it again.")
	b.do(chromedp.SendKeys(chromedp.CSS("#field"), "dnsPolicy"+kb.Enter))
	b.await(`$(".lane:last-of-type").textContent.includes("ClusterFirst")`)
	b.click(".lane:last-of-type .remove")
	b.await(`!$("#chart").textContent.includes("ClusterFirst")`)

	t.Log("A click in the chart shows the YAML of that moment, and the diff with a second.")
	b.click(".span.observed.c1 rect")
	b.await(`$(".yaml")`)
	mustContain(t, b.eval(`$$(".yaml tr").find(row => row.innerText.includes(" replicas:")).innerText`), "replicas: 5", "horizontal-pod-autoscaler", "kube-controller-manager")
	b.click("#tab-Diff")
	b.await(`$(".changes")`)
	b.expect(`$$(".changes tr").filter(row => row.innerText.startsWith("replicas")).flatMap(row => [...row.querySelectorAll("del, ins")].map(v => v.innerText))`, "3,5")

	t.Log("A mark leads to its finding, with the fix, and that to its write.")
	b.click(".mark.revert")
	b.await(`location.pathname === "/finding" && $("footer")`)
	mustContain(t, b.eval(`$("main").innerText`), "ci:deployer undid what horizontal-pod-autoscaler did to replicas", "Fix", "Recommended:")
	b.click(".links a")
	b.await(`location.pathname === "/write" && $("footer")`)
	mustContain(t, b.eval(`$("main").innerText`), "applied deploy/web client-side", "system:serviceaccount:ci:deployer", "audit.jsonl.gz:")

	t.Log("The console runs a ready query and the user's own, and links what they return.")
	b.do(chromedp.Navigate(s.url + "sql"))
	b.click(`a[href*="scaled-down"]`)
	b.await(`$(".result td a")`)
	b.eval(`$("#sql").value = ""`)
	b.do(chromedp.SendKeys(chromedp.CSS("#sql"), "SELECT finding_id FROM findings LIMIT 2"))
	b.click(".console button")
	b.await(`$(".count")?.innerText === "2 rows" && $(".result a[href^=finding]")`)

	t.Log("Every page fits a phone, and follows a dark theme.")
	dark := []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: "dark"}}
	b.check(chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: dark}))
	b.do(chromedp.EmulateViewport(360, 700))
	for _, address := range []string{
		"", "?actor=deployer", "search?q=web", webPage, webPage + "&tab=yaml", webPage + "&tab=diff", webPage + "&tab=findings",
		s.linkTo("finding", webPage), s.linkTo("write", webPage), "sql?ready=scaled-down",
	} {
		b.do(chromedp.Navigate(s.url + address))
		if got := b.eval(`[` + fitsSideways + `, getComputedStyle(document.body).backgroundColor]`); got != "true,rgb(17, 21, 27)" {
			t.Errorf("%s on a dark phone: %s", address, got)
		}
	}

	t.Log("j and k walk a list, and Enter opens.")
	b.do(chromedp.Navigate(s.url), chromedp.KeyEvent("jjjk"))
	b.expect(`$$(".item").indexOf(document.activeElement)`, "1")
	b.do(chromedp.KeyEvent(kb.Enter))
	b.await(`location.pathname === "/finding"`)
}

func TestBrowserExplorerFromAReleaseToItsOutage(t *testing.T) {
	s := outageWorkspace(t).explore()
	b := openBrowser(t, s.invitation())
	b.do(chromedp.Navigate(s.url + "search?q=indexer+-n+chat"))
	b.click(`a[href^="deploys?"]`)
	b.await(`$(".deploys") && $("footer")`)
	b.expect(`$$(".deploys .item").map(a => a.textContent.split(",")[1])`, " revision 2, revision 1")

	b.click(".deploys .item")
	b.await(`location.pathname === "/deploy" && $("footer")`)
	mustContain(t, b.eval(`$("main").innerText`), "ci:deployer undid what oncall@example.com did", "1Gi → 256Mi", "service-1.36.0", "OOMKilled", "svc/indexer: no endpoints")
	b.do(chromedp.EmulateViewport(360, 700))
	b.expect(fitsSideways, "true")

	b.click(".findings .item")
	b.await(`location.pathname === "/finding" && $("footer")`)
	mustContain(t, b.eval(`$("header").innerText`), "Part of release indexer, revision 2")
	b.expect(`[$(".lane h3 strong").innerText, shown(".span.outage") > 0]`, "availability,true")

	t.Log("The first page leads with harm.")
	b.do(chromedp.Navigate(s.url + "?state=all"))
	b.expect(`Boolean($(".findings li:first-child .harm"))`, "true")
}

func TestBrowserExplorerAddressIsTheWholeView(t *testing.T) {
	s := incidentsWorkspace(t).explore()
	b := openBrowser(t, s.invitation())
	b.do(chromedp.Navigate(s.url + webPage + "&field=replicas&field=image"))
	whole := b.eval(viewOf)

	b.click("#true-time")
	b.do(chromedp.KeyEvent("++"))
	b.settled()
	b.click("#tab-YAML")
	b.await(`$(".yaml")`)
	zoomed, link := b.eval(viewOf), b.eval(`location.href`)
	mustContain(t, link, "since=", "until=", "scale=true", "tab=yaml")

	t.Log("A second browser, a reload, Back and Forward all restore it.")
	second := openBrowser(t, s.invitation())
	second.do(chromedp.Navigate(link))
	second.expect(viewOf, zoomed)
	b.do(chromedp.Reload())
	b.expect(viewOf, zoomed)
	b.eval(`history.go(2 - history.length + 1)`)
	b.await(`!location.search.includes("scale") && $(".writes") && $(".tools:not([hidden])")`)
	b.expect(viewOf, whole)

	t.Log("The postmortem is that of the view.")
	download := second.eval(`$("#download").getAttribute("href")`)
	since := second.eval(`new URL(location).searchParams.get("since").slice(11, 19)`)
	mustContain(t, pageText(s.get(http.StatusOK, download)), "deploy/web · Namespace hpa-revert", since+" to ")
}

func TestBrowserExplorerZoomsFromWeeksToMilliseconds(t *testing.T) {
	var log madeUpLog
	log.reads(monday, 3*oneWeek)
	log.rounds(monday.Add(time.Hour), 499, "flags", "checkout")
	s := log.ingest(t).explore()
	b := openBrowser(t, s.invitation())
	b.do(chromedp.Navigate(s.url + flagsPage + "&scale=true"))
	b.expect(`[/^Mar \d+$/.test(ticks()[0]), shown(".span.skipped")]`, "true,1")

	t.Log("Dragging across what had no room fetches it.")
	number := func(expression string) float64 {
		n, err := strconv.ParseFloat(b.eval(expression), 64)
		b.check(nil, err)
		return n
	}
	b.drag(number(`box(".span.skipped rect").left + 9`), number(`box(".span.skipped rect").right - 9`), number(`box(".axis .plot").y + 5`))
	b.await(`!$(".span.skipped") && shown(".mark.revert") > 80`)

	b.do(chromedp.KeyEvent(strings.Repeat("+", 30)))
	b.settled()
	b.expect(`[/^\d\d:00:00\.001$/.test(ticks().find(tick => tick.endsWith("001"))), shown(".mark > svg:not(.outside)")]`, "true,1")
	b.do(chromedp.KeyEvent("0"))
	b.await(`$(".span.skipped") && !location.search.includes("since")`)
}

func TestBrowserExplorerKeepsHostileTextAsText(t *testing.T) {
	s := hostileLog().ingest(t).explore()
	b := openBrowser(t, s.invitation())
	finding := s.linkTo("finding", "?state=all")
	object := s.linkTo("object", finding)
	for _, address := range []string{"?state=all", finding, object, object + "&tab=yaml", s.linkTo("write", finding), "search?q=onerror", "sql?q=FROM+writes"} {
		b.do(chromedp.Navigate(s.url + address))
		mustContain(t, b.eval(`$("main").innerText`), "</script><img")
		b.expect(`[$$("main img, [onerror]").length, `+fitsSideways+`]`, "0,true")
	}
}

func (s site) invitation() string { return s.url + "?" + s.token }

func TestBrowserExplorerKeepsALaneThatLoadsWhileZooming(t *testing.T) {
	s := hotfixLog().ingest(t).explore()
	b := openBrowser(t, s.invitation())
	b.do(chromedp.Navigate(s.url + flagsPage))
	b.eval(`($("#field").value = "search", $(".add-lane").requestSubmit(), $("#zoom-in").click())`)
	b.settled()
	b.expect(`[shown(".lane"), location.search.includes("since")]`, "2,true")
}

func TestBrowserExplorerShowsItsOwnQueryAfterBack(t *testing.T) {
	s := hotfixLog().ingest(t).explore()
	b := openBrowser(t, s.invitation())
	b.do(chromedp.Navigate(s.url + "sql?q=SELECT+1"))
	b.eval(`$("#sql").select()`)
	b.do(chromedp.SendKeys(chromedp.CSS("#sql"), "SELECT 2"))
	b.click(".console button")
	b.await(`$(".result td")?.innerText === "2"`)
	b.eval(`history.back()`)
	b.await(`$(".result td")?.innerText === "1" && $("#sql").value === "SELECT 1"`)
}

func TestBrowserExplorerTellsWritersApartOnAPhone(t *testing.T) {
	var log madeUpLog
	for i, side := range []string{"blue", "green", "blue"} {
		by := madeUpWriter{"system:serviceaccount:platform-delivery:deployer-" + side, "pipeline-" + side}
		log.set(monday.Add(time.Duration(i)*time.Minute), by, "flags", side, "colour")
	}
	s := log.ingest(t).explore()
	b := openBrowser(t, s.invitation())
	b.do(chromedp.EmulateViewport(360, 740), chromedp.Navigate(s.url+flagsPage))
	const isWhole = `e => e.scrollWidth <= e.clientWidth && e.offsetHeight <= e.parentNode.offsetHeight`
	b.expect(`[$$(".track-name .who").filter(`+isWhole+`).length, `+fitsSideways+`]`, "2,true")
}

//go:build browser

package cmd

import (
	"context"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
)

var pictures = flag.String("pictures", "", "save the manual's pictures to this folder")

// tab is a page in a browser of its own. The test fails if the page logs anything or requests anything from elsewhere.
type tab struct {
	t   *testing.T
	ctx context.Context
	url string
}

func openBrowser(t *testing.T, url string) tab {
	t.Helper()
	chromium, err := exec.LookPath("chromium")
	if err != nil {
		t.Fatal("the browser tests need chromium on PATH")
	}
	options := []chromedp.ExecAllocatorOption{
		chromedp.ExecPath(chromium), chromedp.Headless, chromedp.UserDataDir(t.TempDir()), chromedp.DisableGPU, chromedp.NoFirstRun,
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-background-networking", true),
		chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-sync", true),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.WSURLReadTimeout(time.Minute),
	}
	b := tab{t: t}
	b.url, _, _ = strings.Cut(url, "?")

	var (
		mutex      sync.Mutex
		complaints []string
	)
	listen := func(event any) {
		mutex.Lock()
		defer mutex.Unlock()
		switch event := event.(type) {
		case *network.EventRequestWillBeSent:
			if !strings.HasPrefix(event.Request.URL, b.url) && !strings.HasPrefix(event.Request.URL, "data:") {
				complaints = append(complaints, "requested "+event.Request.URL)
			}
		case *runtime.EventExceptionThrown, *runtime.EventConsoleAPICalled, *log.EventEntryAdded, *page.EventJavascriptDialogOpening:
			complaints = append(complaints, string(asJSON(event)))
		}
	}
	ctx, cancelTimeout := context.WithTimeout(context.Background(), 3*time.Minute)
	ctx, cancelAllocator := chromedp.NewExecAllocator(ctx, options...)
	b.ctx, _ = chromedp.NewContext(ctx, chromedp.WithListener(listen))
	t.Cleanup(func() {
		_ = chromedp.Cancel(b.ctx) // closes the browser before its folder is removed
		cancelAllocator()
		cancelTimeout()
		mutex.Lock()
		defer mutex.Unlock()
		for _, complaint := range complaints {
			t.Error(complaint)
		}
	})
	b.check(chromedp.Call(b.ctx, network.Enable, network.EnableParams{}))
	b.do(chromedp.EmulateViewport(1280, 720), chromedp.Navigate(url))
	return b
}

func (b tab) check(_ any, err error) {
	b.t.Helper()
	if err != nil {
		b.t.Fatal(err)
	}
}

func (b tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	b.check(nil, chromedp.Do(b.ctx, steps...))
}

func (b tab) click(selector chromedp.CSS) {
	b.t.Helper()
	b.do(chromedp.Click(selector))
}

// eval has $ and $$ as a console does, shown(selector) for how many elements are displayed, and ticks() for the axis.
func (b tab) eval(expression string) string {
	b.t.Helper()
	result, err := b.try(expression)
	b.check(nil, err)
	return result
}

func (b tab) try(expression string) (string, error) {
	return chromedp.Run(b.ctx, chromedp.Evaluate[string](`{
		const $ = s => document.querySelector(s), $$ = s => [...document.querySelectorAll(s)];
		const shown = s => $$(s).filter(e => e.checkVisibility()).length, box = s => $(s).getBoundingClientRect();
		const ticks = () => $$(".ticks text").map(t => t.textContent);
		String(`+expression+`) }`))
}

// await waits for a condition, through any navigation.
func (b tab) await(condition string) {
	b.t.Helper()
	for deadline := time.Now().Add(30 * time.Second); time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
		if result, _ := b.try("Boolean(" + condition + ")"); result == "true" {
			return
		}
	}
	b.t.Fatalf("never came true: %s\n%s", condition, b.eval(`location + "\n" + document.body.innerText.slice(0, 2000)`))
}

func (b tab) drag(from, to, y float64) {
	b.t.Helper()
	for _, step := range []input.DispatchMouseEventParams{{Type: "mousePressed", X: from}, {Type: "mouseMoved", X: to}, {Type: "mouseReleased", X: to}} {
		step.Y, step.Button = y, "left"
		b.check(chromedp.Call(b.ctx, input.DispatchMouseEvent, step))
	}
}

func (b tab) expect(expression, want string) {
	b.t.Helper()
	if got := b.eval(expression); got != want {
		b.t.Errorf("%s is %q, want %q", expression, got, want)
	}
}

const fitsSideways = `document.documentElement.scrollWidth <= document.documentElement.clientWidth`

func TestBrowserPictures(t *testing.T) {
	if *pictures == "" {
		t.Skip("-pictures is not given")
	}
	openReport(incidentsWorkspace(t), "postmortem", "-n", "hpa-revert").photograph(".chart", "postmortem.png")
	s := outageWorkspace(t).explore()
	b := openBrowser(t, s.invitation())
	b.do(chromedp.Navigate(s.url + "object?type=deploy&name=indexer&namespace=chat&field=limits.memory&field=image"))
	b.photograph(".writes li:nth-child(2)", "explorer.png")
}

// photograph saves the page from its top to the end of an element.
func (b tab) photograph(last, file string) {
	b.do(chromedp.EmulateViewport(1200, 720))
	height, err := chromedp.Run(b.ctx, chromedp.Evaluate[int64](`Math.ceil(document.querySelector("`+last+`").getBoundingClientRect().bottom) + 8`))
	b.check(nil, err)
	b.eval(`document.documentElement.style.overflow = "hidden"`)
	b.do(chromedp.EmulateViewport(1200, height, chromedp.EmulateScale(1.5)))
	png, err := chromedp.Run(b.ctx, chromedp.CaptureScreenshot())
	b.check(nil, err)
	b.check(nil, os.WriteFile(filepath.Join(*pictures, file), png, 0o644))
}

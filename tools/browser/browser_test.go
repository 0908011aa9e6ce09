// Package browser tests the HTML report in Chromium.
package browser

import (
	"bytes"
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"

	"github.com/lockbench/lockbench/internal/redistest"
	"github.com/lockbench/lockbench/internal/reportstest"
	"github.com/lockbench/lockbench/reports/html"
)

// flaws opens everything that is folded, and lists what is wrong with the page.
const flaws = `(() => {
	document.querySelectorAll("details").forEach(d => d.open = true);
	const found = [], root = document.documentElement;
	if (root.scrollWidth > root.clientWidth) found.push("the page is " + root.scrollWidth + " wide");
	for (const table of document.querySelectorAll(".table"))
		if (root.clientWidth < 600 && table.scrollWidth > table.clientWidth) found.push("a table scrolls sideways");
	if (document.scripts.length) found.push("a script");
	for (const a of document.links)
		if (!document.getElementById(a.getAttribute("href").slice(1))) found.push("a link to " + a.href);
	for (const text of document.querySelectorAll("svg text")) {
		const t = text.getBoundingClientRect(), svg = text.ownerSVGElement.getBoundingClientRect();
		if (t.left < svg.left - 1 || t.right > svg.right + 1 || t.top < svg.top - 1 || t.bottom > svg.bottom + 1)
			found.push("cut off: " + text.textContent);
	}
	return found;
})()`

func TestPageOpensInChromiumWithNoErrorRequestOrOverflow(t *testing.T) {
	var mu sync.Mutex
	var requests, complaints []string
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	// Ubuntu denies Chromium the namespaces of its sandbox. It opens only our own pages.
	ctx, stop := chromedp.NewContext(ctx, chromedp.WithAllocatorOptions(chromedp.NoSandbox), chromedp.WithListener(func(event any) {
		mu.Lock()
		defer mu.Unlock()
		switch e := event.(type) {
		case *network.EventRequestWillBeSent:
			if !strings.HasPrefix(e.Request.URL, "data:") {
				requests = append(requests, e.Request.URL)
			}
		case *log.EventEntryAdded:
			complaints = append(complaints, e.Entry.Text)
		case *runtime.EventExceptionThrown:
			complaints = append(complaints, e.ExceptionDetails.Text)
		}
	}))
	defer stop()
	err := chromedp.Do(ctx, chromedp.Navigate("about:blank"))
	if errors.Is(err, exec.ErrNotFound) {
		redistest.Need(t, "Chromium", err)
	}
	require.NoError(t, err)

	runs := reportstest.All(t)
	runs["long names"] = reportstest.Named(t, strings.Repeat("inventory库存", 20))
	var opened []string
	for name, r := range runs {
		page, err := html.Build(r)
		require.NoError(t, err)
		var text bytes.Buffer
		require.NoError(t, page.Write(&text))
		path := filepath.Join(t.TempDir(), "report.html")
		require.NoError(t, os.WriteFile(path, text.Bytes(), 0o600))
		opened = append(opened, "file://"+path)
		require.NoError(t, chromedp.Do(ctx, chromedp.Navigate("file://"+path)))
		for _, width := range []int64{1280, 360} {
			require.NoError(t, chromedp.Do(ctx, chromedp.EmulateViewport(width, 800)))
			found, err := chromedp.Run(ctx, chromedp.Evaluate[[]string](flaws))
			require.NoError(t, err)
			require.Empty(t, found, "%s, %d wide", name, width)
		}
		if name == "hostile" {
			text, err := chromedp.Run(ctx, chromedp.Evaluate[string](`document.querySelector("footer code").textContent`))
			require.NoError(t, err)
			require.Contains(t, text, `</text><script>alert(1)</script> "]]>|*库存锁*\x1b[31m\x00 \u202e&amp;`)
		}
	}
	mu.Lock()
	defer mu.Unlock()
	require.Equal(t, opened, requests)
	require.Empty(t, complaints)
}

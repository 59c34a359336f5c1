package main

import (
	"encoding/json"
	"html"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/warpcc/warpcc/driver/testkit/toolbox"
)

// inspector shows the page in frames of two widths, and writes down what the browser has made of it.
const inspector = `<!doctype html><iframe src="/report.html" width="1200"></iframe><iframe src="/report.html" width="420"></iframe><pre id="seen"></pre><script>
onload = () => seen.textContent = JSON.stringify([...document.querySelectorAll("iframe")].map(({contentDocument: page}) => ({
	text: page.body.innerText,
	foreign: page.querySelectorAll("img, script, i").length,
	overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
	bars: [...page.querySelectorAll("rect")].filter(bar => bar.getBoundingClientRect().width > 1 && bar.getBoundingClientRect().height > 1).map(bar => bar.textContent),
})))</script>`

func TestPageInABrowser(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	const object, header = `é "<img src=loaded>&amp;` + "\x1b[2J.o", `<i>'%s.h`
	s.write("a.cpp", `#include "`+header+"\"\n#include <string>\nint f() { return VALUE; }\n")
	for _, value := range []string{"1", "2"} {
		s.write(header, "#define VALUE "+value+"\n")
		s.run(s.wrapped("g++", "-c", "a.cpp", "-o", object)...)
	}
	shown := strings.Replace(object, "\x1b", "\uFFFD", 1)
	assert.Contains(t, s.run(s.wrapped("report", "--html", "report.html")...), shown)

	var asked sync.Map
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if asked.Store(r.URL.Path, true); r.URL.Path == "/" {
			_, _ = io.WriteString(w, inspector)
		} else {
			http.ServeFile(w, r, s.path("report.html"))
		}
	}))
	defer server.Close()
	browser := append(strings.Fields("chromium --headless --disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update --disable-sync --dump-dom"),
		"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--user-data-dir="+t.TempDir(), server.URL)
	if os.Geteuid() == 0 { // it refuses to start otherwise
		browser = append(browser, "--no-sandbox")
	}
	s.env = append(s.env, "TMPDIR=") // its socket needs a short path
	dom, err := s.command(browser...).Output()
	require.NoError(t, err)
	_, seen, _ := strings.Cut(string(dom), `<pre id="seen">`)
	seen, _, _ = strings.Cut(seen, "</pre>")
	var frames []struct {
		Text              string
		Foreign, Overflow int
		Bars              []string
	}
	require.NoError(t, json.Unmarshal([]byte(html.UnescapeString(seen)), &frames), "%s", dom)
	require.Len(t, frames, 2)
	for _, frame := range frames {
		assert.Contains(t, frame.Text, shown)
		assert.Contains(t, frame.Text, header)
		assert.Zero(t, frame.Foreign)
		assert.Zero(t, frame.Overflow)
		assert.Contains(t, strings.Join(frame.Bars, "\n"), "host of "+shown)
	}
	for path := range asked.Range {
		assert.Contains(t, []string{"/", "/report.html", "/favicon.ico"}, path)
	}
}

func TestReportOnTheJournalOfARelease(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.write("a.cu", "#include \"value.h\"\n"+kernel(1))
	for _, text := range []string{"int one();\n", "int two();\n"} {
		s.write("value.h", text)
		s.run(append(append([]string{toolbox.Path("released", "15da164", "warpcc")}, s.nvcc...), "-c", "a.cu")...)
	}
	said := s.run(s.wrapped("report")...)
	assert.Regexp(t, `longest chain: .* in a.o: .+ > `, said)
	assert.Regexp(t, `s +- +1  value.h\n`, said, "it has noted no objects")
}

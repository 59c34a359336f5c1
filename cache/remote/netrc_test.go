package remote

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/warpcc/warpcc/driver/testkit/toolbox"
)

// someNetrc returns a well-formed file, in one of the ways on which curl 7.88 and 8.23 agree.
func someNetrc(r *rand.Rand) string {
	pick := func(choices ...string) string { return choices[r.IntN(len(choices))] }
	newline, macro := "\r\n", ""
	if r.IntN(2) == 0 {
		newline, macro = "\n", "macdef init\nmachine cache.test login m password m\n\n"
	}
	var b strings.Builder
	for i := range 1 + r.IntN(3) {
		gap := func() string {
			return pick(" ", "  ", "\t", newline, newline+"\t", " # a note"+newline, newline+"# login no"+newline)
		}
		fields := []string{
			pick("login ", "LOGIN\t") + fmt.Sprintf(pick("u%d", `"u %d"`, "é%d"), i),
			pick("password  ", "Password ") + fmt.Sprintf(pick("p%d", `"p %d"`, `"\"\\%d\q"`, `p#"%d\`, `"#%d"`), i),
			pick("", "account a", "protocol https", "port 443"),
		}
		r.Shuffle(len(fields), func(i, j int) { fields[i], fields[j] = fields[j], fields[i] })
		b.WriteString(pick("", "", "# machine cache.test"+newline, macro))
		b.WriteString(pick("machine cache.test", "MACHINE Cache.Test", `machine "cache.test"`, "machine other.test", "machine cache", "default"))
		b.WriteString(gap() + strings.Join(fields, gap()) + newline)
	}
	return b.String()
}

func TestNetrcIsReadAsCurlReadsIt(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = w.Write([]byte(r.Header.Get("Authorization")))
	}))
	defer server.Close()

	type sample struct{ text, user string }
	const twoUsers = "machine cache.test login a password 1\nmachine cache.test login b password 2\n"
	samples := []sample{
		{text: "machine cache.test login me password last-line-is-open"},
		{text: "machine cache.test login me\n"},
		{text: "machine cache.test login machine password login\n"},
		{text: "machine\ncache.test\nlogin\nme\npassword\np\n"},
		{text: "machine other.test login x password y\n"},
		{text: "machine"},
		{twoUsers, ""}, {twoUsers, "a"}, {twoUsers, "b"},
	}
	generated := 60
	if toolbox.Long() {
		generated = 2000
	}
	for seed := range generated {
		samples = append(samples, sample{text: someNetrc(rand.New(rand.NewPCG(uint64(seed), 0)))})
	}
	logins := 0
	for _, s := range samples {
		file, url := writeTemp(t, s.text), "http://"+strings.TrimPrefix(s.user+"@", "@")+"cache.test"
		// No name is looked up: the connection goes to the server above.
		want, err := exec.Command("curl", "-q", "-sS", "--noproxy", "*", "--connect-to", "::"+server.Listener.Addr().String(), "--netrc-file", file, url).CombinedOutput()
		require.NoError(t, err, "%q: %s", s.text, want)
		t.Setenv("NETRC", file)
		e, err := parseEndpoint(url)
		require.NoError(t, err)
		_, got := e.authorization()
		assert.Equal(t, string(want), got, "%q for %q", s.text, cmp.Or(s.user, "anyone"))
		logins += min(len(got), 1)
	}
	assert.Greater(t, logins, len(samples)/2)
}

// curl 7.88 misreads these files, and 8.23 only the first.
func TestNetrcBeyondOldCurl(t *testing.T) {
	const ours = "machine host login me password #secret\n"
	for _, text := range []string{
		"\ufeff" + ours,
		ours,
		"machine other login default password theirs\n" + ours,
		"macdef init\r\nmachine host login m password m\r\n\r\n" + ours,
	} {
		t.Setenv("NETRC", writeTemp(t, text))
		e, err := parseEndpoint("https://host:8443")
		require.NoError(t, err)
		assert.Equal(t, "#secret", e.password, text)
	}
	e, err := parseEndpoint("https://stranger@host")
	require.NoError(t, err)
	assert.Empty(t, e.password, "another user's password is not sent")
}

func FuzzParseNetrc(f *testing.F) {
	f.Add("machine h login \"a\\\" b\" password #p\nmacdef m\n\ndefault \"open")
	f.Fuzz(func(t *testing.T, text string) {
		for _, e := range parseNetrc(text) {
			assert.LessOrEqual(t, len(e.machine+e.login+e.password), len(text))
		}
	})
}

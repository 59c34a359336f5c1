package remote

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha1"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/warpcc/warpcc/cache/wire"
	"github.com/warpcc/warpcc/driver/testkit/servers"
)

func writeTemp(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

// certificate returns the files of one identity that is authority, server and client.
func certificate(t *testing.T) (cert, key string) {
	private, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	template := &x509.Certificate{
		NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{{127, 0, 0, 1}}, IsCA: true, BasicConstraintsValid: true,
	}
	template.Subject.CommonName = "test"
	der, err := x509.CreateCertificate(rand.Reader, template, template, private.Public(), private)
	require.NoError(t, err)
	keyDER, err := x509.MarshalPKCS8PrivateKey(private)
	require.NoError(t, err)
	return writeTemp(t, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}))),
		writeTemp(t, string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER})))
}

func requireAccess(t *testing.T, url string) {
	t.Helper()
	require.NoError(t, newMachine(t, url).share(url, noise(50), noise(1<<20)))
	newMachine(t, url).requireHit(url, noise(50), noise(1<<20))
}

func requireRefusal(t *testing.T, url string) {
	t.Helper()
	m := newMachine(t, url)
	err := m.lookUp("a")
	require.Error(t, err)
	require.NotErrorIs(t, err, wire.ErrMiss)
	assert.NotContains(t, err.Error(), "wrong")
	assert.Equal(t, err.Error(), m.Status(t.Context()).Remote.Fault)
}

func TestTLS(t *testing.T) {
	t.Parallel()
	cert, key := certificate(t)
	grpc, https := servers.BazelRemote(t, "--tls_cert_file", cert, "--tls_key_file", key, "--tls_ca_file", cert)
	valkey := servers.Valkey(t, "--tls-cert-file", cert, "--tls-key-file", key, "--tls-ca-cert-file", cert)
	for _, url := range []string{"grpcs://" + grpc, "https://" + https, "rediss://" + valkey} {
		requireAccess(t, url+"?ca="+cert+"&cert="+cert+"&key="+key)
		requireRefusal(t, url+"?cert="+cert+"&key="+key) // the server is unknown
		requireRefusal(t, url+"?ca="+cert)               // the client is
	}
}

func TestPasswords(t *testing.T) {
	sum := sha1.Sum([]byte("p@ss/word"))
	grpc, http := servers.BazelRemote(t, "--htpasswd_file", writeTemp(t, "ci:{SHA}"+base64.StdEncoding.EncodeToString(sum[:])+"\n"))
	valkey := servers.Valkey(t, "--requirepass", "p@ss/word", "--user", "ci", "on", ">p@ss/word", "~warpcc/*", "+getrange", "+set", "+setrange", "+select")
	places := [][2]string{{"grpc://", grpc}, {"http://", http}, {"redis://", valkey + "/2"}}
	for _, p := range places {
		requireAccess(t, p[0]+"ci:p%40ss%2Fword@"+p[1])
		requireRefusal(t, p[0]+"ci:wrong@"+p[1])
		requireRefusal(t, p[0]+p[1])
	}
	requireAccess(t, "redis://:p%40ss%2Fword@"+valkey)
	requireAccess(t, "redis://p%40ss%2Fword@"+valkey)
	requireRefusal(t, "redis://wrong@"+valkey)

	t.Setenv("NETRC", writeTemp(t, "machine 127.0.0.1\r\nlogin ci\r\npassword p@ss/word\r\n"))
	t.Setenv("REDISCLI_AUTH", "p@ss/word")
	for _, p := range places {
		requireAccess(t, p[0]+p[1])
	}
}

func TestS3Credentials(t *testing.T) {
	address := servers.SeaweedFS(t)
	url := "s3://" + servers.S3Bucket
	t.Setenv("AWS_ENDPOINT_URL", "http://"+address)
	requireRefusal(t, url)
	requireRefusal(t, "s3://"+servers.S3Key+":wrong@"+servers.S3Bucket)

	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", writeTemp(t, "[default]\naws_access_key_id="+servers.S3Key+"\naws_secret_access_key="+servers.S3Secret))
	requireAccess(t, url)
	requireRefusal(t, url+"?anonymous")
	requireRefusal(t, "s3://no-such-bucket")
	t.Run("behind a front end that wants virtual hosts and rewrites Accept-Encoding", func(t *testing.T) { testS3FrontEnd(t, address) })

	t.Setenv("AWS_ACCESS_KEY_ID", servers.S3Key)
	t.Setenv("AWS_SECRET_ACCESS_KEY", "wrong")
	requireRefusal(t, url)
}

func testS3FrontEnd(t *testing.T, address string) {
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: address})
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Host != servers.S3Bucket+"."+servers.S3Domain {
			http.Error(w, "<Error><Code>PathStyleRequestNotAllowed</Code></Error>", http.StatusBadRequest)
			return
		}
		r.Header.Set("Accept-Encoding", r.Header.Get("Accept-Encoding")+",gzip(gfe)")
		proxy.ServeHTTP(w, r)
	}))
	defer front.Close()
	// No name is looked up: every connection goes to the front end.
	client := &http.Client{Transport: &http.Transport{DialContext: func(context.Context, string, string) (net.Conn, error) {
		return net.Dial("tcp", front.Listener.Addr().String())
	}}}
	connect := func(options string) machine {
		m := newMachine(t, "s3://"+servers.S3Bucket+"/front?endpoint=http://"+servers.S3Domain+options)
		b := m.store.(bucketStore).bucket.(s3Bucket)
		b.client = s3.New(b.client.Options(), func(o *s3.Options) { o.HTTPClient = client })
		m.store = bucketStore{b}
		return m
	}
	require.ErrorContains(t, connect("").lookUp("a"), "PathStyleRequestNotAllowed")
	require.NoError(t, connect("&addressing=virtual").share("a", noise(50), noise(1<<20)))
	connect("&addressing=virtual").requireHit("a", noise(50), noise(1<<20))
}

func TestTokensStayWithTheirServer(t *testing.T) {
	t.Parallel()
	headers := make(chan http.Header, 2)
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		headers <- r.Header
		http.NotFound(w, r)
	}))
	defer other.Close()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		headers <- r.Header
		http.Redirect(w, r, other.URL, http.StatusTemporaryRedirect)
	}))
	defer server.Close()

	for _, c := range []struct{ query, header, want string }{
		{"", "Authorization", "Bearer token"},
		{"?header=X-Api-Key", "X-Api-Key", "token"},
	} {
		require.ErrorIs(t, newMachine(t, "http://:token@"+server.Listener.Addr().String()+c.query).lookUp("a"), wire.ErrMiss)
		assert.Equal(t, c.want, (<-headers).Get(c.header))
		assert.Empty(t, (<-headers).Get(c.header))
	}
}

func TestBadURLs(t *testing.T) {
	t.Parallel()
	host := servers.Refused(t)
	for url, mend := range map[string]string{
		"ftp://u:hunter2@" + host:                                 "must begin with",
		"u:hunter2@" + host:                                       "must begin with",
		"redis://u:hunter2/x@" + host:                             "percent-encoded",
		"redis://127.0.0.1:0/hunter2@" + host:                     "percent-encoded",
		"http://127.0.0.1:0#hunter2@" + host:                      "percent-encoded",
		"http://" + host + "?hunter2=1":                           "takes header",
		"redis://:hunter2@" + host + "/db":                        "database number",
		"s3://k:hunter2@b?addressing=dns&endpoint=http://" + host: "path or virtual",
		"file://relative/path":                                    "file:///PATH",
		"https://:hunter2@" + host + "?ca=ca.pem":                 "absolute path",
		"grpcs://:hunter2@" + host + "?ca=/dev/null":              "no PEM certificate",
	} {
		m := newMachine(t, url)
		for _, err := range []error{m.lookUp("a"), m.share("a")} {
			require.ErrorContains(t, err, mend, url)
			assert.NotContains(t, err.Error(), "hunter2")
		}
	}
}

func TestCensor(t *testing.T) {
	e := endpoint{user: "ci", password: "hunter2"}
	_, header := e.authorization()
	assert.Equal(t, "ci sent *** as  [1mBasic ***", e.censor("ci sent hunter2 as \x1b[1m"+header))
}

func FuzzParseEndpoint(f *testing.F) {
	for _, seed := range []string{"redis://u:p@h:1/2", "s3://b/p?region=r", "file:///a%20b", "grpcs://[::1]?ca=/a"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, raw string) {
		if e, err := parseEndpoint(raw); err == nil {
			assert.NotContains(t, e.host, "@")
			assert.NotEmpty(t, e.host+e.path)
		}
	})
}

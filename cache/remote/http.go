package remote

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"

	"github.com/warpcc/warpcc/cache/wire"
)

// An httpBucket is any server that answers GET and PUT.
type httpBucket struct {
	client        *http.Client
	base          *url.URL
	header, value string // the credentials
}

func openHTTP(e endpoint) (bucket, error) {
	config, err := e.tlsConfig()
	if err != nil {
		return nil, err
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.TLSClientConfig = config
	transport.MaxIdleConnsPerHost = transport.MaxIdleConns
	transport.DisableCompression = true // the content is compressed already

	b := &httpBucket{base: &url.URL{Scheme: e.scheme, Host: e.host, Path: "/" + e.path}}
	b.header, b.value = e.authorization()
	b.client = &http.Client{Transport: transport, CheckRedirect: b.redirect}
	return b, nil
}

// redirect keeps the credentials from other servers, and a TLS cache on TLS.
func (b *httpBucket) redirect(next *http.Request, via []*http.Request) error {
	if len(via) > 5 || next.Method != via[0].Method || b.base.Scheme == "https" && next.URL.Scheme != "https" {
		return http.ErrUseLastResponse
	}
	if next.URL.Host != b.base.Host {
		next.Header.Del(b.header)
	}
	return nil
}

func (b *httpBucket) get(ctx context.Context, name string) (io.ReadCloser, error) {
	resp, err := b.do(ctx, http.MethodGet, name, nil)
	if err != nil {
		return nil, err
	}
	if resp.StatusCode == http.StatusOK {
		return resp.Body, nil
	}
	defer resp.Body.Close()
	if drain(resp.Body); resp.StatusCode == http.StatusNotFound || resp.StatusCode == http.StatusNoContent {
		return nil, wire.ErrMiss
	}
	return nil, fmt.Errorf("GET: %s", resp.Status)
}

func (b *httpBucket) put(ctx context.Context, name string, content *io.SectionReader) error {
	resp, err := b.do(ctx, http.MethodPut, name, content)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if drain(resp.Body); resp.StatusCode >= http.StatusMultipleChoices {
		return fmt.Errorf("PUT: %s", resp.Status)
	}
	return nil
}

func (b *httpBucket) do(ctx context.Context, method, name string, content *io.SectionReader) (*http.Response, error) {
	req, err := http.NewRequestWithContext(ctx, method, b.base.JoinPath(name).String(), nil)
	if err != nil {
		return nil, err
	}
	if b.header != "" {
		req.Header.Set(b.header, b.value)
	}
	if content != nil {
		// With these the client tries again when the server had closed an idle connection.
		req.Header["Idempotency-Key"] = nil
		req.GetBody = func() (io.ReadCloser, error) {
			return io.NopCloser(io.NewSectionReader(content, 0, content.Size())), nil
		}
		req.Body, req.ContentLength = io.NopCloser(content), content.Size()
	}
	meterOf(ctx).roundTrip()
	return b.client.Do(req)
}

// drain reads a short body to its end, so that the connection is used again.
func drain(body io.Reader) { _, _ = io.CopyN(io.Discard, body, 16<<10) }

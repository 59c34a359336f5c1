package remote

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
)

// An endpoint is a server's URL, taken apart.
type endpoint struct {
	unset          bool
	scheme         string
	host           string // with the port, if the URL has one
	path           string
	user, password string
	options        url.Values
}

// optionsOf returns the options that a scheme's URLs may have.
func optionsOf(scheme string) (options []string, known bool) {
	switch scheme {
	case "file", "redis":
		return nil, true
	case "grpc", "http":
		return []string{"header"}, true
	case "grpcs", "https":
		return []string{"header", "ca", "cert", "key"}, true
	case "rediss":
		return []string{"ca", "cert", "key"}, true
	case "s3":
		return []string{"endpoint", "region", "addressing", "anonymous"}, true
	}
	return nil, false
}

// parseEndpoint never quotes raw in an error: a misplaced password could be anywhere in it.
func parseEndpoint(raw string) (endpoint, error) {
	if raw == "" {
		return endpoint{unset: true}, errUnset
	}
	malformed := errors.New("the URL is malformed: write SCHEME://[USER:PASSWORD@]HOST[:PORT][/PATH], with special characters percent-encoded")
	u, err := url.Parse(raw)
	if err != nil {
		return endpoint{}, malformed
	}
	allowed, known := optionsOf(u.Scheme)
	options, err := url.ParseQuery(u.RawQuery)
	switch {
	case !known:
		return endpoint{}, errors.New("the URL must begin with grpc://, grpcs://, http://, https://, s3://, redis://, rediss:// or file://")
	case err != nil, u.Fragment != "":
		return endpoint{}, malformed
	case u.Scheme == "file":
		if u.Host != "" || !filepath.IsAbs(u.Path) {
			return endpoint{}, errors.New("a folder's URL needs an absolute path: write file:///PATH")
		}
	case u.Host == "", strings.Contains(u.EscapedPath()+u.RawQuery, "@"):
		return endpoint{}, malformed
	}
	for name := range options {
		if !slices.Contains(allowed, name) {
			return endpoint{}, fmt.Errorf("the URL has an unknown option: %s:// takes %s", u.Scheme, cmp.Or(strings.Join(allowed, ", "), "none"))
		}
	}
	e := endpoint{scheme: u.Scheme, host: u.Host, path: u.Path, user: u.User.Username(), options: options}
	var given bool
	if e.password, given = u.User.Password(); !given {
		e.findCredentials(u.Hostname())
	}
	return e, nil
}

// findCredentials completes a URL that has no password. It looks where the scheme's usual clients do.
func (e *endpoint) findCredentials(hostname string) {
	switch e.scheme {
	case "redis", "rediss":
		// redis-cli and ccache take a lone word before the @ for the password.
		e.user, e.password = "", cmp.Or(e.user, os.Getenv("REDISCLI_AUTH"))
	case "grpc", "grpcs", "http", "https":
		e.user, e.password = netrcLogin(readNetrc(), hostname, e.user)
	}
}

// label names the server after its role in a message.
func (e endpoint) label() string {
	if e.scheme == "" {
		return ""
	}
	return " " + e.scheme + "://" + e.host + e.path
}

// censor makes one short line, without credentials, of text that a server may have written.
func (e endpoint) censor(text string) string {
	for _, secret := range []string{e.basic(), cmp.Or(e.password, e.user)} {
		if secret != "" {
			text = strings.ReplaceAll(text, secret, "***")
		}
	}
	return fmt.Sprintf("%.400s", strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, text))
}

func (e endpoint) basic() string {
	if e.user == "" {
		return ""
	}
	return base64.StdEncoding.EncodeToString([]byte(e.user + ":" + e.password))
}

// authorization returns the HTTP or gRPC header that carries the credentials, if any.
func (e endpoint) authorization() (name, value string) {
	switch {
	case e.options.Has("header"):
		return strings.ToLower(e.options.Get("header")), e.password
	case e.user != "":
		return "authorization", "Basic " + e.basic()
	case e.password != "":
		return "authorization", "Bearer " + e.password
	}
	return "", ""
}

// tlsConfig applies the options ca, cert and key.
func (e endpoint) tlsConfig() (*tls.Config, error) {
	for _, name := range []string{"ca", "cert", "key"} {
		if e.options.Has(name) && !filepath.IsAbs(e.options.Get(name)) {
			return nil, fmt.Errorf("option %s needs an absolute path", name)
		}
	}
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if path := e.options.Get("ca"); path != "" {
		pem, err := os.ReadFile(path)
		if err != nil {
			return nil, fmt.Errorf("option ca: %w", err)
		}
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("option ca: %s holds no PEM certificate", path)
		}
	}
	if cert, key := e.options.Get("cert"), e.options.Get("key"); cert != "" || key != "" {
		pair, err := tls.LoadX509KeyPair(cert, cmp.Or(key, cert))
		if err != nil {
			return nil, fmt.Errorf("options cert and key: %w", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}

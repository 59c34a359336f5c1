package settings

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// An address is the URL of a server.
type address struct {
	field   *string
	schemes string // separated by spaces
}

func (a address) set(in input) error {
	if *a.field = in.text; in.text == "" {
		return nil
	}
	schemes := strings.Fields(a.schemes)
	scheme, rest, _ := strings.Cut(in.text, "://")
	if rest == "" || !slices.Contains(schemes, strings.ToLower(scheme)) {
		return fmt.Errorf("%q is not an address that warpcc knows: start it with one of %s://",
			Redact(in.text), strings.Join(schemes, "://, "))
	}
	if strings.EqualFold(scheme, "file") {
		folder, err := expandFolder(in, rest)
		if err != nil {
			return err
		}
		*a.field = scheme + "://" + folder
	}
	if _, err := url.Parse(*a.field); err != nil {
		// The parser's own message quotes the password.
		return errors.New(strconv.Quote(Redact(in.text)) +
			" is not a valid URL: check the port, and percent-encode special characters in a password")
	}
	return nil
}

// expandFolder expands the path of a file:// URL. Other URLs stay text, as their passwords must.
func expandFolder(in input, encoded string) (string, error) {
	path, err := url.PathUnescape(encoded)
	if err != nil || !strings.Contains(encoded, "$") && !strings.HasPrefix(encoded, "~") {
		return encoded, nil //nolint:nilerr // the caller reports a malformed URL
	}
	expanded, err := in.expand(path)
	if err != nil || expanded == path {
		return encoded, err
	}
	return (&url.URL{Path: expanded}).EscapedPath(), nil
}

func (a address) String() string {
	text := Redact(*a.field)
	if strings.HasPrefix(strings.ToLower(text), "file://") {
		text = strings.ReplaceAll(text, "$", "%24")
	}
	return quote(text)
}

// Redact hides what may be credentials in a URL: the user, the password and the
// values of the query, but for those known to be none. It works on malformed URLs too.
func Redact(address string) string {
	const hidden = "***"
	scheme, rest := "", address
	if before, after, ok := strings.Cut(address, "://"); ok && !strings.ContainsAny(before, ":@?") {
		scheme, rest = before+"://", after
	}
	if at := strings.LastIndex(rest, "@"); at >= 0 && scheme != "file://" {
		if strings.Contains(rest[:at], "?") {
			return scheme + hidden // the @ may end a password or be part of a query's value
		}
		rest = hidden + rest[at:]
	}
	place, query, ok := strings.Cut(rest, "?")
	if !ok {
		return scheme + place
	}
	parameters := strings.Split(query, "&")
	for i, parameter := range parameters {
		if !isPublic(parameter) {
			parameters[i] = parameter[:strings.Index(parameter, "=")+1] + hidden
		}
	}
	return scheme + place + "?" + strings.Join(parameters, "&")
}

// isPublic reports whether NAME=VALUE is an option of a store, with a value of the form that it takes.
func isPublic(parameter string) bool {
	name, value, _ := strings.Cut(parameter, "=")
	value, err := url.QueryUnescape(value)
	switch name {
	case "ca", "cert", "key":
		return strings.HasPrefix(value, "/")
	case "endpoint":
		return err == nil && !strings.ContainsAny(value, "@?")
	case "header", "region", "addressing", "anonymous":
		return err == nil && !strings.ContainsAny(value, ":= ")
	}
	return false
}

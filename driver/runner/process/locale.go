package process

import (
	"cmp"
	"strings"
)

// category returns the locale of one, as the C library chooses it.
func (e Env) category(name string) string {
	if locale := cmp.Or(e.Get("LC_ALL"), e.Get(name), e.Get("LANG"), "C"); locale != "POSIX" {
		return locale
	}
	return "C"
}

// Locale describes what decides the language and the quotes of a GNU tool's messages.
func (e Env) Locale() string {
	return strings.TrimSpace(e.category("LC_CTYPE") + " " + e.category("LC_MESSAGES") + " " + e.Get("LANGUAGE"))
}

// Language returns those in which gettext looks for a translation, or "" if it is English alone.
func (e Env) Language() string {
	locale := e.category("LC_MESSAGES")
	if locale == "C" {
		return ""
	}
	list := cmp.Or(e.Get("LANGUAGE"), locale)
	for name := range strings.SplitSeq(list, ":") {
		if name != "en" && !strings.HasPrefix(name, "en_") && !strings.HasPrefix(name, "C.") {
			return locale + " " + list
		}
	}
	return ""
}

// RareCharset returns the locale of characters, unless that is C or one of UTF-8. In all of those, compilers read a source alike.
func (e Env) RareCharset() string {
	locale := e.category("LC_CTYPE")
	name, _, _ := strings.Cut(strings.ToLower(locale), "@")
	if locale == "C" || strings.HasSuffix(name, "utf-8") || strings.HasSuffix(name, "utf8") {
		return ""
	}
	return locale
}

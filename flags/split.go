package flags

import (
	"errors"
	"strings"
)

var (
	errOpenQuote     = errors.New("a double quote is not closed")
	errLastBackslash = errors.New("a backslash has nothing after it")
)

const blanks = " \t\r\n"

// split returns the items of an option's value.
func (f form) split(value string) ([]string, error) {
	switch {
	case f&(list|quoted) != 0:
		return splitNVCC(value, ",", f&list != 0)
	case f&paths != 0:
		items, err := splitNVCC(value, ",", false)
		for i, item := range items {
			items[i] = strings.ReplaceAll(item, `"`, "")
		}
		return items, err
	case f&commas != 0:
		return strings.FieldsFunc(value, func(r rune) bool { return r == ',' }), nil
	case value == "":
		return nil, nil
	default:
		return []string{value}, nil
	}
}

// splitNVCC splits as nvcc splits lists, option files and variables: at the separators outside
// double quotes. The quotes stay, items are trimmed, and empty ones go. With escapes, a backslash
// goes and protects the next character. On an error the items are still the best reading.
func splitNVCC(text, separators string, escapes bool) ([]string, error) {
	var (
		items  []string
		item   []byte
		inside bool // a pair of quotes
		err    error
	)
	flush := func() {
		if trimmed := strings.Trim(string(item), " \t"); trimmed != "" {
			items = append(items, trimmed)
		}
		item = item[:0]
	}
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\' && escapes && i+1 == len(text):
			err = errLastBackslash
		case c == '\\' && escapes:
			i++
			item = append(item, text[i])
		case !inside && strings.IndexByte(separators, c) >= 0:
			flush()
		default:
			inside = inside != (c == '"')
			item = append(item, c)
		}
	}
	flush()
	if inside {
		err = errOpenQuote
	}
	return items, err
}

// SplitVariable splits the value of NVCC_PREPEND_FLAGS or NVCC_APPEND_FLAGS as nvcc does:
// at spaces and tabs outside double quotes, which stay in the words.
func SplitVariable(value string) []string {
	words, _ := splitNVCC(value, " \t", false) // nvcc reports an open quote itself
	return words
}

// splitNVCCFile splits the text of an --options-file. nvcc removes backslashes first and
// quotes second, so only a quote written \\\" reaches the option, and does so as \".
func splitNVCCFile(text string) ([]string, error) {
	text, _, _ = strings.Cut(text, "\x00")
	words, err := splitNVCC(text, blanks, true)
	for i, word := range words {
		if !strings.Contains(word, `"`) {
			continue
		}
		kept := make([]byte, 0, len(word))
		for j := range len(word) {
			if word[j] != '"' || j > 0 && word[j-1] == '\\' {
				kept = append(kept, word[j])
			}
		}
		words[i] = string(kept)
	}
	return words, err
}

// splitClangFile splits the text of an @file. Unlike in a shell, a backslash
// acts between single quotes too, and an empty word is dropped.
func splitClangFile(text string) ([]string, error) {
	text = strings.TrimPrefix(text, "\ufeff")
	if strings.Contains(text, "\x00") || strings.HasPrefix(text, "\xff\xfe") || strings.HasPrefix(text, "\xfe\xff") {
		return nil, errors.New("the text is not UTF-8; save it as that")
	}
	var (
		words []string
		word  []byte
		quote byte
	)
	flush := func() {
		if len(word) > 0 {
			words = append(words, string(word))
		}
		word = word[:0]
	}
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\' && i+1 < len(text):
			i++
			word = append(word, text[i])
		case quote != 0 && c == quote:
			quote = 0
		case quote == 0 && (c == '"' || c == '\''):
			quote = c
		case quote == 0 && strings.IndexByte(blanks, c) >= 0:
			flush()
		default:
			word = append(word, c)
		}
	}
	flush()
	return words, nil
}

// SplitShell returns the words that sh makes of text. It reports whether sh would do more than
// remove quoting, such as expand a variable or a pattern; such characters stay as they are.
// If variable is not nil, it gives the value of each $NAME between double quotes.
func SplitShell(text string, variable func(name string) string) (words []string, expands bool) {
	var (
		word    []byte
		quote   byte
		started bool
	)
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case quote != 0 && c == quote:
			quote = 0
		case quote == '\'':
			word = append(word, c)
		case c == '\\' && i+1 < len(text) && (quote == 0 || strings.IndexByte("$`\"\\", text[i+1]) >= 0):
			i++
			word, started = append(word, text[i]), true
		case c == '$' && quote != 0 && variable != nil && nameAt(text[i+1:]) != "":
			name := nameAt(text[i+1:])
			word, i = append(word, variable(name)...), i+len(name)
		case quote == 0 && (c == '"' || c == '\''):
			quote, started = c, true
		case quote == 0 && c == '{' && variable != nil: // a pattern to bash, which /bin/sh may be
			word, started, expands = append(word, c), true, true
		case quote == 0 && (c == ' ' || c == '\t'):
			if started {
				words = append(words, string(word))
			}
			word, started = word[:0], false
		default:
			expands = expands || actsInShell(c, quote != 0, started)
			word, started = append(word, c), true
		}
	}
	if started {
		words = append(words, string(word))
	}
	return words, expands || quote != 0
}

// nameAt returns the name of a variable that starts text, or "".
func nameAt(text string) string {
	const letters = "_abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
	if text == "" || !strings.Contains(letters, text[:1]) {
		return ""
	}
	return text[:len(text)-len(strings.TrimLeft(text, letters+"0123456789"))]
}

func actsInShell(c byte, inQuotes, inWord bool) bool {
	switch c {
	case '$', '`':
		return true
	case ';', '&', '|', '<', '>', '(', ')', '*', '?', '[', '\n', '\\':
		return !inQuotes
	case '#', '~':
		return !inWord
	default:
		return false
	}
}

// Quote spells text as one word of a Bourne shell.
func Quote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }

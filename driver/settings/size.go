package settings

import (
	"fmt"
	"strconv"
	"strings"
)

// A size is a number of bytes, written with a unit.
type size struct{ field *int64 }

// unitLetters holds the units of size, each a thousand (or 1024) times the last.
const unitLetters = "KMGT"

func (s size) set(in input) (err error) {
	*s.field, err = parseSize(in.text)
	return err
}

// String uses the largest unit that loses nothing.
func (s size) String() string {
	for _, system := range [...]struct {
		base   int64
		suffix string
	}{{1000, ""}, {1024, "i"}} {
		n, power := *s.field, 0
		for ; n != 0 && n%system.base == 0 && power < len(unitLetters); power++ {
			n /= system.base
		}
		if power > 0 {
			return fmt.Sprintf(`"%d%c%s"`, n, unitLetters[power-1], system.suffix)
		}
	}
	return fmt.Sprintf(`"%dB"`, *s.field)
}

func parseSize(word string) (int64, error) {
	unit := strings.TrimLeft(word, "0123456789.")
	n, err := strconv.ParseFloat(word[:len(word)-len(unit)], 64)
	unit = strings.ToUpper(strings.TrimSpace(unit))
	if err == nil && unit == "" && n > 0 && n < 4096 {
		return 0, fmt.Errorf("%q would be that many bytes: add a unit, as in %sG", word, word)
	}
	letter, binary := strings.CutSuffix(strings.TrimSuffix(unit, "B"), "I")
	base, power := 1000.0, 0
	if binary {
		base = 1024
	}
	if len(letter) == 1 {
		power = 1 + strings.Index(unitLetters, letter)
	}
	for range power {
		n *= base
	}
	if err != nil || power == 0 && (letter != "" || binary) || n > 1<<53 || n > 0 && n < 1 {
		return 0, fmt.Errorf("%q is not a size: write one like 500M, 1.5G or 20GiB, or 0 for no limit", Redact(word))
	}
	return int64(n + 0.5), nil
}

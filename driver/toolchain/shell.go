package toolchain

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// lookup returns the last value that env gives a variable.
func lookup(env []string, name string) (string, bool) {
	for _, pair := range slices.Backward(env) {
		if value, ok := strings.CutPrefix(pair, name+"="); ok {
			return value, true
		}
	}
	return "", false
}

// shellWords splits a line as the shell that nvcc starts would, and names the
// variables that it expanded. It refuses all but one plain command.
func shellWords(line string, env []string) (words, variables []string, err error) {
	file, err := syntax.NewParser(syntax.Variant(syntax.LangPOSIX)).Parse(strings.NewReader(line), "")
	if err != nil || len(file.Stmts) != 1 {
		return nil, nil, unrecognized("not one command: %s", line)
	}
	stmt := file.Stmts[0]
	call, ok := stmt.Cmd.(*syntax.CallExpr)
	if !ok || len(call.Assigns) > 0 || len(stmt.Redirs) > 0 || stmt.Background || stmt.Negated {
		return nil, nil, unrecognized("not a plain command: %s", line)
	}
	plain := !slices.ContainsFunc(call.Args, dependsOnShell)
	syntax.Walk(call, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.ParamExp:
			if plain = plain && node.Param != nil && syntax.ValidName(node.Param.Value); plain {
				variables = append(variables, node.Param.Value)
			}
		case *syntax.CmdSubst, *syntax.ArithmExp:
			plain = false
		}
		return plain
	})
	if plain {
		words, err = expand.Fields(&expand.Config{Env: expand.ListEnviron(env...)}, call.Args...)
	}
	if err != nil || len(words) == 0 {
		return nil, nil, unrecognized("only a shell can expand: %s", line)
	}
	return words, variables, nil
}

// dependsOnShell reports whether a word holds an unquoted pattern, brace or tilde,
// whose meaning depends on the files at hand or on which shell /bin/sh is.
func dependsOnShell(word *syntax.Word) bool {
	return slices.ContainsFunc(word.Parts, func(part syntax.WordPart) bool {
		lit, ok := part.(*syntax.Lit)
		return ok && (strings.ContainsAny(lit.Value, "*?[{") || strings.HasPrefix(lit.Value, "~"))
	})
}

// driverWords splits a command as gcc and clang print it under -###: double
// quotes and backslashes, and nothing expanded.
func driverWords(line string) ([]string, error) {
	var words []string
	var word []byte
	inWord, quoted := false, false
	for i := 0; i < len(line); i++ {
		switch c := line[i]; {
		case c == '\\' && quoted && i+1 < len(line):
			i++
			word = append(word, line[i])
		case c == '"':
			inWord, quoted = true, !quoted
		case c != ' ' || quoted:
			inWord, word = true, append(word, c)
		case inWord:
			words, word, inWord = append(words, string(word)), word[:0], false
		}
	}
	if inWord {
		words = append(words, string(word))
	}
	if quoted || len(words) == 0 {
		return nil, unrecognized("not a command: %s", line)
	}
	return words, nil
}

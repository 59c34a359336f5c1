package main

import (
	"fmt"
	"io"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/warpcc/warpcc/flags"
)

type completionCommand struct {
	Shell string `arg:"" enum:"bash,zsh,fish" help:"One of: ${enum}."`
}

// Every script works alike. It follows the words typed so far from menu to menu,
// and offers the last menu's words, or file names where there is none. Each has
// one verb, which stands for the cases of its menu function.
const (
	bashScript = `# Load with: source <(warpcc completion bash)
_warpcc_menu() {
	case $1 in
%s	*) return 1 ;;
	esac
}
_warpcc() {
	local place=warpcc word menu
	for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
		[[ $word == = ]] && continue
		[[ $place == *' -'* ]] && place=${place%% -*} && continue
		if _warpcc_menu "$place $word"; then
			place="$place $word"
		elif [[ $place == warpcc || $word == -- ]]; then
			return
		fi
	done
	_warpcc_menu "$place"
	mapfile -t COMPREPLY < <(compgen -W "${menu[*]}" -- "$2")
}
complete -o default -F _warpcc warpcc
`
	zshScript = `#compdef warpcc
# Load with: source <(warpcc completion zsh), or save as _warpcc on fpath.
_warpcc_menu() {
	case $1 in
%s	*) return 1 ;;
	esac
}
_warpcc() {
	local place=warpcc word
	local -a menu
	for word in "${(@)words[2,CURRENT-1]}"; do
		[[ $place == *' -'* ]] && place=${place%% -*} && continue
		if _warpcc_menu "$place $word"; then
			place="$place $word"
		elif [[ $place == warpcc || $word == -- ]]; then
			_files
			return
		fi
	done
	_warpcc_menu "$place"
	[[ $PREFIX == -* ]] || menu=(${menu:#-*})
	_describe warpcc menu || _files
}
if [[ $funcstack[1] == _warpcc ]]; then _warpcc "$@"; else compdef _warpcc warpcc; fi
`
	fishScript = `# Load with: warpcc completion fish | source
function __warpcc_menu
	switch $argv[1]
%s	case '*'
		return 1
	end
end
function __warpcc_offer
	set -l place warpcc
	for word in (commandline -opc)[2..]
		if string match -q -- '* -*' $place
			set place (string replace -r -- ' -[^ ]*$' '' $place)
		else if __warpcc_menu "$place $word" >/dev/null
			set place "$place $word"
		else if test "$place" = warpcc; or test "$word" = --
			return 1
		end
	end
	set -l token (commandline -ct)
	set -l menu (__warpcc_menu $place)
	string match -q -- '-*' "$token"; or set menu (string match -v -- '-*' $menu)
	string match -- "$token*" $menu
end
complete -c warpcc -n '__warpcc_offer >/dev/null' -f -a '(__warpcc_offer)'
`
)

func (cmd completionCommand) Run(c *console, ctx *kong.Context) error {
	return writeCompletion(c.stdout, cmd.Shell, ctx.Model.Node)
}

func writeCompletion(w io.Writer, shell string, root *kong.Node) error {
	dialect := map[string]struct {
		script string
		clause string // of a place and its words
		word   func(choice) string
	}{
		"bash": {bashScript, "\t%s) menu=(%s) ;;\n", func(c choice) string { return flags.Quote(c.word) }},
		"zsh":  {zshScript, "\t%s) menu=(%s) ;;\n", func(c choice) string { return flags.Quote(c.join(":")) }},
		"fish": {fishScript, "\tcase %s\n\t\tprintf '%%s\\n' %s\n", func(c choice) string { return quoteFish(c.join("\t")) }},
	}[shell]
	var clauses strings.Builder
	for _, m := range menusOf(root) {
		words := make([]string, len(m.choices))
		for i, c := range m.choices {
			words[i] = dialect.word(c)
		}
		fmt.Fprintf(&clauses, dialect.clause, "'"+m.place+"'", strings.Join(words, " "))
	}
	_, err := fmt.Fprintf(w, dialect.script, clauses.String())
	return err
}

// A menu holds the words that may follow a command, or a flag that takes a value.
type menu struct {
	place   string // such as "warpcc archs" or "warpcc archs --for"
	choices []choice
}

type choice struct{ word, help string }

func (c choice) join(separator string) string {
	if c.help == "" {
		return c.word
	}
	return c.word + separator + strings.Join(strings.Fields(c.help), " ")
}

// menusOf lists the menus of a command and of all below it.
func menusOf(node *kong.Node) []menu {
	own := menu{place: node.FullPath()}
	var below []menu
	for _, child := range node.Children {
		if !child.Hidden {
			own.choices = append(own.choices, choice{child.Name, child.Help})
			below = append(below, menusOf(child)...)
		}
	}
	for _, arg := range node.Positional {
		own.choices = append(own.choices, choicesOf(arg)...)
	}
	for _, flags := range node.AllFlags(true) {
		for _, flag := range flags {
			own.choices = append(own.choices, choice{"--" + flag.Name, flag.Help})
			if !flag.IsBool() && !flag.IsCounter() {
				below = append(below, menu{own.place + " --" + flag.Name, choicesOf(flag.Value)})
			}
		}
	}
	return append([]menu{own}, below...)
}

func choicesOf(v *kong.Value) []choice {
	var choices []choice
	for _, word := range v.EnumSlice() {
		if word != "" {
			choices = append(choices, choice{word: word})
		}
	}
	return choices
}

func quoteFish(s string) string {
	return "'" + strings.NewReplacer(`\`, `\\`, `'`, `\'`).Replace(s) + "'"
}

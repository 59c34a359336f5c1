package nvcc

import (
	"regexp"
	"strings"
	"sync"

	"github.com/warpcc/warpcc/driver/command"
	"github.com/warpcc/warpcc/driver/plan"
	"github.com/warpcc/warpcc/driver/steps"
	"github.com/warpcc/warpcc/driver/steps/action"
)

// nvcc adds nothing to the words of a step that fails, and exits with its status. So a
// failure is final if the tool has plainly objected to the user's code. Any other, such as
// a crash, a lack of memory or a message in another language, is left to nvcc itself.

// objections match what each kind of step says of faulty code, once colours are taken out.
var objections = sync.OnceValue(func() map[plan.Kind]*regexp.Regexp {
	host, frontEnd := regexp.MustCompile(`(?m)^\S.*:\d+(:\d+)?: (fatal )?error: `), regexp.MustCompile(`(?m)^\S.*\(\d+\): ([eE]rror|catastrophic error: #error)`)
	return map[plan.Kind]*regexp.Regexp{
		plan.Preprocess: host, plan.Host: host, plan.Cudafe: frontEnd, plan.Cicc: frontEnd,
		plan.Ptxas:  regexp.MustCompile(`(?m)^ptxas (error|.*, line \d+; (error|fatal)) +: `),
		plan.Nvlink: regexp.MustCompile(`(?m)^nvlink error +: (Undefined reference|Multiple definition)`),
		plan.Link:   regexp.MustCompile(`undefined reference|multiple definition`),
	}
})

func final(cmd command.Command, f *steps.ToolError) bool {
	if cmd.Inv.Has("preprocess") {
		return false // the text up to the error is an output too
	}
	kind, _, _ := strings.Cut(f.Kind, " ") // less the "ahead" of a step that was added
	said, objection := action.WithoutColour(string(f.Own)), objections()[plan.Kind(kind)]
	// What the host compiler finds in generated code may be due to the placeholder.
	ownDoing := plan.Kind(kind) == plan.Host && strings.Contains(said, ".fatbin.c")
	return objection != nil && objection.MatchString(said) && !ownDoing && !strings.Contains(said, "internal compiler error")
}

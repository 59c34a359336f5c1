package action

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/warpcc/warpcc/cache"
	"github.com/warpcc/warpcc/driver/inputs/facts"
	"github.com/warpcc/warpcc/driver/inputs/roots"
	"github.com/warpcc/warpcc/driver/plan"
	"github.com/warpcc/warpcc/driver/runner/process"
)

// No real option is known to write a file and to have no row, so the test writes in the tool's stead.
func TestFilesOfAnUnlistedOptionAreNoticed(t *testing.T) {
	for _, c := range []struct{ option, writes, want string }{
		{"-fnew=report", "report", "-fnew=report is not known, and report was written"},
		{"-fnew=out", "", "-fnew=out is not known, and may use the folder out"},
		{"-fnew", "out/b.c.txt", "-fnew is not known, and out/b.c.txt was written"},
		{"-fnew", "a.notes", "-fnew is not known, and a.notes was written"},
		{"-fnew=1", "out/b.o", ""},
		{"-fnew", "out/bb.o", ""},
		{"-O2", "a.notes", ""},
	} {
		t.Chdir(t.TempDir())
		require.NoError(t, os.Mkdir("out", 0o777))
		common := &Common{Plan: &plan.Plan{}, World: facts.NewObserver(cache.Open("", cache.Options{}), process.Current(), new(roots.Roots), nil)}
		tool := New(common, &plan.Step{Kind: plan.Host, Source: "src/a.c", Expansion: [][]string{{"cc1", c.option}}})
		tool.Placed = []plan.Product{{To: "out/b.o"}}
		tool.Keys.NamedFiles() // as its key does
		before := besideOutput(tool)
		if c.writes != "" {
			require.NoError(t, os.WriteFile(c.writes, nil, 0o666))
		}
		_, err := unlistedOperands(common.World, tool.Effects)
		if err == nil {
			err = strayFile(tool, before)
		}
		if c.want == "" {
			assert.NoError(t, err, c)
		} else {
			assert.EqualError(t, err, c.want)
		}
	}
}

package remote

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/warpcc/warpcc/cache"
	"github.com/warpcc/warpcc/driver/plan"
	"github.com/warpcc/warpcc/driver/runner/remote/order"
)

// tripIn returns the trip of a tool that is installed in home/tool, for a project in home/project.
func tripIn(t *testing.T) (_ *trip, home string) {
	home = t.TempDir()
	for name, mode := range map[string]os.FileMode{"tool/lib/a.so": 0o644, "tool/lib/licence": 0o600, "tool/notes": 0o644, "project/key": 0o644} {
		require.NoError(t, os.MkdirAll(filepath.Dir(home+"/"+name), 0o777))
		require.NoError(t, os.WriteFile(home+"/"+name, nil, mode))
	}
	require.NoError(t, os.Symlink("../../project/key", home+"/tool/lib/link"))
	return &trip{
		Runner: Runner{Store: cache.Open(t.TempDir(), cache.Options{})}, view: newView(home+"/project", t.TempDir()),
		kit: kit{homes: []string{home + "/tool"}}, places: []string{home + "/project/x.o"},
	}, home
}

func TestRunCountsOnlyIfItMissedNothingThatIsHere(t *testing.T) {
	tr, home := tripIn(t)
	again, err := tr.learn(&order.Report{Missed: []string{home + "/tool/lib/b.so"}})
	require.NoError(t, err)
	assert.False(t, again)

	for _, report := range []*order.Report{{Missed: []string{home + "/tool/lib/a.so"}}, {Listed: []string{home + "/tool/lib"}}} {
		again, err = tr.learn(report)
		require.NoError(t, err)
		assert.True(t, again)
		require.Len(t, tr.inputs, 1, "a listing sends only names")
		assert.Equal(t, home+"/tool/lib/a.so", tr.inputs[0].Path)
	}
}

func TestWorkerGetsNothingButInstalledSoftware(t *testing.T) {
	for _, name := range []string{"project/key", "tool/notes", "tool/lib/licence", "tool/lib/link", "tool/lib/../../project/key"} {
		tr, home := tripIn(t)
		_, err := tr.learn(&order.Report{Missed: []string{home + "/" + name}})
		require.ErrorContains(t, err, "no input that is known", name)
		assert.Empty(t, tr.inputs)
	}
	tr, home := tripIn(t)
	_, err := tr.learn(&order.Report{Listed: []string{home + "/project"}})
	require.ErrorContains(t, err, "it lists the folder")
}

func TestWorkerWritesOnlyTheFilesOfItsStep(t *testing.T) {
	tr, home := tripIn(t)
	for path, isOwn := range map[string]bool{
		home + "/project/x.o": true, plan.Scratch + "/x.ptx": true,
		home + "/project/key": false, "x.o": false, plan.Scratch + "/../x": false,
	} {
		_, err := tr.result(&order.Report{Written: []order.File{{Path: path}}})
		assert.Equal(t, isOwn, err == nil, path)
	}
}

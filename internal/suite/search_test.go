package suite_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockbench/lockbench/bench/result"
	"github.com/lockbench/lockbench/bench/search"
	"github.com/lockbench/lockbench/containers"
	"github.com/lockbench/lockbench/containers/containerstest"
	"github.com/lockbench/lockbench/internal/suite"
	"github.com/lockbench/lockbench/lockimpl"
)

func TestASearchSavesEachFindingAsAFileThatLoads(t *testing.T) {
	servers := containers.Config{Runtime: containerstest.Runtime(t), Topology: lockimpl.Single, Fsync: containers.FsyncOff}
	s := open(t, suite.Job{Command: "lockcheck verify", Search: &suite.Search{Folder: suite.SchedulesName, Config: search.Config{
		Deploy: servers.Start, Open: lockimpl.Config{Algorithm: lockimpl.Del}.Open, Params: result.Params{Lock: "del"},
		Budget: 5 * time.Minute, StopAt: func(result.Finding) bool { return true },
	}}})
	require.NoError(t, s.Run(t.Context(), &recorder{}))
	results, err := result.Load(s.Folder.Path(result.FileName))
	require.NoError(t, err)
	require.Equal(t, result.Violated, results.Trials[0].Verdict, results.Trials[0].Error)

	finding := results.Trials[0].Schedules.Findings[0]
	assert.Equal(t, "schedules/"+string(finding.Property)+".yaml", finding.File)
	assert.Equal(t, "lockcheck replay "+s.Folder.Path(finding.File), finding.Command)
	file, err := search.Load(s.Folder.Path(finding.File))
	require.NoError(t, err)
	assert.Equal(t, finding.Property, file.Breaks)
	assert.Equal(t, "del", file.Settings[0].Value)
	assert.Len(t, file.Schedule.Steps, len(finding.Steps))
}

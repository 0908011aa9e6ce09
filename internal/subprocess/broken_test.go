package subprocess

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/lockbench/lockbench/lockimpl"
)

func requireBroken(t *testing.T, err error, want string) {
	t.Helper()
	require.ErrorIs(t, err, lockimpl.ErrBroken)
	require.Regexp(t, "(?s)"+want, err.Error())
	require.NotContains(t, err.Error(), "sesame")
	require.Less(t, len(err.Error()), 2*tailBytes)
}

func TestCheckRefusesWhatCannotRun(t *testing.T) {
	for command, want := range map[Command]string{
		"": "needs a command", "  ": "needs a command", "sh -c 'true": "close every quote",
		"cat | cat": "no shell", "cat > file": "no shell", "./no-such-program": "no-such-program",
	} {
		require.ErrorContains(t, command.Check(), want)
	}
	words, err := Command(`sh -c 'a | $b' "c d" e\ f $HOME`).words()
	require.NoError(t, err)
	require.Equal(t, []string{"sh", "-c", "a | $b", "c d", "e f", "$HOME"}, words)
}

func TestAChildThatFailsAtTheStartIsBroken(t *testing.T) {
	for command, want := range map[Command]string{
		`sh -c 'echo no module >&2; exit 7'`: "exit status 7.*no module",
		`true`:                               "exit status 0.*standard error is empty",
		`yes`:                                "printed `y`",
		`cat`:                                `printed .*\*\*\*.*"status" is missing`,
		`cat /dev/zero`:                      "line of more than 64 KiB",
		answering(`{"id":1,"status":"ok","protocol":2,"library":"x"}`): `needs "protocol":1`,
		answering(`{"id":1,"status":"error","message":"no route"}`):    "could not open.*no route",
	} {
		_, err := command.Open(t.Context(), target)
		requireBroken(t, err, want)
	}
}

func TestAChildThatNeverAnswersOpenIsBroken(t *testing.T) {
	t.Parallel()
	limits := defaultLimits
	limits.start = 100 * time.Millisecond
	_, err := Command("sleep 600").open(t.Context(), target, limits)
	requireBroken(t, err, "did not answer open in 100ms")

	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	_, err = Command("sleep 600").Open(ctx, target)
	require.ErrorIs(t, err, context.DeadlineExceeded)
}

func TestAChildThatFailsMidRunIsBrokenAndLosesItsLeases(t *testing.T) {
	for name, test := range map[string]struct{ key, want string }{
		"dies":              {"die", `exit status 3.*"password":"\*\*\*".*last words$`},
		"hangs":             {"hang", "not even a ping.*last words$"},
		"ignores a request": {"delay", "reply to acquire is 4s overdue"},
		"logs":              {"say \x1b[2Jhello", "printed ` \\[2Jhello`"},
		"endless line":      {"flood x", "line of more than"},
		"endless events":    {`flood {"event":"lost","lease":99999}` + "\n", "not even a ping"},
		"answers twice":     {`say {"id":1,"status":"ok"}`, "request 1 awaits no reply"},
		"gives a duration":  {`say {"id":ID,"status":"ok","until_ms":5000}`, "Unix milliseconds"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			l := openFake(t, limits{start: patience, silence: 2 * time.Second, overdue: 4 * time.Second, exit: time.Second})
			held := hold(t, l, "key")
			_, err := l.Acquire(t.Context(), test.key, time.Millisecond)
			requireBroken(t, err, test.want)
			requireBroken(t, held.Release(t.Context()), test.want)
			require.True(t, isLost(held))
			held.Crash() // must not hide the failure behind a fresh child
			requireBroken(t, refusal(t, l, "key"), test.want)
		})
	}
}

func TestCloseKillsAChildThatIgnoresTheEndOfItsInput(t *testing.T) {
	limits := defaultLimits
	limits.exit = 10 * time.Millisecond
	l := openFake(t, limits)
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	_, err := l.Acquire(ctx, "hang", time.Minute)
	require.ErrorIs(t, err, context.DeadlineExceeded)
	require.ErrorIs(t, l.Close(), lockimpl.ErrBroken)
	awaitState(t, l.Describe()["pid"], "Z")
}

func TestCloseNamesAChildThatLeftAReleaseUnanswered(t *testing.T) {
	limits := defaultLimits
	limits.exit = time.Second
	sound := openFake(t, limits)
	require.NoError(t, hold(t, sound, "key").Release(t.Context()))
	require.NoError(t, sound.Close())

	l := openFake(t, limits)
	held := hold(t, l, "key")
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	_, err := l.Acquire(ctx, "hang", time.Minute)
	require.ErrorIs(t, err, context.DeadlineExceeded)
	require.ErrorIs(t, held.Release(ctx), context.DeadlineExceeded)
	requireBroken(t, l.Close(), "hangs: .* not answered .*1 release.*last words$")
}

// answering is a child that replies to open with line.
func answering(line string) Command {
	return Command(`sh -c 'read open; echo "$0"; read next' '` + line + `'`)
}

package secret

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestHideMasksAPasswordInEachFormAndKnowsItElsewhere(t *testing.T) {
	for text, want := range map[string]string{
		"redis://:hunter2@host:6379":                     "redis://***@host:6379",
		"redis://hunter2@host":                           "redis://***@host",
		"valkey://u:hunter%32@h":                         "valkey://***@h",
		"redis//:hunter2@host":                           "redis//***@host",
		"open redis:/:hunter2@host: no such file":        "open redis:/***@host: no such file",
		":hunter2@host:6379":                             "***@host:6379",
		"redis://:hunter2":                               "redis://:***",
		"redis://u:my hunter2@h":                         "redis://u:***@h",
		"redis://:other@a,redis://:hunter2@b":            "redis://***@a,redis://***@b",
		"sentinel://:hunter2@a;sentinel://:other@b":      "sentinel://***@a;sentinel://***@b",
		"redis://:other@a,redis+sentinel://:hunter2@b":   "redis://***@a,redis+sentinel://***@b",
		"redis://host?sentinelPassword=hunter2":          "redis://host?sentinelPassword=***",
		"redis:?host[a]&auth[]=hunter2":                  "redis:?host[a]&auth[]=***",
		"tcp://h?parameters[password]=hunter2":           "tcp://h?parameters[password]=***",
		"tls://h?ssl[passphrase]=hunter2":                "tls://h?ssl[passphrase]=***",
		"redis://host?password=hunter2":                  "redis://host?password=***",
		"exec:./lock --password hunter2 --port 1":        "exec:./lock --password *** --port 1",
		"exec:./lock --redis-pass='hunter2' x":           "exec:./lock --redis-pass=*** x",
		`exec:./lock "--password=my hunter2" x`:          `exec:./lock "--password=***" x`,
		"exec:./lock -a hunter2":                         "exec:./lock -a ***",
		"exec:env REDISCLI_AUTH=hunter2 ./lock":          "exec:env REDISCLI_AUTH=*** ./lock",
		"exec:sh -c 'PGPASSWORD=hunter2 ./lock'":         "exec:sh -c 'PGPASSWORD=*** ./lock'",
		`exec:./lock '{"password": "hunter2", "db": 1}'`: `exec:./lock '{"password": "***", "db": 1}'`,
	} {
		assert.Equal(t, want, Hide(text))
		assert.Equal(t, "refused: ***.", In(text).Replace("refused: hunter2."), text)
	}
}

func TestHideLeavesOtherTextAlone(t *testing.T) {
	for _, text := range []string{
		"redis://host:6379/0?master=main", "redis:7@sha256:0a1b", "exec:/opt/node@18/bin/node a.js", "exec:npx @scope/lock@2",
		"exec:./lock --password-file f --passes 3 --bypass=1 -addr h:1", "set LOCKBENCH_PASSWORD, or give a password", "PWD=/tmp",
	} {
		assert.Equal(t, text, Hide(text))
		assert.False(t, Found(text), text)
	}
}

func TestAShortPasswordIsHiddenOnlyAsAWholeWord(t *testing.T) {
	t.Setenv(Variable, "lock")
	assert.Equal(t, "exec:./redlock ***", Hide("exec:./redlock lock"))
}

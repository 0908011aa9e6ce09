package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAnAdapterThatStopsAnsweringIsNamedInAShortTrial(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	s.write("lock.sh", `while read -r line; do
	id=${line#*:}
	case $line in
	*acquire*) echo "stuck in acquire" >&2 ;;
	*) echo "{\"id\":${id%%,*},\"status\":\"ok\",\"protocol\":1,\"library\":\"stuck\"}" ;;
	esac
done`)
	said := s.run(3, "lockbench run --lock 'exec:sh lock.sh' --clients 1 --duration 100ms --warmup 0 --timeout 100ms").said()
	assert.Regexp(t, "sh hangs: .* not answered .* acquire.*stuck in acquire", said)
}

package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"time"

	"golang.org/x/sync/errgroup"
)

func appendCommand(wire []byte, args ...string) []byte {
	wire = fmt.Appendf(wire, "*%d\r\n", len(args))
	for _, arg := range args {
		wire = fmt.Appendf(wire, "$%d\r\n%s\r\n", len(arg), arg)
	}
	return wire
}

// exchange is commands that are encoded already, and the replies that they get.
type exchange struct{ request, reply []byte }

func (e exchange) over(conn net.Conn, buffer []byte) error {
	if _, err := conn.Write(e.request); err != nil {
		return err
	}
	got := buffer[:len(e.reply)]
	if _, err := io.ReadFull(conn, got); err != nil || !bytes.Equal(got, e.reply) {
		return errors.Join(err, fmt.Errorf("the server answered %.40q", got))
	}
	return nil
}

// bareSockets is the server's limit for lock cycles that succeed: each
// connection sends the same bytes over and over, and costs next to nothing.
func (s *suite) bareSockets(connections, inFlight int) side {
	return side{fmt.Sprintf("bare sockets, %d×%d", connections, inFlight/connections), func() (float64, error) {
		target, sha, err := s.scriptedServer()
		if err != nil {
			return 0, err
		}
		var loops errgroup.Group
		cycles, start := make([]int, connections), time.Now()
		for c := range connections {
			var take, give exchange
			for i := range inFlight / connections {
				key := fmt.Sprintf("lb:0123456789:k%d", i*connections+c)
				take = exchange{appendCommand(take.request, "set", key, token, "px", "10000", "nx"), append(take.reply, "+OK\r\n"...)}
				give = exchange{appendCommand(give.request, "evalsha", sha, "1", key, token), append(give.reply, ":1\r\n"...)}
			}
			loops.Go(func() error {
				conn, err := target.Dial(s.ctx, "tcp", target.Addrs[0])
				if err != nil {
					return err
				}
				defer conn.Close()
				buffer := make([]byte, len(take.reply))
				if err := conn.SetDeadline(start.Add(s.window + ttl)); err != nil {
					return err
				}
				auth := exchange{appendCommand(nil, "auth", target.Password), []byte("+OK\r\n")}
				if err := auth.over(conn, buffer); err != nil {
					return err
				}
				for time.Since(start) < s.window {
					if err := errors.Join(take.over(conn, buffer), give.over(conn, buffer)); err != nil {
						return err
					}
					cycles[c] += inFlight / connections
				}
				return nil
			})
		}
		err = loops.Wait()
		total := 0
		for _, n := range cycles {
			total += n
		}
		return float64(total) / time.Since(start).Seconds(), err
	}}
}

package scenario

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"time"
)

// commandsOnKey returns the names of the commands that mention the key during a
// time, and the moment since which MONITOR ran on every node.
func (d *director) commandsOnKey(duration time.Duration) (commands []string, since time.Time, err error) {
	const end = "lockbench-heard-enough"
	feeds := map[int]*bufio.Scanner{}
	for _, node := range d.nodes {
		server := d.Servers.Node(node).Options()
		conn, err := server.Dialer(d.ctx, "tcp", server.Addr)
		if err != nil {
			return nil, since, err
		}
		defer conn.Close()
		feed, err := startMonitor(conn, server.Password)
		if err != nil {
			return nil, since, err
		}
		feeds[node] = feed
	}
	since = time.Now()
	d.pause(duration)
	for node, feed := range feeds {
		if err := d.Servers.Node(node).Echo(d.ctx, end).Err(); err != nil {
			return nil, since, err
		}
		for !strings.Contains(feed.Text(), end) {
			if !feed.Scan() {
				return nil, since, errors.Join(errors.New("MONITOR ended early"), feed.Err())
			}
			// A line is: time [client] "command" "argument" ...
			if words := strings.Split(feed.Text(), `"`); len(words) > 1 && strings.Contains(feed.Text(), d.Key()) {
				commands = append(commands, strings.ToUpper(words[1]))
			}
		}
	}
	return commands, since, nil
}

// startMonitor uses a bare connection, since go-redis does not say when its MONITOR
// has begun.
func startMonitor(conn net.Conn, password string) (*bufio.Scanner, error) {
	if err := conn.SetDeadline(time.Now().Add(longTTL)); err != nil {
		return nil, err
	}
	commands := []string{"MONITOR"}
	if password != "" {
		commands = []string{fmt.Sprintf("AUTH %q", password), "MONITOR"}
	}
	feed := bufio.NewScanner(conn)
	for _, command := range commands {
		if _, err := io.WriteString(conn, command+"\r\n"); err != nil || !feed.Scan() || feed.Text() != "+OK" {
			return nil, errors.Join(fmt.Errorf("start MONITOR: the server answered %q", feed.Text()), err, feed.Err())
		}
	}
	return feed, nil
}

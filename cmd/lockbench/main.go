// Lockbench load-tests Redis distributed locks, and reports their latency, their
// throughput and every breach of mutual exclusion. Run "lockbench --help".
package main

import "github.com/lockbench/lockbench/cmd/lockbench/cli"

func main() { cli.Main() }

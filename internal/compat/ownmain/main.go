// Ownmain is the whole lockbench command, with a lock of its own as the default.
package main

import "github.com/lockbench/lockbench/cmd/lockbench/cli"

func main() { cli.Main(cli.Lock{Name: "mine", Open: open}) }

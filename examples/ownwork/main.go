// Ownwork is the whole lockbench command, with a checkout of its own under the lock:
// a real transaction in the PostgreSQL database that DATABASE_URL names.
package main

import "github.com/lockbench/lockbench/cmd/lockbench/cli"

func main() { cli.Program{Stores: []cli.Store{{Name: "shop", Open: openShop}}}.Main() }

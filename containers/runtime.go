package containers

import "context"

// Runtime gives servers a place to run. It is safe for concurrent use.
type Runtime interface {
	// Provision makes room for n servers and starts none. After an error it
	// leaves nothing behind.
	Provision(ctx context.Context, n int) (*Site, error)
	// Platform is what the servers run on, by Go's names.
	Platform() (os, arch string)
}

// Site is the room for one deployment.
type Site struct {
	Hosts []Host
	// These are recorded in Facts.
	Runtime, Image, Network, Storage string
	// Remove ends the servers and removes all that the site has, in bounded time.
	Remove func() error
}

// Host is the place of one server. Its addresses and its data folder outlast
// a restart.
type Host struct {
	Machine
	// IP, Port and BusPort are where the server listens and other servers reach it.
	IP            string
	Port, BusPort int
	// Addr reaches Port from this process.
	Addr string
}

// Machine runs one server at a time.
type Machine interface {
	// Start runs a server in the data folder, and does not wait for it to
	// listen. The channel delivers one Exit. ctx bounds the call only.
	Start(ctx context.Context, launch Launch) (<-chan Exit, error)
	// Signal sends a signal, named like "SIGKILL", to the program that Start ran.
	Signal(ctx context.Context, name string) error
}

// ConfigFile is the name of the server's configuration in the data folder.
const ConfigFile = "server.conf"

// Launch says how to start a server. Only Config differs between the starts
// of one Machine.
type Launch struct {
	// Config is written to ConfigFile. It holds the password.
	Config string
	// Args follow the name of the server.
	Args []string
	// Watcher, unless empty, is a program on this machine. It is run in the
	// server's place, with WatcherArgs and then the server's command line.
	Watcher     string
	WatcherArgs []string
	// Restarts says that the server may be killed and started again.
	Restarts bool
}

// Exit is how a server ended.
type Exit struct {
	Status string
	// Log is the end of its output.
	Log string
}

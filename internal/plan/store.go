package plan

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/lockbench/lockbench/internal/lists"
	"github.com/lockbench/lockbench/internal/secret"
	"github.com/lockbench/lockbench/workloads"
	"github.com/lockbench/lockbench/workloads/postgres"
	"github.com/lockbench/lockbench/workloads/redisstore"
)

// The stores that have a name.
const (
	memoryStore = "memory"
	redisStore  = "redis"
)

// Store is a value of the store setting.
type Store struct {
	Name string
	// Open is nil for memory and redis.
	Open workloads.StoreOpener
}

var (
	// storeList matches the names before any URL, the URLs, and the built-in names after them.
	storeList    = regexp.MustCompile(`(?is)^((?:[\w -]*,)*)(.*?)((?:,\s*(?:memory|redis)\s*)*)$`)
	nextDatabase = regexp.MustCompile(`,\s*(postgres(?:ql)?://)`)
)

// splitStores leaves the commas in a password, or between hosts, alone.
func splitStores(text string) []string {
	parts := storeList.FindStringSubmatch(text)
	before, after := strings.Split(parts[1], ","), strings.Split(parts[3], ",")
	urls := strings.Split(nextDatabase.ReplaceAllString(parts[2], "\x00$1"), "\x00")
	return slices.Concat(before[:len(before)-1], urls, after[1:])
}

func setStore(c *Combination, text string) error {
	if postgres.IsURL(text) {
		database, err := postgres.Parse(text)
		if err == nil {
			c.store = Store{Name: database.String(), Open: database.Open}
		}
		return err
	}
	names := lists.Map(c.stores, func(s Store) string { return s.Name })
	name, err := Choose("store", text, names)
	if err != nil {
		// It is not quoted, since it may have a password anywhere.
		return fmt.Errorf("it takes %s, or a URL such as %s", strings.Join(names, ", "), postgres.ExampleURL)
	}
	c.store = c.stores[slices.Index(names, name)]
	return nil
}

// showStore spells a value of the setting without its password.
func showStore(text string) string {
	if database, err := postgres.Parse(text); err == nil {
		return database.String()
	}
	return secret.Hide(text)
}

func (c *Combination) storesOnRedis() bool { return c.store.Open == nil && c.store.Name == redisStore }

// storeOpener is nil for memory.
func (c *Combination) storeOpener() workloads.StoreOpener {
	if c.storesOnRedis() {
		return redisstore.On(c.Servers.Runtime)
	}
	return c.store.Open
}

func setStock(c *Combination, text string) error {
	if strings.EqualFold(text, "unlimited") {
		c.Load.Stock = 0
		return nil
	}
	units, err := parseInt(text, 1, workloads.MaxStock)
	if err != nil {
		return fmt.Errorf("%w; for no limit, write unlimited", err)
	}
	c.Load.Stock = int64(units)
	return nil
}

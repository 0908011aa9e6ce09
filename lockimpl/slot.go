package lockimpl

import "github.com/lockbench/lockbench/lockimpl/internal/driver"

// Slot is the hash slot in which a Redis Cluster keeps key.
func Slot(key string) int { return driver.Slot(key) }

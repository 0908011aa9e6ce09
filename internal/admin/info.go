package admin

import (
	"cmp"
	"context"
	"strconv"
	"strings"

	"github.com/redis/go-redis/v9"
)

// Info is the reply to INFO, by field.
type Info map[string]string

// ReadInfo asks a server for its INFO. After an error the Info is empty.
func ReadInfo(ctx context.Context, server *redis.Client) (Info, error) {
	text, err := server.Info(ctx).Result()
	return ParseInfo(text), err
}

// ParseInfo reads lines of the form name:value.
func ParseInfo(text string) Info {
	fields := Info{}
	for line := range strings.Lines(text) {
		if name, value, ok := strings.Cut(strings.TrimSpace(line), ":"); ok {
			fields[name] = value
		}
	}
	return fields
}

// Number is zero for a field that the server does not have.
func (i Info) Number(name string) float64 {
	value, _ := strconv.ParseFloat(i[name], 64)
	return value
}

// IsMaster reports whether the server takes itself for a master.
func (i Info) IsMaster() bool { return i["role"] == "master" }

// Product is the server's name and version, such as "redis 7.0.15". It prefers a
// fork's own version to the one that it gives for compatibility.
func (i Info) Product() string {
	name := cmp.Or(i["server_name"], "redis")
	return name + " " + cmp.Or(i[name+"_version"], i["redis_version"])
}

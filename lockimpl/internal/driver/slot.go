package driver

import (
	"strconv"
	"strings"
)

// Slots is the number of hash slots in a Redis Cluster.
const Slots = 16384

// crcTable is for CRC-16/XMODEM, the cluster's hash.
var crcTable = func() (table [256]uint16) {
	for i := range table {
		crc := uint16(i) << 8
		for range 8 {
			crc = crc<<1 ^ 0x1021*(crc>>15)
		}
		table[i] = crc
	}
	return table
}()

// Slot is the hash slot of key: that of its first {tag}, if it has one.
func Slot(key string) int {
	if _, rest, ok := strings.Cut(key, "{"); ok {
		if tag, _, ok := strings.Cut(rest, "}"); ok && tag != "" {
			key = tag
		}
	}
	var crc uint16
	for i := range len(key) {
		crc = crc<<8 ^ crcTable[byte(crc>>8)^key[i]]
	}
	return int(crc) % Slots
}

// tagIn returns a hash tag, with its braces, whose slot is from first to last.
func tagIn(first, last int) string {
	for i := int64(0); ; i++ {
		tag := strconv.FormatInt(i, 36)
		if slot := Slot(tag); first <= slot && slot <= last {
			return "{" + tag + "}"
		}
	}
}

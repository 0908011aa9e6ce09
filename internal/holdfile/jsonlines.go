package holdfile

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

var (
	jsonObject = regexp.MustCompile(`(?m)^\s*\{\s*"`)
	jsonArray  = regexp.MustCompile(`^\s*\[\s*([{"]|[\d.]+\s*,)`)
)

// jsonTable reads an object from each line. Every field that any line has is a column,
// and a nested one has a name such as "data.value".
func jsonTable(text string) (t table, err error) {
	columns := map[string]int{}
	err = eachObject(text, func(_ int, fields map[string]string) error {
		for name := range fields {
			columns[name] = 0
		}
		if len(columns) > maxColumns {
			return errTooWide
		}
		return nil
	})
	t.header, t.width = slices.Sorted(maps.Keys(columns)), len(columns)
	for i, name := range t.header {
		columns[name] = i
	}
	t.each = func(visit func(row) error) error {
		return eachObject(text, func(line int, fields map[string]string) error {
			r := row{make([]string, len(columns)), line}
			for name, cell := range fields {
				r.cells[columns[name]] = cell
			}
			return visit(r)
		})
	}
	return t, err
}

func eachObject(text string, visit func(line int, fields map[string]string) error) error {
	fields := map[string]string{}
	for number, line := range numberedLines(text) {
		if isRemark(line) {
			continue
		}
		decoder := json.NewDecoder(strings.NewReader(line))
		decoder.UseNumber()
		var object map[string]any
		err := decoder.Decode(&object)
		if err == nil && decoder.InputOffset() < int64(len(line)) {
			err = errors.New("more follows it")
		}
		if err != nil {
			return fmt.Errorf("line %d is not one whole JSON object (%w); remove it, or if objects span lines, pass the file through jq -c", number, err)
		}
		clear(fields)
		flatten(object, "", fields)
		if err := visit(number, fields); err != nil {
			return err
		}
	}
	return nil
}

// maxFieldName bounds a nested field's name, in bytes. What lies deeper is not read.
const maxFieldName = 200

func flatten(object map[string]any, prefix string, fields map[string]string) {
	for key, field := range object {
		name := prefix + key
		switch field := field.(type) {
		case nil:
			fields[name] = ""
		case map[string]any:
			if len(name) < maxFieldName {
				flatten(field, name+".", fields)
			}
		default:
			fields[name] = strings.TrimSpace(fmt.Sprint(field))
		}
	}
}

package holdfile

import (
	"fmt"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"
)

// anyValue is the value of a condition that pools all that a column or a label has.
const anyValue = "*"

// condition is one name=value or name!=value of Options.Where.
type condition struct {
	name, value string
	negated     bool
}

func parseWhere(text string) (conditions []condition, err error) {
	if text == "" {
		return nil, nil
	}
	for part := range strings.SplitSeq(text, ",") {
		name, value, found := strings.Cut(part, "=")
		name, negated := strings.CutSuffix(name, "!")
		if name = strings.TrimSpace(name); !found || name == "" {
			return nil, fmt.Errorf("--hold-where: %.60q is not NAME=VALUE, NAME!=VALUE or NAME=*", part)
		}
		conditions = append(conditions, condition{name, strings.Trim(value, ` "`), negated})
	}
	return conditions, nil
}

func (c condition) admits(value string) bool {
	return (c.value == anyValue || isSame(c.value, value)) != c.negated
}

// isSame ignores letter case, and how accents are encoded.
func isSame(a, b string) bool {
	return a == b || strings.EqualFold(norm.NFKC.String(a), norm.NFKC.String(b))
}

// distinct is the first few different values of a column or a label.
type distinct []string

func (d *distinct) add(value string) {
	if len(*d) <= maxNamed && !slices.ContainsFunc(*d, func(seen string) bool { return isSame(seen, value) }) {
		*d = append(*d, strings.Clone(value))
	}
}

// askWhere is the end of a message that asks which value a column or a label should have.
func askWhere(name string) string {
	return fmt.Sprintf("choose with --hold-where %.120q, or pool them with %.120q", name+"=VALUE", name+"="+anyValue)
}

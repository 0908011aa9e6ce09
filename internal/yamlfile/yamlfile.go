// Package yamlfile finds the one document in a YAML file that a user wrote or pasted.
package yamlfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/lockbench/lockbench/internal/secret"
)

// NullTag is the tag of a node with no value.
const NullTag = "!!null"

// Fixes are what to tell the user about a kind of file that is empty, is not YAML, or has
// a second document.
type Fixes struct{ Empty, NotYAML, Second string }

// Document returns the top of the one document that has anything in it. name is for errors.
func Document(name string, data []byte, fixes Fixes) (top *yaml.Node, err error) {
	// Such files get pasted from web pages, chats and bug reports.
	if bytes.HasPrefix(bytes.TrimSpace(data), []byte("```")) {
		return nil, fmt.Errorf("%s starts with a Markdown fence; remove the ``` lines", name)
	}
	decoder := yaml.NewDecoder(bytes.NewReader(bytes.ReplaceAll(data, []byte("\u00a0"), []byte(" "))))
	for {
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF) && top == nil:
			return nil, fmt.Errorf("%s is empty; %s", name, fixes.Empty)
		case errors.Is(err, io.EOF):
			return top, nil
		case err != nil:
			return nil, fmt.Errorf("%s is not YAML: %s; %s", name, secret.Hide(strings.TrimPrefix(err.Error(), "yaml: ")), fixes.NotYAML)
		case document.Content[0].Tag == NullTag:
		case top != nil:
			return nil, fmt.Errorf("%s:%d: a second document; %s", name, document.Line, fixes.Second)
		default:
			top = document.Content[0]
		}
	}
}

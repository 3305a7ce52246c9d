package selector

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unsafe"

	"github.com/tidwall/gjson"
)

// maxArrayDepth bounds time: each array within an array is read once more.
const maxArrayDepth = 32

var errTooDeep = fmt.Errorf("JSON arrays nest more than %d deep", maxArrayDepth)

// A jsonPath lists the members in which the rest of a path can lie. Loggers write a.b both as {"a":{"b":1}} and as
// {"a.b":1}, so a name may take in dots; the shortest that leads to a value wins. An empty path has arrived.
type jsonPath []jsonMember

type jsonMember struct {
	name string // escaped, so that gjson sees no syntax in it
	rest jsonPath
}

func parseJSONPath(text string) (jsonPath, error) {
	names := strings.Split(text, ".")
	if slices.Contains(names, "") {
		return nil, errors.New("want names with dots between them, as in json:user.id")
	}
	from := make([]jsonPath, len(names)+1)
	for start := len(names) - 1; start >= 0; start-- {
		for end := start + 1; end <= len(names); end++ {
			from[start] = append(from[start], jsonMember{gjson.Escape(strings.Join(names[start:end], ".")), from[end]})
		}
	}
	return from[0], nil
}

func (p jsonPath) find(text []byte, found *Values) error {
	text = bytes.TrimLeft(bytes.TrimPrefix(text, byteOrderMark), " \t\r\n")
	if len(text) == 0 || text[0] != '{' {
		return nil
	}
	// The text is not copied: gjson keeps none of it, and what it returns is turned back into bytes.
	return p.findInObject(unsafe.String(&text[0], len(text)), 0, found)
}

func (p jsonPath) findInDecoded(json []byte, found *Values) error {
	return p.findIn(gjson.Parse(unsafe.String(unsafe.SliceData(json), len(json))), 0, found)
}

func (p jsonPath) findInObject(object string, depth int, found *Values) error {
	before := found.Len()
	for _, member := range p {
		err := member.rest.findIn(gjson.Get(object, member.name), depth, found)
		if err != nil || found.Len() > before {
			return err
		}
	}
	return nil
}

func (p jsonPath) findIn(value gjson.Result, depth int, found *Values) (err error) {
	switch {
	case value.IsArray():
		if depth == maxArrayDepth {
			return errTooDeep
		}
		value.ForEach(func(_, element gjson.Result) bool {
			err = p.findIn(element, depth+1, found)
			return err == nil
		})
		return err
	case len(p) > 0 && value.IsObject():
		return p.findInObject(value.Raw, depth, found)
	case len(p) > 0, value.Type == gjson.Null:
		return nil
	case value.Type == gjson.String:
		return found.add(bytesOf(value.Str))
	default:
		return found.add(bytesOf(value.Raw))
	}
}

func bytesOf(s string) []byte { return unsafe.Slice(unsafe.StringData(s), len(s)) }

package writable

import (
	"errors"
	"fmt"
	"strings"
)

// An expr is a type as a schema or a list of Hive columns spells it.
//
//	fields  name ":" type { "," name ":" type }
//	type    word [ "(" size ")" ] | word "<" type { "," type } ">" | "{" fields "}" | "struct" "<" fields ">"
type expr struct {
	name string // of the field that has this type
	word string // in lower case; "struct" for fields
	size string
	args []expr
}

const structWord = "struct"

// hiddenField is the name of a field that is read and not shown.
const hiddenField = "_"

// A parser consumes the text of a schema.
type parser struct {
	rest  string
	depth int
}

// parseAll parses all of text by one rule of the grammar.
func parseAll(text string, rule func(*parser) (expr, error)) (expr, error) {
	p := &parser{rest: text}
	e, err := rule(p)
	if rest := strings.TrimSpace(p.rest); err == nil && rest != "" {
		err = fmt.Errorf("%.40q follows the last type", rest)
	}
	return e, err
}

// skip consumes token, if it comes next.
func (p *parser) skip(token string) (found bool) {
	p.rest, found = strings.CutPrefix(strings.TrimSpace(p.rest), token)
	return found
}

func (p *parser) fields() (expr, error) {
	e, seen := expr{word: structWord}, map[string]bool{}
	for more := true; more; more = p.skip(",") {
		item, _, _ := strings.Cut(p.rest, ",")
		name := p.name(item)
		switch {
		case name == "":
			return e, fmt.Errorf("schema field %d is %q: write it as name:type", len(e.args)+1, item)
		case seen[name] && name != hiddenField:
			return e, fmt.Errorf("the schema has two fields named %q", name)
		}
		field, err := p.typ()
		if err != nil {
			return e, inSchemaField(name, err)
		}
		field.name, seen[name] = name, true
		e.args = append(e.args, field)
	}
	return e, nil
}

// name consumes the name and colon that start item. A name comes from a table's heading, so it may hold colons itself.
func (p *parser) name(item string) string {
	colon := strings.IndexByte(item, ':')
	if colon < 0 {
		return ""
	}
	if !strings.ContainsAny(item[colon:], "<{") {
		colon = strings.LastIndexByte(item, ':')
	}
	p.rest = p.rest[colon+1:]
	return strings.ToValidUTF8(strings.TrimSpace(item[:colon]), "\ufffd")
}

func inSchemaField(name string, err error) error {
	if errors.Is(err, errLimit) {
		return err
	}
	return fmt.Errorf("schema field %q: %w", name, err)
}

func (p *parser) typ() (e expr, err error) {
	if p.depth++; p.depth > MaxDepth {
		return e, fmt.Errorf("%w: a schema may be %d levels deep", errLimit, MaxDepth)
	}
	defer func() { p.depth-- }()
	if p.skip("{") {
		return p.closedBy("}", (*parser).fields)
	}
	end := strings.IndexAny(p.rest, ",<>{}(")
	if end < 0 {
		end = len(p.rest)
	}
	word := strings.ToLower(strings.TrimSpace(p.rest[:end]))
	p.rest = p.rest[end:]
	switch {
	case p.skip("("):
		var closed bool
		if e.size, p.rest, closed = strings.Cut(p.rest, ")"); !closed {
			err = errors.New(`a ")" is missing`)
		}
	case !p.skip("<"):
	case word == structWord:
		e, err = p.closedBy(">", (*parser).fields)
	default:
		e, err = p.closedBy(">", (*parser).types)
	}
	e.word = word
	return e, err
}

func (p *parser) types() (e expr, err error) {
	for more := true; more && err == nil; more = p.skip(",") {
		var arg expr
		arg, err = p.typ()
		e.args = append(e.args, arg)
	}
	return e, err
}

func (p *parser) closedBy(closing string, rule func(*parser) (expr, error)) (expr, error) {
	e, err := rule(p)
	if err == nil && !p.skip(closing) {
		err = fmt.Errorf("a %q is missing", closing)
	}
	return e, err
}

// takes fails unless the type has n types between its angle brackets.
func (e expr) takes(n int) error {
	if len(e.args) != n {
		return fmt.Errorf("write it as %s%s", e.word, [...]string{"", "<T>", "<K,V>"}[n])
	}
	return nil
}

// compileArgs compiles the fields or the arguments of a type.
func compileArgs[T any](e expr, compile func(expr) (T, error)) ([]T, error) {
	compiled := make([]T, len(e.args))
	for i, arg := range e.args {
		var err error
		if compiled[i], err = compile(arg); err != nil && arg.name != "" {
			return nil, inSchemaField(arg.name, err)
		} else if err != nil {
			return nil, err
		}
	}
	return compiled, nil
}

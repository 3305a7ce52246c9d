package layout

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"seqfs/index/selector"
	"seqfs/index/timestamp"
	"seqfs/seqfile/writable"
)

// The names of the look-ups that need no flag.
const (
	KeyName  = "key"
	TimeName = "time"
)

// maxLookups bounds the sorters of one scan.
const maxLookups = 32

// Options are a user's wishes. The zero value leaves everything to the archive.
type Options struct {
	Kind       Kind
	Values     writable.Options
	ValuesOnly bool // leave keys out of lines

	Lookups   []Lookup
	Delimiter string // between the fields of field: selectors; TAB if empty

	Time       string // a selector, or "start"
	TimeFormat string // strftime
	TimeZone   string // of times that name none; the local one if empty

	// Using, if set, is told of the types of each Layout when that is first needed. It is called from any goroutine.
	Using func(key, value *writable.Type)
}

// A Lookup names the values that any of some selectors find. One named KeyName takes the place of the stored keys.
type Lookup struct {
	Name      string
	Selectors []string
}

// Rules are Options made ready for use. They are safe for concurrent use.
type Rules struct {
	Options Options
	// Lookups has the name of each look-up, by its number. The first is KeyName, and the rest are sorted.
	Lookups []string
	Zone    *time.Location
	ZoneID  string // the same on every host whose zone has the same rules

	selectors   [][]*selector.Selector // by look-up; none for stored keys
	clock       *clock                 // nil unless the user says where the times are
	selectsJSON bool
	layouts     sync.Map // by Spec
}

// A clock says where an event's time is, and how to read it.
type clock struct {
	selector *selector.Selector // nil if the time opens the text
	reader   *timestamp.Reader
}

// Compile refuses options that cannot work on any archive.
func Compile(options Options) (_ *Rules, err error) {
	r := &Rules{Options: options, Lookups: []string{KeyName}, selectors: make([][]*selector.Selector, 1)}
	if err := options.Values.Check(); err != nil {
		return nil, err
	}
	if r.Zone, r.ZoneID, err = timestamp.LoadZone(options.TimeZone); err != nil {
		return nil, err
	}
	r.Options.Lookups = slices.SortedFunc(slices.Values(options.Lookups), func(a, b Lookup) int {
		return strings.Compare(a.Name, b.Name)
	})
	for i, lookup := range r.Options.Lookups {
		if i > 0 && lookup.Name == r.Options.Lookups[i-1].Name {
			return nil, fmt.Errorf("the look-up %q is defined twice", lookup.Name)
		}
		if err := r.addLookup(lookup); err != nil {
			return nil, fmt.Errorf("the look-up %q: %w", lookup.Name, err)
		}
	}
	if err := r.setClock(); err != nil {
		return nil, fmt.Errorf("--time: %w", err)
	}
	if options.Delimiter != "" && !r.uses(selector.Field) {
		return nil, errors.New("--delimiter needs --key-field, or a field: selector")
	}
	r.selectsJSON = r.uses(selector.JSON)
	return r, nil
}

func (r *Rules) addLookup(lookup Lookup) error {
	switch {
	case lookup.Name == TimeName:
		return errors.New("that name is for ranges of time: give --time")
	case len(lookup.Name) > 64 || !regexp.MustCompile(`^\w[\w.-]*$`).MatchString(lookup.Name):
		return errors.New("a name has up to 64 letters, digits, '_', '-' and '.'")
	case len(lookup.Selectors) == 0:
		return errors.New("it has no selector")
	case len(r.Lookups) == maxLookups:
		return fmt.Errorf("the limit is %d look-ups", maxLookups)
	}
	var selectors []*selector.Selector
	for _, spec := range lookup.Selectors {
		s, err := selector.Parse(spec, r.Options.Delimiter)
		if err != nil {
			return err
		}
		selectors = append(selectors, s)
	}
	if lookup.Name == KeyName {
		r.selectors[0] = selectors
	} else {
		r.Lookups, r.selectors = append(r.Lookups, lookup.Name), append(r.selectors, selectors)
	}
	return nil
}

func (r *Rules) setClock() (err error) {
	if r.Options.Time == "" {
		if r.Options.TimeFormat != "" {
			return errors.New("it is needed with --time-format, to say where the time is")
		}
		return nil
	}
	r.clock = new(clock)
	if r.Options.Time != "start" {
		if r.clock.selector, err = selector.Parse(r.Options.Time, r.Options.Delimiter); err != nil {
			return fmt.Errorf("give start, or a selector: %w", err)
		}
	}
	r.clock.reader, err = timestamp.NewReader(r.Options.TimeFormat, r.Zone)
	return err
}

func (r *Rules) uses(kind selector.Kind) bool {
	all := slices.Concat(r.selectors...)
	if r.clock != nil && r.clock.selector != nil {
		all = append(all, r.clock.selector)
	}
	return slices.ContainsFunc(all, func(s *selector.Selector) bool { return s.Kind() == kind })
}

// StoredKeys reports whether by-key is made of the stored keys.
func (r *Rules) StoredKeys() bool { return r.selectors[0] == nil }

// selects reports whether anything is looked for in the text of records.
func (r *Rules) selects() bool { return len(r.Options.Lookups) > 0 || r.clock != nil }

// continues reports whether text with no time belongs to the event before it.
func (r *Rules) continues() bool {
	return r.clock != nil && (r.clock.selector == nil || r.clock.selector.Kind() == selector.Regex)
}

// Flags spells out the options that shape what a scan finds, a flag to an item. The zone is not among them, since it
// seldom does.
func (r *Rules) Flags() (flags []string) {
	o := r.Options
	add := func(name string, values ...string) {
		for _, value := range values {
			if value != "" {
				flags = append(flags, "--"+name+" "+strconv.Quote(value))
			}
		}
	}
	add("layout", string(o.Kind))
	add("key-schema", o.Values.KeySchemas...)
	add("value-schema", o.Values.ValueSchemas...)
	add("hive-columns", o.Values.HiveColumns)
	add("value-field", o.Values.ValueField)
	if o.ValuesOnly {
		flags = append(flags, "--values-only")
	}
	for _, lookup := range o.Lookups {
		for _, spec := range lookup.Selectors {
			add("by", lookup.Name+"="+spec)
		}
	}
	add("delimiter", o.Delimiter)
	add("time", o.Time)
	add("time-format", o.TimeFormat)
	return flags
}

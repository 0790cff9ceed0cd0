package tabular

import (
	"fmt"
	"slices"
	"strings"
)

// Kind is what sort of values a column has.
type Kind int

// The kinds of column.
const (
	Empty Kind = iota // no value at all
	Text
	Integer
	Number
	Boolean
	Clock // a time of day
	// Placeholder has only the likes of NA. That is text, unless other files show that it stands for no value.
	Placeholder
	// Object, Map, List and Mixed are JSON's. A Map has too many names for an Object.
	Object
	Map
	List
	Mixed
	// Each kind of time can hold those before it.
	Date
	WallClock
	Instant
)

// Size is what it takes to hold some numbers.
type Size struct {
	// Whole and Scale count the digits before and after the point.
	Whole, Scale int
	// Long says that 64 bits are too few for some integer.
	Long bool
	// Inexact says that a double would print some number otherwise, and NoDouble that no double gives its digits at all.
	Inexact, NoDouble bool
	// Noisy says that some number is plainly a double that was printed with too many digits, as 0.10000000000000001 is.
	Noisy bool
	// Boundless says that there is an infinity or a NaN.
	Boundless bool
}

func (s *Size) widen(other Size) {
	s.Whole = max(s.Whole, other.Whole)
	s.Scale = max(s.Scale, other.Scale)
	s.Long = s.Long || other.Long
	s.Inexact = s.Inexact || other.Inexact
	s.NoDouble = s.NoDouble || other.NoDouble
	s.Noisy = s.Noisy || other.Noisy
	s.Boundless = s.Boundless || other.Boundless
}

func (s Size) fitsDecimal() bool { return s.Whole+s.Scale <= decimalDigits && !s.Boundless }

// needsDecimal reports whether a double would drop a digit that means something.
func (s Size) needsDecimal() bool { return s.Inexact && (s.NoDouble || !s.Noisy) }

// Type is the narrowest that holds all of a column's values.
type Type struct {
	Kind Kind
	Size Size
	// Nanoseconds says that some time is finer than a microsecond.
	Nanoseconds bool
	// Distant says that some time is too far off to be counted in nanoseconds.
	Distant bool
	// Vague says that some date has no day, as in March 2024.
	Vague bool
	// Short says that some date is as short as 3/13/24.
	Short bool
	// Declared is the type that the project gives, as DuckDB spells it.
	Declared string
	// Fields are an Object's, and Item is the type of a List's or a Map's values.
	Fields []Field
	Item   *Type
}

// Field is a name and its type.
type Field struct {
	Name string
	Type Type
}

// IsTime reports whether a type holds dates or timestamps.
func (t Type) IsTime() bool { return t.Kind >= Date }

func (t Type) isNumber() bool { return t.Kind == Integer || t.Kind == Number }

func (t Type) isNested() bool { return Object <= t.Kind && t.Kind <= Mixed }

// SQL spells a type for DuckDB. It is VARCHAR wherever no other type would keep every digit.
func (t Type) SQL() string {
	if t.Declared != "" {
		return t.Declared
	}
	size := t.Size
	switch {
	case t.Vague || t.Nanoseconds && (t.Kind == Instant || t.Distant):
	case t.Kind == Integer && !size.Long:
		return "BIGINT"
	case (t.Kind == Integer || t.Kind == Number && size.needsDecimal()) && size.fitsDecimal():
		return fmt.Sprintf("DECIMAL(%d,%d)", decimalDigits, size.Scale)
	case t.Kind == Number && !size.NoDouble:
		return "DOUBLE"
	case t.Kind == WallClock && t.Nanoseconds:
		return "TIMESTAMP_NS"
	case t.Kind == Object && len(t.Fields) > 0:
		fields := make([]string, len(t.Fields))
		for i, f := range t.Fields {
			fields[i] = `"` + strings.ReplaceAll(f.Name, `"`, `""`) + `" ` + f.Type.SQL()
		}
		return "STRUCT(" + strings.Join(fields, ", ") + ")"
	case t.Kind == Object:
		return "MAP(VARCHAR, JSON)"
	case t.Kind == Map:
		return "MAP(VARCHAR, " + t.Item.SQL() + ")"
	case t.Kind == List:
		return t.Item.SQL() + "[]"
	case plainTypes[t.Kind] != "":
		return plainTypes[t.Kind]
	}
	return "VARCHAR"
}

var plainTypes = [Instant + 1]string{
	Boolean: "BOOLEAN", Clock: "TIME", Mixed: "JSON",
	Date: "DATE", WallClock: "TIMESTAMP", Instant: "TIMESTAMP WITH TIME ZONE",
}

// IsText reports whether a query sees the values just as they are spelt.
func (t Type) IsText() bool { return !t.isNested() && t.SQL() == "VARCHAR" }

// mostFields is how many names an object may have before they count as data.
const mostFields = 200

// Widen returns the type that holds the values of two. Only in the time column do instants mix with other times.
func Widen(a, b Type, isTimeColumn bool) Type {
	if b.Kind == Empty || b.Kind == Placeholder && a.Kind != Empty {
		return a
	}
	if a.Kind == Empty || a.Kind == Placeholder {
		return b
	}
	wide := a
	wide.Kind = max(a.Kind, b.Kind)
	wide.Size.widen(b.Size)
	wide.Nanoseconds = a.Nanoseconds || b.Nanoseconds
	wide.Distant = a.Distant || b.Distant
	wide.Short = a.Short || b.Short
	wide.Vague = a.Vague || b.Vague
	switch {
	case a.Kind == Object && b.Kind == Object:
		return widenObject(a, b)
	case a.Kind == List && b.Kind == List, wide.Kind == Map && min(a.Kind, b.Kind) >= Object:
		item := Widen(a.values(), b.values(), false)
		return Type{Kind: wide.Kind, Item: &item}
	case a.isNested() || b.isNested():
		return Type{Kind: Mixed}
	case a.Kind == b.Kind, a.isNumber() && b.isNumber():
		return wide
	case a.IsTime() && b.IsTime() && (wide.Kind == WallClock || isTimeColumn):
		return wide
	}
	return Type{Kind: Text}
}

// values returns the type of all that a list, a map or an object holds.
func (t Type) values() (all Type) {
	if t.Item != nil {
		return *t.Item
	}
	for _, f := range t.Fields {
		all = Widen(all, f.Type, false)
	}
	return all
}

func widenObject(a, b Type) Type {
	wide := Type{Kind: Object, Fields: slices.Clone(a.Fields)}
	for _, f := range b.Fields {
		i := slices.IndexFunc(wide.Fields, func(own Field) bool { return own.Name == f.Name })
		if i < 0 {
			wide.Fields = append(wide.Fields, f)
		} else {
			wide.Fields[i].Type = Widen(wide.Fields[i].Type, f.Type, false)
		}
	}
	return wide.orMap()
}

// orMap makes a map of an object whose names cannot be a struct's.
func (t Type) orMap() Type {
	names := map[string]bool{"": true}
	for _, f := range t.Fields {
		names[strings.ToLower(f.Name)] = true
	}
	if len(t.Fields) <= mostFields && len(names) > len(t.Fields) {
		return t
	}
	item := t.values()
	return Type{Kind: Map, Item: &item}
}

// ParseType reads a type of `schema:`.
func ParseType(text string) (Type, error) {
	name := strings.ToLower(strings.Join(strings.Fields(text), ""))
	kind, known := declarable[name]
	if known {
		t := Type{Kind: kind}
		t.Declared = t.SQL()
		return t, nil
	}
	var precision, scale int
	_, err := fmt.Sscanf(strings.Replace(name, "numeric", "decimal", 1)+"$", "decimal(%d,%d)$", &precision, &scale)
	if err != nil || precision < 1 || precision > decimalDigits || scale < 0 || scale > precision {
		return Type{}, fmt.Errorf("unknown type %q; use text, integer, double, \"decimal(18,2)\" (in quotes, up to %d digits), "+
			"boolean, date, time, timestamp, timestamptz or json", text, decimalDigits)
	}
	declared := fmt.Sprintf("DECIMAL(%d,%d)", precision, scale)
	return Type{Kind: Number, Size: Size{Whole: precision - scale, Scale: scale}, Declared: declared}, nil
}

var declarable = map[string]Kind{
	"text": Text, "varchar": Text, "string": Text,
	"integer": Integer, "int": Integer, "bigint": Integer, "smallint": Integer,
	"double": Number, "float": Number, "real": Number, "doubleprecision": Number,
	"boolean": Boolean, "bool": Boolean, "time": Clock, "json": Mixed, "date": Date,
	"timestamp": WallClock, "datetime": WallClock, "timestamptz": Instant, "timestampwithtimezone": Instant,
}

package parquet

import (
	"math"
	"regexp"

	pq "github.com/parquet-go/parquet-go"

	"millrace/event"
)

// node is a type in its place among Parquet's leaf columns.
type node struct {
	Column
	label    string // for messages
	path     event.Path
	keyed    bool    // Column.byName
	children []*node // a struct's fields, an array's element, or a map's key and value

	parent *parent // if Path is a key in an object that other columns may read too
	key    string  // that key

	first, end int  // its leaves
	defined    byte // the definition level at which it is not null
	repeated   byte // the repetition level of its own elements, if it has any
}

// layout is a table's columns as Parquet arranges them.
type layout struct {
	columns []*node
	leaves  []*node
	parents []*parent // those with several columns
	int96   bool
}

func newLayout(columns Columns, int96 bool) *layout {
	l := &layout{int96: int96}
	for _, c := range columns {
		l.columns = append(l.columns, l.place(c, c.Name, 1, 0))
	}
	l.findParents()
	return l
}

// parent is an object that is taken apart once for several columns.
type parent struct {
	path    event.Path
	columns int
	members []member // in the current event
}

var twoKeys = regexp.MustCompile(`^(\w+)\.(\w+)$`)

func (l *layout) findParents() {
	byKey := map[string]*parent{}
	for _, n := range l.columns {
		if keys := twoKeys.FindStringSubmatch(n.Path); keys != nil {
			if byKey[keys[1]] == nil {
				byKey[keys[1]] = &parent{path: event.NewPath(keys[1])}
			}
			n.parent, n.key = byKey[keys[1]], keys[2]
			if n.parent.columns++; n.parent.columns == 2 {
				l.parents = append(l.parents, n.parent)
			}
		}
	}
}

// Everything but a map's key may be null, which takes one definition level. Being empty takes another.
func (l *layout) place(c Column, label string, defined, repeated byte) *node {
	n := &node{Column: c, label: label, path: event.NewPath(c.Path), keyed: c.byName(), first: len(l.leaves), defined: defined, repeated: repeated + 1}
	switch c.Type.kind {
	case kindStruct:
		for _, field := range c.Type.fields {
			n.children = append(n.children, l.place(field, label+"."+field.Name, defined+1, repeated))
		}
	case kindMap:
		n.children = append(n.children, l.place(Column{Type: Type{kind: kindString}}, label+" (a key)", defined+1, n.repeated))
		fallthrough
	case kindArray:
		n.children = append(n.children, l.place(Column{Type: *c.Type.element}, label+"[]", defined+2, n.repeated))
	default:
		l.leaves = append(l.leaves, n)
	}
	n.end = len(l.leaves)
	return n
}

func (l *layout) schema() *pq.Schema { return pq.NewSchema("event", l.group(l.columns)) }

// orderedGroup keeps its fields as they were declared. The library's own group sorts them by name.
type orderedGroup struct {
	pq.Group
	fields []pq.Field
}

func (g orderedGroup) Fields() []pq.Field { return g.fields }

func (l *layout) group(nodes []*node) pq.Node {
	g := orderedGroup{Group: pq.Group{}}
	for _, n := range nodes {
		g.Group[n.Name] = pq.Optional(l.required(n))
		g.fields = append(g.fields, pq.Group{n.Name: g.Group[n.Name]}.Fields()...)
	}
	return g
}

func (l *layout) required(n *node) pq.Node {
	switch t := n.Type; t.kind {
	case kindBoolean:
		return pq.Leaf(pq.BooleanType)
	case kindTinyint, kindSmallint, kindInt, kindBigint:
		return pq.Int(t.kind.bits())
	case kindFloat:
		return pq.Leaf(pq.FloatType)
	case kindDouble:
		return pq.Leaf(pq.DoubleType)
	case kindDecimal: // the one form that every Hive reads
		return pq.Decimal(t.scale, t.precision, pq.FixedLenByteArrayType(decimalBytes(t.precision)))
	case kindString:
		return pq.Encoded(pq.String(), &pq.RLEDictionary)
	case kindBinary:
		return pq.Encoded(pq.Leaf(pq.ByteArrayType), &pq.Plain)
	case kindDate:
		return pq.Date()
	case kindTimestamp:
		if l.int96 {
			return pq.Leaf(pq.Int96Type)
		}
		return pq.Timestamp(pq.Microsecond)
	case kindArray:
		return pq.List(pq.Optional(l.required(n.children[0])))
	case kindMap:
		return pq.Map(l.required(n.children[0]), pq.Optional(l.required(n.children[1])))
	}
	return l.group(n.children)
}

// bits is the width of a whole number's type.
func (k kind) bits() int { return 8 << (k - kindTinyint) }

// decimalBytes is the least that holds so many digits and a sign.
func decimalBytes(precision int) int { return int(float64(precision)*math.Ln10/math.Ln2+1)/8 + 1 }

package parquet

import (
	"fmt"
	"strings"
	"unicode"
)

// Table describes a Hive table over the published files.
type Table struct {
	Name       string // perhaps after its database and a dot
	Location   string
	Partitions []string
}

// DDL returns the statement that creates the table, in Hive or in Spark.
func (t Table) DDL(columns Columns) (string, error) {
	names := strings.SplitN(t.Name, ".", 2)
	var partitions Columns
	for _, name := range t.Partitions {
		partitions = append(partitions, Column{Name: name, Type: Type{kind: kindString}})
	}
	for _, name := range append(names, t.Partitions...) {
		if !validName(name) {
			return "", fmt.Errorf("%q cannot name a table or a partition; use letters, digits and _", name)
		}
	}
	// Hive's shells split statements and expand variables even inside quotes, each in its own way.
	if strings.ContainsAny(t.Location, `'"\;$`) || strings.ContainsFunc(t.Location, unicode.IsControl) {
		return "", fmt.Errorf(`the location %q has one of ' " \ ; $ or a control character; choose a folder without`, t.Location)
	}
	for i := range names {
		names[i] = quote(names[i])
	}
	ddl := "CREATE EXTERNAL TABLE " + strings.Join(names, ".") + " (\n  " + columns.join(",\n  ", " ", Column.hive) + "\n)\n"
	if len(partitions) > 0 {
		ddl += "PARTITIONED BY (" + partitions.join(", ", " ", Column.hive) + ")\n"
	}
	if ddl += "STORED AS PARQUET"; t.Location != "" {
		ddl += "\nLOCATION '" + t.Location + "'"
	}
	return ddl + ";\n", nil
}

package main

import "fmt"

const (
	tableRowCount = 1_000_000
	tables        = `"$REPO/scripts/tables/run" `

	ordersSchema = "ID:nullable<int>,NAME:nullable<text>,QTY:nullable<long>,PRICE:nullable<decimal>," +
		"RATE:nullable<double>,PAID:nullable<boolean>,BORN:nullable<date>,SEEN:nullable<timestamp>,NOTE:nullable<text>"
)

// writeTable has "hbase" or "sqoop" write its rows.
func (b *bench) writeTable(producer, dir string) error {
	_, err := b.shell(tables+`"$1" write "$2" "$3"`, producer, dir, fmt.Sprint(tableRowCount / *shrink))
	return err
}

// tableRows sets seqfs against Java, which reads with the producer's own classes and prints the same keys and values
// with Jackson. Java's time leaves out the start of the JVM.
func tableRows() []row {
	printing := func(name, producer, flags string) row {
		java := tables + producer + " print data/" + producer
		ours := job{
			timed: "seqfs text --json data/" + producer + flags,
			check: check{`sed 's/^{"part":"[^"]*","offset":[0-9]*,/{/' out/stdout`, java},
		}
		return seconds.of("`text --json` of a million "+name+" rows", ours,
			peer{"Java with " + name + "'s classes", job{timed: java, check: printsInOrder(java)}})
	}
	return sinceRelease(
		printing("HBase", "hbase", ""),
		printing("Sqoop", "sqoop", " --value-schema '"+ordersSchema+"'"))
}

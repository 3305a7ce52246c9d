package writable

// knownClass returns the Type of a class of another project, or nil. Such a class changes from version to version, so
// a record that does not fit it is no sign of damage, and [ForClass], by which files are checked, does not know it.
func knownClass(class string) *Type {
	t := &Type{class: class, form: formDecoded, plain: true}
	switch class {
	case "org.apache.hadoop.typedbytes.TypedBytesWritable":
		t.decode, t.toString = typedBytes, appendTypedBytes
	case "org.apache.hadoop.hbase.client.Result":
		t.decode = hbaseResult

	case "org.apache.mahout.math.VectorWritable":
		t.decode = mahoutVector
	case "org.apache.mahout.math.VarIntWritable", "org.apache.mahout.math.VarLongWritable":
		t.decode = zigzagNumber
	case "org.apache.mahout.common.StringTuple":
		t.decode = mahout.mustCompile("list<text>")
	case "org.apache.mahout.clustering.classify.WeightedVectorWritable":
		t.decode = mahout.mustCompile("vector:vector,weight:double")
	case "org.apache.mahout.clustering.classify.WeightedPropertyVectorWritable":
		t.decode = mahout.mustCompile("vector:vector,weight:double,properties:map<utf,utf>")

	case "org.apache.nutch.protocol.Content":
		t.decode, t.defaultField = nutchContent(), "content"
	case "org.apache.nutch.crawl.CrawlDatum":
		t.decode = nutchCrawlDatum
	case "org.apache.nutch.parse.ParseText":
		t.decode = versioned(2, formText.decode)
	case "org.apache.nutch.parse.ParseData":
		t.decode = nutchParseData()
	case "org.apache.nutch.crawl.Inlinks":
		t.decode = nutchInlinks()
	default:
		return nil
	}
	return t
}

func zigzagNumber(r *reader) { r.Int(r.zigzag()) }

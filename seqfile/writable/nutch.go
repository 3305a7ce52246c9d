package writable

import (
	"bytes"
	"errors"
	"io"

	"github.com/klauspost/compress/zlib"

	"seqfs/seqfile/writable/value"
)

// maxInflatedContent bounds what the Content of a Nutch before 1.0, which compresses itself, may expand to.
const maxInflatedContent = 256 << 20

func nutch() vocabulary {
	return vocabulary{
		"strings":     nutchStrings,
		"mapwritable": nutchMap,
		"version2":    versioned(2, formNull.decode),
	}
}

// versioned decodes a class that starts with a byte for its version.
func versioned(known int64, decode decoder) decoder {
	return func(r *reader) {
		r.version(formByte, known, known)
		decode(r)
	}
}

// version consumes the version of a class, which must lie from oldest to newest.
func (r *reader) version(f form, oldest, newest int64) (version int64) {
	r.field("version", func(r *reader) {
		if version = r.integer(f); version < oldest || version > newest {
			r.failf("%d is not a version that seqfs knows", version)
		}
	})
	return version
}

// nutchStrings decodes what WritableUtils.writeStringArray writes, with a count of -1 for null.
func nutchStrings(r *reader) {
	if count := r.integer(formInt); count == -1 {
		r.Null()
	} else {
		r.collect(value.List, count, nutchString)
	}
}

func nutchString(r *reader) {
	if size := r.integer(formInt); size == -1 {
		r.Null()
	} else {
		r.String(r.take(size))
	}
}

// nutchContent decodes a fetched page.
//
//	since 1.0  int32 -1 | fields
//	before     int32 size | zlib stream of: byte version | fields, in version 0 with UTF8 for Text
func nutchContent() decoder {
	fields := nutch().mustCompile("url:text,base:text,content:bytes,contentType:text,metadata:map<text,list<text>>")
	oldest := nutch().mustCompile("url:utf,base:utf,content:bytes,contentType:utf,metadata:map<utf,list<utf>>")
	inflated := func(r *reader) {
		if r.version(formByte, 0, 2) == 0 {
			oldest(r)
		} else {
			fields(r)
		}
	}
	return func(r *reader) {
		if len(r.in) > 0 && int8(r.in[0]) < 0 {
			r.version(formInt, -1, -1)
			fields(r)
			return
		}
		var plain []byte
		r.field("compressed content", func(r *reader) { plain = r.inflate(r.body(formBytes)) })
		r.within(plain, inflated)
	}
}

func (r *reader) inflate(stored []byte) []byte {
	stream, err := zlib.NewReader(bytes.NewReader(stored))
	if err != nil {
		r.fail(err)
		return nil
	}
	plain, err := io.ReadAll(io.LimitReader(stream, maxInflatedContent+1))
	if r.fail(err); len(plain) > maxInflatedContent {
		r.failf("%w: a page may expand to %d bytes", errLimit, maxInflatedContent)
	}
	return plain
}

// nutchInlinks decodes the links to a page. Before 0.9 their strings were UTF8.
func nutchInlinks() decoder {
	return either(nutch().mustCompile("list<{url:text,anchor:text}>"),
		nutch().mustCompile("list<{url:utf,anchor:utf}>"))
}

// nutchParseData decodes what a parser found. Outlinks gained their metadata without a new version.
func nutchParseData() decoder {
	with := func(outlink string) decoder {
		return nutch().mustCompile("_:version2,major:byte,minor:short,args:strings,title:text," +
			"outlinks:list<{" + outlink + "}>,contentMeta:map<text,list<text>>,parseMeta:map<text,list<text>>")
	}
	return versioned(5, either(with("url:text,anchor:text,metadata:opt<mapwritable>"), with("url:text,anchor:text")))
}

// nutchMap decodes a MapWritable that may hold Nutch's own classes.
func nutchMap(r *reader) { mapWritable(r, nutchMember) }

func nutchMember(r *reader, class string) {
	if class != "org.apache.nutch.protocol.ProtocolStatus" && class != "org.apache.nutch.parse.ParseStatus" {
		builtInMember(r, class)
		return
	}
	opened := r.open(value.Struct)
	r.version(formByte, 2, 2)
	if simpleName(class) == "ProtocolStatus" {
		r.field("code", formByte.decode)
		r.field("lastModified", formLong.decode)
	} else {
		r.field("major", formByte.decode)
		r.field("minor", formShort.decode)
	}
	r.field("args", nutchStrings)
	r.close(opened)
}

// nutchCrawlDatum decodes the state of a URL.
//
//	byte version | byte status | int64 fetch time | byte retries | interval | float score | int64 modified time
//	| byte size, signature | boolean | if true, MapWritable
//
// The interval is int32 seconds. Before version 6 it was a float, which counted days.
func nutchCrawlDatum(r *reader) {
	opened := r.open(value.Struct)
	version := r.version(formByte, 4, 7)
	r.field("status", func(r *reader) {
		status := r.integer(formByte)
		r.Int(status)
		if r.Name("statusName"); version == 4 {
			r.wordOrNull(oldCrawlStatuses[status])
		} else {
			r.wordOrNull(crawlStatuses[status])
		}
	})
	r.field("fetchTime", formLong.decode)
	r.field("retries", formByte.decode)
	if version < 6 {
		r.field("fetchIntervalDays", formFloat.decode)
	} else {
		r.field("fetchInterval", formInt.decode)
	}
	r.field("score", formFloat.decode)
	r.field("modifiedTime", formLong.decode)
	r.field("signature", func(r *reader) {
		if size := r.integer(formByte); size == 0 {
			r.Null()
		} else {
			r.Bytes(r.take(size))
		}
	})
	r.field("metadata", func(r *reader) {
		switch {
		case !r.flag():
			r.Close(r.Open(value.Map))
		case version < 7:
			r.Opaque(r.body(formRest)) // a map class of Nutch's own
		default:
			mapOrOpaque(r)
		}
	})
	r.close(opened)
}

// mapOrOpaque decodes a MapWritable that ends a record. Plug-ins put their own classes in it, which must not cost the
// fields before it.
func mapOrOpaque(r *reader) {
	in, built := r.in, r.Len()
	if nutchMap(r); errors.Is(r.err, errUnknownMember) {
		r.Truncate(built)
		r.in, r.err = nil, nil
		r.Name("metadata").Opaque(in)
	}
}

func (r *reader) wordOrNull(word string) {
	if word == "" {
		r.Null()
	} else {
		r.word(word)
	}
}

var crawlStatuses = map[int64]string{
	1: "db_unfetched", 2: "db_fetched", 3: "db_gone", 4: "db_redir_temp", 5: "db_redir_perm", 6: "db_notmodified",
	7: "db_duplicate", 8: "db_orphan",
	33: "fetch_success", 34: "fetch_retry", 35: "fetch_redir_temp", 36: "fetch_redir_perm", 37: "fetch_gone",
	38: "fetch_notmodified",
	65: "signature", 66: "injected", 67: "linked", 68: "parse_metadata",
}

var oldCrawlStatuses = map[int64]string{
	0: "signature", 1: "db_unfetched", 2: "db_fetched", 3: "db_gone", 4: "linked", 5: "fetch_success", 6: "fetch_retry",
	7: "fetch_gone",
}

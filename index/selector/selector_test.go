package selector

import (
	"encoding/json"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"seqfs/seqfile"
)

func find(t testing.TB, spec, delimiter, text string) (values []string) {
	t.Helper()
	s, err := Parse(spec, delimiter)
	require.NoError(t, err)
	var found Values
	require.NoError(t, s.Find([]byte(text), &found))
	for i := range found.Len() {
		values = append(values, string(found.At(i)))
	}
	return values
}

func TestFind(t *testing.T) {
	for _, c := range []struct {
		spec, text string
		want       []string
	}{
		{`regex:user=(\w+)`, "user=ann x user=bob\n\tat user=ann", []string{"ann", "bob", "ann"}},
		{`regex:a=(\w+)|b=(\w+)`, "b=1 a=2", []string{"1", "2"}},
		{`regex:a=(\w+)|none`, "none", []string{"none"}},
		{`regex:a=(\w*)`, "a= a=1", []string{"1"}},
		{`regex:^[^,]+$`, "\ufeffone\r\ntwo\r\n3,4", []string{"one", "two"}},
		{`regex:(?i)error`, "Error", []string{"Error"}},
		{`regex:a\nb`, "a\nb", nil},
		{"field:1", "\ufeffa\tb", []string{"a"}},
		{"field:2", "a\nb\tc\nd\te", []string{"c\nd"}},
		{"field:2", "a\tb\r", []string{"b"}},
		{"field:2", "a\t\tc", nil},
		{"field:3", "a\tb", nil},
		{"json:user", `{"ctx":{"user":"no"},"m":"\"user\":1","user":"yes"}`, []string{"yes"}},
		{"json:user", `{"ctx":{"user":"no"}}` + "\n" + `{"user":"no"}`, nil},
		{"json:user", `INFO {"user":"no"}`, nil},
		{"json:user", `[{"user":"no"}]`, nil},
		{"json:user", "\ufeff {\n\"\\u0075ser\" : \"\\u00e9\\n\\ud83d\\ude00\"}\n\tat a.B(B.java)", []string{"é\n😀"}},
		{"json:a", `{"a":[1.50,1e3,true,null,"",["x"],{"b":1}]}`, []string{"1.50", "1e3", "true", "x", `{"b":1}`}},
		{"json:a", `{"a":12345678901234567890}`, []string{"12345678901234567890"}},
		{"json:a.b", `{"a":[{"b":1},{"c":2},7,{"b":[3,4]}]}`, []string{"1", "3", "4"}},
		{"json:a.b", `{"a":"{\"b\":1}"}`, nil},
		{"json:a.0", `{"a":["x",{"0":"y"}]}`, []string{"y"}},
		{"json:log.level", `{"log":{"file":"f"},"log.level":"WARN"}`, []string{"WARN"}},
		{"json:@timestamp", `{"@timestamp":"now"}`, []string{"now"}},
		{"json:@this", `{"a":1}`, nil},
		{"json:a*", `{"ab":1,"a*":2}`, []string{"2"}},
	} {
		assert.Equal(t, c.want, find(t, c.spec, "", c.text), "%s in %q", c.spec, c.text)
	}
	assert.Equal(t, []string{"b\tc"}, find(t, "field:2", "::", "a::b\tc::d"))
}

func TestMalformedSelectors(t *testing.T) {
	for spec, want := range map[string]string{
		"": "want regex:RE", "user": "want regex:RE", "jq:.a": "want regex:RE", "regex:": "pattern is missing",
		"regex:(": "missing closing )", "field:0": "count from 1", "field:x": "count from 1",
		"json:": "json:user.id", "json:.a": "json:user.id", "json:a..b": "json:user.id",
	} {
		_, err := Parse(spec, "")
		assert.ErrorContains(t, err, want, spec)
	}
}

func TestLimits(t *testing.T) {
	for _, c := range []struct{ spec, text, want string }{
		{"regex:a", strings.Repeat("a", maxValues+1), "more than 1000000"},
		{"json:a", `{"a":[` + strings.Repeat("1,", maxValues) + "1]}", "more than 1000000"},
		{"json:a", `{"a":` + strings.Repeat("[", 1<<16), "nest more than"},
		{"field:1", strings.Repeat("a", seqfile.MaxKeySize+1), "the limit is"},
	} {
		s, err := Parse(c.spec, "")
		require.NoError(t, err)
		assert.ErrorContains(t, s.Find([]byte(c.text), new(Values)), c.want, c.spec)
	}
}

func TestCommonSelectorsDoNotAllocate(t *testing.T) {
	text := []byte(`{"ip":"10.0.0.1","m":"a\tb [main] request=4f2a user=837","user":{"id":[837]}}`)
	for _, spec := range []string{
		`regex:request=(\w+)`, `regex:\buser=(\d+)\b`, `regex:"ip":"([^"]*)"`, `regex:^\S+ \[([^\]]+)\]`,
		`regex:\d{1,3}\.\d+\.\d+\.\d+`, `regex:request=([0-9a-f]{4})`, `regex:user=(.*)$`, "field:1", "json:user.id",
	} {
		s, err := Parse(spec, "")
		require.NoError(t, err)
		var found Values
		allocations := testing.AllocsPerRun(10, func() {
			found.Reset()
			err = s.Find(text, &found)
		})
		require.NoError(t, err)
		assert.Equal(t, 1, found.Len(), spec)
		assert.Zero(t, allocations, spec)
	}
}

func TestChainGivesUpRatherThanTakeQuadraticTime(t *testing.T) {
	p, err := compilePattern(`a\w*;`)
	require.NoError(t, err)
	line := "ab; " + strings.Repeat("a", 10_000) + " ac;"
	require.ErrorIs(t, p.chain.find([]byte(line), new(Values)), errSlow)
	assert.Equal(t, []string{"ab;", "ac;"}, find(t, `regex:a\w*;`, "", line))
}

// checkPattern compares a selector with the regexp package alone.
func checkPattern(t *testing.T, expression, text string) {
	t.Helper()
	compiled, err := regexp.Compile(expression)
	if err != nil || expression == "" {
		return
	}
	var want []string
	for line := range strings.SplitSeq(text, "\n") {
		line = strings.TrimSuffix(strings.TrimPrefix(line, "\ufeff"), "\r")
		for _, match := range compiled.FindAllStringSubmatchIndex(line, -1) {
			value := line[match[0]:match[1]]
			for group := len(match) - 2; group > 0; group -= 2 {
				if match[group] >= 0 {
					value = line[match[group]:match[group+1]]
				}
			}
			if value != "" {
				want = append(want, value)
			}
		}
	}
	require.Equal(t, want, find(t, "regex:"+expression, "", text), "%#q in %q", expression, text)
}

func TestRandomPatternsAgreeWithRegexp(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	chains := 0
	for range 10_000 {
		var expression string
		for range 1 + random.IntN(4) {
			piece := pick("a", "ab", "=", " ", "é", `\w`, `\d`, `\S`, "[^=]", "[aé]", ".", "(?i:a)", `\x{fffd}`) +
				pick("", "", "", "+", "+", "*", "?", "{2}", "{1,2}", "{2,}", "+?")
			expression += pick(piece, piece, piece, piece, "("+piece+")", "("+piece+")", "^", "$", `\b`, "()")
		}
		p, err := compilePattern(expression)
		require.NoError(t, err)
		if p.chain != nil {
			chains++
		}
		var text string
		for range 60 {
			text += pick("a", "a", "b", "A", "1", "=", " ", "é", "\xc3", "\xa9", "\n", "\r", "\ufeff")
		}
		checkPattern(t, expression, text)
	}
	assert.Greater(t, chains, 1000)
}

func FuzzPattern(f *testing.F) {
	f.Add(`user=(\w+)`, "a user=b\nuser=c")
	f.Add(`^(\S+ (\d{1,3}))\b [^é]*$`, "é 12 x\r")
	f.Add(`"([^"]*)" ?x`, "\"\xff\"x")
	f.Fuzz(checkPattern)
}

// FuzzJSON has encoding/json write a member of any name, among decoys.
func FuzzJSON(f *testing.F) {
	for _, name := range []string{"user", "a|b", "#", "*", `\`, "[a]", "{a}", "!true", "@pretty", "é", `"`, "a.b"} {
		f.Add(name, "a\"\\\n<}")
	}
	f.Fuzz(func(t *testing.T, name, value string) {
		_, err := parseJSONPath(name)
		if err != nil || value == "" || len(name) > 100 || !utf8.ValidString(name) || !utf8.ValidString(value) {
			return
		}
		text, err := json.Marshal(map[string]any{name: value, " " + name: map[string]int{name: 1}, name + "x": 2})
		require.NoError(t, err)
		require.Equal(t, []string{value}, find(t, "json:"+name, "", string(text)+"\n\tat {"))
	})
}

func BenchmarkFind(b *testing.B) {
	text := []byte(`{"ts":"2027-01-03T13:05:00.123Z","level":"INFO","msg":"GET /a/b request=4f2a9c took 12 ms",` +
		`"user":{"id":837}}`)
	for _, spec := range []string{`regex:request=(\w+)`, `regex:request=(\w+?)\b`, "json:ts", "json:user.id"} {
		b.Run(spec, func(b *testing.B) {
			s, err := Parse(spec, "")
			require.NoError(b, err)
			var found Values
			for b.Loop() {
				found.Reset()
				err = s.Find(text, &found)
			}
			require.NoError(b, err)
		})
	}
}

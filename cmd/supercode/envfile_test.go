package main

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestEnvFileAsPeopleSaveIt(t *testing.T) {
	const clean = "# keys\nA=pa$WORD#1\n\nexport B = 'it is $x\\n' # note\nC=\"two\nlines \\\"q\\\"\"\nD=\nE=日本 語  # note\nF=a=b\n"
	want := map[string]string{"A": "pa$WORD#1", "B": `it is $x\n`, "C": "two\nlines \"q\"", "D": "", "E": "日本 語", "F": "a=b"}
	for name, text := range map[string]string{
		"clean":            clean,
		"CRLF":             strings.ReplaceAll(clean, "\n", "\r\n"),
		"byte-order mark":  "\ufeff" + clean,
		"no final newline": strings.TrimSuffix(clean, "\n"),
	} {
		got := map[string]string{}
		if err := parseEnv(text, got); err != nil || !cmp.Equal(got, want) {
			t.Errorf("%s: %v\n%s", name, err, cmp.Diff(want, got))
		}
	}
}

func TestEnvFileErrorsNameTheLineAndNoValue(t *testing.T) {
	for text, want := range map[string]string{
		"A=1\nsecret\n":           "line 2 is not NAME=VALUE",
		"A=1\n\nB=\"secret\n":     "line 3 opens a quote that is never closed",
		"A='sec'ret\n":            "line 1 has text after its closing quote",
		"\xff\xfeA\x00=\x001\x00": "it is not UTF-8 text; save it as UTF-8",
	} {
		if err := parseEnv(text, map[string]string{}); err == nil || err.Error() != want {
			t.Errorf("%q gave %v, want %s", text, err, want)
		}
	}
}

package dotfile

import (
	"crypto/sha256"
	"fmt"
)

// Script gives a file that is supercode's alone, such as a plug-in. Its one setting stands for its whole text.
func Script(path, text string) File {
	return File{Path: path, Format: script, text: text, Settings: []Setting{{Path: []string{Server}, Value: fingerprint(text)}}}
}

const script Format = "script"

func fingerprint(text string) string {
	return encode(fmt.Sprintf("plug-in %.4x", sha256.Sum256([]byte(text))))
}

// scriptDocument holds a script's text now, and the text that its setting stands for.
type scriptDocument struct{ now, wanted string }

func (d *scriptDocument) get([]string) value {
	if d.now == "" {
		return value{}
	}
	return value{found: true, plain: fingerprint(d.now)}
}

func (d *scriptDocument) set([]string, string) error {
	d.now = d.wanted
	return nil
}

func (d *scriptDocument) remove([]string) { d.now = "" }

func (d *scriptDocument) text() string { return d.now }

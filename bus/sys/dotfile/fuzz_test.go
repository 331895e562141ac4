package dotfile

import "testing"

// FuzzFile checks that any file is refused, or else takes the settings, needs them only once, and can be rid of them.
func FuzzFile(f *testing.F) {
	f.Add("{\n  // note\n  \"servers\": {\"other\": {},},\n  \"permissions\": {\"allow\": []}\n}\n", false)
	f.Add("model = 'x' # note\r\n[servers.other]\r\nenv = { A = \"b\" }\r\n[[list]]\r\na.b = [1,\r\n2]", true)
	f.Fuzz(func(t *testing.T, text string, isTOML bool) {
		format := JSONC
		if isTOML {
			format = TOML
		}
		r := newRig(t, format)
		r.put(text)
		r.file.Settings = wanted(format, "program")
		if _, err := r.file.Plan(); err != nil {
			return
		}
		changes := r.set("program")
		if again := r.set("program"); again != 0 {
			t.Errorf("a second run makes %d changes to %q", again, r.text())
		}
		if r.undo(); changes == len(r.file.Settings) && r.set("program") != changes {
			t.Errorf("the undo left some settings")
		}
	})
}

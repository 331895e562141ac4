package relay

import (
	"os"
	"strings"
	"syscall"
	"testing"

	"supercode/bus"
	"supercode/handlers/harness"
	"supercode/handlers/harness/claude"
	"supercode/scripts/lab/hosted"
	"supercode/scripts/lab/model"
	"supercode/scripts/lab/must"
	"supercode/scripts/lab/world"
)

// manage gives this mount namespace a directory for managed settings, and gives the file's path.
func manage(t *testing.T) string {
	layer, managed := t.TempDir(), t.TempDir()
	must.Pass(t, os.Mkdir(layer+"/claude-code", 0o755))
	must.Pass(t, syscall.Mount("overlay", "/etc", "overlay", syscall.MS_RDONLY, "lowerdir="+layer+":/etc"))
	must.Pass(t, syscall.Mount(managed, "/etc/claude-code", "", syscall.MS_BIND, ""))
	return managed + "/managed-settings.json"
}

func TestManagedSettings(t *testing.T) {
	t.Parallel()
	if !world.InOwnNamespace(t) {
		return
	}
	file := manage(t)
	o := newOffice(t, "claude-code")
	writeSettings(t, file, `{"permissions": {"deny": ["WebFetch"]}, "env": {"COMPANY": "1"}}`)
	o.open(t, "reviewer")
	if got := o.Must(t, "message", "ask", "reviewer", o.Model.CueFunc(sendsBack("fine"))); got != "fine" {
		t.Errorf("under harmless settings the answer is %q", got)
	}

	for setting, text := range map[string]string{
		"forceLoginMethod":       `{"forceLoginMethod": "claudeai"}`,
		"env.ANTHROPIC_BASE_URL": `{"env": {"ANTHROPIC_BASE_URL": "` + o.Model.URL + `"}}`,
		"allowManagedHooksOnly":  `{"allowManagedHooksOnly": true}`,
	} {
		writeSettings(t, file, text)
		must.Pass(t, o.StopDaemon())
		o.Must(t, "who")
		o.Peer(t, "reviewer", func(p bus.Peer) bool { return p.Door == bus.InboxDoor && strings.Contains(p.Reason, setting) })
		word := model.Token()
		for _, result := range []world.Result{o.Run("message", "send", "reviewer", word), o.Run("doctor")} {
			if !strings.Contains(result.Stdout+result.Stderr, setting) {
				t.Errorf("%s is not named: %s", setting, result)
			}
		}
		o.NeverTold(t, word)
	}

	// A hosted agent learns of background work through a prompt hook, which this setting must leave alone.
	writeSettings(t, file, `{"allowManagedHooksOnly": true}`)
	s, gate := hosted.Start(t, claude.Harness{}, hosted.Spec(t, o.World)), hosted.NewGate(t, o.World)
	s.Turn(t, o.Model.Cue(model.Reply{Calls: []model.Call{{Name: "Bash", Input: `{"run_in_background":true,"command":"` + model.FreeShell + ` '` + gate.Command + `'"}`}}}))
	gate.Release(t)
	s.Await(t, harness.WorkEnded)
}

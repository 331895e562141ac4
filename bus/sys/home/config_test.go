package home

import (
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"supercode/bus"
)

func read(t *testing.T, text string) (Config, error) {
	dir := Dir(t.TempDir())
	if err := os.WriteFile(dir.Path("config.toml"), []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return dir.Config()
}

func TestConfigAsPeopleSaveIt(t *testing.T) {
	config, err := read(t, "\ufeffidle_timeout = \"1h\"\r\nnotify_command = [\"tee\", \"a b\"]\r\n[provider]\r\nrecap = \"excerpt\"")
	if err != nil || config.IdleTimeout != bus.Duration(time.Hour) || config.HopLimit != 50 || config.Provider.Recap != "excerpt" ||
		!slices.Equal(config.NotifyCommand, Command{"tee", "a b"}) {
		t.Errorf("got %+v, %v", config, err)
	}
	if config, err := read(t, `notify_command = "cat >> log"`); err != nil || !slices.Equal(config.NotifyCommand, Command{"/bin/sh", "-c", "cat >> log"}) {
		t.Errorf("got %+v, %v", config, err)
	}
}

func TestAWrongConfigNamesTheSetting(t *testing.T) {
	for _, text := range []string{"hop_limt = 3", "hop_limit = 0", `hop_limit = "many"`, `idle_timeout = "soon"`, "idle_timeout = 15"} {
		if _, err := read(t, text); err == nil || !strings.Contains(err.Error(), strings.Fields(text)[0]) {
			t.Errorf("%s gave %v", text, err)
		}
	}
}

// Package shipping tests supercode as users get it: installed from a clone, or unpacked from an archive.
package shipping

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"supercode/bus"
	"supercode/scripts/lab/manual"
	"supercode/scripts/lab/model"
	"supercode/scripts/lab/must"
	"supercode/scripts/lab/world"
)

// tool runs a build tool. It needs this machine's Go and its caches, and starts no daemon.
func tool(t *testing.T, dir string, env []string, argv ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), argv[0], argv[1:]...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), env...)
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %v\n%s", argv, err, output)
	}
	return string(output)
}

func root(t *testing.T) string {
	t.Helper()
	dir, err := world.Root()
	if err != nil {
		t.Fatal(err)
	}
	return dir
}

// mainJob runs the quick start with the programs in bin, and gives its output.
func mainJob(t *testing.T, bin string) string {
	t.Helper()
	output := tool(t, root(t), []string{world.BinVariable + "=" + bin, "CGO_ENABLED=0"}, "go", "run", "-trimpath", "./scripts/lab/quickstart")
	if !strings.Contains(output, "answered by reviewer") || !strings.Contains(output, "steered") {
		t.Errorf("the main job printed:\n%s", output)
	}
	return output
}

func TestAnArchive(t *testing.T) {
	world.SkipIfShort(t)
	dist, target := t.TempDir(), runtime.GOOS+"/"+runtime.GOARCH
	tool(t, root(t), []string{"DIST=" + dist, "VERSION=v1.0.0"}, "scripts/release", target)
	name := "supercode-v1.0.0-" + strings.ReplaceAll(target, "/", "-")
	tool(t, dist, nil, "sh", "-c", "sha256sum -c SHA256SUMS 2>/dev/null || shasum -a 256 -c SHA256SUMS")
	tool(t, dist, nil, "tar", "-xzf", name+".tar.gz")

	unpacked := filepath.Join(dist, name)
	for _, file := range []string{"supercode.bash", "_supercode", "supercode.fish"} {
		if text, err := os.ReadFile(unpacked + "/completions/" + file); err != nil || !strings.Contains(string(text), "__complete") {
			t.Errorf("%s completes nothing: %v", file, err)
		}
	}
	w := world.ForTest(t)
	if version := w.Background(w.Command(t.Context(), unpacked+"/bin/supercode", "version")).Wait(); version.Stdout != "supercode v1.0.0\n" {
		t.Errorf("version gave %v", version)
	}
	output := mainJob(t, unpacked+"/bin")

	readme := manual.Read(t, w, "README.md")
	readme.LeaveOut(t, "scripts/test")    // it would run this test
	readme.LeaveOut(t, "scripts/install") // TestTheInstallPage runs the same commands
	spawn := readme.Take(t)
	must.Contain(t, "the quick start's output", output, "$ "+spawn.Script+spawn.Output)
}

func TestInstallingAndUpgradingFromAClone(t *testing.T) {
	world.SkipIfShort(t)
	dir := t.TempDir()
	clone, prefix := dir+"/a clone", dir+"/a prefix"
	tool(t, dir, nil, "git", "clone", "--quiet", "--depth", "1", "file://"+root(t), clone)
	install := func(version string) {
		tool(t, "/", []string{"VERSION=" + version}, clone+"/scripts/install", "--prefix", prefix)
	}
	install("v1.0.0")
	mainJob(t, prefix+"/bin")

	w := world.ForTest(t, "claude-code")
	cli := prefix + "/bin/supercode"
	run := func(args ...string) world.Result {
		t.Helper()
		result := w.Background(w.Command(t.Context(), cli, args...)).Wait()
		if result.Code != 0 {
			t.Fatal(result)
		}
		return result
	}
	run("agent", "create", "worker", "--harness", "claude-code")
	run("message", "send", "worker", "queued before the upgrade", "--queue")
	run("setup")
	tools := registered(t, w)
	send := func(tools *mcp.ClientSession, text string) {
		t.Helper()
		arguments := map[string]string{"to": "worker", "message": text}
		if result, err := tools.CallTool(world.Context(t), &mcp.CallToolParams{Name: "send_message", Arguments: arguments}); err != nil || result.IsError {
			t.Fatalf("send_message gave %+v: %v", result, err)
		}
	}
	if _, err := tools.CallTool(world.Context(t), &mcp.CallToolParams{Name: "list_agents"}); err != nil {
		t.Fatal(err)
	}

	install("v1.1.0")
	if said := run("who").Stderr; !strings.Contains(said, "v1.0.0") || !strings.Contains(said, "v1.1.0") {
		t.Errorf("the new CLI said of the old daemon: %q", said)
	}
	run("daemon", "restart")
	if daemon, err := world.Decode[bus.Daemon](run("daemon", "status", "--json")); err != nil || daemon.Version != "v1.1.0" {
		t.Fatalf("the daemon is %+v: %v", daemon, err)
	}
	send(tools, "sent by the old MCP server")
	told, err := w.Model.Wait(world.Context(t), model.Told("sent by the old MCP server"))
	if err != nil || told.Count("queued before the upgrade") != 1 {
		t.Errorf("the model was told %q: %v", told.Fresh().Text(), err)
	}
	fresh := registered(t, w)
	send(fresh, "sent by the new MCP server")
	if version := fresh.InitializeResult().ServerInfo.Version; version != "v1.1.0" {
		t.Errorf("the registration starts a server of %s", version)
	}
}

// registered starts the MCP server as Claude Code's settings say to.
func registered(t *testing.T, w *world.World) *mcp.ClientSession {
	t.Helper()
	var settings struct {
		Servers map[string]struct {
			Command string
			Args    []string
		} `json:"mcpServers"`
	}
	must.Pass(t, json.Unmarshal(must.Have(os.ReadFile(w.Env["CLAUDE_CONFIG_DIR"]+"/.claude.json")), &settings))
	server := settings.Servers["supercode"]
	transport := &mcp.CommandTransport{Command: w.Command(t.Context(), server.Command, server.Args...)}
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), transport, nil)
	must.Pass(t, err)
	t.Cleanup(func() { session.Close() })
	return session
}

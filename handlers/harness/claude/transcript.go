package claude

import (
	"os"
	"path/filepath"
	"strconv"
	"unicode/utf16"
)

// Transcript gives the file of a session that runs in cwd, and whether it
// exists yet. A session that began in another directory keeps its file there.
func Transcript(home, cwd, id string) (path string, stored bool) {
	if resolved, err := filepath.EvalSymlinks(cwd); err == nil {
		cwd = resolved
	}
	projects, file := filepath.Join(home, "projects"), id+".jsonl"
	expected := filepath.Join(projects, projectName(cwd), file)
	if _, err := os.Stat(expected); err == nil {
		return expected, true
	}
	others, _ := os.ReadDir(projects)
	for _, project := range others {
		path := filepath.Join(projects, project.Name(), file)
		if _, err := os.Stat(path); err == nil {
			return path, true
		}
	}
	return expected, false
}

// projectName is Claude Code's name for a directory. It counts in UTF-16 units,
// and ends a long name with a hash of the path.
func projectName(cwd string) string {
	const longest = 200
	var name []byte
	var hash int32
	for _, unit := range utf16.Encode([]rune(cwd)) {
		hash = hash*31 + int32(unit)
		if !alphanumeric(rune(unit)) {
			unit = '-'
		}
		name = append(name, byte(unit))
	}
	if len(name) <= longest {
		return string(name)
	}
	return string(name[:longest]) + "-" + strconv.FormatInt(max(int64(hash), -int64(hash)), 36)
}

func alphanumeric(r rune) bool {
	return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9'
}
